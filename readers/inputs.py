"""Reads files and folders, and accounts for every record in them."""

import logging
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import msgspec

from ..processors.core.errors import UsageError, quoted
from ..processors.core.records import Deletion, Event, Gap, Post
from .files import InputFile, list_files, shown
from .kept import ValueLimit
from .options import ReadOptions
from .parts import Closed, Entry, Opened, closed_by, read_file
from .posts import has_content_id
from .refusals import Reason, Refused, Skipped, Unread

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
# A part of a file ends after either of these. Checkpoints count parts, so a change to them calls
# for raising the backfill's READING_VERSION.
PART_RECORDS, PART_CHARS = 2000, 4_000_000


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
    def events(self) -> int:
        return self.posts + self.deletions + self.gaps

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

    def count(self, item: Event | Skipped, keep: Sequence[str]) -> None:
        if not isinstance(item, Post):
            self.skipped += 1
            self.deletions += isinstance(item, Deletion)
            self.gaps += isinstance(item, Gap)
            return
        self.posts += 1
        if has_content_id(item):
            _count_in(self.lacking, "id")
        if item.created_at is None:
            _count_in(self.lacking, "time")
        if item.author is None:
            _count_in(self.lacking, "author")
        for name in keep:
            if name not in dict(item.kept):
                _count_in(self.ungrouped, name)

    def add(self, other: "Tally") -> None:
        for name in self.__struct_fields__:
            ours, theirs = getattr(self, name), getattr(other, name)
            is_counts = isinstance(ours, dict)
            total = dict(Counter(ours) + Counter(theirs)) if is_counts else ours + theirs
            setattr(self, name, total)

    def conclude(self, unused: Collection[str] = ()) -> None:
        """Says what the posts lack, once all of a run's files have been added."""
        for part, count in self.lacking.items():
            if part not in unused:
                note = f"{count:,} of {self.posts:,} posts have no usable {part}"
                log.info(
                    "%s, so they %s; `%s_column` names its column", note, _IF_LACKING[part], part
                )
        for name, count in self.ungrouped.items():
            note = f"{count:,} of {self.posts:,} posts have no value in the column {quoted(name)}"
            if count == self.posts:
                self.failures.append(f"`keep`: {note}")
            else:
                log.info("%s", note)
        if not (self.events or self.failures):
            self.failures.append("the input holds no posts")

    def check(self) -> None:
        """Fails the run, once everything that could be read has been."""
        for failure in self.failures[:-1]:
            log.error("%s", failure)
        if self.failures:
            raise UsageError(self.failures[-1])


class Inputs:
    """One pass over some files and folders, with a tally of what they held."""

    def __init__(
        self, paths: Sequence[Path], options: ReadOptions, unused: Collection[str] = ()
    ) -> None:
        """`unused` names the parts of a post that the command can do without, such as `time`."""
        self.options, self._unused = options, unused
        self.files = list_files(paths)
        self.total_bytes = sum(file.size or 0 for file in self.files)
        self.tally = Tally()
        self.values = ValueLimit()

    def events(
        self, on_progress: OnProgress = lambda *_: None, on_refusal: OnRefusal = lambda *_: None
    ) -> Iterator[Event]:
        done = 0
        for file in self.files:
            reading, ledger = Reading(file, self.options), Ledger(file)
            for count, entry in enumerate(reading.entries()):
                if count % PROGRESS_RECORDS == 0:
                    read = self.tally.records + ledger.tally.records
                    on_progress(done + reading.position(), read)
                if isinstance(entry, Event | Skipped):
                    ledger.tally.count(entry, self.options.keep)
                    if isinstance(entry, Post):
                        self.values.check(entry)
                    if not isinstance(entry, Skipped):
                        yield entry
                elif refusal := ledger.note(entry):
                    on_refusal(file.path, refusal)
            self.tally.add(ledger.close())
            done += file.size or 0
            on_progress(done, self.tally.records)
        self.tally.conclude(self._unused)

    def posts(self, on_progress: OnProgress = lambda *_: None) -> Iterator[Post]:
        return (event for event in self.events(on_progress) if isinstance(event, Post))


