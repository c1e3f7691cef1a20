"""The table of calendar periods, and the sums that tell which of its rows are out of date."""

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta, tzinfo
from typing import NamedTuple

import numpy as np

from ...processors.analysis import fingerprint
from ...processors.core.periods import DAY, ZONE_STEP, Times, Unit, following
from ...processors.core.records import KINDS, Kind
from ...processors.stats.series import Kinds, kinds_from
from ..clickhouse.connection import Row, literals
from ..clickhouse.queries import Key, Queries, moment, next_version
from .counting import EVERY_SOURCE
from .deletions import Deletions
from .statements import SERIES_COLUMNS, PairScope, Statements, StoredAnalysis

# All of a statement that a figure depends on.
_CONTENT = (
    "cityHash64(post_id, copy_rank, sentence, concept, word, score, author_hash, wording_hash, "
    "toInt8(kind), toInt8(side), toUInt32(created_at), toInt8(time_precision), variant)"
)
_UNITS: tuple[Unit, ...] = ("day", "week", "month")


class Period(NamedTuple):
    unit: Unit
    kind: Kind
    start: date

    @property
    def end(self) -> date:
        """The first day of the next one."""
        return following(self.start, self.unit)


@dataclass(frozen=True)
class PeriodSums:
    statements: int
    digest: int
    # Its statements are stamped from the first of these seconds, and before the second.
    since: int
    before: int

    def __add__(self, other: "PeriodSums") -> "PeriodSums":
        sums = self.statements + other.statements, self.digest + other.digest
        return PeriodSums(*sums, min(self.since, other.since), max(self.before, other.before))


class Periods(Queries):
    def fingerprints(
        self, held: Iterable[StoredAnalysis], watched: Container[str]
    ) -> dict[StoredAnalysis, str]:
        """Of the pairs, the `watched` concepts, and those that have rows. Each changes with its
        statements, and with rows that another process wrote."""
        statements = self._sums("statements", _CONTENT, "1")
        rows = self._sums("period_versions FINAL", "version", "1")
        deleted = Deletions(self._connection).sums("1")
        found = {}
        for each in held:
            own, saved = [statements.get(key) for key in each.parts], rows.get(each.key)
            if saved or (any(own) and (each.analysis.recipe.pair or each.id in watched)):
                found[each] = fingerprint(
                    [own, saved, *map(deleted.get, (each.source, EVERY_SOURCE))]
                )
        return found

    def bases(self, keys: Sequence[Key]) -> tuple[dict[Key, dict[Period, str]], int]:
        """Those of the stored rows, and the version for rows that are to replace them."""
        sources, analyses = (literals({key[part] for key in keys}) for part in (0, 1))
        stored = self._select(f"""
            SELECT source, analysis, unit, kind, period, basis, withdrawn, version
            FROM period_versions FINAL WHERE source IN {sources} AND analysis IN {analyses}
        """)
        bases: dict[Key, dict[Period, str]] = defaultdict(dict)
        for source, analysis, unit, kind, start, basis, withdrawn, _ in stored:
            if not withdrawn:
                bases[source, analysis][Period(unit, kind, date.fromisoformat(start))] = basis
        return bases, next_version(max((row[7] for row in stored), default=0))

    def sums(self, pairs: Sequence[PairScope], zone: tzinfo) -> dict[Key, dict[Period, PeriodSums]]:
        """The store does the summing, so years of statements are not read to find a changed day."""
        step = DAY if zone.utcoffset(None) == timedelta(0) else ZONE_STEP
        columns = f"""
            toInt8(kind) AS implicit, intDiv(toUInt32(created_at), {step}) AS slot,
            toInt8(time_precision) AS timed, count(), sum({_CONTENT})
        """
        grouping = "GROUP BY hashed, implicit, slot, timed"
        found = Statements(self._connection).counted_columns(pairs, columns, grouping)
        return {key: _by_period(own, step, zone) if own else {} for key, own in found.items()}

    def read_within(
        self, pairs: Sequence[PairScope], zone: tzinfo, periods: Sequence[PeriodSums]
    ) -> dict[Key, Kinds]:
        """Unlike `Statements.kinds`, it also heeds a post's copies outside these times."""
        since, before = min(it.since for it in periods), max(it.before for it in periods)
        times = f"AND created_at >= {moment(since)} AND toUInt32(created_at) < {before}"
        found = Statements(self._connection).counted_columns(pairs, SERIES_COLUMNS, times)
        return {key: kinds_from(columns, zone) for key, columns in found.items()}

    def save(self, rows: Iterable[Row], version: int) -> None:
        self._insert("period_versions", rows, version=version)


def _by_period(
    columns: Sequence[Sequence[int]], step: int, zone: tzinfo
) -> dict[Period, PeriodSums]:
    types = (bool, np.int64, np.int8, np.int64, np.uint64)
    implicit, slots, precision, counts, digests = map(np.array, columns, types)
    found = {}
    for kind in KINDS:
        own = np.flatnonzero(implicit == (kind == "implicit"))
        if not len(own):
            continue
        times = Times(slots[own] * step, precision[own], zone)
        for unit in _UNITS:
            if not (cut := dict(times.periods(unit))):
                continue
            rows = own[np.concatenate([*cut.values()])]
            firsts = np.cumsum([0, *map(len, cut.values())])[:-1]
            sums = (
                np.add.reduceat(counts[rows], firsts),
                np.add.reduceat(digests[rows], firsts),
                np.minimum.reduceat(slots[rows], firsts) * step,
                np.maximum.reduceat(slots[rows], firsts) * step + step,
            )
            for start, *each in zip(cut, *(it.tolist() for it in sums), strict=True):
                found[Period(unit, kind, start)] = PeriodSums(*each)
    return found
