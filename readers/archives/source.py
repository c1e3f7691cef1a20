"""A stream of bytes with a view of what comes next, and the limits on what it may unpack to."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from io import BufferedReader, BytesIO
from typing import BinaryIO

from ...processors.core.errors import UsageError

CHUNK = 1 << 16
# A file is over a limit only when it is past both its figures, so small repetitive files pass.
_FREE_BYTES, _MAX_RATIO = 1 << 30, 500
_FREE_LINES, _MAX_LINES_A_BYTE = 20_000_000, 10


class LimitError(UsageError):
    """The input is past a limit, and the rest of it is not read."""


class DamagedFileError(Exception):
    """The rest of the file cannot be read. All that came before the damage has been given."""

    # One cut shows in every layer around it, and is one refusal.
    reported = False


@dataclass
class Meter:
    """Counts a file's bytes, packed and unpacked, to stop a decompression bomb."""

    packed: int = 0
    unpacked: int = 0
    lines: int = 0
    trials: int = 0
    free_bytes: int = _FREE_BYTES
    # For the formats that are read from their end, when they come from a pipe or an archive.
    max_held_bytes: int = 256 << 20

    def add(self, size: int, lines: int = 0) -> None:
        self.unpacked += size
        self.lines += lines
        if self.unpacked > max(self.free_bytes, _MAX_RATIO * self.packed):
            raise _bomb(f"{self.free_bytes >> 30} GiB and {_MAX_RATIO} times its size")
        if self.lines > max(_FREE_LINES, _MAX_LINES_A_BYTE * self.packed):
            raise _bomb(f"{_FREE_LINES:,} lines and {_MAX_LINES_A_BYTE} for each of its bytes")


def _bomb(limit: str) -> LimitError:
    return LimitError(f"it unpacks to over the limit of {limit}, like a decompression bomb")


class Source:
    """A fault is raised once the bytes before it have been read, and on every read after that."""

    def __init__(self, chunks: Iterable[bytes], file: BinaryIO | None = None) -> None:
        self._chunks = iter(chunks)
        self._held = b""
        self._at = self.position = 0
        self.has_ended = False
        self.fault: DamagedFileError | UsageError | None = None
        # The same bytes, where they can be read in any order.
        self.file = file

    def peek(self, size: int) -> bytes:
        """Fewer bytes only at the end or at a fault."""
        if (count := len(self._held) - self._at) < size:
            pieces = [self._held[self._at :]]
            while count < size and (piece := self._next()):
                pieces.append(piece)
                count += len(piece)
            self._held, self._at = b"".join(pieces), 0
        return self._held[self._at : self._at + size]

    def read(self, size: int = CHUNK) -> bytes:
        if not (piece := self.peek(size)) and self.fault:
            raise self.fault
        self._at, self.position = self._at + len(piece), self.position + len(piece)
        self.has_ended = not piece
        return piece

    def __iter__(self) -> Iterator[bytes]:
        return iter(self.read, b"")

    def seekable(self, kind: str, meter: Meter) -> BinaryIO:
        """Of a source that has not been read from."""
        if self.file:
            meter.packed = max(meter.packed, self.file.seek(0, 2))
            self.file.seek(0)
            return self.file
        held = BytesIO()
        for piece in self:
            if held.write(piece) and held.tell() > meter.max_held_bytes:
                raise LimitError(
                    f"{kind} in an archive or a pipe is over the limit of "
                    f"{meter.max_held_bytes >> 20} MiB; give it as a file of its own"
                )
        held.seek(0)
        return held

    def _next(self) -> bytes:
        try:
            return next(filter(None, self._chunks), b"")
        except (DamagedFileError, UsageError) as error:
            self.fault = error
            return b""


# A file in an archive, with its path. It can be read until the next one is asked for.
Member = tuple[str, Source]


def source_of(file: BufferedReader, meter: Meter) -> Source:
    return Source(_metered(file, meter), file if file.seekable() and file.tell() == 0 else None)


def _metered(file: BinaryIO, meter: Meter) -> Iterator[bytes]:
    try:
        while piece := file.read(CHUNK):
            meter.packed += len(piece)
            yield piece
    except OSError as error:
        raise UsageError(f"it cannot be read to its end: {error.strerror or error}") from error
