"""Concepts and groups, from a file to the commands and the Python functions."""

import csv
import json
import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pandas as pd
import pytest

from biaswatch import api
from biaswatch.sinks.clickhouse.connection import select
from biaswatch.sinks.store import Store

from ..conftest import on_server_only
from ..harness import Daemon, biaswatch, kafka_flags, wait_for
from ..sinks.samples import spelled

pytestmark = pytest.mark.models

BOTH = "--concept", "cat,kitten", "--concept", "dog"
OPTIONS = {"concept": ["cat,kitten", "dog"], "scorer": "vader", "lang": "en", "keep": "party"}


def posts(days=12, turn=None):
    """D is for cats and against dogs, and R the reverse. Two authors are I. Half say neither.

    From the day of the `turn`, D is against cats.
    """
    chance, rows = random.Random(1), []
    for number in range(days * 120):
        author, day = chance.randrange(42), number // 120
        party = "I" if author >= 40 else "DR"[author % 2]
        pet = chance.choice(["cats", "dogs", "trains", "maps"])
        fond = (pet == "cats") == (party == "D") and not (turn and day >= turn and pet == "cats")
        verb = "love" if fond == (chance.random() < 0.9) else "hate"
        when = datetime(2024, 3, 25, tzinfo=UTC) + timedelta(day, number % 120 * 600)
        text = f"{spelled(number * 7919)} {spelled(number * 104729)}, I {verb} {pet}."
        rows.append(
            {
                "id": 10**12 + number,
                "time": when.isoformat(),
                "user": f"u{author}",
                "party": party,
                "text": text,
                "lang": "en",
            }
        )
    return pd.DataFrame(rows)


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setenv("BIASWATCH_SCORER", "vader")
    monkeypatch.setenv("BIASWATCH_LANG", "en")


@pytest.fixture
def filled(cli, location, monkeypatch):
    monkeypatch.setenv("BIASWATCH_STORE", location)
    posts().to_csv("posts.csv", index=False)
    cli("backfill", "posts.csv", "--keep", "party", *BOTH)
    return location


def rows(cli, *arguments, kind="explicit"):
    found = json.loads(cli(*arguments, "--format", "json").out)
    return [row for row in found if kind in (None, row["kind"])]


def scored(cli):
    return json.loads(cli("runs", "last").out)["scored"]


def test_figures_by_concept_group_and_period_are_those_of_the_posts(cli, filled):
    table = posts()
    cats = table[table.text.str.contains("cats")]
    (pooled,) = rows(cli, "attitude", "--concept", "cat")
    assert (pooled["n"], pooled["groups_disagree"]) == (len(cats), "party")
    assert pooled["share_of_posts"] == pytest.approx(len(cats) / len(table), rel=1e-5)
    d, i, r = rows(cli, "attitude", "--concept", "CAT", "--group-by", "Party")
    assert d["low"] > 0.3 and r["high"] < -0.3 and d["positive"] > 0.8
    assert d["share_of_posts"] == pytest.approx(
        (cats.party == "D").sum() / (table.party == "D").sum(), rel=1e-5
    )
    assert (i["group"], i["status"], i["mean"], i["share_of_posts"]) == (
        "I",
        "too_few_authors",
        None,
        None,
    )
    (apart,) = rows(
        cli, "attitude", "--concept", "cat", "--group-by", "party", "--difference", "d", "R"
    )
    assert apart["difference"] == pytest.approx(d["mean"] - r["mean"], abs=2e-6)
    assert apart["p_value"] < 1e-6
    by = {
        unit: [it["period"] for it in rows(cli, "attitude", "--concept", "dog", "--by", unit)]
        for unit in ("quarter", "year")
    }
    assert by == {"quarter": ["2024-01-01", "2024-04-01"], "year": ["2024-01-01"]}
    between = rows(cli, "bias", "--between", "dog", "cat", "--group-by", "party")
    assert [it["bias"] and round(it["bias"]) for it in between] == [1, None, -1]
    assert (
        "disagree in sign. To see them, give --group-by party"
        in cli("bias", "--between", "dog", "cat").out
    )
    cli("report", "-o", "report.html", *BOTH)
    assert "pools groups that disagree in sign" in Path("report.html").read_text()
    cli("report", "-o", "report.html", "--between", "dog", "cat", "--group-by", "party")
    assert "party: R" in Path("report.html").read_text()


@on_server_only
def test_adding_or_changing_a_concept_scores_only_its_mentions(cli, filled):
    before, table = rows(cli, "attitude", "--group-by", "party", kind=None), posts()
    cli("backfill", "posts.csv", "--concept", "train")
    assert scored(cli) == table.text.str.contains("trains").sum()
    after = rows(cli, "attitude", "--group-by", "party", kind=None)
    assert [row for row in after if row["concept"] != "train"] == before
    assert [row["group"] for row in after if row["concept"] == "train"][::3] == ["D", "I", "R"]
    cli("backfill", "posts.csv", "--concept", "cat,kitten", "--concept", "dog,puppy")
    assert scored(cli) == table.text.str.contains("dogs").sum()
    Path("pets.toml").write_text('pairs = [{ left = "dog", right = "cat" }]')
    listed = "--wordlists", "pets.toml", "--concept", "cat,kitten", "--concept", "dog,puppy"
    assert rows(cli, "bias", *listed) == rows(cli, "bias", *listed, "--between", "dog", "cat") != []
    assert "1 of 1 files were already" in cli("backfill", "posts.csv", *listed).err


