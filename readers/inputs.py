"""Reads files and folders, and accounts for every record in them."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import msgspec

from ..processors.core.errors import UsageError, quoted
from ..processors.core.records import Deletion, Event, Gap, Post
from .files import InputFile, list_files, shown
from .kept import ValueLimit
from .options import ReadOptions
from .parts import Part, read_parts
from .posts import has_content_id
from .refusals import NotPostsError, Reason, Refused, Unread

log = logging.getLogger(__name__)

_REFUSALS_LOGGED = 20
_REFUSALS_ALWAYS_BORNE = 3
_LEFT_OUT_LOGGED = 5
_IF_LACKING = {
    "id": "get one from their content",
    "time": "are in no period or window",
    "author": "count as one voice each",
}

PROGRESS_RECORDS = 200


@dataclass(frozen=True, slots=True)
class Refusal:
    """Where a record was refused. It holds none of the record, so there is nothing to erase."""

    member: str
    line: int
    reason: Reason


# Gets the bytes and the records that have been read so far.
OnProgress = Callable[[int, int], None]
OnRefusal = Callable[[Path, Refusal], None]


class Tally(msgspec.Struct):
    """Stored as JSON. A new field needs a default."""

    posts: int = 0
    # Records that are no posts and no mistakes. The deletions and gaps are among them.
    skipped: int = 0
    deletions: int = 0
    gaps: int = 0
    refusals: dict[str, int] = {}
    # How many posts have no id, time or author.
    lacking: dict[str, int] = {}
    # How many have no value in each kept column.
    ungrouped: dict[str, int] = {}
    # Files that hold no posts and were not meant to, such as a README.
    left_out: int = 0
    # A line for each file that could not be used, or whose result would mislead.
    failures: list[str] = []

    @property
    def refused(self) -> int:
        return sum(self.refusals.values())

    @property
    def records(self) -> int:
        return self.posts + self.skipped + self.refused

    def counts(self) -> dict[str, int]:
        return {
            "read": self.records,
            "posts": self.posts,
            "skipped": self.skipped,
            "refused": self.refused,
            "deletions": self.deletions,
        }

    def add(self, other: "Tally") -> None:
        for name in self.__struct_fields__:
            ours, theirs = getattr(self, name), getattr(other, name)
            is_counts = isinstance(ours, dict)
            total = dict(Counter(ours) + Counter(theirs)) if is_counts else ours + theirs
            setattr(self, name, total)

    def conclude(self) -> None:
        """Says what the posts lack, once all of a run's files have been added."""
        for part, count in self.lacking.items():
            note = f"{count:,} of {self.posts:,} posts have no usable {part}"
            log.info("%s, so they %s; `%s_column` names its column", note, _IF_LACKING[part], part)
        for name, count in self.ungrouped.items():
            note = f"{count:,} of {self.posts:,} posts have no value in the column {quoted(name)}"
            if count == self.posts:
                self.failures.append(f"`keep`: {note}")
            else:
                log.info("%s", note)
        if not (self.posts or self.deletions or self.gaps or self.failures):
            self.failures.append("the input holds no posts")

    def check(self) -> None:
        """Fails the run, once everything that could be read has been."""
        for failure in self.failures[:-1]:
            log.error("%s", failure)
        if self.failures:
            raise UsageError(self.failures[-1])


class Inputs:
    """One pass over some files and folders, with a tally of what they held."""

    def __init__(self, paths: Sequence[Path], options: ReadOptions) -> None:
        self.options = options
        self.files = list_files(paths)
        self.total_bytes = sum(file.size or 0 for file in self.files)
        self.tally = Tally()
        self.values = ValueLimit()

    def events(
        self, on_progress: OnProgress = lambda *_: None, on_refusal: OnRefusal = lambda *_: None
    ) -> Iterator[Event]:
        done = 0
        for file in self.files:
            reading = Reading(file, self.options)
            for count, item in enumerate(reading.items(), self.tally.records):
                if count % PROGRESS_RECORDS == 0:
                    on_progress(done + reading.position(), count)
                if isinstance(item, Refusal):
                    on_refusal(file.path, item)
                elif item:
                    if isinstance(item, Post):
                        self.values.check(item)
                    yield item
            self.tally.add(reading.tally)
            done += file.size or 0
            on_progress(done, self.tally.records)
        self.tally.conclude()

    def posts(self, on_progress: OnProgress = lambda *_: None) -> Iterator[Post]:
        return (event for event in self.events(on_progress) if isinstance(event, Post))


