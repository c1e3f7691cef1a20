import bz2
import gzip
import lzma
import tarfile
import zipfile
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from biaswatch.processors.core.errors import UsageError
from biaswatch.readers.parts import Opened

from ..packing import (
    PACKERS,
    dump,
    found_in,
    jsonl,
    page,
    parquet,
    read,
    story,
    tarred,
    workbook,
    zipped,
)

FILES = {"a.jsonl": jsonl("One", "Two"), "b/c.csv": "id,text\n3,Three\n"}
ARCHIVES = {
    "tar": tarred,
    "gnu tar": partial(tarred, form=tarfile.GNU_FORMAT),
    "zip": zipped,
    "zip64": partial(zipped, zip64=True),
    "stored zip": partial(zipped, method=zipfile.ZIP_STORED),
    "bzip2 zip": partial(zipped, method=zipfile.ZIP_BZIP2),
    "lzma zip": partial(zipped, method=zipfile.ZIP_LZMA),
    "streamed zip": partial(zipped, streamed=True),
    "streamed zip64": partial(zipped, streamed=True, zip64=True),
    "streamed stored zip": partial(zipped, streamed=True, method=zipfile.ZIP_STORED),
}
each_archive = pytest.mark.parametrize("archive", ARCHIVES.values(), ids=ARCHIVES)
each_way = pytest.mark.parametrize("piped", [False, True])
MANY = [f"post {n**3}" for n in range(3000)]


@each_archive
@each_way
def test_archives_and_compression_nest_in_any_order(archive, piped):
    packed = {f"{n}.json.x": pack(jsonl(f"Post {n}")) for n, pack in enumerate(PACKERS)}
    inner = {"in.tgz": gzip.compress(tarred(packed)), "in.zip": archive(FILES), "empty.csv": ""}
    expected = ["Post 0", "Post 1", "Post 2", "Post 3", "One", "Two", "Three"]
    assert story(archive(inner), piped=piped) == expected
    assert story(gzip.compress(bz2.compress(archive(inner))), piped=piped) == expected


@each_archive
def test_a_part_is_named_by_its_whole_path(archive):
    long = "文件夹/" + "x" * 200 + ".csv"
    data = archive({"in.zip": zipped(FILES), long: "text\nFour\n"})
    assert [it.member for it in found_in(data) if isinstance(it, Opened)] == [
        "in.zip/a.jsonl",
        "in.zip/b/c.csv",
        long,
    ]


def test_a_zip_method_that_is_not_read_is_named():
    data = bytearray(zipped({"a.jsonl": jsonl("One")}))
    data[8] = data[data.rindex(b"PK\x01\x02") + 10] = 9
    with pytest.raises(UsageError, match="zip method"):
        read(bytes(data))


def test_what_is_not_meant_as_posts_is_left_out_and_unreadable_data_fails():
    files = {
        "__MACOSX/._a.jsonl": b"\0\5\x16\7",
        ".git/a.jsonl": jsonl("Hidden"),
        "link.jsonl": None,
        "README.txt": "These are the posts.\n",
        "notes.md": "| id | text |\n| 1 | the words |\n",
        "ids.txt": "1234567\n2345678\n",
        "photo": b"\x89PNG\r\n",
        "users.csv": "用户id,昵称\n1,安\n",
        "info.json": '{"version": 2, "about": "Posts about roses"}',
        "odd.json": '{"words": "Roses are red"}\n{"words": "So they are"}\n',
        "odd.csv": "a,b\n1,2\n",
        "./posts.txt": "Roses are red\n",
    }
    left_out = ["README.txt", "notes.md", "ids.txt", "photo", "users.csv", "info.json"]
    rest = ["no_text", "no_text", "failed odd.csv", "Roses are red"]
    assert story(tarred(files)) == [f"left out {name}" for name in left_out] + rest


