"""Knows a file by its content, and finds how much of it earlier backfills have stored."""

import hashlib
import logging
import secrets
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from ...processors.analysis import fingerprint
from ...readers.files import STDIN, InputFile, shown
from ...sinks.store import Checkpoint

log = logging.getLogger(__name__)

# Raise this with any change to the readers that alters what they make of a file.
READING_VERSION = 3
_SLOW_TO_HASH_BYTES = 1 << 30


class ResumeIndex:
    def __init__(
        self,
        checkpoints: Sequence[Checkpoint],
        settings: object,
        keep: Sequence[str] = (),
        every: Iterable[Checkpoint] = (),
    ) -> None:
        """`settings` and `keep` are all that decides what is stored of a file, apart from the file.

        `every` has the files that the store holds under any analyses.
        """
        self._settings, self._keep = settings, keep
        # By a file's path, and by its content.
        self._kept: dict[str, set[str]] = {}
        for checkpoint in every:
            for name in (checkpoint.path, checkpoint.sha256) if checkpoint.sha256 else ():
                self._kept.setdefault(name, set()).update(checkpoint.kept)
        self._by_path = {checkpoint.path: checkpoint for checkpoint in checkpoints}
        self._by_unit: dict[int, Checkpoint] = {}
        for checkpoint in checkpoints:
            self.note(checkpoint)

    def note(self, checkpoint: Checkpoint) -> None:
        known = self._by_unit.get(checkpoint.unit, checkpoint)
        if (checkpoint.finished, checkpoint.records) >= (known.finished, known.records):
            self._by_unit[checkpoint.unit] = checkpoint

    def was_stored(self, checkpoint: Checkpoint) -> bool:
        """Whether an earlier backfill has read this file, or another version of it."""
        return checkpoint.path in self._kept or checkpoint.sha256 in self._kept

    def find(self, file: InputFile) -> Checkpoint:
        """A file that was moved, copied or touched is still known. One that changed is new."""
        found = Checkpoint(_path(file), unit=secrets.randbits(63), kept=tuple(self._keep))
        last = self._by_path.get(found.path, found)
        # A file that cannot be opened fails by name when it is read.
        with suppress(OSError):
            if file.size is not None:
                stamp = _stamp(file)
                sha256 = last.sha256 if last.stamp == stamp else _hash(file)
                unit = self._unit(file, sha256)
                known = self._by_unit.get(unit, found)
                found = replace(known, path=found.path, stamp=stamp, sha256=sha256, unit=unit)
                found = replace(found, ends_line=_ends_line(file), kept=self._kept_of(file, sha256))
        versions = (*last.earlier, replace(last, earlier=(), tally={}))
        return replace(
            found, earlier=tuple(v for v in versions if v.sha256 and v.unit != found.unit)
        )

    def awaited(self, files: Sequence[InputFile], sources: frozenset[str]) -> Iterator[Checkpoint]:
        """Checkpoints that show the files still to be read, should this run be cut off."""
        for file in files:
            last = self._by_path.get(_path(file)) or Checkpoint(_path(file))
            if not (last.finished and self._is_current(file, last)):
                yield replace(last, pending=True, sources=last.sources | sources)

    def moved_away(self, files: Sequence[InputFile]) -> Iterator[Checkpoint]:
        """Ends the wait for files that were since moved, or taken out of a folder just read."""
        paths = [Path(_path(file)) for file in files]
        names, folders = {path.name for path in paths}, {path.parent for path in paths}
        for checkpoint in self._by_path.values():
            path = Path(checkpoint.path)
            related = path.name in names or path.parent in folders
            if checkpoint.pending and related and path != STDIN and not path.exists():
                yield replace(checkpoint, pending=False)

    def _is_current(self, file: InputFile, checkpoint: Checkpoint) -> bool:
        with suppress(OSError):
            return checkpoint.stamp == _stamp(file) and checkpoint.unit == self._unit(
                file, checkpoint.sha256
            )
        return False

    def _kept_of(self, file: InputFile, sha256: str) -> tuple[str, ...]:
        """A file keeps the columns that were once named for it, or its groups would be lost."""
        earlier = (self._kept.get(name, ()) for name in (_path(file), sha256))
        return tuple(sorted(set(self._keep).union(*earlier)))

    def _unit(self, file: InputFile, sha256: str) -> int:
        # A file's name can stand for its author.
        name, kept = shown(file.path.name), self._kept_of(file, sha256)
        return int(fingerprint([sha256, name, self._settings, READING_VERSION, *kept], 15), 16)


def _path(file: InputFile) -> str:
    return shown(file.path if file.size is None else file.path.resolve())


def _stamp(file: InputFile) -> str:
    """The time of the last change of status cannot be set back, as that of the content can."""
    status = file.path.stat()
    return fingerprint([status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino])


def _ends_line(file: InputFile) -> bool:
    with file.path.open("rb") as stream:
        stream.seek(max((file.size or 0) - 2, 0))
        return stream.read().endswith((b"\n", b"\n\0"))


def _hash(file: InputFile) -> str:
    if (file.size or 0) > _SLOW_TO_HASH_BYTES:
        log.info("taking the checksum of %s", shown(file.path))
    with file.path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
