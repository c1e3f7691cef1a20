import json
from dataclasses import replace

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from biaswatch.processors.core.records import Deletion, Gap, Post
from biaswatch.readers.message import read_message
from biaswatch.readers.options import ReadOptions
from biaswatch.readers.posts import MAX_TEXT_CHARS
from biaswatch.readers.refusals import Refused, Skipped

from . import samples
from .samples import MOMENT, SEEN_AT, one, read

POST = Post("NA", MOMENT, "a &amp; b", "zh", "null", "weibo", True, " //@甲:b", SEEN_AT, ("1", "2"))
GAP = Gap("bluesky", MOMENT, SEEN_AT, "disconnected")
EVENTS = [POST, Post("1", None, ""), Deletion("x", "1"), Deletion("x", author="ann"), GAP]


def encoded(event):
    return msgspec.json.encode(event.as_record())


def message(value, **options):
    return list(read_message(value, ReadOptions(**options)))


def test_events_read_back_unchanged_but_for_a_given_source():
    value = b"\n".join(map(encoded, EVENTS))
    assert message(value) == EVENTS
    assert message(value, source="mine") == [replace(event, source="mine") for event in EVENTS]


@pytest.mark.parametrize(
    ("event", "change"),
    [
        (POST, {"passed_on": 5}),
        (POST, {"passed_on": "x" * MAX_TEXT_CHARS}),
        (POST, {"edited_at": "2021-03-14"}),
        (POST, {"edited_at": "2200-01-01T00:00:00Z"}),
        (POST, {"replaces": "1"}),
        (POST, {"replaces": [None]}),
        (Deletion("x"), {}),
        (Deletion("x", "1"), {"id": ["1"]}),
        (Deletion("x", "1"), {"source": "a\nb"}),
        (GAP, {"ended_at": "2020-01-01T00:00:00Z"}),
        (GAP, {"started_at": None}),
        (GAP, {"reason": "x" * 501}),
    ],
)
def test_our_own_form_is_checked_like_any_other(event, change):
    assert isinstance(one(json.loads(encoded(event)) | change), Refused)


def test_a_kafka_value_may_be_a_platforms_json():
    lines = [json.dumps(each).encode() for each in ({"limit": {}}, samples.V2_PAGE, {"a": 1})]
    post, (refusal, value) = message(b"\n".join(lines))
    assert (post, refusal.line, value) == (one(samples.V2_PAGE), 3, lines[2])
    assert message(lines[0]) == []
    assert message(json.dumps([samples.STATUS], indent=2).encode()) == [one(samples.STATUS)]


SHAPES = [
    *(samples.V1, samples.V1_RETWEET, samples.GNIP, samples.V2_PAGE, samples.SNSCRAPE),
    *(samples.TWINT, samples.WEIBO, samples.jetstream_v1(), samples.jetstream_v2(), samples.STATUS),
    {"event": "update", "payload": samples.STATUS},
    {"ytd": "tweets", "element": {"tweet": samples.V1}},
    {"user": {"id": 1}, "weibo": [samples.WEIBO]},
    {"delete": {"status": {"id_str": "1"}}},
    *(json.loads(encoded(event)) for event in EVENTS),
]
PIECES = [
    *"<>&; \r\n\ud83d\0'",
    "//@",
    "RT @",
    "&amp;",
    "&#13;",
    "<br>",
    "<a href=",
    "1",
    ".0",
    "转发微博",
]
texts = st.text() | st.lists(st.sampled_from(PIECES)).map("".join)
keys = st.sampled_from(sorted({key for shape in SHAPES for key in shape})) | st.text(max_size=3)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=4),
    max_leaves=8,
)


def mutated(value, draw):
    if isinstance(value, list) and value:
        return [mutated(value[0], draw)]
    if not isinstance(value, dict) or not value or draw(st.integers(0, 9)) == 9:
        return draw(texts | values)
    key = draw(st.sampled_from(list(value)))
    rest = {name: each for name, each in value.items() if name != key}
    return rest if draw(st.integers(0, 4)) == 4 else rest | {key: mutated(value[key], draw)}


def check_storable(record):
    items = read(record)
    assert items
    for item in items:
        if isinstance(item, Refused):
            assert "\n" not in item.detail
        elif not isinstance(item, Skipped):
            assert message(encoded(item)) == [item]


@pytest.mark.slow
@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.dictionaries(keys, values))
def test_any_json_gives_only_events_that_read_back(record):
    check_storable(record)


@pytest.mark.slow
@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.sampled_from(SHAPES), st.data())
def test_a_damaged_record_gives_only_events_that_read_back(shape, data):
    check_storable(mutated(shape, data.draw))
