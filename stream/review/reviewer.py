"""The reviewer's two threads. Nothing waits for them, and none of their faults ends the worker."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import tzinfo

from prometheus_client import CollectorRegistry

from ...processors.analysis import Analysis
from ...processors.errors import BiaswatchError, first_line, quoted
from ...sinks.store import Store
from ...sinks.verdicts.budget import Budget
from ...sinks.verdicts.figures import read_figures
from ...sinks.verdicts.metrics import OTHER, ReviewMetrics
from ...sinks.verdicts.sampling import sampled_clocks
from ...sinks.verdicts.writing import Described, record_flagger
from .desk import Desk, Flag
from .orders import encode
from .planner import Planner

log = logging.getLogger(__name__)

_PLAN_SECONDS, _DESK_SECONDS, _FAULT_SECONDS, _LONGEST_PAUSE_SECONDS = 2.0, 0.2, 5.0, 120.0
# The main stream needs the same store, so planning takes at most a tenth of the time.
_REST_PER_SECOND = 9
# For a thread that is storing verdicts. One that waits for a store that hangs is left behind.
_STOP_SECONDS = 2


@dataclass(frozen=True)
class Terms:
    described: Described
    hourly: int
    zone: tzinfo
    min_statements: int


class Reviewer:
    def __init__(
        self,
        store: Store,
        analyses: Sequence[Analysis],
        terms: Terms,
        flag: Flag,
        registry: CollectorRegistry,
    ) -> None:
        self.terms, self._store = terms, store
        self._analyses = [each.id for each in analyses]
        connection, flagger = store.connection, terms.described.flagger
        record_flagger(connection, terms.described)
        self._metrics = ReviewMetrics(registry, terms.described, analyses, terms.hourly)
        self._budget = Budget(connection, terms.hourly)
        self._planner = Planner(connection, analyses, terms.zone, flagger, terms.hourly)
        self.desk = Desk(flagger, flag, self._budget, self._metrics)
        self._stopping = threading.Event()
        self._threads: list[threading.Thread] = []

    @contextmanager
    def running(
        self,
        send: Callable[[bytes], None] | None = None,
        is_owner: Callable[[], bool] = lambda: True,
        has_orders: Callable[[], bool] = lambda: True,
    ) -> Iterator[None]:
        """With no `send`, orders go straight to this worker's own desk."""
        deliver = send or self.desk.take

        def plan() -> float:
            started = time.monotonic()
            self._plan(deliver if is_owner() else None)
            rest = _REST_PER_SECOND * (time.monotonic() - started)
            return min(max(_PLAN_SECONDS, rest), _LONGEST_PAUSE_SECONDS)

        def work() -> float:
            return 0 if has_orders() and self.desk.work() else _DESK_SECONDS

        for job in (plan, work):
            self._threads.append(threading.Thread(target=self._keep, args=[job], daemon=True))
            self._threads[-1].start()
        try:
            yield
        finally:
            self._stopping.set()

    def close(self) -> None:
        """After the model has been stopped, and before the store is closed."""
        self._stopping.set()
        for thread in self._threads:
            thread.join(_STOP_SECONDS)

    def _plan(self, deliver: Callable[[bytes], None] | None) -> None:
        """Every worker exports what the store holds, and only the owner orders."""
        terms, metrics, now = self.terms, self._metrics, time.time()
        try:
            clocks = sampled_clocks(self._store, self._analyses, terms.zone, now)
            order = self._planner.plan(clocks) if deliver else None
            of = self._store.connection, terms.described.flagger, self._analyses
            metrics.figures = read_figures(*of, clocks, now, terms.min_statements)
            metrics.spent, _ = self._budget.spent()
        except Exception:
            metrics.figures = metrics.spent = None
            raise
        if deliver and order:
            deliver(encode(order))

    def _keep(self, job: Callable[[], float]) -> None:
        """`job` returns how long to pause."""
        pause, failing = 0.0, False
        while not self._stopping.wait(pause):
            try:
                pause, failing = job(), False
            except Exception as error:
                if self._stopping.is_set():
                    return
                self._metrics.errors.labels(OTHER).inc()
                if not failing:
                    known = isinstance(error, BiaswatchError)
                    cause = first_line(error) if known else quoted(error, 300)
                    log.warning("the reviewer failed, and will try again: %s", cause)
                pause, failing = _FAULT_SECONDS, True
