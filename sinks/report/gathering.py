"""Reads what a report shows from the store: each source's figures, shifts and versions."""

import platform
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import tzinfo
from importlib.metadata import PackageNotFoundError, version
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from ...processors.core.periods import Unit, day_of
from ...processors.core.records import Gap, Kind
from ...processors.scorers.lexical import ANALYZERS
from ...processors.stats.bias import estimate
from ...processors.stats.correction import agreement
from ...processors.stats.series import Kinds, Series, Span
from ..figures import Figures
from ..results import sharing
from ..store import Row, Store, StoredAnalysis
from .comparing import refusals
from .contents import (
    ConceptEntry,
    Entry,
    Figure,
    Options,
    PairEntry,
    Periods,
    Report,
    Source,
    Studier,
    Watched,
)

_DAYS: dict[Unit, float] = {"day": 1, "week": 7, "month": 30.4, "quarter": 91.3, "year": 365.2}
_FEWEST_PERIODS, _READABLE_PERIODS = 4, 110


def gather(
    store: Store,
    chosen: Sequence[StoredAnalysis],
    options: Options,
    studier: Callable[[Unit], Studier],
) -> Report:
    every = (kinds for _, kinds in store.statements.read(chosen, options.zone))
    options = replace(options, drift=sharing(options.drift, every))
    gatherer = _Gatherer(store, chosen, options, studier)
    read = store.labels.read(sorted(chosen, key=lambda each: each.source), options.zone)
    sources = [
        gatherer.source(name, dict(own)) for name, own in groupby(read, lambda it: it[0].source)
    ]
    entries = [entry for source in sources for entry in source.entries]
    versions = _computed_with(store, entries), _backfilled_with(store, chosen)
    labels = store.labels.current()
    people = len({it.labeller for it in labels}), agreement((it.item, it.label) for it in labels)
    return Report(options, sources, bool(store.measured()), *versions, *people)