class Reading:
    """One pass over a file. A fault in one record, or in one file of an archive, stops no other.

    Every pass cuts the file into the same parts, so that several workers can share them out.
    """

    def __init__(self, file: InputFile, options: ReadOptions) -> None:
        self.file = file
        self._stream = None
        self._found = self._find(options)
        self._next_part = 0
        self.has_ended = False

    def position(self) -> int:
        """How many of the file's bytes have been read."""
        stream = self._stream
        return stream.tell() if self.file.size and stream and not stream.closed else 0

    def entries(self) -> Iterator[Entry]:
        return chain.from_iterable(map(_read, self._found))

    def part(self, number: int) -> Iterator[Entry]:
        """The parts since the last one are passed over: their records are found, and not read."""
        while self._next_part < number and not self.has_ended:
            for _ in self._part():
                pass
        if self.has_ended:
            # This is heeded only if another pass has found that the file goes on.
            return iter((Opened(""), Closed("it changed while it was being read")))
        return chain.from_iterable(map(_read, self._part()))

    def _part(self) -> Iterator[Entry | Unread]:
        self._next_part += 1
        records = chars = 0
        for found in self._found:
            yield found
            if type(found) is Unread:
                records, chars = records + 1, chars + found.chars
            else:
                records += not isinstance(found, Opened | Closed)
            if records == PART_RECORDS or chars >= PART_CHARS:
                return
        self.has_ended = True

    def _find(self, options: ReadOptions) -> Iterator[Entry | Unread]:
        file = self.file
        try:
            with file.open() as self._stream:
                yield from read_file(self._stream, file.path.name, file.named, options)
        except (UsageError, OSError) as error:
            yield from (Opened(""), closed_by(error))


def _read(found: Entry | Unread) -> Iterable[Entry]:
    return found.items if isinstance(found, Unread) else (found,)


class Ledger:
    """Accounts for one file's entries, in their order. Its owner adds the events to `tally`."""

    def __init__(self, file: InputFile) -> None:
        self.tally = Tally()
        self._path = shown(file.path)
        self._open("")

    def note(self, entry: Refused | Opened | Closed) -> Refusal | None:
        if isinstance(entry, Opened):
            self._open(shown(entry.member))
        elif isinstance(entry, Closed):
            self._close(entry)
        else:
            self._refusals[entry.reason] += 1
            _count_in(self.tally.refusals, entry.reason.value)
            first_of_its_kind = self._examples.setdefault(entry.reason, entry) is entry
            if first_of_its_kind or self._refusals.total() <= _REFUSALS_LOGGED:
                log.warning("%s, line %d: refused: %s", self._name, entry.line, entry.detail)
            return Refusal(self._member, entry.line, entry.reason)
        return None

    def close(self) -> Tally:
        tally = self.tally
        if tally.refused == tally.records > 0 and not tally.failures:
            tally.failures.append(f"{self._path}: it is damaged before its first record")
        if tally.left_out > _LEFT_OUT_LOGGED:
            log.warning("%s: %d files left out in all", self._path, tally.left_out)
        return tally

    def _open(self, member: str) -> None:
        self._member, self._name = member, f"{self._path}: {member}" if member else self._path
        self._events_before = self.tally.events
        self._refusals: Counter[Reason] = Counter()
        self._examples: dict[Reason, Refused] = {}

    def _close(self, end: Closed) -> None:
        if end.is_left_out:
            self.tally.left_out += 1
            if self.tally.left_out <= _LEFT_OUT_LOGGED:
                log.warning("left out %s: %s", self._name, end.problem)
        elif problem := end.problem or self._misleading():
            self.tally.failures.append(f"{self._name}: {problem}")

    def _misleading(self) -> str | None:
        """Fails a file whose good part would mislead."""
        refusals, understood = self._refusals, self.tally.events - self._events_before
        if (refused := refusals.total()) > _REFUSALS_LOGGED:
            counts = ", ".join(f"{count} {reason}" for reason, count in refusals.most_common())
            log.warning("%s: %d records refused in all (%s)", self._name, refused, counts)
        # Ambiguous dates are the first twelve days of each month: what is left is a skewed sample.
        cause = self._examples.get(Reason.AMBIGUOUS_TIME)
        # An archive that is cut short between two of its files is no worse than one cut within one.
        is_cut = refused == refusals[Reason.DAMAGED_FILE] == 1
        if not is_cut and refused > (max(understood, _REFUSALS_ALWAYS_BORNE) if understood else 0):
            cause = self._examples[refusals.most_common(1)[0][0]]
        return cause and (
            f"{refused} of {refused + understood} records were refused, as on line {cause.line}: "
            f"{cause.detail}"
        )


def _count_in(counts: dict[str, int], key: str) -> None:
    counts[key] = counts.get(key, 0) + 1
