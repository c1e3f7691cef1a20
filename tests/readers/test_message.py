"""What becomes of the lines of one Kafka record."""

import json
from collections import Counter

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from biaswatch.processors.core.records import Post
from biaswatch.readers.formats import jsonl
from biaswatch.readers.message import MAX_SINGLE_LINES, Counts, read_message
from biaswatch.readers.options import ReadOptions

GOOD = b'{"id": "1", "text": "Hello"}'
BAD = {
    b"x": "bad_json",
    b"{cut\r": "bad_json",
    b"\xff\xfe": "bad_encoding",
    b"{}": "no_text",
    b'{"text": "a", "created_at": "03/04/2021"}': "ambiguous_time",
}


def read(value, **options):
    counts = Counts()
    items = list(read_message(value, ReadOptions(**options), counts))
    posts, letters = ([each for each in items if isinstance(each, of)] for of in (Post, tuple))
    return posts, letters, counts


@given(st.lists(st.tuples(st.sampled_from([GOOD, b"", *BAD]), st.integers(1, 30))))
def test_each_line_is_measured_or_is_counted_and_kept_in_one_of_few_letters(runs):
    lines = [GOOD, *(line for line, times in runs for _ in range(times))]
    refused = [line for line in lines if line in BAD]
    posts, letters, counts = read(b"\n".join(lines))
    assert len(posts) == counts.read == lines.count(GOOD)
    assert counts.refused == Counter(map(BAD.get, refused))
    assert len(letters) <= MAX_SINGLE_LINES + len(set(BAD.values()))
    assert [value for _, value in letters[:MAX_SINGLE_LINES]] == refused[:MAX_SINGLE_LINES]
    assert sorted(line for _, value in letters for line in value.split(b"\n")) == sorted(refused)
    for refusal, value in letters:
        held = value.split(b"\n")
        assert {BAD[line] for line in held} == {refusal.reason}
        assert lines[refusal.line - 1] == held[0]


def test_a_value_with_no_readable_line_stays_whole_and_each_line_is_counted():
    value = b"\n".join([*BAD] * 30) + b"\n"
    _, ((refusal, kept),), counts = read(value)
    assert (kept, refusal.line, refusal.reason) == (value, 0, "bad_json")
    assert counts.refused == Counter([*BAD.values()] * 30)


def test_a_page_is_one_letter_and_each_of_its_bad_posts_is_counted():
    page = b"[" + GOOD + b", 1" * 5000 + b"]"
    posts, letters, counts = read(b"\n".join([page, page]))
    assert (len(posts), counts.refused.total()) == (2, 10_000)
    assert [value for _, value in letters] == [page, page]


def test_a_junk_line_that_repeats_is_parsed_once(monkeypatch):
    seen, parsed = [], jsonl.parsed
    monkeypatch.setattr(jsonl, "parsed", lambda line: seen.append(line) or parsed(line))
    read(b"x\n" * 5000 + GOOD)
    assert seen == ["x", GOOD.decode()]


@pytest.mark.parametrize("key", ["zork", "deep.zork"])
def test_named_columns_hold_only_for_the_records_that_have_them(key):
    own = Post("3", None, "Ours &amp;", author="ann", source="forum")
    theirs = {"author": "2", "zork": "Theirs", "deep": {"zork": "Theirs"}}
    value = b"\n".join([GOOD, json.dumps(theirs).encode(), msgspec.json.encode(own.as_record())])
    posts, letters, _ = read(value, columns={"text": key, "id": "author"})
    assert [(each.id, each.text) for each in posts[:2]] == [("1", "Hello"), ("2", "Theirs")]
    assert (posts[2], letters) == (own, [])
