"""One backfill. Workers read and measure the files, and this process stores what they give."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

from msgspec.structs import replace

from ...processors.core.errors import UsageError, quoted
from ...processors.core.records import Deletion, Gap, Post
from ...readers.files import shown
from ...readers.inputs import Inputs, Tally
from ...sinks.store import MAX_SOURCES, Erased, Refusal, Rows, Store, StoreError, Writer
from .resume import ResumeIndex
from .scheduler import FileProgress, Scheduler
from .steps import Step
from .workers import Workers

log = logging.getLogger(__name__)

# A write costs much the same for few rows as for many. So the wait for the next grows from a
# short one, which shows results early, up to either of these.
_SAVE_SECONDS, _SAVE_BYTES = 10, 10_000_000
_FIRST_SAVE_SECONDS = 0.5
# For an explorer in another process.
_PROGRESS_SECONDS = 3

# Gets the bytes and the records that have been read, and whether they were stored before.
OnProgress = Callable[[int, int, bool], None]


@dataclass
class _Unsaved:
    rows: Rows = field(default_factory=Rows)
    notices: list[Deletion | Gap] = field(default_factory=list)
    outdated: list[Post] = field(default_factory=list)
    refusals: list[Refusal] = field(default_factory=list)
    files: dict[int, FileProgress] = field(default_factory=dict)
    # About its bytes.
    size: int = 0

    def add(self, step: Step, file: FileProgress) -> None:
        self.files[file.number] = file
        self.rows.add(step.rows)
        self.notices += step.notices
        self.outdated += step.outdated
        # Last, since it moves the checkpoint, and Ctrl-C saves what there is.
        self.refusals += file.add(step)
        self.size += len(step.rows.posts) + sum(len(it.row) for it in step.rows.statements)
        self.size += 500 * (len(step.notes) + len(step.notices) + len(step.outdated))


@dataclass(frozen=True)
class Plan:
    inputs: Inputs
    # What the manifest says of the run, such as versions and settings.
    about: Mapping[str, Any]
    keep_text: bool = True
    # Erase the source's history before its first posts are written, and no earlier.
    replace: bool = False


class Backfill:
    def __init__(self, plan: Plan, workers: Workers, store: Store, writer: Writer) -> None:
        self._inputs, self._workers = plan.inputs, workers
        self._store, self._writer = store, writer
        options = plan.inputs.options
        # The source that is still to be emptied.
        self.to_replace = options.source if plan.replace else None
        ids = [analysis.id for analysis in workers.analyses if analysis.has_statements]
        self._checkpoints = store.checkpoints.scoped(ids, options.source)
        settings = [self._checkpoints.scope, options.as_text(), plan.keep_text]
        found, every = self._checkpoints.found, [it.checkpoint for it in store.checkpoints.stored()]
        every = [each for each in every if options.source in (None, *each.sources)]
        if plan.replace:
            found, every = [replace(each, records=0, finished=False) for each in found], []
        self._index = ResumeIndex(found, settings, options.keep, every)
        analyses = {analysis.id: analysis for analysis in workers.analyses}
        self.run = store.runs.start({**plan.about, "analyses": analyses})
        merged = cache(store.corrections.sources_with_merged_posts)
        self._scheduler = Scheduler(self._inputs, self._index, writer.rows, merged)
        self._audited = store.posts.audited_sources() - {self.to_replace}
        self._sources: set[str] = set()
        self._deleted_from: set[str] = set()
        self._replaced = Erased()
        # The statements that had no stored score, and the files that were in the store already.
        self.scored = self.reused = 0
        self._unsaved = _Unsaved()
        # The numbers of the files that this run has saved a checkpoint of.
        self._saved: set[int] = set()
        self._opened = self._bytes = self._records = 0
        self._told_at = self._save_at = time.monotonic()
        self._wait = _FIRST_SAVE_SECONDS
        # By stage, summed over the processes.
        self._seconds: Counter[str] = Counter()

    def __call__(self, on_progress: OnProgress) -> dict[str, int]:
        """The counts are those of the whole input, however many runs it took."""
        files, tally = self._inputs.files, self._inputs.tally
        self.run.save_files({n: (0, self._entry(n, None)) for n in range(len(files))})
        lookup = partial(self._store.statements.scored, self._writer.key)
        try:
            with closing(self._workers.steps(self._scheduler.next, lookup)) as steps:
                for step in steps:
                    self._take(step, on_progress)
            self._note_reused(on_progress)
            self._save()
            self._checkpoints.save(self._index.moved_away(files))
            self._writer.sweep()
            self._correct()
            for each in self._scheduler.files.values():
                tally.add(each.ledger.tally)
            tally.conclude()
            counts = self._counts(tally)
        except BaseException as error:
            with suppress(StoreError):
                self._save()
            with suppress(StoreError):
                self.run.end("interrupted" if isinstance(error, KeyboardInterrupt) else "stopped")
            raise
        if self.reused:
            log.info("%d of %d files were already in the store", self.reused, len(files))
        seconds = {stage: round(spent, 3) for stage, spent in self._seconds.items()}
        status = "failed" if tally.failures else "done"
        self.run.end(
            status, counts=counts, seconds=seconds, replaced=self._replaced, scored=self.scored
        )
        return counts

    def _take(self, step: Step, on_progress: OnProgress) -> None:
        self._note_reused(on_progress)
        for post in step.samples:
            self._inputs.values.check(post)
        if taken := self._audited & step.rows.sources:
            raise UsageError(
                f"the source {quoted(min(taken))} holds a language model's audit, which posts "
                "would be pooled with; name another with `source`"
            )
        file = self._scheduler.files[step.number]
        position, records = file.position, file.ledger.tally.records
        self._unsaved.add(step, file)
        if file.status == "done":
            self._index.note(file.checkpoint)
        self.scored += step.scored
        self._seconds += step.seconds
        self._bytes += file.position - position
        self._records += file.ledger.tally.records - records
        on_progress(self._bytes, self._records, step.part < file.stored_parts)
        if self._unsaved.size > _SAVE_BYTES or time.monotonic() >= self._save_at:
            self._save()
        if time.monotonic() > self._told_at + _PROGRESS_SECONDS:
            self.run.save_progress(self._bytes, self._inputs.total_bytes, self._records)
            self._told_at = time.monotonic()

    def _note_reused(self, on_progress: OnProgress) -> None:
        """The scheduler gives no worker a file that is in the store already."""
        while file := self._scheduler.files.get(self._opened):
            self._opened += 1
            if file.status == "earlier":
                self.reused += 1
                self._unsaved.files[file.number] = file
                self._bytes += file.position
                self._records += file.ledger.tally.records
                on_progress(self._bytes, self._records, True)

    def _save(self) -> None:
        """The checkpoints go last, so that what they pass over is there."""
        started, unsaved = time.monotonic(), self._unsaved
        self._claim(unsaved)
        self._deleted_from |= {it.source for it in unsaved.notices if isinstance(it, Deletion)}
        self._writer.write_notices(unsaved.notices)
        self._writer.write_rows(unsaved.rows)
        self._store.statements.update_posts(self._writer.key, unsaved.outdated)
        self._store.runs.save_refusals(unsaved.refusals)
        files = unsaved.files
        self.run.save_files({n: (it.start.unit, self._entry(n, it)) for n, it in files.items()})
        self._checkpoints.save(each.checkpoint for each in files.values())
        self._unsaved, now = _Unsaved(), time.monotonic()
        self._save_at, self._wait = now + self._wait, min(1.5 * self._wait, _SAVE_SECONDS)
        self._seconds.update({"store": now - started})

    def _claim(self, unsaved: _Unsaved) -> None:
        """Says which files are being read, before any of their rows is stored."""
        sources = unsaved.rows.sources
        if sources and self.to_replace:
            self._replaced, live = self._store.corrections.erase_history(self.to_replace)
            log.info(
                "replaced %s of the source %s, and kept %s that came in live",
                *(_told(self._replaced), quoted(self.to_replace), _told(live)),
            )
            self.to_replace = None
        new = [file for number, file in unsaved.files.items() if number not in self._saved]
        seen = self._saved | unsaved.files.keys()
        if not sources <= self._sources:
            # A post can name its own source, so there may be any number of them.
            if len(self._sources) < MAX_SOURCES:
                waiting = [it for n, it in enumerate(self._inputs.files) if n not in seen]
                self._checkpoints.save(self._index.awaited(waiting, sources | self._sources))
            self._sources |= sources
        begun = (it.checkpoint for it in new if it.status != "earlier" and not it.stored_parts)
        self._checkpoints.save(replace(it, records=0, finished=False, pending=True) for it in begun)
        self._saved = seen

    def _correct(self) -> None:
        """At the end, since a post that has left one file may be in another."""
        corrections, key = self._store.corrections, self._writer.key
        ended = (each for each in self._scheduler.files.values() if each.checkpoint.finished)
        files = {each.start.path: each for each in ended}
        whole = {path for path, each in files.items() if each.is_whole}
        for path in (path for path in files.keys() - whole if files[path].start.earlier):
            log.warning(
                "%s is now empty, or seems cut short, so what it said before stays; if it is "
                "whole, end it with a line break",
                path,
            )
        if (erased := corrections.correct(key, self._checkpoints.scope, whole)).posts:
            self._replaced += erased
            log.warning("replaced or removed %s that the files no longer hold", _told(erased))
        sources = {source for each in files.values() for source in each.sources}
        if twice := corrections.drop_duplicates(key, sources).posts:
            log.info(
                "%d posts with statements are in several files in different forms, and count once",
                twice,
            )

    def _entry(self, number: int, reached: FileProgress | None) -> dict[str, Any]:
        file = self._inputs.files[number]
        entry = {"path": shown(file.path), "bytes": file.size, "sha256": None, "status": "waiting"}
        if reached:
            tally = reached.ledger.tally
            entry |= {"sha256": reached.start.sha256 or None, "status": reached.status}
            entry |= {**tally.counts(), "refusals": tally.refusals, "left_out": tally.left_out}
        return entry

    def _counts(self, tally: Tally) -> dict[str, int]:
        distinct = self._store.post_index.count_distinct(self.run.id, tally.posts)
        if distinct.differing:
            log.warning("%d posts repeat an id with other content", distinct.differing)
        for source in sorted(self._deleted_from - {name for name, _ in self._store.measured()}):
            log.warning(
                "the deletions are of the source %s, which has no posts in the store; give them "
                "the `source` of their posts",
                quoted(source),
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


def _told(erased: Erased) -> str:
    return f"{erased.statements:,} statements in {erased.posts:,} posts"
