"""A backfill that is long, cut off, repeated or shared among workers."""

import gzip
import json
import os
import shutil
import signal
import subprocess
from contextlib import contextmanager, suppress

import psutil
import pytest
from rich.progress import Progress

from biaswatch.cli.console import Meter
from biaswatch.processors.core.errors import BiaswatchError
from biaswatch.processors.pipeline import Pipeline
from biaswatch.readers import inputs
from biaswatch.readers.files import InputFile
from biaswatch.readers.inputs import Tally
from biaswatch.sinks.clickhouse.connection import select
from biaswatch.sinks.store import Checkpoint, Store
from biaswatch.sinks.store.files import post_index
from biaswatch.stream.backfill.scheduler import FileProgress
from biaswatch.stream.backfill.steps import Step

from ..harness import COMMAND, assert_same_contents, biaswatch, contents, wait_for, write_posts

pytestmark = pytest.mark.models


@pytest.fixture
def folder(tmp_path):
    """Four files of 300 posts. The last repeats a third of the first, and has a bad line."""
    (folder := tmp_path / "archive").mkdir()
    for seed, name in enumerate("abcd"):
        write_posts(folder / f"{name}.jsonl", 300, seed)
    with (folder / "d.jsonl").open("a") as file:
        file.write("not a secret post\n")
        file.writelines((folder / "a.jsonl").read_text().splitlines(keepends=True)[:100])
    return folder


COUNTS = {"read": 1301, "posts": 1200, "duplicates": 100, "skipped": 0, "refused": 1}
COUNTS |= {"other_language": 0, "statements": 240, "deletions": 0}


@pytest.fixture
def measuring(monkeypatch, mentions):
    """The ids that are measured, in steps of 100. Ctrl-C comes when `limit` of them have been."""

    class Watch(list):
        limit = None

    watch, measure = Watch(), Pipeline.measure

    def watched(self, posts, *more, **named):
        if len(watch) == watch.limit:
            raise KeyboardInterrupt
        watch.extend(post.id for post in posts)
        return measure(self, posts, *more, **named)

    monkeypatch.setattr(Pipeline, "measure", watched)
    monkeypatch.setattr("biaswatch.app.models.pipeline", lambda *_: mentions)
    monkeypatch.setattr(inputs, "PART_RECORDS", 100)
    monkeypatch.setattr(post_index, "_POSTS_A_QUERY", 500)
    return watch


def manifest(cli, *flags):
    return json.loads(cli("runs", "last", *flags).out)


def test_after_ctrl_c_it_goes_on_within_the_file_and_counts_the_whole(
    cli, folder, location, measuring
):
    store = ("--store", location)
    measuring.limit = 400
    assert "goes on from here" in cli("backfill", folder, *store, status=130).err
    first = manifest(cli, *store)
    assert first["status"] == "interrupted"
    assert [file["status"] for file in first["files"]] == ["done", "partial", "waiting", "waiting"]
    assert "partial: a backfill has not finished" in cli("bias", *store).err
    measuring.limit = None
    assert cli("backfill", folder, *store, "--json").lines == [COUNTS]
    assert len(measuring) == 1300
    assert "partial" not in cli("bias", *store).err
    cli("backfill", folder, "--store", "undisturbed")
    assert_same_contents(location, "undisturbed")


def test_running_it_again_measures_nothing_and_changes_nothing(cli, folder, location, measuring):
    store = ("--store", location)
    cli("backfill", folder, *store)
    before = contents(location)
    moved = shutil.move(folder, "moved")
    for _ in range(2):
        again = cli("backfill", moved, *store, "--json")
        assert (again.lines, len(measuring), contents(location)) == ([COUNTS], 1300, before)
    assert "4 of 4 files were already" in again.err
    assert "d.jsonl: records refused when it was read: 1 bad_json" in again.err
    refusal = {"file": "moved/d.jsonl", "member": None, "line": 301, "reason": "bad_json"}
    assert cli("runs", "--refusals", *store).lines == [refusal]
    assert cli("runs", *store).out.count("done") == 3


