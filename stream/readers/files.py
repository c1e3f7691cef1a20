"""Reads files and folders of posts, and accounts for every record in them."""

import logging
import os
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from io import BufferedReader
from itertools import chain
from pathlib import Path
from typing import cast

from ...processors.errors import UsageError
from ...processors.records import Post
from .jsonl import check_named_keys, read_jsonl
from .lines import DamagedFileError, read_lines
from .options import ReadOptions
from .posts import has_content_id
from .refusals import Reason, Refused, Skipped
from .table import HEADER_WITHIN_LINES, read_table

log = logging.getLogger(__name__)

STDIN = Path("-")
_DATA_NAME = re.compile(
    r".*\.(csv|tsv|psv|jsonl?|ndjson|gz|bz2|xz|zst|zip|tar|xlsx?|parquet)", re.I
)
_REFUSALS_LOGGED = 20
_IF_LACKING = {
    "id": "get one from their content",
    "time": "are in no period or window",
    "author": "count as independent",
}


@dataclass
class Tally:
    posts: int = 0
    skipped: int = 0
    refusals: Counter[Reason] = field(default_factory=Counter)
    # A line for each file that could not be used, or whose result would mislead.
    failures: list[str] = field(default_factory=list)

    @property
    def records(self) -> int:
        return self.posts + self.skipped + self.refusals.total()

    def check(self) -> None:
        """Fails the run, once everything that could be read has been."""
        for failure in self.failures[:-1]:
            log.error("%s", failure)
        if self.failures:
            raise UsageError(self.failures[-1])


class Inputs:
    """The posts in some paths. A fault in one record or file does not stop the others."""

    def __init__(self, paths: Sequence[Path], options: ReadOptions) -> None:
        self._options = options
        self._named = set(paths)
        self._files = [file for path in paths for file in _files_in(path)]
        self.total_bytes = sum(map(_size, self._files))
        self.tally = Tally()
        self._lacking: Counter[str] = Counter()

    def posts(self, on_progress: Callable[[int, int], None] = lambda *_: None) -> Iterator[Post]:
        """`on_progress` gets the bytes and the posts that have been read so far."""
        done = 0
        for path in self._files:
            shown = str(path) if str(path).isprintable() else ascii(str(path))
            posts_before = self.tally.posts
            try:
                options = replace(self._options, file=path.name.partition(".")[0])
                with _open(path) as file:
                    for post in self._accounted(shown, read_file(file, options)):
                        if self.tally.posts % 200 == 0:
                            on_progress(
                                done + (file.tell() if _size(path) else 0), self.tally.posts
                            )
                        yield post
            except (UsageError, OSError) as error:
                problem = f"{shown}: {getattr(error, 'strerror', None) or error}"
                is_data = self.tally.posts > posts_before or _DATA_NAME.fullmatch(path.name)
                if is_data or path in self._named:
                    self.tally.failures.append(problem)
                else:
                    log.warning("left out %s", problem)
            done += _size(path)
            on_progress(done, self.tally.posts)
        for part, count in (+self._lacking).items():
            note = f"{count:,} of {self.tally.posts:,} posts have no usable {part}"
            log.info("%s, so they %s; --%s-column names its column", note, _IF_LACKING[part], part)
        if not (self.tally.posts or self.tally.failures):
            self.tally.failures.append("the input holds no posts")

    def _accounted(self, name: str, items: Iterator[Post | Refused | Skipped]) -> Iterator[Post]:
        posts = 0
        refusals: Counter[Reason] = Counter()
        examples: dict[Reason, Refused] = {}
        for item in items:
            if isinstance(item, Post):
                posts += 1
                self._lacking["id"] += has_content_id(item)
                self._lacking["time"] += item.created_at is None
                self._lacking["author"] += item.author is None
                self.tally.posts += 1
                yield item
            elif isinstance(item, Skipped):
                self.tally.skipped += 1
            else:
                refusals[item.reason] += 1
                self.tally.refusals[item.reason] += 1
                first_of_its_kind = examples.setdefault(item.reason, item) is item
                if first_of_its_kind or refusals.total() <= _REFUSALS_LOGGED:
                    log.warning("%s, line %d: refused: %s", name, item.line, item.detail)
        refused = refusals.total()
        if refused > _REFUSALS_LOGGED:
            counts = ", ".join(f"{count} {reason}" for reason, count in refusals.most_common())
            log.warning("%s: %d records refused in all (%s)", name, refused, counts)
        # Ambiguous dates are the first twelve days of each month: what is left is a skewed sample.
        cause = examples.get(Reason.AMBIGUOUS_TIME)
        if refused and (not posts or refused > max(posts, _REFUSALS_LOGGED)):
            cause = examples[refusals.most_common(1)[0][0]]
        if cause:
            raise UsageError(
                f"{refused} of {refused + posts} records were refused, as on line {cause.line}: "
                f"{cause.detail}"
            )


def read_file(file: BufferedReader, options: ReadOptions) -> Iterator[Post | Refused | Skipped]:
    count = 0
    damage: list[DamagedFileError] = []

    def whole_lines() -> Iterator[str]:
        nonlocal count
        try:
            for line in read_lines(file, options.encoding):
                count += 1
                yield line
        except DamagedFileError as error:
            damage.append(error)

    lines = whole_lines()
    head: list[str] = []
    filled: list[str] = []
    for line in lines:
        head.append(line if line.strip() else "\n")
        filled += [line.strip()] if line.strip() else []
        if len(filled) == HEADER_WITHIN_LINES:
            break
    if filled and re.match(r"\[\s*(\{|\]?$)|\{$", filled[0]):
        raise UsageError("it is one JSON document; write a post a line, as `jq -c '.[]'` does")
    if any(re.match(r'\{\s*"', line) for line in filled[:1]) or (
        sum(line.startswith("{") for line in filled) * 2 >= len(filled) > 0
    ):
        check_named_keys(filled, options)
        yield from read_jsonl(chain(head, lines), options)
    elif filled:
        yield from read_table(head, lines, options)
    if damage:
        detail = f"the file is cut short or damaged from here on ({damage[0]})"
        yield Refused(count + 1, Reason.DAMAGED_FILE, detail)


def _files_in(path: Path) -> list[Path]:
    if path != STDIN and not path.exists():
        raise UsageError(f"{path} does not exist")
    if path == STDIN or not path.is_dir():
        return [path]
    files = []
    seen = set()
    for folder, subfolders, names in os.walk(path, onerror=_cannot_list, followlinks=True):
        if (real := Path(folder).resolve()) in seen:
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith((".", "__")))
        files += [Path(folder, name) for name in sorted(names) if not name.startswith((".", "~$"))]
    if not files:
        raise UsageError(f"the folder {path} holds no files")
    return files


def _cannot_list(error: OSError) -> None:
    raise UsageError(f"{error.filename}: {error.strerror}")


def _size(path: Path) -> int:
    return path.stat().st_size if path != STDIN and path.is_file() else 0


def _open(path: Path) -> AbstractContextManager[BufferedReader]:
    return nullcontext(cast(BufferedReader, sys.stdin.buffer)) if path == STDIN else path.open("rb")
