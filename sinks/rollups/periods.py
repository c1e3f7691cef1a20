"""Keeps figures by day, week and month in the store, for dashboards and other readers of SQL.

Every pair is kept, in use or not, since a deletion reaches them all. So is every concept that was
ever watched. Of a stale one, only the periods whose own basis has changed are read and written.
"""

import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, date, tzinfo

from ...processors.analysis import Analysis, fingerprint
from ...processors.core.periods import DAY, Unit, day_number
from ...processors.core.records import Kind
from ...processors.stats.bias import MIN_STATEMENTS, BiasEstimate
from ...processors.stats.series import Kinds, assembled
from ..store import LAST_SECOND, Key, PairScope, Period, PeriodSums, Row, Store, StoredAnalysis
from .estimates import estimates
from .refresh import RefreshLoop

# A daemon rests this many times as long as its last round took, within these bounds in seconds.
_REST, _SHORTEST_REST, _LONGEST_REST = 30, 5, 600
# It also has shifts to judge, so a round stops after this long and the next takes up the rest.
_ROUND_SECONDS = 10
_NOTHING = BiasEstimate(0, 0, 0.0, 0.0, None, None, None, None, None, "too_few_statements")


class PeriodRollup:
    def __init__(
        self,
        store: Store,
        zone: tzinfo = UTC,
        min_statements: int = MIN_STATEMENTS,
        clock: Callable[[], float] = time.time,
        watched: Iterable[Analysis] = (),
    ) -> None:
        self._watched = {each.id for each in watched}
        self._store, self._zone, self._least, self._clock = store, zone, min_statements, clock
        self._loop = RefreshLoop(clock)
        # Each pair's basis when it was last checked, oldest first. Losing this costs one check.
        self._checked: dict[Key, str] = {}
        self._rests = 0.0, 0.0

    def refresh(self, throttle: bool = False) -> int:
        """Returns how many rows it wrote. With `throttle`, it takes a small share of the time."""
        started = self._clock()
        if throttle and self._rests[0] <= started < self._rests[1]:
            return 0
        held = self._store.holding(each for each in self._store.analyses() if not each[1].group)
        bases = self._store.periods.fingerprints(held, self._watched)
        known = {each.key: each for each in bases}
        order = *sorted(known.keys() - self._checked.keys()), *self._checked
        current = {key: bases[known[key]] for key in order if key in known}

        def recompute(stale: list[Key]) -> Iterator[int]:
            for some, parts in self._batches([known[key] for key in stale]):
                written = self._update(some, parts)
                for each in some:
                    self._checked.pop(each.key, None)
                    self._checked[each.key] = current[each.key]
                yield written

        deadline = started + _ROUND_SECONDS if throttle else math.inf
        written = self._loop.run(self._checked, current, recompute, deadline=deadline)
        now = self._clock()
        self._rests = now, now + min(max(_REST * (now - started), _SHORTEST_REST), _LONGEST_REST)
        return written

    def _batches(
        self, stale: Sequence[StoredAnalysis]
    ) -> Iterator[tuple[list[StoredAnalysis], list[PairScope]]]:
        """About as many as one query can read, with their parts."""
        waiting, parts = deque(stale), list[PairScope]()
        for batch in self._store.statements.batches([key for it in stale for key in it.parts]):
            parts += batch
            some, taken = [], 0
            while waiting and taken + len(waiting[0].parts) <= len(parts):
                some.append(waiting.popleft())
                taken += len(some[-1].parts)
            if some:
                yield some, parts[:taken]
            del parts[:taken]

    def _update(self, some: Sequence[StoredAnalysis], parts: Sequence[PairScope]) -> int:
        table = self._store.periods
        bases, version = table.bases([each.key for each in some])
        by_part = table.sums(parts, self._zone)
        found = {each.key: _summed(by_part[key] for key in each.parts) for each in some}
        due = {
            key: {
                each: it
                for each, it in own.items()
                if each not in bases[key] or bases[key][each] != self._basis(it)
            }
            for key, own in found.items()
        }
        periods = [it for own in due.values() for it in own.values()]
        kinds = table.read_within(parts, self._zone, periods) if periods else {}
        rows: list[Row] = []
        for stored in some:
            key = stored.key
            figures = (
                self._computed(stored, [kinds[it] for it in stored.parts], due[key])
                if due[key]
                else {}
            )
            # The other side of a pair can be all that a concept's period has.
            gone = bases[key].keys() - (found[key].keys() - due[key].keys()) - figures.keys()
            names = {
                **stored.names.columns,
                "left_concept": stored.analysis.recipe.left,
                "right_concept": stored.analysis.recipe.right,
                "zone": str(self._zone),
            }
            rows += (_row(names, period, _NOTHING, "") for period in gone)
            rows += (_row(names, period, *each) for period, each in figures.items())
        table.save(rows, version)
        return len(rows)

    def _basis(self, sums: PeriodSums) -> str:
        return fingerprint([sums.statements, sums.digest % 2**64, str(self._zone), self._least])

    def _computed(
        self, stored: StoredAnalysis, parts: Sequence[Kinds], due: Mapping[Period, PeriodSums]
    ) -> dict[Period, tuple[BiasEstimate, str]]:
        """With the basis of each."""
        kinds, figures = assembled(stored.analysis, parts), {}
        cap = stored.analysis.recipe.cap
        cuts: set[tuple[Unit, Kind]] = {(each.unit, each.kind) for each in due}
        for unit, kind in cuts:
            series = kinds[kind]
            cut = dict(series.times.periods(unit))
            # Only the whole pairs of format 5 have more in their parts than in their series.
            whole = sum(len(each[kind]) for each in parts) == len(series)
            read = [cut] if whole else [dict(each[kind].times.periods(unit)) for each in parts]
            own = {it: rows for at, rows in cut.items() if (it := Period(unit, kind, at)) in due}
            found = estimates(series.sample, [*own.values()], cap, self._least)
            for period, figure in zip(own, found, strict=True):
                # Statements may have come or gone since they were summed.
                count = sum(len(each.get(period.start, ())) for each in read)
                same = count == due[period].statements
                figures[period] = figure, self._basis(due[period]) if same else ""
        return figures


def _row(names: Row, period: Period, figure: BiasEstimate, basis: str) -> Row:
    return {
        **names,
        "kind": period.kind,
        "unit": period.unit,
        "period": period.start.isoformat(),
        "starts_at": _stamp(period.start),
        "ends_at": _stamp(period.end),
        **vars(figure),
        "basis": basis,
        "withdrawn": int(figure is _NOTHING),
    }


def _summed(parts: Iterable[Mapping[Period, PeriodSums]]) -> dict[Period, PeriodSums]:
    total: dict[Period, PeriodSums] = {}
    for period, sums in (item for part in parts for item in part.items()):
        total[period] = total[period] + sums if period in total else sums
    return total


def _stamp(day: date) -> int:
    """The first week of 1970 begins before any time that ClickHouse can hold."""
    return min(max(day_number(day) * DAY, 0), LAST_SECOND)
