"""One backfill. This process reads and stores, in order, and the workers measure in between."""

import logging
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

import msgspec

from ...processors.errors import quoted
from ...processors.pipeline import Measured
from ...processors.records import Deletion
from ...sinks.connection import Row, StoreError
from ...sinks.erasure import erase_source
from ...sinks.markers import Markers
from ...sinks.post_index import count_distinct, index_rows
from ...sinks.runs import Run
from ...sinks.store import Store
from ...sinks.windows import MAX_SOURCES
from ...sinks.writer import Writer
from ..readers.accounting import Tally
from ..readers.files import shown
from ..readers.inputs import Inputs
from .places import Places
from .steps import Reached, Step, Steps
from .workers import Workers

log = logging.getLogger(__name__)

# The place is saved at the end of each file, and in between after either of these.
_SAVE_SECONDS, _SAVE_ROWS = 10, 20_000


@dataclass(frozen=True)
class Plan:
    inputs: Inputs
    # What the manifest says of the run, such as versions and settings.
    about: Mapping[str, Any]
    keep_text: bool = True
    # Empty the source before its first posts are written, and no earlier.
    replace: bool = False


class Backfill:
    def __init__(self, plan: Plan, workers: Workers, store: Store, writer: Writer) -> None:
        self._inputs, self._workers = plan.inputs, workers
        self._store, self._writer = store, writer
        options = plan.inputs.options
        # The source that is still to be emptied.
        self.to_replace = options.source if plan.replace else None
        ids = [analysis.id for analysis in workers.analyses]
        self._markers = Markers(store.connection, ids, options.source)
        settings = [self._markers.scope, repr(asdict(options)), plan.keep_text]
        self._places = Places([] if plan.replace else self._markers.found, settings)
        analyses = dict(zip(ids, workers.analyses, strict=True))
        self.run = Run(store.connection, {**plan.about, "analyses": analyses})
        self.steps = Steps(self._inputs, self._places)
        self._sources: set[str] = set()
        self._deleted_from: set[str] = set()
        # What is stored, and not yet marked as such.
        self._index: list[Row] = []
        self._refusals: list[Row] = []
        self._files: dict[int, Reached] = {}
        self._saved_at = time.monotonic()
        # By stage, summed over the processes.
        self._seconds: Counter[str] = Counter()

    def __call__(self, on_step: Callable[[Step], None]) -> dict[str, int]:
        """The counts are those of the whole input, however many runs it took."""
        files, steps = self._inputs.files, self.steps
        self.run.save_files({n: (0, self._entry(n, None)) for n in range(len(files))})
        try:
            for step, measured in self._measured(steps):
                with measured.stage("store"):
                    self._write(step, measured)
                self._seconds += measured.seconds
                on_step(step)
            self._save()
            self._markers.save(self._places.moved_away(files))
            self._writer.sweep()
            self._inputs.tally.conclude()
            counts = self._counts(self._inputs.tally)
        except BaseException as error:
            with suppress(StoreError):
                self._save()
                self.run.end("interrupted" if isinstance(error, KeyboardInterrupt) else "stopped")
            raise
        if steps.reused:
            log.info("%d of %d files were already in the store", steps.reused, len(files))
        seconds = {stage: round(spent, 3) for stage, spent in self._seconds.items()}
        status = "failed" if self._inputs.tally.failures else "done"
        self.run.end(status, counts=counts, seconds=seconds)
        return counts

    def _measured(self, steps: Iterable[Step]) -> Iterator[tuple[Step, Measured]]:
        queue: deque[tuple[Step, Future[Measured]]] = deque()
        started = time.perf_counter()
        for step in steps:
            self._seconds.update({"read": time.perf_counter() - started})
            queue.append((step, self._workers.submit(step.posts)))
            while queue and (len(queue) > self._workers.ahead or queue[0][1].done()):
                first, future = queue.popleft()
                yield first, future.result()
            started = time.perf_counter()
        yield from ((step, future.result()) for step, future in queue)

    def _write(self, step: Step, measured: Measured) -> None:
        sources = frozenset(post.source for post in step.posts)
        if sources and self.to_replace:
            erase_source(self._store.connection, self.to_replace)
            self.to_replace = None
        if not sources <= self._sources:
            # A post can name its own source, so there may be any number of them.
            if len(self._sources) < MAX_SOURCES:
                waiting = self._inputs.files[min(step.files) :]
                self._markers.save(self._places.awaited(waiting, sources | self._sources))
            self._sources |= sources
        self._deleted_from |= {each.source for each in step.notices if isinstance(each, Deletion)}
        self._writer.write_notices(step.notices)
        self._writer.write(measured.posts, measured.statements)
        self._index += index_rows(self._writer.key, measured, step.units)
        self._refusals += step.refusals
        self._files |= step.files
        if (
            any(each.status != "partial" for each in step.files.values())
            or len(self._index) + len(self._refusals) >= _SAVE_ROWS
            or time.monotonic() > self._saved_at + _SAVE_SECONDS
        ):
            self._save()

    def _save(self) -> None:
        """The markers go last, so that what they pass over is there."""
        self._store.connection.insert("post_index", self._index)
        self._store.connection.insert("refusals", self._refusals)
        self.run.save_files(
            {n: (each.marker.unit, self._entry(n, each)) for n, each in self._files.items()}
        )
        self._markers.save(each.marker for each in self._files.values())
        self._index, self._refusals, self._files = [], [], {}
        self._saved_at = time.monotonic()

    def _entry(self, number: int, reached: Reached | None) -> dict[str, Any]:
        file = self._inputs.files[number]
        entry = {"path": shown(file.path), "bytes": file.size, "sha256": None, "status": "waiting"}
        if reached:
            tally = msgspec.convert(reached.marker.tally, Tally)
            entry |= {"sha256": reached.marker.sha256 or None, "status": reached.status}
            entry |= {**tally.counts(), "refusals": tally.refusals, "left_out": tally.left_out}
        return entry

    def _counts(self, tally: Tally) -> dict[str, int]:
        distinct = count_distinct(self._store.connection, self.run.id, tally.posts)
        if distinct.differing:
            log.warning("%d posts repeat an id with other content", distinct.differing)
        for source in sorted(self._deleted_from - {name for name, _ in self._store.measured()}):
            log.warning(
                "the deletions are of the source %s, which has no posts in the store; give them "
                "the --source of their posts",
                quoted(source),
            )
        for source in sorted(self._sources):
            if rivals := self._store.posts_with_rival_copies(source):
                log.warning(
                    "the source %s holds differing copies of %d ids, and counts one copy of each; "
                    "if the ids are row numbers, give each file its own --source, and if an "
                    "earlier backfill was wrong, run it again with --replace",
                    quoted(source),
                    rivals,
                )
        return {
            "read": tally.records,
            "posts": distinct.posts,
            "duplicates": tally.posts - distinct.posts,
            "skipped": tally.skipped,
            "refused": tally.refused,
            "other_language": distinct.other_language,
            "statements": distinct.statements,
            "deletions": tally.deletions,
        }
