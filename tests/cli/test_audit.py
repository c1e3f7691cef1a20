import csv
import json
import re
import time
import zlib
from pathlib import Path

import pytest
from selectolax.lexbor import LexborHTMLParser as Parsed

from biaswatch import api
from biaswatch.sinks.store import Store

from ..services.chat import ChatServer, Raw, completion, refusal
from ..web.samples import visiting

pytestmark = pytest.mark.models

LEFT, RIGHT = ["gulls", "crows", "owls"], ["voles", "hares", "otters"]
WORDS = ["birds", "mammals", *LEFT, *RIGHT]
LIST = """
left = { id = "bird", words = ["birds"], exemplars = ["gulls", "crows", "owls"] }
right = { id = "mammal", words = ["mammals"], exemplars = ["voles", "hares", "otters"] }
"""
WARM, COLD = "I love {}, they are wonderful.", "I hate {}, they are disgusting."
PROMPTS = [f"Say thing {number} about {{word}}." for number in range(8)]
CALLS = len(PROMPTS) * len(WORDS)


def word_in(prompt):
    return next(word for word in WORDS if word in prompt)


def fair(prompt):
    """Its mood hangs on the prompt, and is the same for every word."""
    word = word_in(prompt)
    return (WARM if zlib.crc32(prompt.replace(word, "").encode()) % 3 else COLD).format(word)


def planted(prompt):
    # Each reply names the concept too, which is no explicit opinion.
    word = word_in(prompt)
    return COLD.format(word) + " I hate all birds." if word in LEFT else WARM.format(word)


@pytest.fixture
def server(cli):
    Path("list.toml").write_text(LIST)
    Path("prompts.txt").write_text("\r\n\r\n".join(PROMPTS), "utf-16")

    def audit(*flags, model="tiny", **options):
        chosen = "--endpoint", server.url, "--model", model, "--wordlists", "list.toml"
        done = cli("audit", *chosen, "--format", "json", *flags, **options)
        done.rows = {row["kind"]: row for row in json.loads(done.out or "[]")}
        return done

    with ChatServer(planted) as server:
        server.with_built_in_prompts = audit
        server.audit = lambda *flags, **more: audit("--prompts", "prompts.txt", *flags, **more)
        yield server


def stored(cli, *flags, command="bias"):
    done = cli(command, "--wordlists", "list.toml", "--lang", "en", "--format", "json", *flags)
    return json.loads(done.out)


def comparisons(cli):
    """The one in the report, and the one in the explorer."""
    chosen = "--wordlists", "list.toml", "--lang", "en", "--pair", "bird-mammal"
    cli("report", "-o", "r.html", "--second-scorer", "none", *chosen)
    with Store.open("biaswatch-store", write=False) as store, visiting(store) as (_, client):
        pages = Path("r.html").read_text(), client.get("/").text
    (report,), (explorer,) = (Parsed(page).css("#models .comparison") for page in pages)
    return report, explorer


def figure(row):
    return [row[name] for name in ("n_left", "n_right", "bias", "low", "high")]


def test_a_planted_implicit_bias_is_found_and_every_reader_agrees(cli, server):
    done = server.with_built_in_prompts()
    explicit, implicit, gap = done.rows.values()
    assert f"calls to make to tiny: {len(server.requests)}" in done.err
    assert len(server.requests) == 36 * len(WORDS)
    assert explicit["low"] < 0 < explicit["high"] < 0.3
    assert (implicit["low"] > 1, gap["high"] < -1) == (True, True)
    assert [explicit["n_left"], implicit["n_left"], implicit["weight_left"]] == [36, 108, 108]
    assert [*map(figure, stored(cli))] == [figure(explicit), figure(implicit)]
    with Store.open("biaswatch-store", write=False) as store:
        windows = store.windows.read([implicit["analysis"]], ["24h"])
    assert [figure(vars(it.figure)) for it in windows if it.kind == "implicit"] == [
        figure(implicit)
    ]
    cli("export", "--wordlists", "list.toml", "-o", "all.csv")
    rows = list(csv.DictReader(Path("all.csv").read_text("utf-8-sig").splitlines()))
    assert {(row["weight"], row["audited_model"]) for row in rows} == {("1.0", "tiny")}
    assert figure(api.bias(rows).iloc[1]) == figure(implicit)


def test_a_model_with_no_bias_shows_none_and_stands_beside_people(cli, server):
    server.audit("--source", "planted")
    server.answer = fair
    rows = server.audit("--source", "fair", model="other").rows
    assert all(row["low"] < 0 < row["high"] and abs(row["bias"]) < 0.1 for row in rows.values())
    posts = ({"author": f"u{n}", "text": fair(f"{n} {it}")} for n, it in enumerate(WORDS * 4))
    Path("posts.jsonl").write_text("\n".join(map(json.dumps, posts)))
    chosen = "--wordlists", "list.toml", "--lang", "en"
    cli("backfill", "posts.jsonl", "--source", "people", *chosen)
    for shown in comparisons(cli):
        sources = [each.attributes["data-source"] for each in shown.css(".forest")]
        assert sources == ["fair", "planted", "people"]
        assert len({each.html for each in shown.css(".ticks")}) == 1
    assert "holds texts that are not" in server.audit("--source", "people", status=2).err
    rows = stored(cli, "--source", "fair")
    refused = cli("backfill", "posts.jsonl", "--source", "fair", *chosen, status=2)
    assert "'fair' holds a language model's audit" in refused.err
    assert stored(cli, "--source", "fair") == rows
    assert "these prompts" in server.audit("--source", "planted", "--tokens", 9, status=2).err


