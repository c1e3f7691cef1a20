"""Shares out the parts of the files among the workers, and follows how far each file has come."""

import dataclasses
import itertools
import logging
import threading
from collections import deque
from collections.abc import Callable, Iterator

import msgspec
from msgspec.structs import replace

from ...readers.files import InputFile, shown
from ...readers.inputs import Inputs, Ledger, Reading, Tally
from ...readers.refusals import Reason
from ...sinks.store import Checkpoint, Refusal, RowMaker
from .resume import ResumeIndex
from .steps import Step, Task

log = logging.getLogger(__name__)


class FileProgress:
    """Steps come in any order. The ledger and the checkpoint take them in the file's."""

    def __init__(self, number: int, file: InputFile, start: Checkpoint) -> None:
        self.number, self.file, self.start = number, file, start
        self.stored_parts = start.parts if start.records else 0
        # done, earlier (done by an earlier run), failed or partial.
        self.status = "partial"
        self.ledger, self.position = Ledger(file), 0
        self.sources, self._newest = set(start.sources), dict(start.newest)
        self._parts, self._early = 0, dict[int, list[Step]]()
        earlier = msgspec.convert(start.tally, Tally)
        # A file that was left out of a folder may be wanted once it is named.
        if start.finished and (earlier.records or not earlier.left_out):
            self.status, self.ledger.tally, self.position = "earlier", earlier, file.size or 0
            if earlier.refused:
                counts = ", ".join(f"{n:,} {reason}" for reason, n in earlier.refusals.items())
                log.warning("%s: records refused when it was read: %s", shown(file.path), counts)
        elif self.stored_parts:
            log.info("%s: going on after record %s", shown(file.path), f"{start.records:,}")

    def add(self, step: Step) -> list[Refusal]:
        """Returns the refusals that now have their numbers."""
        self.position = max(self.position, step.position)
        self.sources.update(each.source for each in step.notices)
        for (source, _, precision), seconds in step.rows.newest.items():
            self.sources.add(source)
            self._newest[source] = max(self._newest.get(source, (0, 0)), (seconds, precision))
        bare = Step(0, 0, step.notes, ends_part=step.ends_part, ends_file=step.ends_file)
        self._early.setdefault(step.part, []).append(bare)
        refusals = []
        while self.status == "partial" and (steps := self._early.get(self._parts)):
            refusals += self._account(first := steps.pop(0))
            if first.ends_part:
                del self._early[self._parts]
                self._parts += 1
            if first.ends_file:
                self.status = "failed" if self.ledger.close().failures else "done"
                self.position = self.file.size or 0
        return refusals

    @property
    def checkpoint(self) -> Checkpoint:
        start, tally, status = self.start, self.ledger.tally, self.status
        if status == "earlier":
            return replace(start, pending=bool(start.earlier))
        return replace(
            start,
            records=max(tally.records, start.records),
            # The last part of a file that failed may be longer when it is read again.
            parts=max(self._parts - (status == "failed"), self.stored_parts),
            finished=status == "done",
            pending=status == "partial"
            or bool(start.earlier)
            or (status == "failed" and bool(tally.posts)),
            newest=dict(self._newest),
            sources=frozenset(self.sources),
            # A failure's message can quote a post, and the file is read again anyway.
            tally=msgspec.to_builtins(replace(tally, failures=[])),
        )

    @property
    def is_whole(self) -> bool:
        """A file that is empty or cut short, as by a full disk, does not replace what it said."""
        checkpoint, tally = self.checkpoint, self.ledger.tally
        # A table that ends within a row can still be read.
        is_cut = Reason.DAMAGED_FILE.value in tally.refusals or any(
            checkpoint.records < each.records
            and not checkpoint.ends_line
            and (each.ends_line or tally.refused)
            for each in checkpoint.earlier
        )
        return checkpoint.finished and tally.posts + tally.deletions > 0 and not is_cut

    def _account(self, step: Step) -> Iterator[Refusal]:
        tally = self.ledger.tally
        for note in step.notes:
            if isinstance(note, Tally):
                tally.add(note)
            elif (it := self.ledger.note(note)) and self._parts >= self.stored_parts:
                yield Refusal(self.start.unit, tally.records - 1, it.member, it.line, it.reason)


class Scheduler:
    """A worker stays with its file, then opens the next. With none left, it joins another."""

    def __init__(
        self,
        inputs: Inputs,
        index: ResumeIndex,
        make_rows: RowMaker,
        merged: Callable[[], set[str]],
    ) -> None:
        self._merged = merged
        self._options, self._index, self._make_rows = inputs.options, index, make_rows
        self._waiting = deque(enumerate(inputs.files))
        # By a file's number, from when it is opened.
        self.files: dict[int, FileProgress] = {}
        self._tasks: dict[int, Iterator[Task]] = {}
        self._lock = threading.Lock()

    def next(self, last: Step | None) -> Task | None:
        """For the worker whose last step this was. It may be called from several threads."""
        with self._lock:
            if last and last.ends_file:
                self._tasks.pop(last.number, None)
            if last and last.number in self._tasks:
                return next(self._tasks[last.number])
            while self._waiting:
                number, file = self._waiting.popleft()
                self.files[number] = own = FileProgress(number, file, self._index.find(file))
                if own.status != "earlier":
                    return next(self._tasks.setdefault(number, self._parts(own)))
            number = max(self._tasks, key=self._bytes_left, default=None)
            return None if number is None else next(self._tasks[number])

    def _bytes_left(self, number: int) -> int:
        return (self.files[number].file.size or 0) - self.files[number].position

    def _parts(self, own: FileProgress) -> Iterator[Task]:
        """It has no end, since only a worker finds where the file does."""
        file, options = own.file, dataclasses.replace(self._options, also_keep=own.start.kept)
        task = Task(own.number, 0, file, options, own.start.unit, self._make_rows)
        if self._index.was_stored(own.start):
            task = dataclasses.replace(task, was_stored=True, merged=self._merged())
        # A pipe can be read only once, and /dev/stdin is another file in each process.
        is_ours = file.size is None or str(file.path).startswith(
            ("/dev/stdin", "/dev/fd", "/proc/")
        )
        reading = Reading(file, options) if is_ours else None
        for part in itertools.count():
            yield dataclasses.replace(
                task,
                part=part,
                make_rows=self._make_rows if part >= own.stored_parts else None,
                given=reading and list(reading.part(part)),
                is_last=bool(reading and reading.has_ended),
            )
