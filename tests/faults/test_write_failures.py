"""A disk that refuses writes, under an embedded store. chdb reports success for those."""

import json
import random
import resource
import secrets
import signal
from contextlib import contextmanager
from pathlib import Path

import pytest

from biaswatch.sinks.clickhouse.connection import select
from biaswatch.sinks.store import Store, StoreError

from ..harness import Daemon, biaswatch, contents, kafka_flags, lag, wait_for
from ..sinks.samples import statement, write

pytestmark = pytest.mark.slow

LIGHT = ("--scorer", "vader", "--lang", "en")
UNLIMITED = resource.RLIM_INFINITY


def limit_files(size, pid=0):
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, UNLIMITED))


@contextmanager
def files_of_at_most(size):
    """Python ignores SIGXFSZ, so a write past the limit fails as on a full disk."""
    assert signal.getsignal(signal.SIGXFSZ) == signal.SIG_IGN
    limit_files(size)
    try:
        yield
    finally:
        limit_files(UNLIMITED)


def incompressible(count, tag=""):
    return [statement(f"{tag}{n}", "left", 0.5, text=secrets.token_hex(50)) for n in range(count)]


def save_posts(path, count, first=0):
    chance = random.Random(first)
    posts = (
        {"id": n, "text": f"I love flowers {chance.randbytes(30).hex()}", "lang": "en"}
        | {"created_at": "2024-03-01T10:17:00Z", "author": f"author-{n}"}
        for n in range(first, first + count)
    )
    Path(path).write_text("\n".join(map(json.dumps, posts)))
    return path


def readable(store):
    return len(select(store.connection, "SELECT text FROM statements FINAL"))


def cut_short(folder):
    """Damages the statements on the disk, as a failed write that nobody noticed does."""
    with Store.open(str(folder), write=False) as store:
        sql = "SELECT path FROM system.parts WHERE table = 'statements'"
        parts = [Path(path) for (path,) in select(store.connection, sql)]
    for part in filter(Path.exists, parts):
        (data := part / "data.bin").write_bytes(data.read_bytes()[:-1])


@pytest.fixture
def store(tmp_path):
    with Store.open(str(tmp_path / "store"), write=True) as store:
        yield store


@pytest.mark.parametrize("count", [100, 600], ids=["in a query", "streamed"])
def test_a_write_that_fails_says_so_and_leaves_nothing_behind(store, count):
    write(store, incompressible(10, "before"))
    runs = [{"run": str(n), "manifest": secrets.token_hex(250)} for n in range(count)]
    with files_of_at_most(4096), pytest.raises(StoreError, match="cannot write to the store"):
        store.connection.insert("runs", runs)
    assert not store.connection.columns("SELECT run FROM runs")
    with files_of_at_most(2048), pytest.raises(StoreError, match="cannot write to the store"):
        write(store, incompressible(count))
    assert readable(store) == 10
    write(store, incompressible(count))
    assert readable(store) == 10 + count
    assert select(store.connection, "SELECT name FROM system.detached_parts") == []


def test_a_merge_that_fails_loses_nothing(store):
    for tag in "abc":
        write(store, incompressible(300, tag))
    with files_of_at_most(40_000), pytest.raises(StoreError):
        store.connection.execute("OPTIMIZE TABLE statements FINAL")
    assert readable(store) == 900


@pytest.mark.parametrize("size", [0, 20_000])
def test_an_erasure_that_fails_loses_nothing_else_and_is_done_later(tmp_path, size, caplog):
    with Store.open(str(tmp_path / "store"), write=True) as store:
        write(store, incompressible(600))
        with files_of_at_most(size), pytest.raises(StoreError):
            store.deletions.forget(None, ["7"], [], [])
    with Store.open(str(tmp_path / "store"), write=True) as store:
        store.deletions.forget(None, ["7"], [], [])
        assert readable(store) == 599
    assert "lost data" not in caplog.text


def test_a_reader_on_a_full_disk_loses_nothing_to_an_erasure_that_was_left_waiting(
    tmp_path, caplog
):
    with Store.open(location := str(tmp_path / "store"), write=True) as store:
        write(store, incompressible(600))
        store.connection.execute("SYSTEM STOP MERGES")
        erasure = "ALTER TABLE statements DELETE WHERE post_id = '7'"
        store.connection.execute(f"{erasure} SETTINGS mutations_sync = 0")
    with files_of_at_most(12_000), Store.open(location, write=False) as store:
        wait_for(lambda: not store.connection.columns("SELECT 1 FROM system.mutations"), 30)
    with Store.open(location, write=False) as store:
        assert readable(store) == 600
    assert "lost data" not in caplog.text


def test_a_backfill_fails_with_its_disk_and_the_next_stores_everything():
    command = ("backfill", save_posts("posts.jsonl", 600), *LIGHT)
    failed = biaswatch(*command, status=1, preexec_fn=lambda: limit_files(4096))
    assert "check the disk's free space" in failed.stderr
    assert "lost data" not in biaswatch(*command).stderr
    assert len(contents("biaswatch-store")[0]) == 600


def test_a_damaged_part_is_told_erased_and_measured_again():
    command = ("backfill", save_posts("posts.jsonl", 50), *LIGHT)
    biaswatch(*command)
    cut_short("biaswatch-store")
    assert "the store has lost data" in biaswatch("forget", "--post", "7").stderr
    assert not list(Path("biaswatch-store").glob("**/detached/*"))
    assert "are partial" in biaswatch("bias", *LIGHT).stderr
    biaswatch(*command)
    assert len(contents("biaswatch-store")[0]) == 49
    assert "are partial" not in biaswatch("bias", *LIGHT).stderr


def test_a_daemon_commits_only_what_is_on_the_disk_and_reads_again_what_was_lost(broker, tmp_path):
    location = str(tmp_path / "store")

    def feed(first):
        biaswatch("feed", save_posts(f"{first}.jsonl", 200, first), "--live", *kafka_flags(broker))

    with Daemon(broker, location, tmp_path / "first.log", *LIGHT) as daemon:
        feed(0)
        daemon.wait_until_done()
        limit_files(8192, daemon.process.pid)
        feed(200)
        wait_for(lambda: daemon.says("/readyz", "cannot write"))
        assert lag(broker) and daemon.total("biaswatch_statements_total") == 200
        limit_files(UNLIMITED, daemon.process.pid)
        daemon.wait_until_done()
        assert daemon.terminate() == 0
    assert len(contents(location)[0]) == 400
    cut_short(location)
    with Daemon(broker, location, tmp_path / "second.log", *LIGHT) as daemon:
        daemon.wait_until_done()
        assert len(contents(location)[0]) == 400
        with Store.open(location, write=False) as store:
            assert [gap.reason for gap in store.coverage.gaps()] == ["store_damaged"]
