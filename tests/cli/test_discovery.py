"""`discover` and `words`, with the real models."""

import csv
import io
import json
import os
import subprocess
from pathlib import Path

import pytest

from biaswatch import api
from biaswatch.sinks.store import Store

from ..harness import COMMAND
from ..processors.discovery.samples import MARKUP, chinese, english
from ..sinks.samples import spelled
from ..web.samples import visiting

pytestmark = pytest.mark.models


def saved(posts, path="posts.jsonl"):
    Path(path).write_text("".join(json.dumps(each) + "\n" for each in posts))
    return path


@pytest.fixture(scope="module")
def discovered(tmp_path_factory):
    """In a process of its own, whose sets are in another order than this one's."""
    folder = tmp_path_factory.mktemp("discovered")
    posts = saved(english(), folder / "posts.jsonl")
    call = [*COMMAND, "discover", posts, "-o", folder / "lists", "--format", "json", "--lang", "en"]
    done = subprocess.run(
        call, capture_output=True, check=True, env=os.environ | {"PYTHONHASHSEED": "1"}
    )
    return posts, folder / "lists", json.loads(done.stdout)


def test_it_finds_what_was_planted_and_nothing_else(discovered):
    rows = {row["concept"]: row for row in discovered[2]}
    assert {name for name, row in rows.items() if row["significant"]} == {
        "Zorblax",
        "flowers",
        "roses",
        "tulips",
    }
    assert not {"disaster", "idiots", "Quillphone"} & rows.keys()
    assert (
        sorted(rows["Zorblax"]["words"]) == ["#Zorblax", "Zorblax"] and rows["Zorblax"]["low"] > 0.5
    )
    flowers = rows["flowers"]
    assert sorted(flowers["exemplars"]) == ["roses", "tulips"]
    assert flowers["gap_significant"] and flowers["gap"] > 1
    assert flowers["gap"] == pytest.approx(flowers["mean"] - flowers["implicit"], abs=1e-5)
    assert all(
        it["word"].lower()[1:] in it["text"].lower()
        for row in rows.values()
        for it in row["examples"]
    )


def test_python_gives_the_same_from_the_posts_in_another_order(discovered):
    table = api.discover(english()[::-1], lang="en")
    for name in ("concept", "words", "mean", "examples"):
        assert table[name].tolist() == [row[name] for row in discovered[2]]


def test_backfill_takes_the_lists_as_they_are_and_its_figures_and_words_agree(discovered, cli):
    posts, lists, rows = discovered
    cli("backfill", posts, "--wordlists", lists, "--lang", "en")
    stored = json.loads(cli("attitude", "--wordlists", lists, "--format", "json").out)
    means = {it["concept"]: it["mean"] for it in stored if it["kind"] == "explicit"}
    assert all(
        row["low"] <= means[row["concept"]] <= row["high"] for row in rows if row["significant"]
    )
    with Store.open("biaswatch-store", write=False) as store, visiting(store) as (_, client):
        explored = client.get("/api/matches", params={"concept": "flower"}).json()["rows"]
    own = json.loads(cli("words", posts, "--concept", "flower", "--format", "json").out)
    for name in ("n", "flags", "mean"):
        assert {it["word"]: it[name] for it in explored} == {it["word"]: it[name] for it in own}
    assert "name a new one" in cli("discover", posts, "-o", lists, status=2).err


def test_the_page_draws_its_plot_and_shows_posts_as_text(discovered, browser):
    with browser.new_context() as context:
        tab, complaints = context.new_page(), []
        for event in ("console", "pageerror", "dialog"):
            tab.on(event, lambda what: complaints.append(str(what)))
        tab.goto((discovered[1] / "index.html").as_uri())
        tab.locator(".annotation", has_text="Zorblax").wait_for()
        assert tab.locator(".scatterlayer .point").count() == len(discovered[2])
        assert MARKUP in tab.locator("#ranking").text_content()
        assert not tab.locator("img").count() and not complaints


