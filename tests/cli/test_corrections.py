"""The store holds what the files now say: each post once, and no two posts as one."""

import csv
import gzip
import json
import shutil
from pathlib import Path

import pytest

from biaswatch.sinks.clickhouse.connection import select
from biaswatch.sinks.store import Store, Writer

from ..conftest import on_stores_in_turn
from ..harness import assert_same_contents, contents

pytestmark = pytest.mark.models

OPINIONS = [
    "I love flowers",
    "Wasps are awful and ruin every picnic",
    "My aunt hates insects with a passion",
    "These tulips are wonderful in spring",
    "Nothing beats beautiful roses on a table",
    "Filthy cockroaches took over the kitchen",
]
TWEET = 1512818385125584913


def rows(month, ids=range(1, 7), when="2024-{month:02}-{day:02}T10:17:00Z"):
    return [
        {
            "id": id,
            "created_at": when.format(month=month, day=day),
            "author": f"user{day}",
            "text": f"{text}.",
        }
        for day, (id, text) in enumerate(zip(ids, OPINIONS, strict=True), 1)
    ]


def save(name, table, without=()):
    with Path(name).open("w", newline="") as file:
        names = [key for key in table[0] if key not in without]
        writer = csv.DictWriter(file, names, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(table)
    return name


def renumbered(table):
    return [row | {"id": number} for number, row in enumerate(table, 1)]


@pytest.fixture(autouse=True)
def models(monkeypatch, mentions, guarded):
    by_method = {"mentions": mentions, "guarded": guarded}
    monkeypatch.setattr("biaswatch.app.models.pipeline", lambda given, *_: by_method[given.method])


def posts(location="biaswatch-store"):
    return sorted({(key[2], key[3], key[-1]) for key in contents(location)[0]})


def on_disk(location="biaswatch-store"):
    with Store.open(location, write=False) as store:
        return repr(select(store.connection, "SELECT text FROM statements FINAL"))


@on_stores_in_turn(
    ["ids", "when"],
    {
        "timed": (range(1, 7), "2024-{month:02}-{day:02}T10:17:00Z"),
        "dated": ([f"row_{n}" for n in range(0, 60, 10)], "2024-{month:02}-{day:02}"),
    },
)
def test_files_whose_ids_are_row_numbers_keep_their_posts_and_ids(cli, location, ids, when):
    store = ("--store", location)
    for month in (1, 2):
        done = cli("backfill", save(f"{month}.csv", rows(month, ids, when)), *store, "--json")
    (counts,) = cli("backfill", "1.csv", "2.csv", *store, "--json").lines
    assert (counts["posts"], counts["duplicates"]) == (12, 0)
    assert "WARNING" not in done.err.upper()
    found = json.loads(cli("bias", "--by", "month", "--format", "json", *store).out)
    assert {row["period"] for row in found} == {"2024-01-01", "2024-02-01"}
    assert sum(row["n_left"] + row["n_right"] for row in found) == 12
    exported = [row["post_id"] for row in cli("export", *store).lines]
    assert sorted(exported) == sorted(map(str, [*ids, *ids]))


def test_overlapping_archives_count_once_whether_clipped_or_numbered_anew(cli, location):
    store, january, february = ("--store", location), rows(1), rows(2)
    clipped = [row | {"text": row["text"][:-3] + "…"} for row in january[1:3]]
    cli("backfill", save("a.csv", january), save("clipped.csv", clipped), *store)
    done = cli("backfill", save("b.csv", renumbered(january[3:] + february)), *store)
    assert "3 posts with statements are in several files" in done.err
    assert len(posts(location)) == 12
    # The second file still has these three, although its own copies were dropped.
    cli("backfill", save("a.csv", january[:1]), *store)
    assert len(posts(location)) == 12
    cli("backfill", save("b.csv", renumbered(february)), *store)
    assert len(posts(location)) == 9


@on_stores_in_turn(["change"], {"author": [{"author": ""}], "day": [{"created_at": "2024-01-01"}]})
def test_a_short_id_counts_once_where_one_archive_knows_less(cli, location, change):
    post = rows(1)[0] | {"id": 31000001}
    cli("backfill", save("a.csv", [post | change]), save("b.csv", [post]), "--store", location)
    assert [at % 86400 for _, at, _ in posts(location)] == [37020]
    cli("backfill", save("b.csv", rows(2)[1:2]), "--store", location)
    assert len(posts(location)) == 2


@pytest.mark.parametrize("change", [{"lang": "de"}, {"repost": "true"}])
def test_a_correction_that_leaves_the_words_alone_takes_effect(cli, change):
    table = [row | {"lang": "en", "repost": "false"} for row in rows(1)]
    cli("backfill", save("a.csv", table))
    cli("backfill", save("a.csv", [table[0] | change, *table[1:]]))
    assert len(posts()) == 5


def test_a_table_that_ends_within_a_row_replaces_nothing(cli):
    cli("backfill", path := Path(save("a.csv", rows(1, range(TWEET, TWEET + 6)))))
    before = posts()
    path.write_bytes(path.read_bytes().partition(b" and ruin")[0])
    assert "seems cut short" in cli("backfill", path).err
    assert posts() == before


def test_what_a_run_stored_just_before_it_was_killed_can_be_corrected(cli, monkeypatch):
    def write_and_end(*arguments, write=Writer.write_rows, **named):
        write(*arguments, **named)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Writer, "write_rows", write_and_end)
        cli("backfill", save("a.csv", rows(1)), status=130)
    cli("backfill", save("a.csv", rows(1)[:2]))
    assert len(posts()) == 2


