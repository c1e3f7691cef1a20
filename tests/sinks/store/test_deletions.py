"""Deletions, edits, forgetting and retention, on embedded ClickHouse and on a server."""

import secrets
from datetime import UTC, datetime, timedelta
from itertools import permutations

import pytest

from biaswatch.processors.core.errors import UsageError
from biaswatch.processors.core.records import Deletion, Gap, Post, Statement
from biaswatch.sinks.clickhouse.connection import select
from biaswatch.sinks.rollups.windows import WindowRollup
from biaswatch.sinks.store import (
    Erased,
    Store,
    Writer,
)
from biaswatch.sinks.store.deletions import Deletions

from ..samples import ANALYSIS, NOON, ago, explicit, explicit_rows, statement, ten, write

pytestmark = pytest.mark.slow

DAY = 86400


@pytest.fixture
def writer(store):
    return Writer(store, [ANALYSIS])


def counted(store, source="default"):
    """The scores that count. The view for users' SQL and the reports have to agree."""
    sql = f"SELECT score FROM counted_statements WHERE source = '{source}'"
    viewed = sorted(score for (score,) in select(store.connection, sql))
    reported = explicit(store, source).sample.score
    assert sorted(reported.tolist()) == viewed
    return viewed


def texts(store):
    return {text for (text,) in select(store.connection, "SELECT text FROM statements")}


def apply(writer, *steps):
    if notices := [each for each in steps if isinstance(each, Deletion)]:
        writer.write_notices(notices)
    statements = [each for each in steps if isinstance(each, Statement)]
    if posts := [it for it in steps if isinstance(it, Post)] + [it.post for it in statements]:
        writer.write(posts, statements)


def histories(source):
    original = statement("p", "left", 0.1, source=source, author="ann")
    edit = statement("p", "left", 0.2, source=source, text="b", edited_at=NOON)
    later = NOON + timedelta(minutes=1)
    return {
        "deleted": ([original, edit, Deletion(source, "p")], []),
        "edited twice": (
            [original, edit, statement("p", "left", 0.3, source=source, edited_at=later)],
            [0.3],
        ),
        "edited to nothing": (
            [original, edit, Post("p", NOON, "", source=source, edited_at=later)],
            [],
        ),
        "edited to a new id": (
            [original, statement("q", "left", 0.4, source=source, replaces=("p",))],
            [0.4],
        ),
        "author deleted": ([original, Deletion(source, author="ann")], []),
        "deleted elsewhere": (
            [original, Deletion("other", "p"), Deletion("other", author="ann")],
            [0.1],
        ),
    }


@pytest.mark.parametrize("name", histories(""))
def test_the_last_word_on_a_post_holds_in_any_order_and_through_a_replay(store, writer, name):
    steps, expected = histories("")[name]
    orders = {f"order-{n}": order for n, order in enumerate(permutations(range(len(steps))))}
    for _ in ("first", "replay"):
        # Each order has a source of its own, so they can take their steps together.
        for turn in range(len(steps)):
            apply(writer, *(histories(it)[name][0][order[turn]] for it, order in orders.items()))
        assert [counted(store, source) for source in orders] == [expected] * len(orders)
        writer.sweep()
    on_disk = select(store.connection, "SELECT score FROM statements FINAL")
    assert [score for (score,) in on_disk] == expected * len(orders)


def test_a_deletion_that_races_its_post_still_hides_it(store, writer, monkeypatch):
    monkeypatch.setattr(store.deletions, "drop_deleted", lambda held: [it.row for it in held])
    writer.write_notices([Deletion("default", "p")])
    write(store, [statement("p", "left", 0.1)])
    assert (counted(store), texts(store)) == ([], {"text p"})
    writer.sweep()
    assert texts(store) == set()


def test_a_deletion_corrects_the_windows_before_anything_is_erased(store, writer):
    write(store, [*ten(), statement("x", "left", 1, author="ann")])
    rollup = WindowRollup(store, [ANALYSIS], ["1h"])
    counts = []
    for notice in (Deletion("default", "none"), Deletion("default", "left0")):
        writer.write_notices([notice])
        rollup.refresh()
        counts.append(rollup.read()[0].figure.n_left)
    writer.write_notices([Deletion("default", author="ann")])
    rollup.refresh()
    assert [*counts, rollup.read()[0].figure.n_left] == [6, 5, 4]