def test_groups_are_ranked_by_how_far_they_differ(cli):
    out = cli("discover", saved(english()), "--group-by", "Camp", "--format", "csv").out
    first, *others = csv.DictReader(io.StringIO(out))
    assert sorted(first["words"].split("; ")) == ["Blorn", "Edna Blorn", "Senator Blorn"]
    assert (first["first"], first["second"], first["significant"]) == ("A", "B", "True")
    assert float(first["difference"]) > 1 and {it["significant"] for it in others} == {"False"}


def test_chinese_posts_and_a_deleted_author(cli):
    posts = chinese()
    gone = [
        {"record": "deletion", "source": "default", "author": f"author{n}"} for n in range(1, 9)
    ]
    lines = cli("discover", saved([*posts, *gone])).out.splitlines()
    left = sum(
        it["author"] not in {each["author"] for each in gone}
        for it in posts
        if "蟑螂" in it["text"]
    )
    assert lines[1].split()[:2] == ["蟑螂", str(left)] and " yes " in lines[1]


@pytest.mark.parametrize(
    ("posts", "flags", "said"),
    [
        ([], (), "holds no posts"),
        (english()[:20], (), "20 posts are too few"),
        ([{"text": f"Note {n}: hello."} for n in range(200)], (), "names or nouns"),
        ([{**it, "author": "one"} for it in english()], (), "8 authors, and they have 1"),
        (english(), ("--group-by", "party"), "--group-by: "),
        ([{**it, "camp": "A"} for it in english()], ("--group-by", "camp"), "under two values"),
    ],
    ids=["empty", "tiny", "no nouns", "one author", "no column", "one group"],
)
def test_too_little_input_gets_a_reason_and_no_ranking(cli, posts, flags, said):
    done = cli("discover", saved(posts), *flags, status=2)
    assert said in done.err and not done.out


def test_words_shows_a_list_its_faults_and_its_advice_mends_them(cli):
    texts = [f"Tobias Harris scored {n} for {'ab' * n}." for n in range(8)] + [
        "I admire Harris."
    ] * 2
    posts = saved({"id": str(n), "text": text} for n, text in enumerate(texts))
    listed = Path("harris.toml")
    listed.write_text('[[concepts]]\nid = "harris"\nwords = ["Harris", "Kamala"]\n')
    out = cli("words", posts, "--wordlists", listed).out
    assert "Harris: 10 hits" in out and '"Tobias Harris" is in 8 of 10' in out
    assert "never occurs in a statement: Kamala" in out and "flower" not in out
    row = json.loads(cli("words", posts, "--wordlists", listed, "--format", "json").out)[0]
    listed.write_text(f"{listed.read_text()}[[senses]]\n{row['not_in']}\n")
    assert api.words(texts, wordlists=listed).n.tolist() == [2, 0]


def test_words_caps_and_deletes_as_a_store_does(cli):
    day = {"created_at": "2024-01-01T12:00:00Z"}
    posts = [{"text": f"I love roses, {spelled(n)}.", "author": "fan"} for n in range(30)]
    posts += ({"text": f"I hate tulips, {spelled(n)}.", "author": f"a{n}"} for n in range(10))
    posts = [{"id": f"{10**12 + n}", **day, **post} for n, post in enumerate(posts)]
    gone = {"record": "deletion", "source": "default", "author": "a0"}
    out = cli("words", saved([*posts, gone]), "--concept", "flower", "--format", "json").out
    found = {row["word"]: (row["n"], row["share"]) for row in json.loads(out) if row["n"]}
    assert found == {"rose": (30, 0.25), "tulip": (9, 0.75)}


@pytest.mark.parametrize("method", ["mentions", "guarded"])
def test_words_counts_what_extract_finds(method):
    texts = ["I love roses.", "I hate wasps and roses.", "Prices rose.", "我爱玫瑰"]
    found = api.words(texts, concept="flower", method=method)
    statements = api.extract(texts, method=method).query("concept == 'flower'")
    assert (
        found[found.n > 0].set_index("word").n.to_dict() == statements.word.value_counts().to_dict()
    )
