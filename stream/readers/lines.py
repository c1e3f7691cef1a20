"""Streams the lines of a file, whatever its compression, encoding and line ends."""

import bz2
import codecs
import gzip
import lzma
import re
import zlib
from collections.abc import Iterator
from io import BufferedReader
from itertools import chain

import zstandard

from ...processors.errors import UsageError, first_line
from .refusals import MAX_RECORD_CHARS, Reason, RefusalError, too_large

_CHUNK = 1 << 16
_BOMS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_PACKED = {rb"\x1f\x8b": gzip.open, rb"BZh\d": bz2.open, rb"\xfd7zXZ\0": lzma.open}
_NOT_TEXT = {
    b"PK\x03\x04": "a zip or xlsx file; unpack it, or save it as CSV",
    b"\xd0\xcf\x11\xe0": "an Excel workbook; save it as CSV",
    b"PAR1": "a Parquet file; save it as CSV or JSON Lines",
}
# Bytes that did not decode stay in the line as these code points, so only their record is lost.
_UNDECODED = re.compile("[\udc80-\udcff]")
_DECODED = re.compile("[^\0-\x7f\udc80-\udcff]")
_UNDECODED_RUN = re.compile("[\udc80-\udcff]{4}")


class DamagedFileError(Exception):
    """The rest of the file cannot be read. All whole lines before the damage have been given."""


def _keep_undecoded(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    bad = error.object[error.start : error.end]
    return "".join(chr(0xDC00 + (byte | 0x80)) for byte in bad), error.end


codecs.register_error("biaswatch", _keep_undecoded)


def check_line(line: str) -> None:
    if len(line) > MAX_RECORD_CHARS:
        raise too_large()
    if not line.isascii() and _UNDECODED.search(line):
        raise RefusalError(
            Reason.BAD_ENCODING, "the bytes are not valid text; name a file's --encoding"
        )


def read_lines(file: BufferedReader, encoding: str | None) -> Iterator[str]:
    """Lines with their ends. Of a line that is too long, only enough to refuse it is kept."""
    chunks = _chunks(file)
    head = next(chunks, b"")
    guessed = encoding is None
    encoding = encoding or _encoding_of(head)
    decoder = codecs.getincrementaldecoder(encoding)("biaswatch")
    first = decoder.decode(head)
    end = "\r" if "\r" in first[:-1] and first.count("\r") > 2 * first.count("\n") else "\n"
    lines = _split(chain([first], map(decoder.decode, chunks), _flush(decoder)), end)
    return _western(lines) if guessed and encoding == "utf-8" else lines


def _flush(decoder: codecs.IncrementalDecoder) -> Iterator[str]:
    yield decoder.decode(b"", final=True)


def _encoding_of(head: bytes) -> str:
    for start, problem in _NOT_TEXT.items():
        if head.startswith(start):
            raise UsageError(f"it is {problem}")
    if head[257:262] == b"ustar":
        raise UsageError("it is a tar archive; unpack it")
    for bom, encoding in _BOMS.items():
        if head.startswith(bom):
            return encoding
    even, odd = head[:200:2].count(0), head[1:200:2].count(0)
    if max(even, odd) > len(head[:200]) / 4 and min(even, odd) * 10 < max(even, odd):
        return "utf-16-be" if even > odd else "utf-16-le"
    return "utf-8"


def _western(lines: Iterator[str]) -> Iterator[str]:
    """Reads stray high bytes as Windows-1252, Excel's default, in a file that shows no UTF-8.

    Runs of them are another script, which Windows-1252 would garble, so those stay refused.
    """
    ruled_out = False
    for line in lines:
        if not ruled_out and not line.isascii():
            ruled_out = bool(_DECODED.search(line) or _UNDECODED_RUN.search(line))
            if not ruled_out:
                line = line.encode("utf-8", "surrogateescape").decode("cp1252", "biaswatch")
        yield line


def _split(texts: Iterator[str], end: str) -> Iterator[str]:
    pending = ""
    for text in texts:
        *whole, rest = text.split(end)
        for piece in whole:
            # A byte-order mark shows up inside files that were joined with `cat`.
            yield (pending + piece).lstrip("\ufeff") + "\n"
            pending = ""
        if len(pending) <= MAX_RECORD_CHARS + 1:
            pending += rest
    if pending := pending.lstrip("\ufeff"):
        yield pending


def _chunks(file: BufferedReader) -> Iterator[bytes]:
    """Full chunks, and at the end or at damage whatever could still be read."""
    held = bytearray()
    try:
        for piece in _decompressed(file):
            held += piece
            if len(held) >= _CHUNK:
                yield bytes(held)
                held.clear()
    except (EOFError, OSError, lzma.LZMAError, zlib.error, zstandard.ZstdError) as error:
        yield bytes(held)
        raise DamagedFileError(first_line(error)) from error
    yield bytes(held)


def _decompressed(file: BufferedReader) -> Iterator[bytes]:
    magic = file.peek(10)
    if magic.startswith(b"\x28\xb5\x2f\xfd") or magic[1:4] == b"\x2a\x4d\x18":
        return _zstd(file)
    stream = next((unpack(file) for mark, unpack in _PACKED.items() if re.match(mark, magic)), file)
    return iter(lambda: stream.read1(_CHUNK), b"")


def _zstd(file: BufferedReader) -> Iterator[bytes]:
    """The library's own stream reader ends in silence on a file that was cut short."""
    # Large public archives are packed with a window of 2 GB.
    library = zstandard.ZstdDecompressor(max_window_size=1 << 31)
    frame = library.decompressobj()
    # Small reads bound what one call can unpack to.
    while data := file.read(1024):
        while data:
            if frame.eof:
                frame = library.decompressobj()
            yield frame.decompress(data)
            data = frame.unused_data if frame.eof else b""
    if not frame.eof:
        raise EOFError("the compressed data ends too early")