def test_a_concept_has_its_share_of_the_posts_that_were_searched_for_it(cli, filled):
    (share,) = (row["share_of_posts"] for row in rows(cli, "attitude", "--concept", "cat"))
    posts().assign(id=lambda it: it.id + 10**6).to_csv("more.csv", index=False)
    cli("backfill", "more.csv", "--concept", "dog")
    assert rows(cli, "attitude", "--concept", "cat")[0]["share_of_posts"] == share
    assert "posts, 2,880 and 1,440 of 2,880" in cli("bias", "--between", "dog", "cat").err


def test_a_corrected_file_corrects_groups_and_shares(cli, filled):
    table = posts().replace({"party": {"I": "R"}})[:700]
    table.to_csv("posts.csv", index=False)
    cli("backfill", "posts.csv", *BOTH)
    assert scored(cli) == 0
    assert [
        it["group"] for it in rows(cli, "attitude", "--concept", "cat", "--group-by", "party")
    ] == ["D", "R"]
    (cat,) = rows(cli, "attitude", "--concept", "cat")
    assert cat["share_of_posts"] == pytest.approx(table.text.str.contains("cats").mean(), rel=1e-5)


def test_forget_reaches_kept_columns_also_of_posts_with_no_statement(cli, filled):
    table = posts()
    silent = table[(table.user == "u41") & table.text.str.contains("maps")].id.iloc[0]
    cli("forget", "--author", "u40", "--post", silent)
    with Store.open(filled, write=False) as store:
        sql = "SELECT count() FROM {} WHERE visitParamExtractString(kept, 'party') = 'I'"
        held = [select(store.connection, sql.format(it))[0][0] for it in ("posts", "statements")]
    own = table[table.user == "u41"]
    assert held == [len(own) - 1, own.text.str.contains("cats|dogs").sum()]


def test_nothing_is_kept_unless_named(cli):
    posts(2).to_csv("posts.csv", index=False)
    cli("backfill", "posts.csv", *BOTH)
    assert "party" not in cli("export").out + cli("extract", "posts.csv", *BOTH).out
    assert (
        "no kept column 'party', and have none"
        in cli("attitude", "--group-by", "party", status=2).err
    )
    cli("backfill", "posts.csv", *BOTH, "--keep", "party")
    assert scored(cli) == 0
    exported = list(csv.DictReader(cli("export", "--format", "csv").out.splitlines()))
    assert {(it["concept"], it["pair"], it["party"]) for it in exported} >= {("cat", "", "D")}
    assert (
        "it has 'D', 'I', 'R'"
        in cli(
            "bias",
            "--between",
            "cat",
            "dog",
            "--group-by",
            "party",
            "--difference",
            "D",
            "X",
            status=2,
        ).err
    )
    assert "no concept 'cow'; it has" in cli("attitude", "--concept", "cow", status=2).err


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "xlsx"])
def test_a_wrong_column_lists_those_that_exist_and_one_of_many_values_is_refused(cli, suffix):
    table, path = posts(3).assign(score=1.0, ok=True), f"posts.{suffix}"
    writers = {"csv": table.to_csv, "parquet": table.to_parquet, "xlsx": table.to_excel}
    writers.get(suffix, lambda name, **_: table.to_json(name, orient="records", lines=True))(
        path, index=False
    )
    said = cli("read", path, "--keep", "partei", status=2).err
    assert "no column 'partei'; the columns are 'id', 'time', 'user', 'party'" in said
    first = cli("extract", path, *BOTH, "--keep", "score,OK").lines[0]
    assert (first["kept_score"], first["OK"]) == ("1", "true") and abs(first["score"]) < 1
    assert (
        "over 250 different values" in cli("backfill", path, *BOTH, "--keep", "time", status=2).err
    )
    assert cli("export").out == ""


