"""A running monitor, apart from where its posts come from: measure, store, keep the windows."""

import logging
import threading
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from tenacity import (
    RetryCallState,
    Retrying,
    retry_if_exception_type,
    stop_when_event_set,
    wait_exponential,
)

from ..processors.core.batching import post_batches
from ..processors.core.records import Deletion, Event, Post
from ..processors.lang.identify import detect
from ..processors.pipeline import Pipeline
from ..readers.kept import ValueLimit
from ..sinks.prometheus import Metrics
from ..sinks.rollups.drift import DriftRollup
from ..sinks.rollups.periods import PeriodRollup
from ..sinks.rollups.windows import WindowRollup
from ..sinks.store import StoreError, Writer
from .health import POSTS, WINDOWS, Health

log = logging.getLogger(__name__)

_REFRESH_SECONDS, _SHORTEST_REST = 1.0, 0.4
_CHEAP_SECONDS, _BACKLOG_RECORDS = 2.5, 100
_JUDGE_SECONDS, _JUDGE_AT_LEAST_SECONDS = 3.0, 300
_SWEEP_SECONDS, _SWEEP_AT_LEAST_SECONDS, _LAST_SWEEP_SECONDS = 60, 3600, 10


@dataclass
class Monitor:
    pipeline: Pipeline
    writer: Writer
    windows: WindowRollup
    drift: DriftRollup
    periods: PeriodRollup
    metrics: Metrics
    health: Health
    stopping: threading.Event = field(default_factory=threading.Event)

    def __post_init__(self) -> None:
        self.metrics.stalled_seconds = self.health.stalled_seconds
        self._written_at, self._values = float("-inf"), ValueLimit()

    def run_batches(self, batches: Iterable[Sequence[Event]], live: bool) -> None:
        """The whole life of a monitor that works alone, on an input that ends."""
        self.health.started(POSTS)
        with ThreadPoolExecutor() as pool:
            rollups = pool.submit(self.keep_windows, lambda: True)
            try:
                for batch in batches:
                    self.ingest(batch, live)
            finally:
                self.stopping.set()
            rollups.result()
        self.catch_up()

    def catch_up(self) -> None:
        """Brings the last batch into the shifts and windows that `bias` and the next run find."""
        self.judge()
        self.update_windows(leader=True)

    def ingest(
        self,
        events: Sequence[Event],
        live: bool = False,
        heartbeat: Callable[[], None] | None = None,
    ) -> None:
        """Returns once the events are stored, however long the store takes to come back."""
        heartbeat = heartbeat or self.health.reset_stall_timer
        if notices := [event for event in events if not isinstance(event, Post)]:
            self._write(lambda: self.writer.write_notices(notices))
            self.metrics.deletions.inc(sum(isinstance(each, Deletion) for each in notices))
            heartbeat()
        for batch in post_batches(
            self._values.applied(it) for it in events if isinstance(it, Post)
        ):
            measured = self.pipeline.measure(batch, heartbeat)
            with measured.stage("store"):
                self._write(partial(self.writer.write, measured.posts, measured.statements, live))
            by_pair = list(self.pipeline.by_pair(measured.statements))
            self.metrics.count(replace(measured, statements=by_pair))
            heartbeat()

    def _write(self, write: Callable[[], None]) -> None:
        retrying = Retrying(
            retry=retry_if_exception_type(StoreError),
            wait=wait_exponential(0.25, max=5),
            stop=stop_when_event_set(self.stopping),
            sleep=self._pause,
            before_sleep=self._write_failed,
            reraise=True,
        )
        retrying(write)
        self._written_at = time.monotonic()
        if self._report_writes("writing", None):
            log.info("the store takes writes again")

    def _pause(self, seconds: float) -> None:
        self.stopping.wait(seconds)

    def _write_failed(self, attempt: RetryCallState) -> None:
        self.health.reset_all_stall_timers()
        if self._report_writes("writing", "cannot write to the store") and attempt.outcome:
            log.warning("cannot write, and will keep trying: %s", attempt.outcome.exception())

    def _report_writes(self, part: str, problem: str | None) -> bool:
        news = self.health.report(part, problem)
        self.metrics.writable = not any(map(self.health.has_problem, ("writing", "refreshing")))
        return news

    def update_windows(self, leader: bool) -> None:
        """Only the leader computes the windows. Every worker exports what the store holds."""
        self.metrics.leader = leader
        try:
            with self.health.watching(WINDOWS), self.metrics.stage_seconds.labels("windows").time():
                self._refresh(leader)
                self.metrics.stored = self.windows.snapshot()
        except StoreError as error:
            self.metrics.stored = None
            self.health.reset_all_stall_timers()
            if self.health.report("windows", "cannot reach the windows in the store"):
                log.warning("no figures until the store answers: %s", error)
        else:
            if self.health.report("windows", None):
                log.info("the store answers again")

    def _refresh(self, leader: bool) -> None:
        """A store that refuses the windows can still be read, as the other workers find."""
        try:
            if leader:
                self.windows.refresh(partial(self.health.reset_stall_timer, WINDOWS))
        except StoreError as error:
            self.health.reset_all_stall_timers()
            if self._report_writes("refreshing", "cannot update the windows"):
                log.warning("cannot update the windows, and will keep trying: %s", error)
        else:
            self._report_writes("refreshing", None)

    def keep_windows(self, is_leader: Callable[[], bool]) -> None:
        """Runs until the monitor stops. Under a backlog it takes at most a fifth of a core.

        The slower jobs of the leader, erasing and judging shifts, run beside it.
        """
        with ThreadPoolExecutor() as pool:
            jobs = [pool.submit(job, is_leader) for job in (self._keep_swept, self._keep_judged)]
            try:
                pause = spent = 0.0
                while not (self.stopping.wait(pause) or any(job.done() for job in jobs)):
                    started = time.monotonic()
                    self.update_windows(is_leader())
                    before, spent = spent, time.monotonic() - started if self.metrics.stored else 0
                    # One slow round is a store that hung, or a process that was paused. The figures
                    # must not stand still for four times as long again.
                    pause = self._rest_after(min(before, spent))
            finally:
                self.stopping.set()
        for job in jobs:
            job.result()

    def _rest_after(self, spent: float) -> float:
        """Fresh figures come first while they are cheap and no backlog waits for the core."""
        if sum(self.metrics.lag.values()) >= _BACKLOG_RECORDS:
            return max(_REFRESH_SECONDS, 4 * spent)
        posts_flow = time.monotonic() - self._written_at < spent + _REFRESH_SECONDS
        rest = 2 * spent if posts_flow else _REFRESH_SECONDS - spent
        # With no leap, since a busy core alone can make a round last a little longer.
        return min(max(rest, _SHORTEST_REST), _REFRESH_SECONDS) + 4 * max(spent - _CHEAP_SECONDS, 0)

    def judge(self, debounce: bool = False) -> None:
        """A store that is down is reported by the windows."""
        with suppress(StoreError), self.metrics.stage_seconds.labels("drift").time():
            self.drift.refresh(raises=True, debounce=debounce)
            self.periods.refresh(debounce)

    def _keep_judged(self, is_leader: Callable[[], bool]) -> None:
        pause = _JUDGE_SECONDS
        while not self.stopping.wait(pause):
            started = time.monotonic()
            if is_leader():
                self.judge(debounce=True)
            spent = time.monotonic() - started
            pause = min(max(_JUDGE_SECONDS, 10 * spent), _JUDGE_AT_LEAST_SECONDS)

    def _keep_swept(self, is_leader: Callable[[], bool]) -> None:
        """Erasing rewrites parts of the table, so a large store does it less often."""
        due = 0.0
        while not self.stopping.wait(_REFRESH_SECONDS):
            if (started := time.monotonic()) > due and is_leader():
                self._sweep(lambda: not self.stopping.is_set())
                spent = time.monotonic() - started
                due = started + min(max(_SWEEP_SECONDS, 50 * spent), _SWEEP_AT_LEAST_SECONDS)
        if due and self.metrics.stored:
            deadline = time.monotonic() + _LAST_SWEEP_SECONDS
            self._sweep(lambda: time.monotonic() < deadline)

    def _sweep(self, waiting: Callable[[], bool]) -> None:
        try:
            self.writer.sweep(waiting)
        except StoreError as error:
            log.warning("cannot erase deleted posts and old text, and will try again: %s", error)


# Short of the common English words, so that it takes the model to tell its language.
_FOREIGN = "Bonjour"


def warm_up(monitor: Monitor, named: Collection[str]) -> None:
    """A parser can take 0.4 GB, so it waits for its first sentence where none is expected.

    Expected are the first language, those that were `named`, and those in the windows.
    """
    pipeline = monitor.pipeline
    seen = {
        each.lang for each in monitor.windows.read() if each.figure.n_left or each.figure.n_right
    }
    for lang in {next(iter(pipeline.by_lang)), *named, *seen} & pipeline.by_lang.keys():
        own = pipeline.by_lang[lang]
        own.parser.nlp("")
        listed = own.language.concepts[0].targets[0].entry, own.language.attributes[0]
        pipeline.measure([Post("", None, " ".join(each.word for each in listed), lang)])
    detect(_FOREIGN)
