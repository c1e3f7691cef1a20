"""Keeps each pair's drift and shifts in the store, and raises those that are news.

As with the windows, a pair is judged again whenever its basis no longer matches the store. All
that a judgement depends on is in the store, so a restart or a new owner changes nothing.
"""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple, dataclass
from datetime import UTC, date, tzinfo

import msgspec
import numpy as np

from ..processors.alarms import Watch, live_view, news
from ..processors.analysis import Analysis, fingerprint
from ..processors.drift.detector import watch
from ..processors.drift.results import DriftSettings
from ..processors.errors import quoted
from ..processors.periods import DAY, Precision, day_number, instant
from ..processors.statistics import MIN_STATEMENTS
from .connection import literal, literals, select
from .drift import drift_rows
from .history import Held
from .markers import next_version
from .newest import by_query, newest
from .reading import KEY, read_kinds
from .shifts import not_raised, raised_shifts, save_history, save_raised, shifts_in, yesterday
from .store import Store
from .tombstones import EVERY_SOURCE, marks

log = logging.getLogger(__name__)

# Closed days that are still filling, as in a backlog, wait this long at most to be judged.
_LONGEST_WAIT_SECONDS = 600


@dataclass(frozen=True)
class _Due:
    held: Held
    # The last day that the source has closed.
    until: date
    basis: str


class Watcher:
    def __init__(
        self,
        store: Store,
        analyses: Sequence[Analysis],
        settings: DriftSettings,
        zone: tzinfo = UTC,
        min_statements: int = MIN_STATEMENTS,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._store, self._connection = store, store.connection
        self._analyses = {analysis.id: analysis for analysis in analyses}
        self._settings, self._zone, self._least = settings, zone, min_statements
        self._clock = clock
        self._own = f"analysis IN {literals(self._analyses)}"
        self._setup = fingerprint([astuple(settings), str(zone), min_statements])
        # For each pair that is out of date: its basis when last seen, and since when it waits.
        self._waiting: dict[tuple[str, str], tuple[str, float]] = {}

    def refresh(self, raises: bool = False, patient: bool = False) -> int:
        """Returns how many pairs it judged. If `patient`, it waits for their data to settle."""
        sql = f"SELECT source, analysis, basis FROM drift FINAL WHERE {self._own}"
        bases = {row[:2]: row[2] for row in select(self._connection, sql)}
        sql = f"SELECT source, analysis, watch FROM watches FINAL WHERE {self._own}"
        watches = {
            row[:2]: msgspec.json.decode(row[2], type=Watch)
            for row in select(self._connection, sql)
        }
        judged = 0
        for due in self._pairs():
            key = due.held.source, due.held.id
            last = watches.get(key, Watch()) if raises else None
            if bases.get(key) == due.basis and (last is None or last.basis == due.basis):
                continue
            seen, since = self._waiting.get(key, ("", self._clock()))
            if patient and seen != due.basis and self._clock() < since + _LONGEST_WAIT_SECONDS:
                self._waiting[key] = due.basis, since
                continue
            self._judge(due, last)
            self._waiting.pop(key, None)
            judged += 1
        return judged

    def _pairs(self) -> Iterator[_Due]:
        clocks = self._store.clocks(self._analyses, self._zone, self._clock())
        for some in by_query(newest(clocks)):
            yield from self._pairs_of({s: yesterday(self._zone, max(some[s], 1)) for s in some})

    def _pairs_of(self, untils: dict[str, date]) -> Iterator[_Due]:
        scopes = " OR ".join(self._closed(source, until) for source, until in untils.items())
        scope = f"{self._own} AND ({scopes})"
        statements, live = (
            {row[:2]: row[2:] for row in select(self._connection, sql)}
            for sql in (
                f"SELECT source, analysis, count(), sum({hashed}) FROM {table} WHERE {scope} "
                "GROUP BY source, analysis"
                for table, hashed in (("statements", "cityHash64(copy_rank)"), ("live_posts", "0"))
            )
        )
        buried = marks(self._connection, scope)
        for key in self._store.measured():
            source, analysis = key
            if source in untils and analysis in self._analyses:
                inputs = [self._setup, untils[source], statements.get(key), live.get(key)]
                basis = fingerprint([*inputs, buried.get(source), buried.get(EVERY_SOURCE)])
                yield _Due(Held(source, analysis, self._analyses[analysis]), untils[source], basis)

    def _closed(self, source: str, until: date) -> str:
        end = max(instant((day_number(until) + 1) * DAY, Precision.DAY, self._zone), 0)
        return f"(source = {literal(source)} AND created_at < toDateTime({end}))"

    def _judge(self, due: _Due, last: Watch | None) -> None:
        connection, held = self._connection, due.held
        cap = held.analysis.recipe.cap
        kinds = read_kinds(connection, held.source, held.id, self._zone)
        history = current = watch(kinds, cap, self._settings, due.until)
        now = Watch(due.basis, due.until)
        if view := live_view(kinds, self._live_keys(held)):
            if any(len(view.kinds[kind]) < kinds[kind].dated.sum() for kind in kinds):
                current = watch(view.kinds, cap, self._settings, due.until)
            if last:
                now = Watch(due.basis, due.until, fingerprint([self._setup, view.history]))
                raised = raised_shifts(connection, held, any_analysis=True)
                fresh, now = news(shifts_in(current), raised, last, now, view.seam)
                save_raised(connection, held, view.kinds, fresh, self._clock())
                for each in fresh:
                    log.warning(
                        "shift in %s %s %s %s since %s: from %+.2f to %+.2f",
                        *(quoted(held.source), held.analysis.recipe.lang),
                        *(held.analysis.recipe.pair, each.kind, each.started_at),
                        *(each.before, each.after),
                    )
        save_history(
            connection, held, kinds, not_raised(shifts_in(history), raised_shifts(connection, held))
        )
        # These go last, since they say that the work is done.
        version = {"version": next_version()}
        rows = drift_rows(held, kinds, current, due.until, self._least)
        connection.insert("drift", [{**row, "basis": due.basis, **version} for row in rows])
        if last:
            row = {"source": held.source, "analysis": held.id, **version}
            connection.insert("watches", [{**row, "watch": msgspec.json.encode(now).decode()}])

    def _live_keys(self, held: Held) -> np.ndarray:
        scope = f"source = {literal(held.source)} AND analysis = {literal(held.id)}"
        columns = self._connection.columns(f"""
            SELECT {KEY} FROM statements
            WHERE {scope} AND post_id IN (SELECT post_id FROM live_posts WHERE {scope})
        """)
        return np.array(columns[0] if columns else (), np.uint64)