def test_a_helper_process_computes_the_periods_that_the_main_one_would(cli, folder, monkeypatch):
    def periods(location):
        with Store.open(location, write=False) as store:
            sql = "SELECT analysis, kind, period, n_left, n_right FROM periods"
            return sorted(select(store.connection, sql))

    cli("backfill", folder, *LIGHT, "--store", "alone", "--workers", 1)
    monkeypatch.setattr("biaswatch.app.backfill._WORTH_A_PROCESS", 0)
    # The helper is a new interpreter, which this does not reach.
    monkeypatch.setattr("biaswatch.app.wiring.periods", None)
    cli("backfill", folder, *LIGHT, "--store", "helped", "--workers", 2)
    assert periods("helped") == periods("alone") != []


def test_a_file_is_read_again_when_it_or_a_setting_has_changed(cli, folder, measuring):
    path = folder / "a.jsonl"
    cli("backfill", path)
    status = path.stat()
    path.write_text(path.read_text().replace('"0-', '"9-'))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    for flags in ([], ["--timezone", "+08:00"], ["--source", "s"], ["--source", "s", "--replace"]):
        measuring.clear()
        cli("backfill", path, *flags)
        assert len(measuring) == 300
    assert {key[2][0] for key in contents("biaswatch-store")[0]} == {"9"}


def test_an_interrupted_replace_is_not_said_to_be_done_before_it_is(cli, folder, measuring):
    for measuring.limit, emptied in ((0, False), (100, True)):
        done = cli("backfill", folder, "--source", "s", "--replace", status=130)
        assert ("without --replace" in done.err) == emptied


def test_every_source_that_was_begun_is_partial_until_its_files_are_read_or_gone(
    cli, folder, measuring
):
    second = folder / "b.jsonl"
    second.write_text(second.read_text().replace('{"id"', '{"source": "other", "id"'))
    measuring.limit = 700
    cli("backfill", folder, status=130)
    assert cli("bias").err.count("are partial") == 2
    (folder / "d.jsonl").unlink()
    measuring.limit = None
    cli("backfill", folder)
    assert "partial" not in cli("bias").err
    (folder / "gone.jsonl").write_text('{"record": "deletion", "source": "twitter", "id": "0-0"}')
    assert "'twitter', which has no posts" in cli("backfill", folder).err


def test_files_of_a_replaced_source_are_not_taken_for_stored(cli, folder, measuring):
    cli("backfill", folder / "a.jsonl")
    cli("backfill", folder / "b.jsonl", "--source", "default", "--replace")
    cli("backfill", folder / "a.jsonl")
    assert len(contents("biaswatch-store")[0]) == 120


def test_a_backfill_that_is_finished_in_another_folder_is_no_longer_partial(cli, folder, measuring):
    measuring.limit = 100
    cli("backfill", folder, status=130)
    measuring.limit = None
    cli("backfill", shutil.move(folder, "moved"))
    assert (len(measuring), "partial" in cli("bias").err) == (1300, False)


def test_standard_input_is_never_taken_for_what_came_before(cli, folder, measuring):
    for name in "ab":
        cli("backfill", "-", stdin=(folder / f"{name}.jsonl").read_bytes())
    assert (len(measuring), "partial" in cli("bias").err) == (600, False)


