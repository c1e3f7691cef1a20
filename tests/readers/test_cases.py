"""Invented files in the shapes of public bug reports, with model-labelled results."""

import json
from pathlib import Path
from zoneinfo import ZoneInfo

import msgspec
import pytest

from biaswatch.readers.inputs import Inputs
from biaswatch.readers.options import ReadOptions

FOLDER = Path(__file__).with_name("cases")
CASES = json.loads((FOLDER / "expected.json").read_text("utf-8"))


def cases(command):
    return [pytest.param(it, id=it["file"]) for it in CASES if it["command"] == command]


def posts_of(case):
    flags = dict(zip(case["args"][::2], case["args"][1::2], strict=True))
    zone = flags.get("--timezone")
    options = ReadOptions(zone=zone and ZoneInfo(zone), date_order=flags.get("--date-order"))
    inputs = Inputs([FOLDER / case["file"]], options)
    posts = list(inputs.posts())
    assert not inputs.tally.refused
    return posts


@pytest.mark.parametrize("case", cases("read"))
def test_read(case):
    posts = posts_of(case)
    ids, times, texts, authors, reposts = (
        [msgspec.to_builtins(getattr(post, field)) for post in posts]
        for field in ("id", "created_at", "text", "author", "repost")
    )
    want = {key: value for key, value in case["want"].items() if key != "or_warning"}
    found = {
        **{"ids": ids, "times": times, "texts": texts, "authors": authors, "reposts": reposts},
        **{"posts": len(posts), "first_time": times[0], "first_text": texts[0]},
        **{"distinct_ids": len({*ids}), "distinct_authors": len({*authors} - {None})},
        "source": posts[0].source,
        "texts_contain": [it for it in want.get("texts_contain", ()) if it in "\0".join(texts)],
    }
    assert {key: found[key] for key in want} == want


@pytest.mark.parametrize("case", cases("extract"))
def test_extract(case, mentions):
    found = [
        {"post_id": it.post.id, "concept": it.concept, "kind": it.kind, "sign": it.score / size}
        for it in mentions.measure(posts_of(case)).statements
        if (size := abs(it.score)) > 0.2
    ]
    assert found == case["want"]["statements"]
