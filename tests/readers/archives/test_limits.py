"""The limits are scaled down, so that each file is refused in a moment."""

import bz2
import gzip
import io
import lzma
import struct
import time
import zipfile

import pytest
import zstandard

from biaswatch.processors.core.errors import UsageError
from biaswatch.readers.archives.source import Meter
from biaswatch.readers.formats import parquet as parquet_format
from biaswatch.readers.formats import text, xlsx
from biaswatch.readers.parts import read_lines

from ..packing import PACKERS, dump, jsonl, page, parquet, read, story, tarred, workbook, zipped

MIB = 1 << 20
START = jsonl(*(f"post {n**3}" for n in range(3000)))


def repeated(unit, pack=gzip.compress, start=b""):
    """Unpacks to 40 MiB."""
    return pack(start) + pack(unit * (MIB // len(unit))) * 40


def overlapping():
    data = zipped({"a.jsonl": jsonl("One")})
    start, end = data.index(b"PK\x01\x02"), data.index(b"PK\x05\x06")
    record = struct.pack("<4s4xHHII2x", b"PK\x05\x06", 1000, 1000, 1000 * (end - start), start)
    return data[:start] + data[start:end] * 1000 + record


def nested_zips():
    data = zipped({"a.csv": b"\0" * MIB})
    for _ in range(5):
        data = zipped({f"{n}.zip": data for n in range(16)})
    return data


def onion():
    data = jsonl("One")
    for _ in range(50):
        data = gzip.compress(data)
    return data


def shared_strings():
    with zipfile.ZipFile(io.BytesIO(workbook([["text"], ["One"]]))) as book:
        files = {name: book.read(name) for name in book.namelist()}
    return zipped(files | {"xl/sharedStrings.xml": b"<sst>" + b"<si><t>a</t></si>" * 100_000})


HOSTILE = {
    "zeros": (lambda: repeated(b"\0"), "decompression bomb"),
    "newlines": (lambda: repeated(b"\n"), "decompression bomb"),
    "bzip2": (lambda: repeated(b"a b\n", bz2.compress), "decompression bomb"),
    "xz": (lambda: repeated(b"a b\n", lzma.compress), "decompression bomb"),
    "zstd": (lambda: repeated(b'{"text": "a"}\n', zstandard.compress), "decompression bomb"),
    "in a zip": (lambda: zipped({"a.txt.gz": repeated(b"a\n")}), "decompression bomb"),
    "late": (
        lambda: repeated(b"a" * 1023 + b"\n", zstandard.compress, START),
        "decompression bomb",
    ),
    "endless line": (lambda: START + b"a" * 2 * MIB, "has not ended"),
    "blank lines": (lambda: START + b"\n" * 3 * MIB, "blank lines"),
    "overlap": (overlapping, "overlap"),
    "layers": (onion, "8 layers"),
    "open records": (lambda: b"[" + b'{"a": [1, ' * 10_000, "nested"),
    "broken records": (lambda: b"[\n" + b'{"a": b},\n' * 2000, "too broken"),
    "shared strings": (shared_strings, "200 times"),
    "parquet": (lambda: parquet({"text": ["a" * 2 * MIB]}, compression="zstd"), "500 times"),
    "xml": (lambda: b"<mediawiki>" + b"<a>" * 100, "nested"),
}


@pytest.mark.parametrize("kind", HOSTILE)
def test_a_file_past_a_limit_fails_by_that_limit(kind, monkeypatch):
    monkeypatch.setattr(text, "MAX_SKIPPED_CHARS", MIB)
    for module in (xlsx, parquet_format):
        monkeypatch.setattr(module, "FREE_BYTES", MIB)
    build, words = HOSTILE[kind]
    with pytest.raises(UsageError, match=words):
        read(build(), meter=Meter(free_bytes=4 * MIB))


def test_a_bomb_is_refused_before_any_of_its_records():
    assert story(repeated(b"a b\n"), meter=Meter(free_bytes=4 * MIB)) == ["failed"]


def test_zips_that_multiply_are_given_up_after_a_few():
    told = story(nested_zips(), meter=Meter(free_bytes=4 * MIB))
    assert len(told) < 200
    assert told[-1] == "failed"


def test_unclosed_markup_takes_no_quadratic_time():
    started = time.process_time()
    assert read(dump(page(1, "A " + "{{[[a|<b [http://a <ref>" * 4000)))[0].text.startswith("A")
    assert time.process_time() - started < 3


@pytest.mark.parametrize("pack", PACKERS)
def test_a_line_that_is_repeated_often_is_within_the_limits(pack):
    data = pack(jsonl("Roses are lovely") * 2000) * 50
    assert sum(1 for _ in read_lines(io.BufferedReader(io.BytesIO(data)), None)) == 100_000


def test_a_bomb_in_an_archive_costs_no_other_file():
    data = tarred({"a.txt.gz": repeated(b"a b\n"), "b.jsonl": jsonl("One")})
    assert story(data, meter=Meter(free_bytes=MIB)) == ["failed a.txt.gz", "One"]


def test_a_workbook_is_held_in_memory_only_up_to_a_limit():
    data = workbook([["text"], ["One"]])
    assert story(data, piped=True, meter=Meter(max_held_bytes=1000)) == ["failed"]
    assert story(data, meter=Meter(max_held_bytes=1000)) == ["One"]
