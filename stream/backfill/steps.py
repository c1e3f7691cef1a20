"""A worker's job: from a part of a file to rows that are ready to store, a step at a time."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, field

from ...processors.core.batching import BATCH_CHARS
from ...processors.core.records import Deletion, Gap, Place, Post
from ...processors.pipeline import Measured, Pipeline
from ...processors.stats.series import kept_text
from ...readers.files import InputFile
from ...readers.inputs import Closed, Entry, Opened, Reading, Tally
from ...readers.options import ReadOptions
from ...readers.refusals import Refused, Skipped
from ...sinks.store import RowMaker, Rows, StoredScore, variant

# A part is one step, unless its records are long, or are pages of many posts.
_STEP_ENTRIES = 5000
_COUNTED = (Post, Deletion, Gap, Skipped)

# Gives what the store has of these posts' statements.
Lookup = Callable[[Sequence[Post]], dict[Place, StoredScore]]


@dataclass(frozen=True)
class Task:
    """One part of a file."""

    number: int
    part: int
    file: InputFile
    options: ReadOptions
    unit: int
    # None for a part that is stored already. It is read only to count its records.
    make_rows: RowMaker | None
    # Whether an earlier backfill has read the file, or another version of it.
    was_stored: bool = False
    # The sources in which format 5 may have merged different posts.
    merged: Set[str] = frozenset()
    # The part itself, where only the main process can read it.
    given: Sequence[Entry] | None = None
    is_last: bool = False


@dataclass
class Step:
    number: int
    part: int
    # For the file's ledger, in order. A tally sums up a run of records that were not refused.
    notes: list[Tally | Refused | Opened | Closed] = field(default_factory=list)
    rows: Rows = field(default_factory=Rows)
    notices: list[Deletion | Gap] = field(default_factory=list)
    # A post for each set of kept values.
    samples: list[Post] = field(default_factory=list)
    # Posts whose statements of other concepts lack their kept columns or their variant.
    outdated: list[Post] = field(default_factory=list)
    # The statements that had no stored score.
    scored: int = 0
    seconds: Counter[str] = field(default_factory=Counter)
    # How many of the file's bytes have been read.
    position: int = 0
    ends_part: bool = False
    ends_file: bool = False


class Worker:
    """It keeps its file open, since its next task is most often a later part of that."""

    def __init__(self, pipeline: Pipeline, lookup: Lookup) -> None:
        self._pipeline, self._lookup = pipeline, lookup
        self._reading: tuple[int, Reading] | None = None

    def steps(self, task: Task) -> Iterator[Step]:
        started = time.perf_counter()
        if not self._reading or self._reading[0] != task.number:
            self._reading = task.number, Reading(task.file, task.options)
        reading = self._reading[1]
        entries = reading.part(task.part) if task.given is None else iter(task.given)
        while True:
            step = Step(task.number, task.part)
            posts = _gathered(entries, step, task.options.keep)
            step.seconds.update({"read": time.perf_counter() - started})
            step.position = reading.position()
            step.ends_file = step.ends_part and (task.is_last or reading.has_ended)
            if not task.make_rows:
                step.notices.clear()
            elif posts:
                self._measure(posts, task, task.make_rows, step)
            yield step
            if step.ends_part:
                return
            started = time.perf_counter()

    def _measure(self, posts: list[Post], task: Task, make_rows: RowMaker, step: Step) -> None:
        stored = self._lookup(posts) if task.was_stored else {}
        scores = {place: each.score for place, each in stored.items()}
        measured = self._pipeline.measure(posts, scored=scores)
        with measured.stage("index"):
            wordings = _take_wordings(measured, stored, task.merged)
            step.scored = len(measured.statements) - len(scores) + len(stored)
            given = measured.posts, measured.statements, int(time.time())
            step.rows = make_rows(*given, False, wordings, task.unit, measured.outcomes)
        outdated = {
            index: post
            for (index, *_), other in stored.items()
            for post in [posts[index]]
            # Without its variant, a statement of format 5 would seem to have left its file.
            if (not other.variant and variant(make_rows.key, post))
            or (task.options.also_keep and other.kept != kept_text(post.kept))
        }
        step.outdated = list(outdated.values())
        step.samples = list({post.kept: post for post in posts if post.kept}.values())
        step.seconds += measured.seconds


def _gathered(entries: Iterable[Entry], step: Step, keep: Sequence[str]) -> list[Post]:
    """Takes one step's entries. All but the posts go into the step."""
    posts, chars, tally = [], 0, None
    for count, entry in enumerate(entries, 1):
        if isinstance(entry, _COUNTED):
            if tally is None:
                step.notes.append(tally := Tally())
            tally.count(entry, keep)
            if isinstance(entry, Post):
                posts.append(entry)
                chars += len(entry.whole_text)
            elif not isinstance(entry, Skipped):
                step.notices.append(entry)
        else:
            step.notes.append(entry)
            tally = None
        if count == _STEP_ENTRIES or chars > 2 * BATCH_CHARS:
            return posts
    step.ends_part = True
    return posts


def _take_wordings(
    measured: Measured, stored: dict[Place, StoredScore], merged: Set[str]
) -> list[int | None]:
    """A statement of format 5 keeps its weight. Only those of other concepts stay in `stored`."""
    if not stored:
        return []
    positions, wordings = {id(post): at for at, post in enumerate(measured.posts)}, []
    for each in measured.statements:
        own = stored.pop((positions[id(each.post)], each.analysis, each.sentence, each.word), None)
        wordings.append(own.wording if own and each.post.source not in merged else None)
    return wordings
