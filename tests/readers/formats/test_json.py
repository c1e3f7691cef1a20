import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from biaswatch.processors.core.errors import UsageError
from biaswatch.readers.archives.source import DamagedFileError
from biaswatch.readers.formats import json_document
from biaswatch.readers.formats.json_document import document_objects
from biaswatch.readers.refusals import Refused

from ..packing import items_of, outline, read, story

TEXTS = ["One {a}", 'Two "b" ],', "Three"]
RECORDS = [
    {"id": n, "tags": [{"text": "tag"}, {"text": "other"}], "text": text}
    for n, text in enumerate(TEXTS)
]
LINES = [json.dumps(record) for record in RECORDS]
LAYOUTS = {
    "one line": json.dumps(RECORDS),
    "indented": json.dumps(RECORDS, indent=2),
    "tabs and CRLF": json.dumps(RECORDS, indent="\t").replace("\n", "\r\n"),
    "a record a line": "[\n" + ",\n".join(LINES) + "\n]\n",
    "opened on its first line": "[" + ",\n".join(LINES) + "]",
    "commas first": "[" + "\n,".join(LINES) + "]",
    "printed objects": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "lines of arrays": f"[{LINES[0]}]\n[{LINES[1]}, {LINES[2]}]\n[]\n",
    "wrapped": json.dumps({"count": 3, "posts": RECORDS}, indent=1),
    "wrapped on one line": json.dumps({"count": 3, "posts": RECORDS}),
    "wrapped lines": '{"posts": [\n' + ",\n".join(LINES) + "\n]}",
    "lengths": "".join(f"{len(line) + 2}\r\n{line}\r\n\r\n" for line in LINES),
    "events": ":)\n" + "".join(f"data: {line}\n\n" for line in LINES),
    "lines": "\n".join(LINES),
}
each_layout = pytest.mark.parametrize("data", LAYOUTS.values(), ids=LAYOUTS)


@pytest.mark.parametrize("data", [*LAYOUTS.values(), "".join(LINES), ",\n".join(LINES)])
def test_json_reads_the_same_however_it_is_laid_out(data):
    assert outline(data) == outline(f"\ufeff\n\n{data}".encode("utf-16-le")) == TEXTS


@pytest.mark.parametrize("name", [name for name in LAYOUTS if "wrapped" not in name])
@pytest.mark.parametrize(
    ("good", "bad"),
    [
        ('"id": 1', '"id": one'),
        ('"id": 1', '"id: 1'),
        ('"id": 1,', '"id": 1'),
        ('\\"b\\"', '"b'),
        ('"id": 1', '"id": [1'),
        ('"id": 1', '"id": ' + "[" * 5000 + "]" * 5000),
    ],
    ids=range(6),
)
def test_a_broken_record_costs_only_itself(name, good, bad):
    assert story(LAYOUTS[name].replace(good, bad)) == [TEXTS[0], "bad_json", TEXTS[2]]


@each_layout
def test_a_broken_first_record_does_not_give_up_its_tags_as_posts(data):
    told = story(data.replace('"id": 0', '"id": 0"'))
    assert told[-1] == "failed" or told == ["bad_json", *TEXTS[1:]]
    assert not {"tag", "other"} & set(told)


def test_a_wrapper_that_cannot_be_followed_fails_at_its_line():
    data = LAYOUTS["wrapped"].replace('"id": 1', '"id": one')
    assert story(data) == [TEXTS[0], "failed"]
    with pytest.raises(UsageError, match=r"broken on line 17, .*invalid char"):
        read(data)


def test_a_refusal_names_the_line_on_which_its_record_begins():
    data = b'[\n {"text": "a"},\n 5,\n {\n  "text": "\xff"\n },\n {"text": "\xc3\xa9"}\n]'
    assert outline(data, encoding="utf-8") == ["a", (3, "bad_json"), (4, "bad_encoding"), "é"]


@pytest.mark.parametrize("name", ["one line", "indented", "a record a line", "wrapped"])
def test_json_that_is_cut_anywhere_gives_its_whole_records_and_says_so(name):
    data = LAYOUTS[name].strip()
    for cut in range(data.index('"id": 1'), len(data)):
        *texts, last = story(data[:cut])
        assert (texts, last) == (TEXTS[: max(len(texts), 1)], "damaged_file")


@pytest.fixture
def small_limit(monkeypatch):
    monkeypatch.setattr(json_document, "MAX_RECORD_CHARS", 100_000)