@each_way
def test_a_cut_tar_gives_its_good_part_and_one_refusal(piped):
    data = tarred({"a.json.gz": gzip.compress(jsonl("One")), "b.jsonl": jsonl(*MANY)})
    for whole in (data, gzip.compress(data)):
        first, *texts, last = story(whole[: len(whole) * 2 // 3], piped=piped)
        assert (first, last) == ("One", "damaged_file")
        assert texts == MANY[: len(texts)] != []


@each_way
def test_a_cut_between_files_is_not_taken_for_the_end(piped):
    data = zipped({"in.zip": zipped(FILES)} | FILES, zipfile.ZIP_STORED)
    for cut in (data.rindex(b"PK\x03\x04"), len(data) - 30):
        with pytest.raises(UsageError, match="cut short"):
            read(data[:cut], piped=piped)
    assert story(tarred(FILES)[:1024], piped=piped) == ["One", "Two", "damaged_file"]


@each_archive
@each_way
def test_a_damaged_file_does_not_lose_the_later_ones(archive, piped):
    cut = {"cut.json.bz2": bz2.compress(jsonl("Lost"))[:30]}
    assert story(archive(cut | FILES), piped=piped) == ["damaged_file", "One", "Two", "Three"]
    data = bytearray(archive({"big.jsonl": jsonl(*MANY)} | FILES))
    data[100:110] = b"\xff" * 10
    told = story(bytes(data), piped=piped)
    assert "damaged_file" in told
    # A tar has no directory by which to find the files after a damaged header.
    assert told[-3:] == ["One", "Two", "Three"] or data[257:262] == b"ustar"


@pytest.mark.parametrize("pack", PACKERS)
@pytest.mark.parametrize("damage", [lambda it: it[:-4], lambda it: b"?" + it[1:]])
def test_a_cut_or_damaged_later_stream_is_not_taken_for_the_end(pack, damage):
    told = story(pack(jsonl("One")) + damage(pack(jsonl("Two"))))
    assert (told[0], told[-1]) == ("One", "damaged_file")


def test_a_wrong_checksum_casts_doubt_on_what_was_read():
    *posts, last = read(gzip.compress(jsonl(*MANY))[:-8] + b"12345678")
    assert [post.text for post in posts] == MANY[: len(posts)] != []
    assert "may be altered" in last.detail


@each_way
def test_an_encrypted_zip_says_so(piped):
    data = bytearray(zipped(FILES))
    data[data.index(b"PK\x01\x02") + 8] |= 1
    with pytest.raises(UsageError, match="encrypted"):
        read(bytes(data), piped=piped)


def test_joined_tars_are_all_read():
    assert story(tarred(FILES) * 2) == ["One", "Two", "Three"] * 2


SEEDS = [
    *(archive(FILES) for archive in ARCHIVES.values()),
    *(pack(tarred(FILES)) for pack in PACKERS),
    zipped({"a.xz": lzma.compress(zipped(FILES))}, zipfile.ZIP_STORED),
    workbook([["id", "text"], [1, "One"]]),
    parquet({"id": [1], "text": ["One"]}),
    dump(page(1, "A [[b|c]] {{d}}.")).encode(),
    b'window.YTD.tweets.part0 = [{"tweet": {"id_str": "1", "full_text": "One"}}]',
    b'event: update\ndata: {"text": "One"}\n\n',
]


@settings(max_examples=200)
@given(
    st.sampled_from(range(len(SEEDS))),
    st.lists(st.tuples(st.floats(0, 1), st.integers(0, 4), st.binary(max_size=4)), max_size=4),
    st.floats(0, 2),
    st.booleans(),
)
def test_any_damage_gives_the_same_items_or_clear_errors_each_time(seed, changes, kept, piped):
    data = bytearray(SEEDS[seed])
    for place, size, new in changes:
        at = int(place * len(data))
        data[at : at + size] = new
    data = bytes(data[: int(kept * len(data))])
    assert story(data, piped=piped) == story(data, piped=piped)