def test_the_manifest_has_inputs_versions_settings_and_counts_and_no_secret(
    cli, folder, measuring, monkeypatch
):
    monkeypatch.setenv("BIASWATCH_AUTHOR_KEY", "a secret of some length")
    cli("backfill", folder, "--retention", "9d", "--mastodon-url", "example.org/?token=secret")
    found = manifest(cli)
    assert (found["status"], found["counts"]) == ("done", COUNTS)
    assert found["versions"].keys() >= {"biaswatch", "spacy", "torch", "clickhouse"}
    assert (found["settings"]["method"], len(found["analyses"])) == ("mentions", 24)
    last = found["files"][-1]
    checksum = subprocess.check_output(["sha256sum", last["path"]], text=True).split()[0]
    assert (last["sha256"], last["read"], last["refusals"]) == (checksum, 401, {"bad_json": 1})
    with Store.open("biaswatch-store", write=False) as store:
        for table in ("runs", "run_files", "markers", "refusals"):
            assert "secret" not in repr(select(store.connection, f"SELECT * FROM {table}"))


def test_a_cut_file_gives_its_good_part_and_an_unreadable_one_fails_every_time(
    cli, folder, measuring
):
    packed = gzip.compress((folder / "b.jsonl").read_bytes())
    (cut := folder.with_name("cut.jsonl.gz")).write_bytes(packed[: len(packed) // 2])
    (bad := folder.with_name("bad.jsonl")).write_text('{"text": "a"}\n' + '{"text\n' * 9)
    done = cli("backfill", cut, "--json")
    assert "cut short" in done.err
    assert 50 < done.lines[0]["posts"] == done.lines[0]["read"] - 1 < 300
    for _ in range(2):
        assert "bad.jsonl: 9 of 10 records" in cli("backfill", cut, bad, status=2).err
    assert [file["status"] for file in manifest(cli)["files"]] == ["earlier", "failed"]
    assert "has failed on" in cli("bias").err
    reasons = [line["reason"] for line in cli("runs", "--refusals").lines]
    assert reasons == ["damaged_file"] + ["bad_json"] * 9


def test_deletions_in_an_archive_and_forgetting_outlast_a_replay(cli, folder, measuring):
    notices = [{"record": "deletion", "id": "0-0"}, {"record": "deletion", "id": "1-0"}]
    (folder / "ab.jsonl").write_text("".join(json.dumps(each) + "\n" for each in notices))
    (counts,) = cli("backfill", folder, "--json").lines
    assert (counts["read"], counts["skipped"], counts["deletions"]) == (1303, 2, 2)
    author = json.loads((folder / "c.jsonl").read_text().splitlines()[0])["author"]
    (done,) = cli("forget", "--post", "0-5", "--author", author, "--json").lines
    before = contents("biaswatch-store")
    ids = {key[2] for key in before[0]}
    assert len(ids) == 240 - 2 - done["posts"]
    assert ids.isdisjoint({"0-0", "1-0", "0-5", "2-0"})
    (folder / "ab.jsonl").unlink()
    cli("backfill", folder, "--source", "default", "--replace")
    assert contents("biaswatch-store") == before


def test_old_text_can_be_forgotten_and_the_figures_stay(cli, folder, measuring):
    cli("backfill", folder)
    before = cli("bias", "--by", "week").out
    assert cli("forget", "--text-older-than", "30d", "--json").lines[0]["texts"] == 240
    assert {key[-1] for key in contents("biaswatch-store")[0]} == {""}
    assert cli("bias", "--by", "week").out == before
    assert "of the author 'nobody'" in cli("forget", "--author", "nobody", status=2).err
    assert "not an age such as" in cli("forget", "--text-older-than", "90", status=2).err
    assert "--post, --author or" in cli("forget", status=2).err


# Four runs start two workers each, and this scorer loads at once.
LIGHT = ("--scorer", "vader", "--lang", "en")


def finished_files(location):
    with suppress(BiaswatchError), Store.open(location, write=False) as store:
        return select(store.connection, "SELECT path FROM markers FINAL WHERE NOT pending")


@contextmanager
def two_workers(paths, location):
    command = [*COMMAND, "backfill", paths, "--store", location, "--workers", "2", *LIGHT]
    options = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    # A shell has its background jobs ignore Ctrl-C, and the tests may be one.
    options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def test_workers_end_with_a_run_that_is_killed_and_the_next_gives_the_same_store(
    tmp_path, server_location
):
    (folder := tmp_path / "archive").mkdir()
    for seed in range(30):
        path = write_posts(folder / f"{seed:02}.jsonl", 100, seed)
        with path.open("a") as file:
            file.writelines(f'{{"text": "Note {seed}-{n}", "lang": "en"}}\n' for n in range(1800))

    def progress(process):
        before = len(finished_files(server_location) or ())
        wait_for(lambda: len(finished_files(server_location) or ()) > before, pause=0.02)
        return psutil.Process(process.pid).children(recursive=True)

    with two_workers(folder, server_location) as process:
        children = progress(process)
        process.kill()
        wait_for(lambda: not any(map(is_alive, children)))
    with two_workers(folder, server_location) as process:
        progress(process)
        os.killpg(process.pid, signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
        assert process.wait() == 130
    with two_workers(folder, server_location) as process:
        max(progress(process), key=lambda child: child.memory_info().rss).kill()
        assert "a worker process was killed" in process.stderr.read().splitlines()[-1]
    finished = len(finished_files(server_location))
    resumed = biaswatch("backfill", folder, "--store", server_location, "--workers", "2", *LIGHT)
    assert f"{finished} of 30 files were already" in resumed.stderr
    assert resumed.stdout == biaswatch("backfill", folder, "--store", "undisturbed", *LIGHT).stdout
    assert_same_contents(server_location, "undisturbed")


def test_workers_share_one_large_file_or_a_pipe_and_store_what_one_does(tmp_path):
    lines = write_posts(tmp_path / "posts.jsonl", 400, 0).read_text().splitlines()
    notes = [f'{{"text": "Note {n}", "lang": "en"}}' for n in range(6500)]
    for at, line in enumerate(lines):
        notes.insert(17 * at, line if at % 100 else "not a post")
    (path := tmp_path / "large.jsonl").write_text("\n".join(notes))
    runs = {"one": (path,), "two": (path, "--workers", "2"), "piped": ("-", "--workers", "2")}
    told = set()
    for store, given in runs.items():
        stdin = {"input": path.read_text()} if store == "piped" else {}
        done = biaswatch("backfill", *given, "--store", store, *LIGHT, **stdin)
        refusals = biaswatch("runs", "--refusals", "--store", store).stdout.splitlines()
        told.add((done.stdout, *(json.loads(each)["line"] for each in refusals)))
        assert_same_contents(store, "one")
    ((counts, *refused),) = told
    assert (counts.startswith("read 6,900, posts 6,896,"), refused) == (True, [1, 1701, 3401, 5101])


def test_a_checkpoint_passes_no_part_that_is_still_with_a_worker(tmp_path):
    file = FileProgress(0, InputFile(tmp_path, True, 9), Checkpoint("a"))

    def add(part, **ends):
        file.add(Step(0, part, [Tally(posts=10)], **ends))
        return file.checkpoint.parts, file.checkpoint.records, file.status

    assert add(2, ends_part=True, ends_file=True) == (0, 0, "partial")
    assert add(0) == (0, 10, "partial")
    assert add(0, ends_part=True) == (1, 20, "partial")
    assert add(3, ends_part=True, ends_file=True) == (1, 20, "partial")
    assert add(1, ends_part=True) == (3, 40, "done")


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE


def test_a_wrong_setting_in_a_worker_is_one_line(cli, folder):
    assert (
        "--device tpu" in cli("backfill", folder, "--workers", "2", "--device", "tpu", status=2).err
    )


def test_progress_has_a_rate_and_a_time_left_that_earlier_work_does_not_flatter(caplog):
    caplog.set_level("INFO")
    times = iter([0, 0, 2, 12])
    meter = Meter(Progress(disable=True), "backfill", 1000, lambda: next(times))
    meter(500, 50_000, leapt=True)
    meter(600, 60_000)
    assert caplog.messages == ["backfill: 60,000 read (60%), 1,000 a second, 0:00:40 left"]