@pytest.mark.parametrize("change", [{"author": "other"}, {"created_at": "2024-01-01T18:00:00Z"}])
def test_the_same_words_under_one_number_can_be_two_posts(cli, change):
    cli("backfill", save("a.csv", rows(1)[:1]), save("b.csv", [rows(1)[0] | change]))
    assert len(cli("export").lines) == 2


def test_a_text_that_one_file_repeats_is_several_posts(cli):
    pasted = [rows(1)[0]] * 4
    cli("backfill", save("a.csv", renumbered(pasted)))
    cli("backfill", save("b.csv", [row | {"id": row["id"] + 4} for row in renumbered(pasted)]))
    assert len(posts()) == 8


@on_stores_in_turn(["ids"], {it: [it] for it in ("tweet ids", "row numbers", "none")})
def test_a_corrected_file_gives_the_store_that_it_would_have_given_at_once(cli, location, ids):
    right = rows(1, range(TWEET, TWEET + 6) if ids == "tweet ids" else range(1, 7))
    wrong = [dict(row) for row in right]
    wrong[0]["text"] = "I love flowers, call me on 555-0134."
    wrong[1]["created_at"] = "2099-01-02T10:17:00Z"
    wrong[2]["created_at"] = "2025-01-03T10:17:00Z"
    right[3]["text"] = "[removed]"
    del right[4]
    without = ["id"] * (ids == "none")
    cli("backfill", save("posts.csv", wrong, without), "--store", location)
    right = renumbered(right) if ids == "row numbers" else right
    done = cli("backfill", save("posts.csv", right, without), "--store", location)
    assert "replaced or removed" in done.err
    cli("backfill", "posts.csv", "--store", "fresh")
    assert_same_contents(location, "fresh")
    assert "555-0134" not in on_disk(location)
    assert "partial" not in cli("bias", "--store", location).err


