"""Keeps each series' current rolling windows as rows in the store."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from itertools import product

from ...processors.analysis import Analysis, fingerprint
from ...processors.core.errors import quoted
from ...processors.core.periods import DAY, parse_window
from ...processors.core.records import KINDS
from ...processors.stats.bias import MIN_STATEMENTS, estimate
from ...processors.stats.series import Kinds, kinds_from
from ..store import (
    MAX_SOURCES,
    DriftState,
    Key,
    PairScope,
    Row,
    Store,
    StoredAnalysis,
    Window,
    active_sources,
    assemble,
    source_batches,
    stand_ins,
)
from .refresh import RefreshLoop

log = logging.getLogger(__name__)

DEFAULT_WINDOWS = ("1h", "24h", "7d", "30d")
# Each source can have a start of its own, and then repeats the list of analyses in a query.
_SOURCES_A_QUERY = 25
# A former leader can overwrite a row once or twice.
_CONFLICTING_ROUNDS = 5


@dataclass(frozen=True)
class Snapshot:
    """What /metrics shows of the store. The times are by source, for those that have windows."""

    windows: Sequence[Window] = ()
    last_posts: Mapping[str, int] = field(default_factory=dict)
    last_live_posts: Mapping[str, int] = field(default_factory=dict)
    last_gap_ends: Mapping[str, int] = field(default_factory=dict)
    drift: Sequence[DriftState] = ()
    # Also for sources that have no windows.
    no_posts_since: Mapping[str, int] = field(default_factory=dict)


class WindowRollup:
    def __init__(
        self,
        store: Store,
        analyses: Sequence[Analysis],
        names: Sequence[str] = DEFAULT_WINDOWS,
        zone: tzinfo = UTC,
        min_statements: int = MIN_STATEMENTS,
        clock: Callable[[], float] = time.time,
        earlier: Sequence[StoredAnalysis] = (),
    ) -> None:
        """Each of `earlier` has windows until one of `analyses` measures its series."""
        self._store, self._zone, self._least, self._clock = store, zone, min_statements, clock
        self._current = {analysis.id: analysis for analysis in analyses}
        self._earlier = earlier
        self._analyses = self._current | {each.id: each.analysis for each in earlier}
        self._lengths = {name: parse_window(name) for name in names}
        self._empty = vars(estimate(kinds_from(())[KINDS[0]].sample, None, min_statements))
        self._parts = {part.analysis for it in self._analyses.values() for part in it.parts}
        self._loop, self._reader = RefreshLoop(clock), store.windows.reader()
        self._warned = False
        # The basis that each pair was last written with, and how many times in a row.
        self._written: dict[Key, tuple[str, int]] = {}

    def refresh(self, heartbeat: Callable[[], None] = lambda: None) -> int:
        """Rewrites the windows that are out of date, and returns how many rows that took."""
        bases, version = self._store.windows.bases(self._analyses)
        ends = self._ends()
        shown = {each.key: each for each in self._shown() if each.source in ends}
        own = {
            key: {bases.get((*key, *it)) for it in product(KINDS, self._lengths)} for key in shown
        }
        saved = {key: basis for key, (basis, *others) in own.items() if basis and not others}
        pairs = self._survey(ends, heartbeat)

        def basis(key: Key) -> str:
            sums = [
                self._reader.sums(pairs[it]) if it in pairs else None for it in shown[key].parts
            ]
            return fingerprint([ends[key[0]], *sums, str(self._zone), self._least])

        def read(keys: list[Key]) -> Iterator[Kinds]:
            return self._reader.read((pairs.get(it, PairScope(it, 0)) for it in keys), self._zone)

        def recompute(stale: list[Key]) -> Iterator[int]:
            rows, written = list[Row](), {}
            for each, kinds in assemble([shown[key] for key in stale], read):
                # After a restart, a pair may have seemed stale only for its unknown tombstones.
                if (now := basis(key := each.key)) != saved.get(key):
                    rows += ({**it, "basis": now} for it in self._rows(each, ends[key[0]], kinds))
                    written[key] = now
                heartbeat()
            self._store.windows.save(rows, version)
            self._check_for_conflicting_writer(written)
            yield len(rows)

        return self._loop.run(saved, {key: basis(key) for key in shown}, recompute)

    def read(self) -> list[Window]:
        return self._read(self._ends())

    def snapshot(self) -> Snapshot:
        ends, now, coverage = self._ends(), self._clock(), self._store.coverage
        live = coverage.last_live_posts(ends)
        gaps = {source: at for source, at in coverage.last_gap_ends().items() if source in ends}
        drift = [it for it in self._store.drift.states(self._current, now) if it.source in ends]
        return Snapshot(self._read(ends), ends, live, gaps, drift, coverage.without_posts(now))

    def _read(self, ends: Mapping[str, int]) -> list[Window]:
        windows = self._store.windows.read(self._analyses, self._lengths)
        if self._earlier:
            shown = {each.key for each in self._shown()}
            windows = [each for each in windows if (each.source, each.analysis) in shown]
        return sorted(
            (each for each in windows if each.source in ends),
            key=lambda it: (
                it.source,
                it.lang,
                it.pair,
                it.concept,
                it.group,
                it.kind,
                self._lengths[it.name],
            ),
        )

    def _ends(self) -> dict[str, int]:
        """Where each source's windows end, for the sources that posted last."""
        watermarks = self._store.watermarks(self._parts, self._zone, self._clock())
        if len(watermarks) > MAX_SOURCES and not self._warned:
            self._warned = True
            log.warning("only the %d sources that posted last have windows", MAX_SOURCES)
        return active_sources(watermarks)

    def _shown(self) -> list[StoredAnalysis]:
        own = self._store.holding(self._current.items())
        return sorted([*own, *stand_ins(own, self._earlier)], key=lambda each: each.source)

    def _survey(
        self, ends: Mapping[str, int], heartbeat: Callable[[], None]
    ) -> dict[Key, PairScope]:
        self._reader.begin(ends)
        pairs, longest = {}, max(self._lengths.values())
        for sources in source_batches(ends, _SOURCES_A_QUERY):
            # A day with no time is stamped in UTC, which can lie before the window's start.
            starts = {source: ((ends[source] - longest) // DAY - 2) * DAY for source in sources}
            pairs |= self._reader.survey(starts, self._parts)
            heartbeat()
        return pairs

    def _rows(self, stored: StoredAnalysis, end: int, kinds: Kinds) -> Iterator[Row]:
        names, cap = stored.names.columns, stored.analysis.recipe.cap
        for kind, series in kinds.items():
            # The windows lie one inside the other, so two of one size hold the same statements.
            figures = {0: self._empty}
            for name, length in self._lengths.items():
                inside = series.times.in_window(end, length)
                if (size := int(inside.sum())) not in figures:
                    figures[size] = vars(estimate(series.sample[inside], cap, self._least))
                yield {**names, "kind": kind, "window_name": name, "ends_at": end, **figures[size]}

    def _check_for_conflicting_writer(self, written: Mapping[Key, str]) -> None:
        """Rows that are written again and again with one basis are being overwritten."""
        for key, basis in written.items():
            last, rounds = self._written.get(key, ("", 0))
            rounds = rounds + 1 if basis == last else 1
            self._written[key] = basis, rounds
            if rounds == _CONFLICTING_ROUNDS:
                log.warning(
                    "another process keeps rewriting the windows of %s; give all that write to "
                    "this store the same `timezone` and `min_statements`",
                    quoted(key[0]),
                )