def test_a_record_that_is_too_large_costs_only_itself(small_limit):
    large = json.dumps({"id": 9, "text": "x" * 400_000})
    assert story(f"[{LINES[0]},{large},{LINES[2]}]") == [TEXTS[0], "too_large", TEXTS[2]]


def test_a_wrapper_too_large_to_hold_is_streamed_with_its_account(small_limit):
    def wrapped(padding):
        weibo = [{"id": n, "text": "玫瑰\ud83d…", "x": math.nan, "y": padding} for n in range(200)]
        return json.dumps({"user": {"id": "77"}, "weibo": weibo, "after": [1]}) + "\n" + LINES[0]

    whole = read(wrapped(""))
    assert read(wrapped("x" * 3000).replace("{", "{\n", 1)) == whole
    assert (len(whole), whole[0].author, whole[0].text) == (201, "77", "玫瑰\ufffd…")


@pytest.mark.parametrize("indent", [None, 1])
def test_records_deep_in_a_large_value_come_once_each_within_their_wrappers(small_limit, indent):
    def pages(value):
        found = list(document_objects(in_chunks(json.dumps(value, indent=indent), 4096)))
        assert max(chars for _, chars, _ in found) < 200_000
        return [page for _, _, page in found]

    def posts(count):
        return [{"id": n, "text": ["a" * 900, {"text": "b"}], "x": 0.5} for n in range(count)]

    chats = [{"id": n, "messages": posts(count)} for n, count in enumerate([2, 400, 3, 300, 1])]
    assert [
        (page["about"], chat["id"], message)
        for page in pages({"about": "A", "chats": {"list": chats}})
        for chat in page["chats"]["list"]
        for message in chat["messages"]
    ] == [("A", chat["id"], message) for chat in chats for message in chat["messages"]]
    tweets = {str(post["id"]): post for post in posts(400)}
    found = pages({"globalObjects": {"tweets": tweets, "users": {}}})
    assert [it for page in found for it in page["globalObjects"]["tweets"].items()] == [
        *tweets.items()
    ]


def test_a_named_key_is_looked_for_within_wrappers():
    data = json.dumps({"posts": [{"words": "One", "who": "ann"}]})
    assert read(data, columns={"text": "words", "author": "who"})[0].author == "ann"
    with pytest.raises(UsageError, match="no key 'whom'"):
        read(data, columns={"text": "words", "author": "whom"})


def test_server_sent_events_carry_their_kind():
    status = {"id": "1", "uri": "https://a.example/1", "content": "<p>One</p>"}
    status |= {"created_at": "2021-03-14T15:09:26Z", "account": {"id": "2", "acct": "ann"}}
    data = f":)\nevent: update\ndata: {json.dumps(status)}\n\n:thump\nevent: delete\ndata: 1\n\n"
    post, deletion = read(data)
    assert (post.text, deletion.id) == ("One", post.id)


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)
records = st.lists(st.dictionaries(st.text(), values, max_size=4), max_size=5)


def in_chunks(text, size):
    return (text[at : at + size] for at in range(0, len(text), size))


@settings(max_examples=30)
@given(records, st.sampled_from([None, 0, 2]), st.booleans(), st.integers(1, 50))
def test_the_splitter_agrees_with_the_library_at_any_chunk_size(written, indent, escaped, size):
    array = json.dumps(written, indent=indent, ensure_ascii=escaped)
    joined = "".join(json.dumps(record, indent=indent) for record in written)
    for text in (array, joined):
        assert [found[2] for found in document_objects(in_chunks(text, size))] == json.loads(array)


@given(st.text('{}[]",:\\\n a1'), st.integers(1, 9))
def test_the_splitter_ends_on_any_text_with_lines_in_order(text, size):
    lines = []
    try:
        for found in document_objects(in_chunks(text, size)):
            lines.append(found[0])
    except (DamagedFileError, UsageError) as error:
        assert "\n" not in str(error)
    assert lines == sorted(lines)


@pytest.mark.parametrize("pattern", ["mastodon-statuses/*.json", "twitter-v1-notices/*.json"])
def test_real_printed_json_gives_an_item_for_each_record(research_data, pattern):
    paths = list((research_data / "formats").glob(pattern))
    assert paths
    for path in paths:
        whole = json.loads(path.read_bytes())
        items = list(items_of(path.read_bytes()))
        assert len(items) == (len(whole) if isinstance(whole, list) else 1)
        assert not any(isinstance(item, Refused) for item in items)