class _Gatherer:
    def __init__(
        self,
        store: Store,
        chosen: Sequence[StoredAnalysis],
        options: Options,
        studier: Callable[[Unit], Studier],
    ) -> None:
        self._store, self._options, self._studier = store, options, studier
        self._most_periods = max(options.most_periods // max(len(chosen), 1), 60)
        self._twins = Counter(each.series for each in chosen)
        self._pending = store.checkpoints.pending_files(key for it in chosen for key in it.parts)
        self._posts = store.posts.reader(options.zone)
        self._audited = store.posts.audited_sources()
        self._gaps = store.coverage.gaps()
        self._raised = store.shifts.raised()

    def source(self, name: str, whole: Mapping[StoredAnalysis, Kinds]) -> Source:
        options = self._options
        chosen: dict[StoredAnalysis, Kinds] = {
            each: {kind: series.within(options.span) for kind, series in kinds.items()}
            for each, kinds in whole.items()
        }
        series = [each for kinds in chosen.values() for each in kinds.values()]
        days = _dated_days(series)
        unit = options.by or unit_for(series, options.min_statements)
        spoken = Counter[str]()
        for each, kinds in chosen.items():
            spoken[each.analysis.recipe.lang] += sum(map(len, kinds.values()))
        # A model that refused every prompt has no statement, and is shown for its refusals.
        langs = [lang for lang, count in spoken.most_common() if count or name in self._audited]
        shown = [each for lang in langs for each in whole if each.names.lang == lang]
        pairs = [
            self._pair(each, whole[each], chosen[each], unit) for each in shown if each.names.pair
        ]
        concepts = [
            self._concept(each, whole[each], chosen[each], unit, pairs)
            for each in shown
            if not each.names.pair
        ]
        return Source(
            name=name,
            unit=unit,
            days=(day_of(days.min()), day_of(days.max())) if len(days) else None,
            entries=pairs,
            concepts=sorted(concepts, key=lambda each: each.paired),
            silent=[lang for lang, count in spoken.items() if not count],
            gaps=[
                g
                for g in self._gaps
                if g.source == name and is_within(g, options.span, options.zone)
            ],
            unfinished_files=len(self._pending[name]),
        )

    def _pair(self, stored: StoredAnalysis, whole: Kinds, kinds: Kinds, unit: Unit) -> PairEntry:
        study = self._studier(unit)(self._store, stored, kinds)
        entry = self._entry(stored, whole, kinds, unit, {unit: study.periods})
        return PairEntry(**vars(entry), study=study)

    def _concept(
        self,
        stored: StoredAnalysis,
        whole: Kinds,
        kinds: Kinds,
        unit: Unit,
        pairs: Sequence[PairEntry],
    ) -> ConceptEntry:
        entry = self._entry(stored, whole, kinds, unit, {})
        own = entry.pairs_among(pairs)
        return ConceptEntry(**vars(entry.beside(own)), paired=bool(own))

    def _entry(
        self,
        stored: StoredAnalysis,
        whole: Kinds,
        kinds: Kinds,
        unit: Unit,
        known: Mapping[Unit, Mapping[Kind, Periods]],
    ) -> Entry:
        """`known` has the figures by period that need not be computed again."""
        options, terms = self._options, (stored.analysis.recipe.cap, self._options.min_statements)
        shifts, raised = self._store.shifts, self._raised.by(stored)
        found, drifts = shifts.find(stored, whole, options.zone, options.drift, raised)
        has_twin = self._twins[stored.series] > 1
        watched = Watched(stored, shifts.with_posts(stored, found), drifts, has_twin, ())
        own = options.by or unit_for(list(kinds.values()), options.min_statements, unit)
        days = max(len(list(series.times.periods(unit))) for series in kinds.values()) * _DAYS[unit]
        chart_unit = _fitting(own, days, self._most_periods)
        return Entry(
            **vars(watched.during(options.span)),
            statements=sum(map(len, kinds.values())),
            figures={row["kind"]: Figure(row) for row in self._rows(stored, kinds)},
            undated=sum(int((~series.dated).sum()) for series in kinds.values()),
            chart_unit=chart_unit,
            charted=known.get(chart_unit)
            or {kind: by_period(series, chart_unit, *terms) for kind, series in kinds.items()},
            refusals=refusals(stored, self._posts.counts(*stored.parts), options.span)
            if stored.source in self._audited
            else None,
        )

    def _rows(self, stored: StoredAnalysis, kinds: Kinds) -> Iterable[Row]:
        options, cap = self._options, stored.analysis.recipe.cap
        figures = Figures(stored.names, kinds, cap, None, options.min_statements, options.width)
        if stored.names.pair:
            return *figures.bias_rows(), figures.gap_row()
        posts = self._posts.counts(stored.parts[0]).of_group(stored.names.group)
        return figures.attitude_rows(posts.by_period(None, options.span))


def by_period(series: Series, unit: Unit, cap: int | None, least: int) -> Periods:
    periods = series.times.periods(unit)
    return {start: estimate(series.sample[rows], cap, least) for start, rows in periods}


def is_within(gap: Gap, span: Span, zone: tzinfo) -> bool:
    return span.meets(*(each.astimezone(zone).date() for each in (gap.started_at, gap.ended_at)))


# The length of a chart's periods.


def unit_for(
    series: Sequence[Series], least: int, shortest: Unit = "day", longest: Unit = "month"
) -> Unit:
    """The shortest period that keeps a chart readable, and in which some series mostly has a bias.

    A few stray dates do not count.
    """
    days = _dated_days(series)
    if not len(days):
        return "month"
    first, last = np.quantile(days, [0.01, 0.99], method="nearest")
    length = int(last - first) + 1
    unit = _fitting(shortest, length, _READABLE_PERIODS, longest)
    for longer in _between(unit, longest)[1:]:
        filled = max(_filled(each, unit, least) for each in series)
        if length / _DAYS[longer] < _FEWEST_PERIODS or 2 * filled >= length / _DAYS[unit]:
            break
        unit = longer
    return unit


def _between(shortest: Unit, longest: Unit) -> list[Unit]:
    longer: list[Unit] = [it for it in _DAYS if _DAYS[shortest] < _DAYS[it] <= _DAYS[longest]]
    return [shortest, *longer]


def _fitting(unit: Unit, days: float, most: int, longest: Unit = "month") -> Unit:
    """`unit`, or the next longer one that cuts `days` into no more than `most` periods."""
    units = _between(unit, longest)
    return units[min(sum(days / _DAYS[each] > most for each in units), len(units) - 1)]


def _filled(series: Series, unit: Unit, least: int) -> int:
    sides, periods = series.sample.sides, series.times.periods(unit)
    return sum(min(int(side[rows].sum()) for side in sides) >= least for _, rows in periods)


def _dated_days(series: Sequence[Series]) -> NDArray[np.int64]:
    return np.concatenate([np.zeros(0, np.int64), *(s.sample.day[s.dated] for s in series)])


# The versions of the libraries behind the figures.


def _computed_with(store: Store, entries: Sequence[PairEntry]) -> dict[str, str]:
    seconds = {entry.study.second.scorer for entry in entries if entry.study.second}
    packages = [package for name, (_, package, *_) in ANALYZERS.items() if name in seconds]
    if seconds - set(ANALYZERS):
        packages += "torch", "transformers"
    versions = {}
    for name in ("biaswatch", "numpy", "scipy", *packages):
        # A scorer that is shipped with biaswatch runs without torch.
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions | {"python": platform.python_version(), "clickhouse": store.version()}


def _backfilled_with(store: Store, chosen: Sequence[StoredAnalysis]) -> dict[str, list[str]]:
    """Only the versions are taken from a manifest, which also holds paths and addresses."""
    ids = {analysis for each in chosen for _, analysis in each.parts}
    found: dict[str, set[str]] = {}
    for manifest in store.runs.manifests():
        if not ids.isdisjoint(manifest.get("analyses", ())):
            for name, number in manifest.get("versions", {}).items():
                found.setdefault(name, set()).add(str(number))
    return {name: sorted(numbers) for name, numbers in found.items()}
