"""Lists the files that some paths stand for."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from io import BufferedReader
from pathlib import Path
from typing import cast

from ..processors.core.errors import UsageError
from .archives.source import DamagedFileError

STDIN = Path("-")


@dataclass(frozen=True)
class InputFile:
    path: Path
    # The user gave this file, and not just a folder that holds it.
    named: bool
    # None for standard input and pipes, which can be read only once.
    size: int | None

    @contextmanager
    def open(self) -> Iterator[BufferedReader]:
        if self.path != STDIN:
            with self.path.open("rb") as file:
                yield file
            return
        # Python cannot exit while a thread waits in the buffer of its own standard input.
        own = BufferedReader(cast(BufferedReader, sys.stdin.buffer).raw)
        try:
            yield own
        finally:
            own.detach()


@contextmanager
def opened(path: Path) -> Iterator[BufferedReader]:
    """For a file that has to be read whole. Any fault is an error that names it."""
    try:
        with InputFile(path, True, None).open() as file:
            yield file
    except DamagedFileError as error:
        raise UsageError(f"{shown(path)} is cut short or damaged: {error}") from None
    except (UsageError, OSError) as error:
        raise UsageError(f"{shown(path)}: {getattr(error, 'strerror', None) or error}") from None


def list_files(paths: Sequence[Path]) -> list[InputFile]:
    return [InputFile(file, file == path, _size(file)) for path in paths for file in _within(path)]


def shown(path: Path | str) -> str:
    """A name that is safe to log and to store."""
    return str(path) if str(path).isprintable() else ascii(str(path))


def _within(path: Path) -> list[Path]:
    if path != STDIN and not path.exists():
        raise UsageError(f"{shown(path)} does not exist")
    if path == STDIN or not path.is_dir():
        return [path]
    files = []
    seen = set()
    for folder, subfolders, names in os.walk(path, onerror=_cannot_list, followlinks=True):
        if (real := Path(folder).resolve()) in seen or _is_store(subfolders, names):
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith((".", "__")))
        listed = (Path(folder, name) for name in sorted(names) if not name.startswith((".", "~$")))
        # Opening a pipe that nobody writes to would hang the run.
        files += (file for file in listed if file.is_file() or not file.exists())
    if not files:
        raise UsageError(f"the folder {shown(path)} holds no files")
    return files


def _is_store(subfolders: list[str], names: list[str]) -> bool:
    """`backfill .` has the default store within its input."""
    return "clickhouse" in subfolders and any(
        name == "lock" or name.endswith(".key") for name in names
    )


def _cannot_list(error: OSError) -> None:
    raise UsageError(f"{error.filename}: {error.strerror}")


def _size(path: Path) -> int | None:
    return path.stat().st_size if path != STDIN and path.is_file() else None