def test_the_python_functions_give_the_rows_of_the_commands(cli):
    table = posts(50, turn=40)
    table.to_csv("posts.csv", index=False)
    cli("backfill", "posts.csv", "--keep", "party", *BOTH)
    statements = api.extract(table, **OPTIONS)
    exported = pd.DataFrame(cli("export").lines)

    def same(frame, *arguments, but=()):
        ours, theirs = json.loads(frame.to_json(orient="records")), rows(cli, *arguments, kind=None)
        assert len(ours) == len(theirs) > 0
        for one, other in zip(ours, theirs, strict=True):
            names = one.keys() - {"sides", "words", "statements", *but}
            assert {it: one[it] for it in names} == pytest.approx(
                {it: other[it] for it in names}, abs=1e-9
            )

    grouped = "--group-by", "party"
    same(api.attitude(table, by="month", **OPTIONS), "attitude", "--by", "month", *BOTH)
    same(api.attitude(statements, group_by="party"), "attitude", *grouped, but=["share_of_posts"])
    for data, but in ((statements, []), (exported, ["analysis"])):
        found = api.bias(data, between=("dog", "cat"), group_by="party", difference=("D", "R"))
        same(found, "bias", "--between", "dog", "cat", *grouped, "--difference", "D", "R", but=but)
    found = api.shifts(statements, group_by="party", min_sample=10)
    same(found, "shifts", *grouped, "--min-sample", "10")
    (turn,) = found.to_dict("records")
    assert (turn["concept"], turn["group"], turn["started_at"]) == ("cat", "D", "2024-05-04")
    assert turn["cause"] == "change_of_mind" and turn["low"] < turn["size"] < turn["high"] < -0.5


def test_a_kept_column_goes_through_kafka_to_the_metrics_of_the_watch_list(broker, tmp_path):
    posts(50, turn=40).to_csv("posts.csv", index=False)
    biaswatch("feed", "posts.csv", "--live", "--keep", "party", *kafka_flags(broker))
    flags = *BOTH, "--watch", "cat,party=D,party=I", "--min-sample", "10"
    with Daemon(broker, str(tmp_path / "store"), tmp_path / "log", *flags) as daemon:
        daemon.wait_until_done()
        own = {"concept": "cat", "kind": "explicit"}
        (size,) = wait_for(lambda: daemon.samples("biaswatch_shift_size", group="party=D", **own))
        assert daemon.total("biaswatch_shift_size_low", **size.labels) < size.value < -0.5
        means = daemon.samples("biaswatch_attitude", window="7d", **own)
        assert {each.labels.get("group") for each in means} == {None, "party=D"}
        assert not daemon.samples("biaswatch_attitude", concept="dog")
        assert not daemon.samples("biaswatch_window_statements")
        wait_for(lambda: daemon.says("/", 'Cat (party: D)</bdi></a> <span class="badge alert">'))


def test_two_concepts_from_as_many_but_other_posts_are_compared_with_a_warning(cli):
    for name, part in (("cat", posts(2)[:120]), ("dog", posts(2)[120:])):
        part.to_csv(f"{name}.csv", index=False)
        cli("backfill", f"{name}.csv", "--concept", name)
    assert "120 and 120 of 240" in cli("bias", "--between", "cat", "dog").err


@on_server_only
def test_an_added_or_corrected_column_reaches_the_concepts_that_the_run_does_not_name(cli, filled):
    posts().replace({"party": {"I": "R"}}).assign(seat="x").to_csv("posts.csv", index=False)
    cli("backfill", "posts.csv", "--keep", "seat", "--concept", "dog")
    (whole,) = rows(cli, "attitude", "--concept", "cat")
    (seat,) = rows(cli, "attitude", "--concept", "cat", "--group-by", "seat")
    assert [seat[it] for it in ("n", "mean", "share_of_posts")] == [
        whole[it] for it in ("n", "mean", "share_of_posts")
    ]
    parties = rows(cli, "attitude", "--concept", "cat", "--group-by", "party")
    assert [it["group"] for it in parties] == ["D", "R"]


def test_a_column_is_one_however_its_name_is_typed(cli):
    table = posts(4)
    for name, part in (("party", table[:240]), ("Party", table[240:])):
        part.to_csv(f"{len(part)}{name[0] == 'P'}.csv", index=False)
        cli("backfill", f"{len(part)}{name[0] == 'P'}.csv", "--keep", name, "--concept", "cat")
    found = rows(cli, "attitude", "--concept", "cat", "--group-by", "party")
    counts = table[table.text.str.contains("cats")].party.value_counts()
    assert {it["group"]: it["n"] for it in found} == counts.to_dict()


def test_forget_finds_an_author_with_no_statement_by_handle(cli):
    user = {"id_str": "77", "screen_name": "bob", "location": "Far away"}
    tweet = {"id_str": "1512818385125584910", "full_text": "Good morning to you all", "user": user}
    Path("tweets.jsonl").write_text(json.dumps(tweet))
    cli("backfill", "tweets.jsonl", "--keep", "user.location")
    cli("forget", "--author", "bob")
    with Store.open("biaswatch-store", write=False) as store:
        assert select(store.connection, "SELECT kept FROM posts") == []


def test_a_concept_in_two_pairs_is_read_once_from_an_export(cli):
    Path("pairs.toml").write_text(
        'pairs = [{ left = "dog", right = "cat" }, { left = "cat", right = "flower" }]'
    )
    posts(2).to_csv("posts.csv", index=False)
    cli("backfill", "posts.csv", *BOTH, "--wordlists", "pairs.toml")
    table = api.attitude(pd.DataFrame(cli("export").lines))
    assert sorted(table[table.kind == "explicit"].concept) == ["cat", "dog"]
