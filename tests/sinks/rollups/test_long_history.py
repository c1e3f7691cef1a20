"""A refresh of the windows reads little of a long history, and still misses no deletion."""

import random

import pytest

from biaswatch.processors.core.periods import parse_window
from biaswatch.processors.core.records import Deletion
from biaswatch.processors.stats.bias import estimate
from biaswatch.sinks.clickhouse.connection import NOT_ALLOWED, StoreError
from biaswatch.sinks.rollups.windows import WindowRollup
from biaswatch.sinks.store import (
    Store,
    Writer,
)

from ...counting import RowsRead
from ..samples import ANALYSIS, NOON, ago, explicit, statement, ten, write

pytestmark = pytest.mark.slow

NOW = int(NOON.timestamp())


def fill(store, count):
    """A statement, a deleted post and a deleted author an hour. The ids are in no order."""
    at, each = f"toDateTime({NOW} - number * 3600)", f"FROM numbers({count})"
    for sql in (
        f"""statements (source, analysis, created_at, time_precision, post_id, author_hash)
            SELECT 'default', '{ANALYSIS.id}', {at}, 'second', toString(cityHash64(number)),
                intHash64(number + 1) {each}""",
        f"live_hours SELECT 'default', {at} AS hour, hour {each}",
        f"tombstones SELECT 'default', toString(cityHash64('gone', number)), 1 {each}",
        f"forgotten_authors SELECT 'default', cityHash64('gone', number) {each}",
    ):
        store.connection.execute(f"INSERT INTO {sql}")


def rows_for_a_round(location, count):
    with Store.open(location, write=True) as store:
        fill(store, count)
        # A merged part is searched once more.
        store.connection.execute("SYSTEM STOP MERGES tombstones")
        windows, writer = WindowRollup(store, [ANALYSIS]), Writer(store, [ANALYSIS])
        for id in ("first", "second"):
            new = statement(id, "right", 0.5, author=id)
            writer.write([new.post], [new], live=True)
            writer.write_notices([Deletion("default", "first")])
            with RowsRead() as read:
                assert windows.refresh()
                snapshot = windows.snapshot()
        assert {each.figure.n_right for each in snapshot.windows if each.kind == "explicit"} == {1}
        assert snapshot.last_live_posts == {"default": NOW}
    return read.rows


def test_ten_times_the_history_does_not_double_the_rows_that_a_round_reads(location):
    small, large = (rows_for_a_round(f"{location}_{n}", n) for n in (40_000, 400_000))
    assert 0 < large < 2 * small


def test_a_source_that_was_last_live_long_ago_keeps_that_time(store):
    old = statement("old", "left", 0.5, ago(days=400))
    Writer(store, [ANALYSIS]).write([old.post], [old], live=True)
    write(store, ten() + ten(source="archive"))
    live = WindowRollup(store, [ANALYSIS]).snapshot().last_live_posts
    assert live == {"default": ago(days=400).timestamp()}


def assert_as_a_report_has_them(store, windows):
    windows.refresh()
    kept = [each for each in windows.read() if each.kind == "explicit"]
    assert kept
    for window in kept:
        series = explicit(store, window.source)
        inside = series.times.in_window(window.ends_at, parse_window(window.name))
        assert window.figure == estimate(series.sample[inside], ANALYSIS.recipe.cap)


def test_windows_follow_posts_edits_and_deletions_in_any_order(store, monkeypatch):
    # As when a deletion comes between the writer's check and its insert.
    monkeypatch.setattr(store.deletions, "drop_deleted", lambda held: [it.row for it in held])
    chance, writer = random.Random(0), Writer(store, [ANALYSIS])
    windows = WindowRollup(store, [ANALYSIS], ["7d"])

    def post():
        return statement(
            *(chance.randrange(60), chance.choice(["left", "right"]), chance.uniform(-1, 1)),
            ago(hours=chance.randrange(200)),
            source=chance.choice("ab"),
            author=f"author-{chance.randrange(15)}",
            edited_at=chance.choice([None] * 6 + [ago(seconds=chance.randrange(99))]),
        )

    for round in range(12):
        if round % 3 < 2:
            posts = [post() for _ in range(30)]
            writer.write([each.post for each in posts], posts[5:])
        if round % 3:
            ids = [Deletion(chance.choice("ab"), str(chance.randrange(60))) for _ in range(4)]
            author = Deletion(chance.choice(["a", "b", ""]), author=f"author-{round}")
            writer.write_notices([*ids, author])
        if round % 5 == 2:
            store.connection.execute("OPTIMIZE TABLE tombstones")
        if round == 8:
            writer.sweep()
        assert_as_a_report_has_them(store, windows)
    assert (windows.refresh(), WindowRollup(store, [ANALYSIS], ["7d"]).refresh()) == (0, 0)


@pytest.mark.parametrize("location", ["server"], indirect=True)
def test_a_user_who_may_not_list_the_parts_gets_the_same_windows(store, monkeypatch):
    columns = store.connection.columns

    def guarded(sql):
        if "system.parts" in sql:
            raise StoreError("not enough privileges", NOT_ALLOWED[-1])
        return columns(sql)

    monkeypatch.setattr(store.connection, "columns", guarded)
    windows = WindowRollup(store, [ANALYSIS], ["1h"])
    write(store, ten() + ten("more"))
    for id in ("left0", "right4"):
        Writer(store, [ANALYSIS]).write_notices([Deletion("default", id)])
        assert_as_a_report_has_them(store, windows)


@pytest.mark.parametrize("location", ["server"], indirect=True)
def test_more_sources_take_no_more_queries(store):
    writer, windows = Writer(store, [ANALYSIS]), WindowRollup(store, [ANALYSIS])
    counts = []
    for sources in (1, 20):
        new = [statement(sources, "left", 0.5, source=str(each)) for each in range(sources)]
        with RowsRead() as read:
            writer.write([each.post for each in new], new, live=True)
            assert windows.refresh() == 8 * sources
            windows.snapshot()
        counts.append(read.queries)
    assert counts[0] == counts[1]
