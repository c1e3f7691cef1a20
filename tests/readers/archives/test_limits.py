"""Each hostile file is read by a process whose memory and processor time are capped."""

import bz2
import gzip
import io
import lzma
import struct
import subprocess
import sys
import zipfile

import pytest
import zstandard

from biaswatch.readers.archives.source import Meter
from biaswatch.readers.parts import read_lines

from ..packing import PACKERS, dump, jsonl, page, parquet, story, tarred, workbook, zipped

READER = """
import resource, sys
from collections import Counter
from pathlib import Path
resource.setrlimit(resource.RLIMIT_DATA, (600 << 20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
from biaswatch.readers.inputs import Inputs
from biaswatch.readers.options import ReadOptions
inputs = Inputs([Path(sys.argv[1])], ReadOptions())
print(sum(1 for _ in inputs.posts()), "posts", inputs.tally.refusals, inputs.tally.failures)
"""
MIB = 1 << 20
START = jsonl(*(f"post {n**3}" for n in range(3000)))


def repeated(unit, pack=gzip.compress, start=b""):
    """Unpacks to 10 GiB."""
    return pack(start) + pack(unit * (MIB // len(unit))) * 10_240


def overlapping():
    data = zipped({"a.jsonl": jsonl("One")})
    start, end = data.index(b"PK\x01\x02"), data.index(b"PK\x05\x06")
    record = struct.pack("<4s4xHHII2x", b"PK\x05\x06", 1000, 1000, 1000 * (end - start), start)
    return data[:start] + data[start:end] * 1000 + record


def nested_zips():
    data = zipped({"a.csv": b"\0" * 16 * MIB})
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
    return zipped(files | {"xl/sharedStrings.xml": b"<sst>" + b"<si><t>a</t></si>" * 2 * MIB})


HOSTILE = {
    "zeros": (lambda: repeated(b"\0"), "decompression bomb"),
    "newlines": (lambda: repeated(b"\n"), "decompression bomb"),
    "bzip2": (lambda: repeated(b"a b\n", bz2.compress), "decompression bomb"),
    "xz": (lambda: repeated(b"a b\n", lzma.compress), "decompression bomb"),
    "zstd": (lambda: repeated(b'{"text": "a"}\n', zstandard.compress), "decompression bomb"),
    "in a zip": (lambda: zipped({"a.txt.gz": repeated(b"a\n")}), "decompression bomb"),
    "late posts": (lambda: repeated(b'{"text": "a"}\n', start=START), "decompression bomb"),
    # bzip2 is not unpacked on trial, so these two get as far as the reader of lines.
    "late line": (lambda: bz2.compress(START) + repeated(b"a"), "has not ended"),
    "late newlines": (lambda: bz2.compress(START) + repeated(b"\n"), "blank lines"),
    "overlap": (overlapping, "overlap"),
    "nested zips": (nested_zips, "limit"),
    "layers": (onion, "8 layers"),
    "brackets": (lambda: b"[" * 5 * MIB, "bad_json"),
    "open records": (lambda: b"[" + b'{"a": [1, ' * (MIB // 4), "too broken"),
    "commas": (lambda: b'[{"text": "a"}' + b"," * 50 * MIB, "too broken"),
    "shared strings": (shared_strings, "200 times"),
    "parquet": (lambda: parquet({"text": ["a" * 70 * MIB]}, compression="zstd"), "500 times"),
    "xml": (lambda: b"<mediawiki>" + b"<a>" * MIB, "nested"),
    "markup": (
        lambda: dump(page(1, "A " + "{{[[a|<b [http://a <ref>" * 30_000)).encode(),
        "posts {} []",
    ),
}


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
@pytest.mark.parametrize("kind", HOSTILE)
def test_a_hostile_file_is_refused_within_the_caps(kind, tmp_path):
    build, words = HOSTILE[kind]
    (path := tmp_path / "posts").write_bytes(build())
    command = [sys.executable, "-c", READER, path]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[-1000:]
    assert words in done.stdout


@pytest.mark.parametrize("pack", PACKERS)
def test_a_line_that_is_repeated_a_million_times_is_within_the_limits(pack):
    data = pack(jsonl("Roses are lovely") * 10_000) * 100
    assert sum(1 for _ in read_lines(io.BufferedReader(io.BytesIO(data)), None)) == 1_000_000


def test_a_bomb_in_an_archive_costs_no_other_file():
    data = tarred({"a.txt.bz2": bz2.compress(b"a b\n" * MIB) * 9, "b.jsonl": jsonl("One")})
    assert story(data, meter=Meter(free_bytes=MIB)) == ["failed a.txt.bz2", "One"]


def test_a_workbook_is_held_in_memory_only_up_to_a_limit():
    data = workbook([["text"], ["One"]])
    assert story(data, piped=True, meter=Meter(max_held_bytes=1000)) == ["failed"]
    assert story(data, meter=Meter(max_held_bytes=1000)) == ["One"]
