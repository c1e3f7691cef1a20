"""What a store does. Every test runs on embedded ClickHouse and on a server."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from biaswatch.processors.core.errors import UsageError
from biaswatch.processors.core.records import Deletion, Gap, Post
from biaswatch.sinks.clickhouse.connection import StoreError, literal, select
from biaswatch.sinks.clickhouse.migrate import MIGRATIONS, migrate
from biaswatch.sinks.rollups.windows import WindowRollup
from biaswatch.sinks.store import (
    Store,
    Writer,
)

from ..samples import ANALYSIS, NOON, ago, explicit_rows, statement, ten, write

TWEET = "1512818385125584913"


def windows(store, **options):
    rollup = WindowRollup(store, [ANALYSIS], **options)
    rollup.refresh()
    return {window.name: window for window in rollup.read() if window.kind == "explicit"}


def left_counts(store, **options):
    return {name: window.figure.n_left for name, window in windows(store, **options).items()}


def test_statements_survive_reopening_and_give_their_bias(location):
    with Store.open(location, write=True) as store:
        write(store, ten())
    with Store.open(location, write=False) as store:
        (row,) = explicit_rows(store)
        assert dict(store.analyses()) == {
            each.id: each
            for each in (ANALYSIS, ANALYSIS.concept("left"), ANALYSIS.concept("right"))
        }
    assert (row["n_left"], row["n_right"], row["mean_left"], row["bias"]) == (5, 5, -0.2, 0.6)


def test_an_empty_store_has_no_rows_and_no_windows(store):
    assert (explicit_rows(store), windows(store)) == ([], {})


def test_a_replay_changes_nothing_before_or_after_a_merge(store):
    write(store, ten())
    before = explicit_rows(store), windows(store)
    write(store, ten()[::-1] + ten()[:3])
    assert (explicit_rows(store), windows(store)) == before
    store.connection.execute("OPTIMIZE TABLE statements FINAL")
    assert (explicit_rows(store), windows(store)) == before


@pytest.mark.slow
@pytest.mark.parametrize("order", [1, -1])
def test_of_differing_copies_of_a_post_one_counts_whatever_their_order(store, order):
    copies = [
        [statement(TWEET, "left", -1, None), statement(TWEET, "left", -1, None, sentence=1)],
        [statement(TWEET, "left", -0.5, date(2024, 6, 1))],
        [statement(TWEET, "left", 0.1, text="Clipped…", sentence=2)],
        [statement(TWEET, "left", 0.7, text="The text in full")],
    ]
    for copy in copies[::order]:
        write(store, copy)
    assert [(row["n_left"], row["mean_left"]) for row in explicit_rows(store)] == [(1, 0.7)]
    assert select(store.connection, "SELECT score FROM counted_statements") == [(0.7,)]


def test_a_source_can_be_removed_and_written_anew(store):
    write(store, ten() + ten(source="kept"))
    windows(store)
    store.corrections.erase_history("default")
    write(store, ten(when=ago(days=90))[:3])
    assert [(row["source"], row["n_left"]) for row in explicit_rows(store)] == [
        ("default", 3),
        ("kept", 5),
    ]
    assert (
        store.watermarks([ANALYSIS.id], UTC, NOON.timestamp())["default"]
        == ago(days=90).timestamp()
    )


def test_sources_and_analyses_are_kept_apart(store):
    other = replace(ANALYSIS, scorer_revision="newer")
    write(store, ten() + ten(source="b"), clock=lambda: NOON.timestamp())
    write(store, ten(analysis=other), other)
    assert [row["n_left"] for row in explicit_rows(store)] == [5, 5, 5]
    shown, others = ([it for it in each if it.names.pair] for each in store.choose(lambda *_: True))
    assert [(held.source, held.id) for held in shown] == [("b", ANALYSIS.id), ("default", other.id)]
    assert [(held.source, held.id) for held in others] == [("default", ANALYSIS.id)]


def test_windows_end_at_the_sources_newest_post_even_one_with_no_statement(store):
    write(store, ten("a", ago(minutes=30)) + ten("b", ago(days=2)) + ten("c", ago(days=30)))
    Writer(store, [ANALYSIS]).write([Post("chatter", NOON, "hello")], [])
    assert left_counts(store) == {"1h": 5, "24h": 5, "7d": 10, "30d": 10}
    assert {window.ends_at for window in windows(store).values()} == {NOON.timestamp()}
    Writer(store, [ANALYSIS]).write([Post("more", NOON + timedelta(hours=2), "hello")], [])
    hour = windows(store)["1h"].figure
    assert (hour.n_left, hour.bias, hour.status) == (0, None, "too_few_statements")


def test_a_late_post_corrects_its_windows_and_moves_none(store):
    write(store, ten())
    assert windows(store)["7d"].figure.bias == 0.6
    write(store, [statement("late", "left", 1.0, ago(days=3))])
    after = windows(store)
    assert (after["7d"].figure.bias, after["24h"].figure.bias) == (0.4, 0.6)
    assert after["7d"].ends_at == NOON.timestamp()


def test_only_windows_that_are_out_of_date_are_written(store):
    write(store, ten())
    rollup = WindowRollup(store, [ANALYSIS])
    assert [rollup.refresh(), rollup.refresh()] == [8, 0]


def test_a_slow_writer_cannot_leave_old_windows_behind(store, monkeypatch):
    write(store, ten())
    held_back = []
    with monkeypatch.context() as patch:
        patch.setattr(store.connection, "insert", lambda *call: held_back.append(call))
        WindowRollup(store, [ANALYSIS]).refresh()
    write(store, ten("more"))
    WindowRollup(store, [ANALYSIS]).refresh()
    store.connection.insert(*held_back[0])
    assert left_counts(store)["1h"] == 10


def test_a_post_from_the_future_does_not_move_the_windows(store):
    now = NOON.timestamp()
    ahead = [statement("far", "left", 1, datetime(2099, 1, 1, tzinfo=UTC))]
    write(store, ten(when=ago(days=400)) + ahead, clock=lambda: now)
    assert left_counts(store, clock=lambda: now)["1h"] == 5
    write(store, [statement("skewed", "left", 1, NOON + timedelta(minutes=1))], clock=lambda: now)
    assert windows(store, clock=lambda: now)["1h"].ends_at == now


def test_undated_posts_count_over_all_time_only(store):
    write(store, ten(when=None))
    assert [row["bias"] for row in explicit_rows(store)] == [0.6]
    assert (explicit_rows(store, "day"), windows(store)) == ([], {})


@pytest.mark.slow
@pytest.mark.parametrize(("zone", "timed"), [("America/Denver", "20"), ("Pacific/Auckland", "21")])
def test_a_date_with_no_time_keeps_its_day_in_any_zone(store, zone, timed):
    write(store, ten(when=date(2024, 5, 1)))
    assert left_counts(store, zone=ZoneInfo(zone)) == {"1h": 0, "24h": 5, "7d": 5, "30d": 5}
    write(store, ten("timed"))
    periods = [row["period"] for row in explicit_rows(store, "day", ZoneInfo(zone))]
    assert periods == ["2024-05-01", f"2024-05-{timed}"]


def test_the_earliest_and_latest_times_are_stored_as_they_are(store):
    write(store, ten("a", date(1970, 1, 2)) + ten("b", datetime(2105, 12, 30, 23, tzinfo=UTC)))
    assert [row["period"] for row in explicit_rows(store, "day")] == ["1970-01-02", "2105-12-30"]


@pytest.mark.slow
@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text(min_size=1) | st.just("'); DROP TABLE statements; -- \\ \t\n\0 %s {a:b} 玫瑰😀"))
def test_text_stays_text(store, text):
    write(store, [statement(text, "left", 0.5, text=text, source=text)])
    sql = f"SELECT source, post_id, text FROM counted_statements WHERE source = {literal(text)}"
    assert select(store.connection, sql) == [(text, text, text)]


def test_authors_are_stored_only_as_keyed_hashes_and_text_can_be_left_out(store):
    write(store, ten(author="ann-example"), keep_text=False)
    dump = repr(select(store.connection, "SELECT * FROM statements"))
    assert "ann-example" not in dump
    assert "text left0" not in dump
    assert [row["weight_left"] for row in explicit_rows(store)] == [1.5]


def test_a_writer_with_another_author_key_is_refused(store):
    write(store, [], author_key="the first writer's secret")
    write(store, [], author_key="the first writer's secret")
    for other in ("a different secret key", None):
        with pytest.raises(UsageError, match="BIASWATCH_AUTHOR_KEY"):
            write(store, [], author_key=other)


def test_threads_can_share_a_store(store):
    writer = Writer(store, [ANALYSIS])
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda batch: writer.write([batch[0].post], batch), map(ten, "abcdefgh")))
    assert [(row["n_left"], row["bias"]) for row in explicit_rows(store)] == [(40, 0.6)]


def test_the_schema_has_the_columns_that_the_code_writes(store, monkeypatch):
    written, insert = {}, store.connection.insert

    def record(table, rows):
        if rows:
            written[table] = set(rows[0])
        insert(table, rows)

    monkeypatch.setattr(store.connection, "insert", record)
    # An embedded store gets the larger tables' rows as text, which this would not see.
    monkeypatch.setattr(store.connection, "embedded", False)
    writer = Writer(store, [ANALYSIS])
    writer.write([each.post for each in ten()], ten(), live=True)
    writer.write_notices([Deletion("s", "1"), Deletion("s", author="a"), Gap("s", NOON, NOON, "")])
    windows(store)
    assert len(written) == 11
    for table, columns in written.items():
        assert {row[0] for row in select(store.connection, f"DESCRIBE TABLE {table}")} == columns


def test_a_migration_that_was_cut_off_runs_again_and_a_newer_store_is_refused(store, tmp_path):
    write(store, ten())
    before = explicit_rows(store)
    folder = shutil.copytree(MIGRATIONS, tmp_path / "migrations")
    step = "CREATE TABLE IF NOT EXISTS extra (n UInt8) ENGINE = MergeTree ORDER BY n;"
    (folder / "9000_extra.sql").write_text(step + "SELECT cut off here")
    with pytest.raises(StoreError):
        migrate(store.connection, folder)
    migrate(store.connection)
    (folder / "9000_extra.sql").write_text(step)
    migrate(store.connection, folder)
    assert explicit_rows(store) == before
    with pytest.raises(UsageError, match=r"format 9000.*upgrade"):
        migrate(store.connection)


def test_reading_does_not_create_a_store(location):
    with pytest.raises(UsageError, match="check `store`"):
        Store.open(location, write=False)
