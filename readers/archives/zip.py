"""The files of a zip archive: by its directory where that can be read, or else front to back.

`zipfile` reads no pipe, no zip that is cut short and no Deflate64, so it gives only the directory.
"""

import re
import stat
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from types import SimpleNamespace
from typing import Any, BinaryIO

from ...processors.core.errors import UsageError
from .compression import BZIP2, WRONG_CHECKSUM, XZ, ZSTD, Codec, unpack
from .source import (
    CHUNK,
    DamagedFileError,
    LimitError,
    Member,
    Meter,
    Source,
    cut_short,
    metered,
    unreadable_member,
)

# About 100,000 files. The library holds the whole directory, at ten times this size.
_MAX_DIRECTORY_BYTES = 8 << 20
_ENTRY, _DESCRIPTOR, _END = b"PK\x03\x04", b"PK\x07\x08", b"PK\x05\x06"
_NEXT = re.compile(rb"PK(\x03\x04|\x01\x02|\x05\x06)")
# What is left of a descriptor after its checksum and the first four bytes of its size.
_DESCRIPTOR_REST = 12
_ENCRYPTED, _HAS_DESCRIPTOR = 1, 8


def is_zip(source: Source) -> bool:
    return source.peek(8).startswith((_ENTRY, _END, _DESCRIPTOR + b"PK", b"PK00" + _ENTRY))


def directory_of(file: BinaryIO) -> list[zipfile.ZipInfo]:
    """Empty where it is missing, damaged or too large to hold. The file's position is kept."""
    position, size, listed = file.tell(), file.seek(0, 2), []
    small: Any = SimpleNamespace(seek=file.seek, tell=file.tell)
    small.read = lambda count=-1: file.read(count if count <= _MAX_DIRECTORY_BYTES else 1)
    with suppress(
        zipfile.BadZipFile, struct.error, OSError, ValueError, RuntimeError, OverflowError
    ):
        listed = sorted(zipfile.ZipFile(small).infolist(), key=lambda info: info.header_offset)
    file.seek(position)
    # In a zip that was cut short, the directory that is found can be that of a zip within it.
    if not listed or not 0 <= listed[0].header_offset <= 4 or listed[-1].header_offset > size:
        return []
    if any(a.header_offset + a.compress_size >= b.header_offset for a, b in pairwise(listed)):
        raise LimitError("its files overlap, as in a decompression bomb or a damaged zip")
    return listed


def listed_members(
    file: BinaryIO, listed: Sequence[zipfile.ZipInfo], meter: Meter, first: Callable[[str], bool]
) -> Iterator[Member]:
    for info in sorted(listed, key=lambda info: not first(info.filename)):
        file.seek(info.header_offset)
        meter.packed += info.compress_size
        source = Source(metered(file, Meter()))
        # Info-ZIP marks what it has read from standard input as a pipe.
        if stat.S_IFMT(info.external_attr >> 16) in (0, stat.S_IFREG, stat.S_IFIFO):
            is_whole = source.peek(4) == _ENTRY
            yield _entry(source, meter, info)[0] if is_whole else unreadable_member()


def streamed_members(source: Source, meter: Meter) -> Iterator[Member]:
    while True:
        skipped = 0
        while not (found := _NEXT.search(ahead := source.peek(1024))) and len(ahead) > 3:
            skipped += len(source.exactly(len(ahead) - 3))
        if found and skipped + len(source.exactly(found.start())) > _DESCRIPTOR_REST:
            yield unreadable_member()
        if source.peek(4) != _ENTRY:
            break
        member, packed = _entry(source, meter)
        yield member
        packed.drain()
    tail = b""
    for piece in source:
        tail = tail[-CHUNK - 22 :] + piece
    if _END not in tail:
        raise DamagedFileError("the zip has no directory at its end, so files may be missing")


def _entry(
    source: Source, meter: Meter, info: zipfile.ZipInfo | None = None
) -> tuple[Member, Source]:
    """The file that the source is at, and its packed data."""
    flags, method, crc, size, *lengths = struct.unpack("<6xHH4xII4xHH", source.exactly(30))
    name, extra = map(source.exactly, lengths)
    if info:
        flags, crc, size = flags & _ENCRYPTED, info.CRC, info.compress_size
    elif size == 0xFFFFFFFF and (
        zip64 := re.search(rb"\x01\0[\x10-\x1c]\0.{8}(.{8})", extra, re.S)
    ):
        size = int.from_bytes(zip64[1], "little")

    def described() -> Iterator[bytes]:
        """A writer that could not seek ends the data with a descriptor that states its length."""
        nonlocal crc
        count = 0
        while len(ahead := source.peek(CHUNK)) >= 12:
            for found in re.finditer(_DESCRIPTOR, ahead[:-8]):
                crc, length = struct.unpack_from("<II", ahead, found.end())
                if length == (count + found.start()) & 0xFFFFFFFF:
                    yield source.exactly(found.start() + 12)[:-12]
                    return
            count += len(ahead) - 11
            yield source.exactly(len(ahead) - 11)
        yield from source
        raise cut_short()

    def content() -> Iterator[bytes]:
        if flags & _ENCRYPTED:
            raise UsageError("it is encrypted; unpack the zip with its password")
        if method and method not in _CODECS:
            raise UsageError(f"it is packed by zip method {method}, which is not read; unpack it")
        found = 0
        for piece in (
            unpack(packed, _CODECS[method], meter) if method and packed.peek(1) else packed
        ):
            found = zlib.crc32(piece, found)
            yield piece
        if found != crc:
            raise DamagedFileError(WRONG_CHECKSUM)

    packed = Source(described() if flags & _HAS_DESCRIPTOR else source.take(size))
    return (_path_of(name), Source(content())), packed


def _path_of(name: bytes) -> str:
    # Windows in Chinese writes names in its own encoding, and does not say so.
    for encoding in ("utf-8", "gb18030"):
        with suppress(UnicodeDecodeError):
            return name.decode(encoding).replace("\\", "/")
    return name.decode("cp437")


def _deflate64() -> Any:
    """Windows packs large files this way."""
    from inflate64 import Inflater

    return type("Deflate64", (Inflater,), {"decompress": Inflater.inflate})()


_CODECS: dict[int, Codec] = {
    8: (lambda: zlib.decompressobj(-zlib.MAX_WBITS), 8192),
    9: (_deflate64, 512),
    12: BZIP2,
    14: (zipfile.LZMADecompressor, 4096),  # pyright: ignore[reportAttributeAccessIssue]
    93: ZSTD,
    95: XZ,
}
