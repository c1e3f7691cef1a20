import csv
import gzip
import io
import json
import lzma
from datetime import UTC, datetime
from itertools import islice

import msgspec
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from biaswatch.processors.core.errors import UsageError
from biaswatch.processors.core.records import Post
from biaswatch.readers.inputs import Inputs
from biaswatch.readers.message import read_message
from biaswatch.readers.options import ReadOptions
from biaswatch.readers.platforms.records import Interpreter
from biaswatch.readers.refusals import MAX_RECORD_CHARS, Refused

from .packing import (
    PACKERS,
    dump,
    found_in,
    jsonl,
    outline,
    page,
    parquet,
    read,
    story,
    workbook,
    zipped,
)

CSV = 'id,created_at,text,author\n1,2021-03-14T15:09:26Z,"Café, “oui”\nencore",ann\n2,,Two,\n'
POSTS = [
    Post("1", datetime(2021, 3, 14, 15, 9, 26, tzinfo=UTC), "Café, “oui”\nencore", author="ann"),
    Post("2", None, "Two"),
]


@pytest.mark.parametrize(
    "saved",
    [
        CSV,
        *(CSV.replace(",", mark).replace(f"é{mark}", "é,") for mark in ";\t|"),
        *(CSV.replace("\n", end) for end in ("\r\n", "\r", "\r\r\n")),
        *(CSV.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252")),
        *(pack(CSV.encode()) for pack in PACKERS),
        *(pack(CSV[:40].encode()) + pack(CSV[40:].encode()) for pack in PACKERS),
        "Export of posts\n\n" + CSV + ",,,\n\n",
        CSV.replace("author\n", "author\n,(UTC),-,\n"),
        "sep=,\n" + CSV.rstrip(),
        CSV.replace("id,created_at,text,author", ' ID , "Created At" ,Full-Text,User_Name'),
        CSV.replace("\n2,", "\n\ufeffid,created_at,text,author\n2.0,NA").replace("\n1,", "\n'1',"),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(saved):
    assert read(saved) == POSTS


def test_a_lone_carriage_return_in_an_unquoted_text_does_not_split_the_row():
    assert outline("id|text|lang\n1|One.\rTwo|en\n2|Three|en\n") == ["One.\nTwo", "Three"]


def test_a_stray_quote_costs_only_its_own_row():
    table = (
        'id,text,n\n1,"never closed,0\n2,fine,0\n3,"Great" she said,0\n4,"a, b",0\n5,x,0,9\n6,cut'
    )
    expected = [(2, "bad_row"), "fine", '"Great" she said', "a, b", (6, "bad_row"), (7, "bad_row")]
    assert outline(table) == expected


@pytest.mark.parametrize("mark", ",\t")
def test_two_stray_quotes_do_not_swallow_the_rows_between_them(mark):
    table = 'id,text\n1,"Roses are lovely\n2,Two\n3,so they say"\n4,"Yes\nwell, no"\n'
    *found, last = outline(table.replace(",", mark))
    assert (found, last) == ([(2, "bad_row"), "Two", 'so they say"'], f"Yes\nwell{mark} no")


@pytest.mark.parametrize("mark", ",;\t|")
def test_quotes_that_were_not_doubled_stay_in_the_text(mark):
    texts = [f'He said "lovely"{mark} I agree', '"Wasps" sting', 'So "fine"', 'A 5" rose']
    rows = [["user", "text", "geo", "id"], *(["a", f'"{t}"', "", '"17"'] for t in texts)]
    posts = read("\n".join(map(mark.join, rows)))
    assert [(post.id, post.text) for post in posts] == [("17", text) for text in texts]
    assert outline(f'id{mark}text\n1{mark}"A \\"rose\\" is"\n') == ['A "rose" is']


@pytest.mark.parametrize(
    "data",
    [
        'id,text\n1,One\n2,"x\ntext,id\nTwo,2\n\nThree,3\n',
        jsonl("One", "Two") + b"{broken\n" + jsonl("Three"),
        '[{"text": "One"}, 5, {"text": "Two"}, {"text": "Three"}]',
        "Roses are red\nSo they are\nAnd so on\n",
        workbook([["text"], ["One"], ["Two"], ["Three"]]),
        parquet({"text": ["One", "Two", "Three"]}),
        dump(page(1, "One"), page(2, "Two"), page(3, "Three")),
    ],
    ids="csv jsonl json txt xlsx parquet xml".split(),
)
def test_passing_over_records_changes_no_other(data, monkeypatch):
    def taken(step):
        found = enumerate(islice(found_in(data), 1, None))
        return [list(getattr(it, "items", [it])) for n, it in found if n % step == 0]

    monkeypatch.setattr(Interpreter, "remembers", False)
    assert taken(2) == taken(1)[::2]
    assert len(taken(2)) > 1


def test_a_missing_or_rounded_value_gives_way_to_the_next_column():
    (post,) = read("id,post_id,full_text,text,user_id,username\nc1,p1,NA,Hello,1.2E+18,ann\n")
    assert (post.id, post.text, post.author) == ("c1", "Hello", "ann")
    assert read("text,author\nNone,[deleted]\n")[0].author is None


def test_a_named_key_has_to_exist():
    with pytest.raises(UsageError, match="no key 'whoo'"):
        read('{"text": "a", "who": "ann"}', columns={"author": "whoo"})


@pytest.mark.parametrize("key", ["text", "repost", "author"])
def test_no_depth_of_nesting_escapes_as_an_error(key):
    lines = (f'{{"text": "a", "{key}": {"[" * n}{"]" * n}}}' for n in range(800, 1100, 7))
    assert {type(item) for item in read("\n".join(lines))} == {Refused}


def test_a_single_column_keeps_its_commas():
    assert outline('text\nRoses, yes\n"A, b"\n') == ["Roses, yes", "A, b"]


def test_columns_can_be_named_and_a_date_joins_its_time():
    (post,) = read("Words,Date,Time\nHello,2021-03-14,15:09:26\n", columns={"text": "words"})
    assert (post.text, post.created_at) == ("Hello", POSTS[0].created_at)
    (post,) = read("text,date,time,timezone\nHello,2021-03-14 00:00:00,07:09:26,-0800\n")
    assert post.created_at == POSTS[0].created_at


@pytest.mark.parametrize(
    ("data", "words"),
    [
        ("a,b\n1,2\n", "`text_column`"),
        ("text,text\n1,2\n", "two columns"),
        ("id,type,words\n1,tweet,Roses are red\n2,reply,So they are\n", "`text_column`"),
        ("Tweets\nno,words\n1,Roses are red\n2,So they are\n", "`text_column`"),
        (b"7z\xbc\xaf\x27\x1c\0\4", "7z archive"),
        (b"Rar!\x1a\x07\0", "RAR archive"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "old .xls"),
    ],
)
def test_a_file_that_cannot_be_used_says_why(data, words):
    with pytest.raises(UsageError, match=words):
        read(data)


def test_a_table_with_no_header_is_read_if_it_is_sentiment140():
    row = '"4","{}","Mon May 11 03:17:40 UTC 2009","NO_QUERY","ann","{}"\n'
    assert outline(row.format(3, "Roses, yes") + row.format(4, "text")) == ["Roses, yes", "text"]


def test_a_damaged_first_row_of_sentiment140_is_no_title():
    row = '"4","{}","{}","NO_QUERY","ann","{}"\n'
    data = row.format(3, "May\n11", "One") + row.format(4, "Mon May 11 03:17:40 UTC 2009", "Two")
    assert outline("Export of May\n" + data) == ["One", "Two"]


def test_joined_tables_are_each_read_by_their_own_header():
    joined = "id,text\n1,One\ntext,id\nTwo,2\nlang,id,text\nen,3,Three\nid,text\n4,Four\n"
    assert [(post.id, post.text) for post in read(joined)] == [
        (str(n), text) for n, text in enumerate(["One", "Two", "Three", "Four"], 1)
    ]


def test_weibo_crawler_rows_that_put_the_account_first_are_not_read_shifted():
    rows = "id,正文,话题,@用户\n4000000000000001,玫瑰,,\n77,安,4000000000000002,百合,,\n"
    assert outline(rows) == ["玫瑰", "百合"]


def test_a_real_file_whose_columns_change_is_read_whole(research_data):
    (path,) = (research_data / "formats" / "weibo-crawler-2019").iterdir()
    posts = read(path.read_bytes(), name=path.name)
    assert {(post.author, len(post.id)) for post in posts} == {("1669879400", 16)}


def test_each_bad_line_is_refused_with_its_place_and_the_rest_is_read():
    lines = [
        (b'{"text": "caf\xc3\xa9 \\ud83d", "x": NaN}', "café \ufffd"),
        (b'{"text": "cut', "bad_json"),
        (b"[1]", "bad_json"),
        (b'{"text": "\xff"}', "bad_encoding"),
        (b'{"text": null}', "no_text"),
        (b'{"text": 5}', "bad_field"),
        (b'{"text": "a", "source": "a\\nb"}', "bad_field"),
        (b'{"text": "a", "repost": "perhaps"}', "bad_field"),
        (b'{"text": "a", "x": "%s"}' % (b"x" * MAX_RECORD_CHARS), "too_large"),
        (b'{"text": "a &amp;amp; b &copy=1"}', "a &amp; b &copy=1"),
    ]
    found = outline(b"\n".join(line for line, _ in lines), encoding="utf-8")
    assert found == [what if " " in what else (n, what) for n, (_, what) in enumerate(lines, 1)]


def test_fields_are_understood():
    record = {"id": 7, "text": "RT @ann: hi", "lang": "EN-gb", "user": {"id": 3}, "source": "s"}
    assert read(json.dumps(record)) == [Post("7", None, "RT @ann: hi", "en", "3", "s", True)]
    assert read(json.dumps(record), source="given")[0].source == "given"


def test_posts_with_no_usable_id_get_a_stable_one_and_are_not_merged():
    first, second, again = read("id,text\n1.2E+18,One\n1.2E+18,Two\n,One\n")
    assert first.id == again.id != second.id
    # Stores hold these ids, so the way that they are made cannot change.
    assert first.id == "sha256:d0c715b0fe013a704a1ac3eff0ffde5a"


@pytest.mark.parametrize("pack", [gzip.compress, lzma.compress, zstandard.compress])
def test_a_truncated_file_gives_its_whole_lines_and_says_so(pack):
    packed = pack("".join(f'{{"text": "post {n**3}"}}\n' for n in range(12_000)).encode())
    *texts, last = outline(packed[: len(packed) // 2])
    assert texts == [f"post {n**3}" for n in range(len(texts))] != []
    assert last == (len(texts) + 1, "damaged_file")


def test_a_bad_file_fails_the_run_by_name_after_the_others_are_read(tmp_path, caplog):
    (tmp_path / "inner").mkdir()
    (tmp_path / "a-bad.csv").write_text("date,text\n03/04/2021,One\n25/04/2021,Two\n")
    (tmp_path / "inner" / "good.csv.gz").write_bytes(gzip.compress(CSV.encode()))
    (tmp_path / "inner" / "loop").symlink_to(tmp_path)
    (tmp_path / "README.md").write_text("About these files\n")
    (tmp_path / ".hidden.csv").write_text(CSV)
    inputs = Inputs([tmp_path], ReadOptions())
    assert list(inputs.posts())[1:] == POSTS
    assert "left out" in caplog.text
    with pytest.raises(UsageError, match=r"a-bad.csv: 1 of 2 .* line 2.*`date_order`"):
        inputs.tally.check()
    assert inputs.tally.records == 4


texts = st.text("ab1 ,;|\t\n\"'\0é玫😀\u2028").map(str.strip)


@given(st.lists(texts, min_size=1), st.sampled_from(",;\t|"))
def test_whatever_a_csv_writer_writes_is_read_back(written, delimiter):
    file = io.StringIO()
    rows = [("id", "text"), *enumerate(written)]
    csv.writer(file, delimiter=delimiter).writerows(rows)
    assert outline(file.getvalue()) == written


@given(st.dictionaries(st.sampled_from(["id", "author", "lang", "source"]), st.text()), st.text())
def test_a_post_comes_through_kafka_as_it_was_read(fields, text):
    for post in read(json.dumps({"text": text + "&amp;amp;", **fields})):
        if isinstance(post, Post):
            assert list(read_message(msgspec.json.encode(post), ReadOptions())) == [post]


@given(st.sampled_from([b"", b"id,text\n", b'{"text":', b"\x1f\x8b", b"\xff\xfe"]), st.binary())
def test_any_bytes_give_storable_posts_refusals_or_a_clear_error(start, rest):
    items = list(read_message(start + rest, ReadOptions()))
    assert items
    try:
        items += read(start + rest)
    except UsageError as error:
        assert "\n" not in str(error)
    assert all(msgspec.json.encode(item) for item in items if isinstance(item, Post))


@pytest.mark.slow
def test_the_congress_corpus_is_read_whole(research_data):
    inputs = Inputs([research_data / "corpora" / "congress"], ReadOptions())
    assert len({post.id for post in inputs.posts()}) == inputs.tally.records == 165_661


def test_a_row_of_sums_is_no_post():
    assert outline("id,text,likes\n1,Total,3\n2,Two,4\nTotal,,7\n") == ["Total", "Two"]
    assert outline("user,text\nTotal,Fuel is dear\n") == ["Fuel is dear"]


def test_notes_beside_the_data_are_no_posts():
    data = zipped({"notes.txt": "Collected in May.\n", "a.txt": "Roses are lovely\n"})
    assert story(data) == ["left out notes.txt", "Roses are lovely"]