def test_a_deleted_post_stays_deleted_when_its_source_is_replaced(store, writer):
    writer.write_notices([Deletion("default", "left0")])
    store.corrections.erase_history("default")
    write(store, ten())
    assert len(counted(store)) == 9


def test_an_edit_that_was_read_wrongly_does_not_outlast_its_source(store):
    write(store, [statement("p", "left", 0.1, edited_at=NOON)])
    store.corrections.erase_history("default")
    write(store, [statement("p", "left", 0.2, edited_at=ago(hours=8))])
    assert counted(store) == [0.2]


def test_replacing_a_source_keeps_what_came_in_live_and_its_edits(store, writer):
    live, archived = ten("live", ago(days=1)), ten("old", ago(days=9)) + ten("new", NOON)
    writer.write([each.post for each in live], live, live=True)
    writer.write([Post("oldleft0", ago(days=9), "", edited_at=ago(days=1))], [], live=True)
    write(store, archived + live[:2])
    assert store.corrections.erase_history("default") == (Erased(19, 19), Erased(10, 10))
    assert texts(store) == {each.text for each in live}
    watermarks = store.watermarks([ANALYSIS.id], UTC, NOON.timestamp())
    assert watermarks == {"default": ago(days=1).timestamp()}
    write(store, archived)
    assert len(counted(store)) == 29


def test_forgetting_an_author_reaches_every_source_and_every_copy(store, writer):
    write(store, ten(author="ann") + ten("b", author="ann", source="b") + ten("c", author="bo"))
    tweet = "1512818385125584913"
    write(store, [statement(tweet, "left", 0.9, None), statement(tweet, "left", 0.9, author="ann")])
    done = store.deletions.forget(lambda: writer.key, [], ["ann", "nobody"], [])
    assert (done.posts, done.statements, done.unknown_authors) == (21, 21, ["nobody"])
    assert texts(store) == {each.text for each in ten("c")}
    write(store, ten(author="ann") + ten("new", author="ann", source="new"))
    assert texts(store) == {each.text for each in ten("c")}


def test_an_id_that_two_sources_share_is_forgotten_only_where_it_is_named(store):
    write(store, ten() + ten(source="b"))
    with pytest.raises(UsageError, match=r"'left0' is in several sources.*`source`"):
        store.deletions.forget(None, ["left0"], [], [])
    assert store.deletions.forget(None, ["left0", "later"], [], ["b"]).unknown_ids == ["later"]
    write(store, [statement("later", "left", 1, source="b")])
    assert (len(counted(store)), len(counted(store, "b"))) == (10, 9)


def test_many_long_ids_fit_in_the_queries(store):
    many = [statement("玫" * 60 + str(n), "left", 0.5) for n in range(1500)]
    write(store, many)
    assert store.deletions.forget(None, [each.post.id for each in many], [], []).posts == 1500
    assert texts(store) == set()


def test_a_bluesky_id_does_not_give_its_author_away(store, writer):
    uri = "at://did:plc:annexample/app.bsky.feed.post/3k"
    write(store, [statement(uri + n, "left", 0.5, text="Hi") for n in "abc"])
    writer.write_notices([Deletion("default", uri + "a")])
    assert store.deletions.forget(lambda: writer.key, [uri + "b"], [], []).posts == 1
    assert counted(store) == [0.5]
    for table in ("statements", "tombstones"):
        assert "annexample" not in repr(select(store.connection, f"SELECT * FROM {table}"))


def test_retention_removes_old_text_and_keeps_every_figure(store):
    now = datetime.now(UTC)
    kept = ten("new", now - timedelta(days=29)) + ten("undated", None)
    write(store, ten("old", now - timedelta(days=31)) + kept)
    write(store, ten("stored long ago", None), clock=lambda: now.timestamp() - 31 * DAY)
    before = explicit_rows(store), explicit_rows(store, "day")
    assert [store.purge.erase_old_text(30 * DAY) for _ in range(2)] == [20, 0]
    write(store, ten("old", now - timedelta(days=31)), retention=30 * DAY)
    assert texts(store) == {"", *(each.text for each in kept)}
    assert (explicit_rows(store), explicit_rows(store, "day")) == before