def test_a_file_that_grows_loses_nothing_and_one_that_is_cut_short_replaces_nothing(cli):
    table = [row | {"id": f"{month}-{row['id']}"} for month in range(1, 13) for row in rows(month)]
    path = Path("posts.jsonl.gz")
    for part in (table[:30], table):
        path.write_bytes(whole := gzip.compress("\n".join(map(json.dumps, part)).encode()))
        assert "replaced" not in cli("backfill", path).err
    path.write_bytes(whole[: len(whole) * 2 // 3])
    assert "what it said before stays" in cli("backfill", path).err
    path.write_bytes(b"")
    cli("backfill", path, status=2)
    assert len(posts()) == 72
    path.write_bytes(gzip.compress("\n".join(map(json.dumps, table[:5])).encode()))
    cli("backfill", path)
    assert len(posts()) == 5


def test_a_post_stays_while_another_file_or_source_has_it(cli):
    table = rows(1, range(TWEET, TWEET + 6))
    cli("backfill", save("a.csv", table), save("b.csv", table))
    cli("backfill", "a.csv", "--source", "kept")
    cli("backfill", save("a.csv", table[:2]))
    assert len(contents("biaswatch-store")[0]) == 12
    cli("backfill", save("b.csv", table[:3]))
    assert (
        sorted(key[0] for key in contents("biaswatch-store")[0]) == ["default"] * 3 + ["kept"] * 6
    )


def test_a_file_that_was_moved_and_renamed_can_still_be_corrected(cli):
    cli("backfill", save("a.csv", rows(1)))
    Path("elsewhere").mkdir()
    cli("backfill", moved := shutil.move("a.csv", "elsewhere/b.csv"))
    cli("backfill", save(moved, rows(1)[:2]))
    assert len(posts()) == 2


def test_a_correction_reaches_what_another_method_stored(cli):
    table = rows(1)
    cli("backfill", save("a.csv", table), "--method", "guarded")
    cli("backfill", "a.csv")
    assert "1 of 1 files were already" in cli("backfill", "a.csv", "--method", "guarded").err
    assert on_disk().count("I love flowers") == 2
    cli("backfill", save("a.csv", table[1:]))
    assert "I love flowers" not in on_disk()
    assert on_disk().count("Wasps are awful") == 2
    assert "partial" in cli("bias", "--method", "guarded").err


def test_a_correction_that_is_cut_off_is_said_to_be_and_the_next_run_ends_it(cli, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    cli("backfill", save("a.csv", rows(1)))
    with monkeypatch.context() as patch:
        patch.setattr("biaswatch.sinks.store.purge.Purge.erase_copies", interrupt)
        cli("backfill", save("a.csv", rows(2)), status=130)
    assert "partial" in cli("bias").err
    cli("backfill", "a.csv")
    assert (len(posts()), "partial" in cli("bias").err) == (6, False)


def test_replacing_says_how_much_it_replaced(cli):
    cli("backfill", save("a.csv", rows(1)), "--source", "s")
    done = cli("backfill", save("b.csv", rows(2)[:2]), "--source", "s", "--replace")
    assert "replaced 6 statements in 6 posts of the source 's'" in done.err
    assert json.loads(cli("runs", "last").out)["replaced"] == {"posts": 6, "statements": 6}
    assert len(posts()) == 2


@pytest.mark.parametrize(
    "tweet",
    [
        lambda id, name, **post: {
            "id_str": id,
            "user": {"id_str": id[-3:], "screen_name": name},
            **post,
        },
        lambda id, name, **post: {"tweet_id": id, "user_id": id[-3:], "username": name, **post},
        lambda id, name, **post: {
            "data": [{"id": id, "author_id": id[-3:], **post}],
            "includes": {"users": [{"id": id[-3:], "username": name}]},
        },
    ],
    ids=["v1.1", "table", "v2"],
)
def test_a_tweets_author_is_forgotten_by_handle(cli, tweet):
    made = (tweet(str(TWEET + n), f"Name{n}", text=text) for n, text in enumerate(OPINIONS))
    Path("tweets.jsonl").write_text("\n".join(map(json.dumps, made)))
    cli("backfill", "tweets.jsonl")
    assert cli("forget", "--author", "@name0", "--json").lines[0]["posts"] == 1
    assert "I love flowers" not in on_disk()
    assert "'nobody'" in cli("forget", "--author", "Name1", "--author", "nobody", status=2).err
    assert len(posts()) == 4