class Reading:
    """One pass over a file. A fault in one record, or in one file of an archive, stops no other."""

    def __init__(self, file: InputFile, options: ReadOptions) -> None:
        self._file = file
        self._options = options
        self._stream = None
        self.tally = Tally()

    def position(self) -> int:
        """How many of the file's bytes have been read."""
        stream = self._stream
        return stream.tell() if stream and self._file.size and not stream.closed else 0

    def items(self) -> Iterator[Event | Refusal | None]:
        """One for each record, and None for one that is skipped."""
        file = self._file
        try:
            with file.open() as self._stream:
                for part in read_parts(self._stream, file.path.name, file.named, self._options):
                    yield from self._part_items(part)
        except (UsageError, OSError) as error:
            self._fail(shown(file.path), error)
        if self.tally.refused == self.tally.records > 0 and not self.tally.failures:
            self.tally.failures.append(f"{shown(file.path)}: it is damaged before its first record")
        if self.tally.left_out > _LEFT_OUT_LOGGED:
            log.warning("%s: %d files left out in all", shown(file.path), self.tally.left_out)

    def _part_items(self, part: Part) -> Iterator[Event | Refusal | None]:
        name = shown(self._file.path) + (f": {shown(part.member)}" if part.member else "")
        try:
            yield from self._tallied(name, part)
        except UsageError as error:
            self._fail(name, error)

    def _fail(self, name: str, error: Exception) -> None:
        problem = f"{name}: {getattr(error, 'strerror', None) or error}"
        if not isinstance(error, NotPostsError):
            self.tally.failures.append(problem)
            return
        self.tally.left_out += 1
        if self.tally.left_out <= _LEFT_OUT_LOGGED:
            log.warning("left out %s", problem)

    def _tallied(self, name: str, part: Part) -> Iterator[Event | Refusal | None]:
        tally, understood = self.tally, 0
        refusals: Counter[Reason] = Counter()
        examples: dict[Reason, Refused] = {}
        read = (it.items if isinstance(it, Unread) else (it,) for it in part.items)
        for item in chain.from_iterable(read):
            if isinstance(item, Post):
                understood += 1
                self._count(item)
                yield item
            elif isinstance(item, Refused):
                refusals[item.reason] += 1
                _count_in(tally.refusals, item.reason.value)
                first_of_its_kind = examples.setdefault(item.reason, item) is item
                if first_of_its_kind or refusals.total() <= _REFUSALS_LOGGED:
                    log.warning("%s, line %d: refused: %s", name, item.line, item.detail)
                yield Refusal(shown(part.member), item.line, item.reason)
            else:
                notice = item if isinstance(item, Deletion | Gap) else None
                understood += notice is not None
                tally.skipped += 1
                tally.deletions += isinstance(item, Deletion)
                tally.gaps += isinstance(item, Gap)
                yield notice
        _check_refusals(name, understood, refusals, examples)

    def _count(self, post: Post) -> None:
        self.tally.posts += 1
        if has_content_id(post):
            _count_in(self.tally.lacking, "id")
        if post.created_at is None:
            _count_in(self.tally.lacking, "time")
        if post.author is None:
            _count_in(self.tally.lacking, "author")
        for name in self._options.keep:
            if name not in dict(post.kept):
                _count_in(self.tally.ungrouped, name)


def _count_in(counts: dict[str, int], key: str) -> None:
    counts[key] = counts.get(key, 0) + 1


def _check_refusals(
    name: str, understood: int, refusals: Counter[Reason], examples: dict[Reason, Refused]
) -> None:
    """Fails a file whose good part would mislead."""
    refused = refusals.total()
    if refused > _REFUSALS_LOGGED:
        counts = ", ".join(f"{count} {reason}" for reason, count in refusals.most_common())
        log.warning("%s: %d records refused in all (%s)", name, refused, counts)
    # Ambiguous dates are the first twelve days of each month: what is left is a skewed sample.
    cause = examples.get(Reason.AMBIGUOUS_TIME)
    # An archive that is cut short between two of its files is no worse than one cut within a file.
    is_cut = refused == refusals[Reason.DAMAGED_FILE] == 1
    if not is_cut and refused > (max(understood, _REFUSALS_ALWAYS_BORNE) if understood else 0):
        cause = examples[refusals.most_common(1)[0][0]]
    if cause:
        raise UsageError(
            f"{refused} of {refused + understood} records were refused, as on line {cause.line}: "
            f"{cause.detail}"
        )