def test_history_is_not_marked_live_and_gaps_are_kept_once(store, writer):
    gap = Gap("feed", ago(hours=3), ago(hours=2), "disconnected")
    writer.write([Post("1", ago(hours=1), "", source="feed")], [], live=True)
    writer.write([Post("2", NOON, "", source=name) for name in ("feed", "archive")], [])
    writer.write_notices([gap, gap])
    snapshot = WindowRollup(store, [ANALYSIS]).snapshot()
    assert snapshot.last_live_posts == {"feed": ago(hours=1).timestamp()}
    assert snapshot.last_gap_ends == {"feed": gap.ended_at.timestamp()}
    assert store.coverage.gaps() == [gap]


def test_a_resync_keeps_only_what_was_sent_again_or_written_since(store, writer):
    synced, by_ann = NOON + timedelta(hours=1), {"author": "ann"}
    write(store, [statement(id, "left", 0.1, **by_ann) for id in ("kept", "deleted")])
    writer.write_notices([Deletion("default", author="ann", before=synced)])
    resent = statement("kept", "left", 0.2, edited_at=synced, **by_ann)
    late, new = (
        statement("late", "left", 0.3, **by_ann),
        statement("new", "left", 0.4, synced, **by_ann),
    )
    write(store, [resent, late, new, statement("other", "left", 0.5, author="bo")])
    writer.sweep()
    assert counted(store) == [0.2, 0.4, 0.5]
    assert texts(store) == {"text kept", "text new", "text other"}


def test_forgetting_one_of_the_posts_that_share_a_row_number_leaves_the_others(store, writer):
    write(store, [statement(1, "left", n / 10, ago(days=n), author=f"a{n}") for n in (1, 2, 3)])
    assert store.deletions.forget(lambda: writer.key, [], ["a1"], []).posts == 1
    with pytest.raises(UsageError, match="row number of 2 different posts"):
        store.deletions.forget(None, ["1"], [], [])
    assert counted(store) == [0.2, 0.3]
    assert store.deletions.forget(None, ["1"], [], ["default"]).posts == 2
    assert counted(store) == []


@pytest.mark.parametrize("name", ["42", "Ann_B", "@ann_b"])
def test_an_author_is_found_by_number_or_handle_in_every_archive(store, writer, name):
    def post(id, author, handle=None):
        return statement(id, "left", id / 10, author=author, handle=handle)

    write(store, [post(1, "42", "Ann_B"), post(2, "42"), post(3, "ANN_B"), post(4, "43", "bo")])
    outcomes = [store.deletions.forget(lambda: writer.key, [], [name], []) for _ in range(2)]
    assert [(done.posts, done.unknown_authors) for done in outcomes] == [(3, []), (0, [])]
    assert store.deletions.forget(lambda: writer.key, [], ["@Cy"], []).unknown_authors == ["@Cy"]
    write(store, [post(5, "42"), post(6, "44", "cy")])
    assert counted(store) == [0.4]
    assert "ann" not in repr(select(store.connection, "SELECT * FROM handles")).lower()


@pytest.mark.parametrize("held", [False, True])
def test_what_is_forgotten_leaves_the_disk(tmp_path, held):
    """Random text does not compress, so it can be searched for in the files."""
    folder = tmp_path / "store"
    gone, old, kept = (secrets.token_urlsafe(12) for _ in range(3))
    posts = [("gone", None, gone), ("old", NOON, old), ("kept", None, kept)]

    def erase():
        with Store.open(str(folder), write=False, amend=True) as store:
            store.deletions.forget(None, ["gone"], [], [])
            store.purge.erase_old_text(DAY)

    with Store.open(str(folder), write=True) as holder:
        for id, when, text in posts:
            write(holder, [statement(id, "left", 0.5, when, text=text)])
        if held:
            erase()
    if not held:
        erase()
    stored = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
    assert [text.encode() in stored for text in (gone, old, kept)] == [False, False, True]


def test_the_sums_of_tombstones_are_the_same_in_any_parts_and_from_either_table(store):
    write(store, ten())
    writer, sums = Writer(store, [ANALYSIS]), Deletions(store.connection).sums
    writer.write_notices([Deletion("default", f"left{n}") for n in range(4)])
    few = sums("1")
    assert few["default"][0] == 4 and sums("1", 1) == few
    writer.write_notices([Deletion("default", f"never stored {n}") for n in range(20)])
    assert sums("1") == sums("1", 3) == few
