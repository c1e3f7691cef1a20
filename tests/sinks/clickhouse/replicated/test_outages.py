"""Replicas that lag, die and come back, and a ZooKeeper that is away."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from biaswatch.sinks.clickhouse.address import Access, Timeouts
from biaswatch.sinks.clickhouse.connection import StoreError, UnreachableError, select
from biaswatch.sinks.clickhouse.migrate import MIGRATIONS, migrate
from biaswatch.sinks.rollups.windows import WindowRollup
from biaswatch.sinks.store import (
    Store,
    Writer,
)
from biaswatch.sinks.store.statements import Statements

from ....harness import assert_same_contents, wait_for, write_posts
from ...judging import judge, put, stored
from ...samples import ANALYSIS, days, explicit_rows, ten, write

QUEUED = "SELECT 1 FROM system.replication_queue WHERE database = '{db}' AND table = 'statements'"
IMPATIENT = Timeouts(replica=0.5, trust=0)


@contextmanager
def impatient(store):
    store.connection.timeouts = IMPATIENT
    yield
    store.connection.timeouts = Timeouts()


@contextmanager
def not_fetching(place, table):
    place.ask(place.second, f"SYSTEM STOP FETCHES {{db}}.{table}")
    try:
        yield
    finally:
        place.ask(place.second, f"SYSTEM START FETCHES {{db}}.{table}")


def test_a_backfill_outlives_its_replica_and_ends_as_an_undisturbed_one(
    place, cli, tmp_path, monkeypatch
):
    files = [write_posts(tmp_path / f"{seed}.jsonl", 50, seed) for seed in range(2)]
    arguments = ("backfill", *files, "--scorer", "vader", "--lang", "en", "--source", "s")
    calm = place.first.url(f"{place.name}_calm")
    counts = cli(*arguments, "--json", "--store", calm).out
    place.make().close()
    place.wait_until_settled()
    real, killed = Writer.write_rows, []

    def write_and_kill(*given, **named):
        """The replica dies with statements that the other knows of and does not have."""
        if killed:
            return real(*given, **named)
        with ThreadPoolExecutor() as pool, not_fetching(place, "statements"):
            writing = pool.submit(real, *given, **named)
            wait_for(lambda: place.ask(place.second, QUEUED))
            assert not writing.done()
            place.first.kill()
            killed.append(True)
        return writing.result()

    monkeypatch.setattr(Writer, "write_rows", write_and_kill)
    done = cli(*arguments, "--json", "--store", place.url)
    assert (done.out, "now using the replica" in done.err) == (counts, True)
    assert "TLS" not in done.err
    assert "only 1 of the 2 replicas" in cli(*arguments, "--replace", "--store", place.url).err
    place.first.start()
    for url in place.urls:
        assert_same_contents(url, calm)


def test_a_write_waits_for_a_lagging_replica_which_is_not_read_meanwhile(place):
    with place.make() as first:
        put(first, days(0, 39, 0.1) + days(40, 44, 0.9), live=True)
        with ThreadPoolExecutor() as pool, not_fetching(place, "shift_versions"):
            judging = pool.submit(judge, first)
            wait_for(
                lambda: place.ask(place.second, QUEUED.replace("statements", "shift_versions"))
            )
            with pytest.raises(StoreError, match="lacks writes"):
                Store.open(place.urls[1], write=False, access=Access(timeouts=IMPATIENT))
            assert not judging.done()
        judging.result()
    with Store.open(place.urls[1], write=True) as second:
        put(second, days(45, 46, 0.9), live=True)
        assert judge(second) == 1
        assert stored(second) == [(40, True)]
        with not_fetching(place, "gaps"), Store.open(place.urls[0], write=True) as first:
            gap = {"source": "s", "started_at": 1, "ended_at": 2, "reason": ""}
            with (
                impatient(first),
                pytest.raises(StoreError, match="second is up, but has not copied"),
            ):
                first.connection.insert("gaps", [gap])


def test_windows_from_the_data_of_two_replicas_are_computed_again(place, monkeypatch):
    with place.make() as store:
        write(store, ten())
        real = Statements.columns

        def read_elsewhere(*given):
            def fail(_):
                raise UnreachableError("gone")

            with monkeypatch.context() as patch:
                patch.setattr(store.connection._servers[0], "columns", fail)
                return real(*given)

        monkeypatch.setattr(Statements, "columns", read_elsewhere)
        refresh = WindowRollup(store, [ANALYSIS]).refresh
        assert [refresh(), refresh(), refresh()] == [8, 8, 0]


def test_a_replica_that_was_away_gets_what_it_missed_and_gives_no_old_figures(
    place, tmp_path, caplog
):
    folder = shutil.copytree(MIGRATIONS, tmp_path / "migrations")
    (folder / "9000_extra.sql").write_text("""
        CREATE TABLE IF NOT EXISTS extra (n UInt8) ENGINE = ReplacingMergeTree ORDER BY n {durable};
        DROP TABLE IF EXISTS shifts;
        CREATE VIEW IF NOT EXISTS shifts AS SELECT n FROM {database}.extra
    """)
    with place.make() as store, Store.open(place.urls[1], write=False) as second:
        write(store, ten())
        place.second.kill()
        write(store, ten("later"))
        store.deletions.forget(None, ["left0"], [], [])
        assert "will erase it when they are back" in caplog.text
        migrate(store.connection, folder)
        store.connection.insert("extra", [{"n": 7}])
        expected = explicit_rows(store)
        place.first.kill()
        place.second.start()
        # As a newer biaswatch, which knows this format, would open it.
        second.connection.expected = store.connection.expected
        with (
            impatient(second),
            pytest.raises(StoreError, match=r"lacks writes|caught up|read-only|no table|No node"),
        ):
            explicit_rows(second)
        place.first.start()
        migrate(second.connection, folder)
        assert explicit_rows(second) == expected
        assert place.on_each("SELECT count() FROM {db}.statements") == [[(19,)]] * 2
        wait_for(lambda: select(second.connection, "SELECT * FROM shifts") == [(7,)])


def test_without_zookeeper_nothing_is_read_or_confirmed_until_it_is_back(place):
    with place.make() as store:
        writer, statements = Writer(store, [ANALYSIS]), ten()
        place.cluster.zookeeper.stop()
        with impatient(store):
            for attempt in (lambda: writer.write([statements[0].post], []), store.measured):
                with pytest.raises(StoreError, match=r"(?i)zookeeper|connection loss"):
                    attempt()
        place.cluster.zookeeper.start()
        writer.write([each.post for each in statements], statements)
    for url in place.urls:
        with Store.open(url, write=False) as store:
            assert explicit_rows(store)[0]["n_left"] == 5
