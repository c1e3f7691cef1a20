"""Unpacks gzip, bzip2, xz, zstd, tar and zip with the standard library, and notices a cut."""

import bz2
import gzip
import lzma
import re
import stat
import sys
import tarfile
import zipfile
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any, BinaryIO

from ...processors.core.errors import UsageError, first_line
from .source import CHUNK, DamagedFileError, LimitError, Member, Meter, Source

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# Opens packed bytes as a file.
Codec = Callable[[Any], Any]

_CODECS: dict[bytes, Codec] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P\x90|.{0,5}\Z)": bz2.open,
    rb"\xfd7zXZ\0": partial(lzma.open, format=lzma.FORMAT_XZ),
    # Large public archives are packed with a window of 2 GiB.
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": partial(
        zstd.open, options={zstd.DecompressionParameter.window_log_max: 31}
    ),
}
_DAMAGE = (
    *(OSError, EOFError, ValueError, OverflowError, RecursionError, zlib.error, lzma.LZMAError),
    *(zstd.ZstdError, tarfile.TarError, zipfile.BadZipFile),
)
_SUSPECT_BYTES, _SUSPECT_RATIO, _TRIAL_BYTES, _MAX_TRIALS = 1 << 19, 100, 4 << 20, 3
_READ_AHEAD = 8192


@contextmanager
def _library() -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        cause = "the data ends too early" if isinstance(error, EOFError) else first_line(error)
        if re.search("CRC|checksum", cause):
            cause = "its checksum is wrong, so records before this one may be altered too"
        raise DamagedFileError(cause) from error


def _pieces(file: Any, meter: Meter | None, size: int = CHUNK) -> Iterator[bytes]:
    with _library():
        while piece := file.read1(size):
            if meter:
                meter.add(len(piece), piece.count(b"\n"))
            yield piece


def codec_of(source: Source) -> Codec | None:
    head = source.peek(10)
    return next((codec for mark, codec in _CODECS.items() if re.match(mark, head, re.S)), None)


def unpack(source: Source, codec: Codec, meter: Meter) -> Iterator[bytes]:
    """What packs like a bomb is first unpacked on trial, since reading its records up to a limit
    would take hours."""
    start, size = source.peek(_TRIAL_BYTES), 0
    for piece in _pieces(codec(source), meter, _TRIAL_BYTES):
        size += len(piece)
        is_suspect = size > _SUSPECT_BYTES + _SUSPECT_RATIO * max(source.position - _READ_AHEAD, 0)
        if is_suspect and start and meter.trials < _MAX_TRIALS:
            meter.trials += 1
            with suppress(DamagedFileError):
                deque(_pieces(codec(Source([start])), replace(meter)), 0)
            start = b""
        yield piece
    # The libraries for bzip2 and xz stop in silence at a later stream that they cannot open.
    if not source.has_ended:
        raise DamagedFileError("other bytes follow the compressed data")


def is_tar(source: Source) -> bool:
    return source.peek(tarfile.BLOCKSIZE)[257:265] in (tarfile.POSIX_MAGIC, tarfile.GNU_MAGIC)


def tar_members(source: Source, meter: Meter) -> Iterator[Member]:
    last = b""

    class Header(tarfile.TarInfo):
        @classmethod
        def frombuf(cls, buf: Any, encoding: str, errors: str) -> Any:
            """`tarfile` takes a cut or a damaged header for the archive's end, which is zeros."""
            nonlocal last
            last = buf or last
            try:
                return super().frombuf(buf, encoding, errors)
            except tarfile.HeaderError:
                if last != bytes(tarfile.BLOCKSIZE):
                    raise DamagedFileError("a file's header is missing or unreadable") from None
                raise

    given: Any = source
    # Archives that were joined with `cat` go on after the first one's zeros.
    options: Any = {"tarinfo": Header, "ignore_zeros": True, "errors": "replace"}
    with _library(), tarfile.open(fileobj=given, mode="r|", **options) as archive:
        while info := archive.next():
            # It would keep every header that it has read.
            archive.members.clear()  # pyright: ignore[reportAttributeAccessIssue]
            if info.isreg():
                # A sparse file is the only one that is larger than its place in the archive.
                pieces = _pieces(
                    archive.extractfile(info), meter if info.issparse() else None, 8192
                )
                yield info.name, (member := Source(pieces))
                if isinstance(member.fault, DamagedFileError):
                    raise member.fault


def is_zip(source: Source) -> bool:
    return bool(re.match(rb"(PK\x07\x08|PK00)?PK(\x03\x04|\x05\x06)", source.peek(8)))


def open_zip(file: BinaryIO) -> zipfile.ZipFile:
    try:
        archive = zipfile.ZipFile(file)
        listed = archive.filelist = sorted(archive.filelist, key=lambda info: info.header_offset)
    except (*_DAMAGE, NotImplementedError):
        archive = listed = None
    # In a zip that was cut short, the directory that is found can be that of a zip within it.
    if archive is None or (listed and not 0 <= listed[0].header_offset <= 4):
        raise UsageError("it is cut short or damaged: a zip or xlsx file ends in its directory")
    pairs = pairwise(archive.filelist)
    if any(a.header_offset + a.compress_size >= b.header_offset for a, b in pairs):
        raise LimitError("its files overlap, as in a decompression bomb or a damaged zip")
    return archive


def zip_members(
    archive: zipfile.ZipFile, meter: Meter, first: Callable[[str], bool] = bool
) -> Iterator[Member]:
    def content(info: zipfile.ZipInfo) -> Iterator[bytes]:
        # The size that it states is checked at once, on a copy, and the true size as it comes.
        replace(meter).add(info.file_size)
        if info.flag_bits & 1:
            raise UsageError("it is encrypted; unpack the zip with its password")
        try:
            with _library():
                file: Any = archive.open(info)
        except NotImplementedError:
            raise UsageError("it is packed by a zip method that is not read; unpack it") from None
        # Only deflate has its output bounded, so the others get their input in small pieces.
        file.MIN_READ_SIZE = CHUNK if info.compress_type <= zipfile.ZIP_DEFLATED else 64
        yield from _pieces(file, meter, file.MIN_READ_SIZE)

    for info in sorted(archive.infolist(), key=lambda info: not first(info.filename)):
        # Info-ZIP marks what it has read from standard input as a pipe.
        if stat.S_IFMT(info.external_attr >> 16) in (0, stat.S_IFREG, stat.S_IFIFO):
            yield info.filename.replace("\\", "/"), Source(content(info))
