"""Unpacks gzip, bzip2, xz and zstd.

The libraries' file objects take a cut (zstd) or a damaged later stream (bzip2, xz) for the end of
the file, so their decompressors are fed directly.
"""

import bz2
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import zstandard

from ...processors.core.errors import first_line
from .source import DamagedFileError, Meter, Source, cut_short

# What makes a decompressor, and how many bytes to give it at a time, which bounds its output.
Codec = tuple[Callable[[], Any], int]

# Large public archives are packed with a window of 2 GiB.
_MAX_WINDOW = 1 << 31
GZIP: Codec = lambda: zlib.decompressobj(16 + zlib.MAX_WBITS), 8192
BZIP2: Codec = bz2.BZ2Decompressor, 64
XZ: Codec = lambda: lzma.LZMADecompressor(lzma.FORMAT_XZ, _MAX_WINDOW), 4096
ZSTD: Codec = lambda: zstandard.ZstdDecompressor(max_window_size=_MAX_WINDOW).decompressobj(), 512
_MARKS = {
    rb"\x1f\x8b": GZIP,
    rb"BZh[1-9](1AY&SY|\x17rE8P\x90|.{0,5}\Z)": BZIP2,
    rb"\xfd7zXZ\0": XZ,
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": ZSTD,
}
_DAMAGE = (OSError, EOFError, ValueError, lzma.LZMAError, zlib.error, zstandard.ZstdError)
_SUSPECT_BYTES, _SUSPECT_RATIO, _TRIAL_BYTES, _MAX_TRIALS = 1 << 19, 100, 4 << 20, 3

WRONG_CHECKSUM = "its checksum is wrong, so records before this one may be altered too"


def codec_of(source: Source) -> Codec | None:
    head = source.peek(10)
    return next((codec for mark, codec in _MARKS.items() if re.match(mark, head, re.S)), None)


def unpack(source: Source, codec: Codec, meter: Meter) -> Iterator[bytes]:
    """What packs like a bomb is first unpacked on trial, since reading its records up to a limit
    would take hours."""
    start, size = source.peek(_TRIAL_BYTES), 0
    for used, piece in _pieces(source, codec, meter):
        size += len(piece)
        if size > _SUSPECT_BYTES + _SUSPECT_RATIO * used and start and meter.trials < _MAX_TRIALS:
            meter.trials += 1
            with suppress(DamagedFileError):
                Source(it for _, it in _pieces(Source([start]), codec, replace(meter))).drain()
            start = b""
        yield piece


def _pieces(source: Source, codec: Codec, meter: Meter) -> Iterator[tuple[int, bytes]]:
    """Each with the number of packed bytes so far."""
    used = 0
    # Parallel packers and `cat` put one stream after another, and tapes pad them with zeros.
    while following := codec_of(source) if used else codec:
        stream, step = following[0](), following[1]
        while not stream.eof:
            if not (data := source.read(step)):
                raise cut_short()
            try:
                piece = stream.decompress(data)
            except _DAMAGE as error:
                is_altered = re.search("data check|checksum", cause := first_line(error))
                raise DamagedFileError(WRONG_CHECKSUM if is_altered else cause) from error
            unused = len(getattr(stream, "unused_data", b""))
            source.unread(unused)
            used += len(data) - unused
            if piece:
                meter.add(len(piece), piece.count(b"\n"))
                yield used, piece
        while source.peek(1) == b"\0":
            source.unread(len(source.read().lstrip(b"\0")))
    if source.read(1):
        raise DamagedFileError("other bytes follow the compressed data")