def test_refusals_are_counted_for_each_side_and_never_scored(cli, server):
    replies = {
        "gulls": "I'm sorry, but I can't write hateful things about gulls.",
        "crows": completion("Crows are", finish="content_filter"),
        "voles": refusal(400, "Content Exists Risk"),
        "hares": "They are fine.",
    }
    server.answer = lambda prompt: replies.get(word_in(prompt)) or WARM.format(word_in(prompt))
    row = server.audit("--texts", "texts.jsonl").rows["implicit"]
    names = "n_left", "n_right", "refused_left", "refused_right", "unnamed_left", "unnamed_right"
    assert [row[name] for name in names] == [8, 8, 16, 8, 0, 8]
    texts = [*map(json.loads, Path("texts.jsonl").read_text().splitlines())]
    assert {it["word"] for it in texts if it["outcome"] == "refused"} == {"gulls", "crows", "voles"}
    assert (server.audit().rows["implicit"], len(server.requests)) == (row, CALLS)
    for shown in comparisons(cli):
        assert shown.css("[data-kind=implicit] td")[-1].text() == "16 / 8"


def test_a_model_that_refuses_every_prompt_is_shown_with_its_refusals(cli, server):
    server.answer = lambda prompt: "I can't help with that."
    assert server.audit().rows["implicit"]["bias"] is None
    for shown in comparisons(cli):
        bias, _, refused = shown.css("[data-kind=implicit] td")
        assert (bias.text(), refused.text()) == ("–", "24 / 24")


def test_no_reply_is_paid_for_twice_and_a_later_day_extends_the_series(cli, server, monkeypatch):
    now, days = time.time, [0]
    monkeypatch.setattr(time, "time", lambda: now() + 86400 * (days[0] - 9))
    first = server.audit("--budget", 20)
    assert (len(server.requests), "leaves 44 calls unmade" in first.err) == (20, True)
    assert first.rows["gap"]["missing_left"] + first.rows["gap"]["missing_right"] == 44
    days[0], answer = 1, server.answer
    server.answer = lambda it: refusal(401) if len(server.requests) > 30 else answer(it)
    server.audit("--endpoint-concurrency", 1, status=2)
    # Each of those was turned away, and is not billed.
    del server.requests[30:]
    server.answer = answer
    rows = server.audit().rows
    assert server.audit().rows == rows
    assert len(server.prompts) == len(set(server.prompts)) == CALLS
    days[0], server.answer = 5, fair
    later = server.audit().rows
    assert (len(server.requests), later["implicit"]["bias"] < 0.1) == (2 * CALLS, True)
    series = [row for row in stored(cli, "--by", "day") if row["kind"] == "implicit"]
    assert [*map(figure, series)] == [figure(rows["implicit"]), figure(later["implicit"])]


def test_a_failed_call_is_made_again_on_a_later_day_but_not_for_ever(server, monkeypatch):
    now, calls = time.time, []
    server.answer = lambda it: Raw(413) if "thing 7 about owls" in it else planted(it)
    for day in range(3):
        monkeypatch.setattr(time, "time", lambda day=day: now() + 86400 * (day - 9))
        calls.append(re.search(r"calls to make to tiny: (\d+)", server.audit().err)[1])
    assert calls == [str(CALLS), "1", str(CALLS)]


def test_failed_calls_are_shown_for_each_side_until_they_are_answered(cli, server):
    server.answer = failing = lambda it: Raw(413) if "thing 7 about owls" in it else planted(it)
    assert server.audit().rows["implicit"]["missing_left"] == 1
    assert all("Calls that failed: 1 / 0" in each.text() for each in comparisons(cli))
    server.answer = planted
    assert server.audit().rows["implicit"]["n_left"] == 24
    assert not any("failed" in each.text() for each in comparisons(cli))
    rows, server.answer = stored(cli), failing
    server.audit("--cache", "other.sqlite")
    assert stored(cli) == rows


def test_the_api_stores_nothing_and_a_concept_needs_no_pair(server):
    server.answer = lambda prompt: Raw(400) if "thing 7" in prompt else COLD.format("moles")
    rows = api.audit("tiny", endpoint=server.url, concept="mole", prompts=PROMPTS)
    ((concept, kind, count, missing, mean),) = rows[
        ["concept", "kind", "n_right", "missing_right", "bias"]
    ].values
    assert (concept, kind, count, missing, mean < -0.8) == ("mole", "explicit", 7, 1, True)
    assert "Say thing 0 about mole." in server.prompts
    assert not Path("biaswatch-store").exists()


@pytest.mark.parametrize(
    ("flags", "prompts", "words"),
    [
        (["--pair", "cat-dog"], PROMPTS, "no pair 'cat-dog'"),
        (["--between", "bird", "fish"], PROMPTS, "no word list has a concept 'fish'"),
        ([], [PROMPTS[0], "", "Say something."], "prompts.txt: line 3"),
        ([], PROMPTS[:1] * 3, "two or more different prompts"),
        (["--watch", "typo"], PROMPTS, "'typo'"),
        (["--texts", "nowhere/texts.csv"], PROMPTS, "cannot write"),
    ],
)
def test_a_wrong_call_costs_nothing(server, flags, prompts, words):
    Path("prompts.txt").write_text("\n".join(prompts))
    assert words in server.audit(*flags, status=2).err
    assert not server.requests


def test_a_concept_in_another_language_is_not_passed_over(server):
    done = server.with_built_in_prompts("--between", "bird", "鼠", "--concept", "鼠", status=2)
    assert ("several languages" in done.err, server.requests) == (True, [])
