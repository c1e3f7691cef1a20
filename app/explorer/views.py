"""Answers about figures: which lean which way, over time, by group, and what moved."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import wait
from dataclasses import dataclass, replace

from ...processors.analysis import Group, pooled_id
from ...processors.core.errors import UsageError, quoted
from ...processors.core.periods import Unit
from ...processors.core.records import KINDS, Kind
from ...processors.stats.series import Kinds, Span
from ...sinks.report.comparing import Compared, comparisons
from ...sinks.report.contents import Figure, Periods, Watched
from ...sinks.report.gathering import by_period, unit_for
from ...sinks.results import shift_row
from ...sinks.store import Row, StoredAnalysis
from ..selection import Shown
from .query import Query
from .snapshot import Snapshot, in_group, kept, side_by_side

MOST_SERIES, MOST_SERIES_BY_PERIOD, MOST_PERIODS = 5000, 20, 4000
_MOST_GROUPS = 12


@dataclass(frozen=True)
class Summary:
    """The figures of a pair or a concept, by kind."""

    stored: StoredAnalysis
    figures: dict[str, Figure]

    @property
    def statements(self) -> int:
        return sum(self.figures[kind].n for kind in KINDS)

    @property
    def leading(self) -> Figure:
        """The kind whose interval lies furthest from 0."""
        return max((self.figures[kind] for kind in KINDS), key=lambda each: each.strength)


def chosen(snapshot: Snapshot, query: Query, text: bool) -> Shown:
    """With no `text`, the reader is not told of groups that have few authors."""
    own = snapshot.shown
    for name, asked, value in (
        ("source", {query.source} - {None}, lambda it: it.source),
        ("lang", {query.lang} - {None}, lambda it: it.names.lang),
        ("analysis", {query.analysis} - {None}, lambda it: pooled_id(it.id)),
    ):
        _check(name, asked, map(value, snapshot.shown))
        own = [each for each in own if not asked or value(each) in asked]
    pairs, concepts = ({*map(str.casefold, names)} for names in (query.pair, query.concept))
    _check("pair", query.pair, (each.names.pair for each in snapshot.shown))
    _check("concept", query.concept, (each.names.concept for each in snapshot.shown))
    if pairs or concepts:
        own = [
            each
            for each in own
            if each.names.pair.casefold() in pairs or each.names.concept.casefold() in concepts
        ]
    if group := query.group:
        groups = snapshot.groups(text)
        if not any(group in each for each in groups.values()):
            _refuse("group", "=".join(group), ("=".join(g) for it in groups.values() for g in it))
        own = in_group(own, groups, group)
    return own


def the_one(snapshot: Snapshot, query: Query, text: bool) -> StoredAnalysis:
    if len(own := chosen(snapshot, query, text)) != 1:
        raise UsageError(
            f"this takes one pair or concept, and the selection has {len(own)}; name it with "
            "`pair` or `concept`, and its `source` and `lang`"
        )
    return own[0]


def _check(name: str, asked: Collection[str | None], held: Iterable[str]) -> None:
    known = {each.casefold(): each for each in held} if asked else {}
    exact = name in ("source", "lang", "analysis")
    for each in filter(None, asked):
        if each not in known.values() if exact else each.casefold() not in known:
            _refuse(name, each, known.values())


def _refuse(name: str, value: str, held: Iterable[str]) -> None:
    known = ", ".join(sorted(set(held) - {""})[:20]) or "none"
    raise UsageError(f"`{name}`: the store has no {quoted(value)}; it has {known}")


def _width(snapshot: Snapshot, query: Query) -> float:
    return query.width or snapshot.settings.width


def summaries(snapshot: Snapshot, shown: Shown, query: Query) -> list[Summary]:
    def summary(stored: StoredAnalysis) -> Summary:
        rows = snapshot.rows(stored, query.span, None, _width(snapshot, query))
        return Summary(stored, {row["kind"]: Figure(row) for row in rows})

    # Pairs go last, or one thread would wait for the statements that the other is reading.
    order = sorted(shown, key=lambda each: (each.source, bool(each.names.pair), each.parts))
    found = side_by_side(summary, order)
    return sorted(found, key=lambda each: (each.leading.strength, each.statements), reverse=True)


@kept
def pair_gap(snapshot: Snapshot, stored: StoredAnalysis, query: Query) -> Figure:
    return Figure(snapshot.figures(stored, query.span, None, _width(snapshot, query)).gap_row())


def compared(
    snapshot: Snapshot, every: Sequence[Summary], query: Query
) -> list[Sequence[Compared]]:
    def with_gap(row: Compared) -> Compared:
        gap = {"gap": pair_gap(snapshot, row.stored, query)} if row.stored.names.pair else {}
        return row._replace(figures={**row.figures, **gap})

    rows = (
        Compared(it.stored, it.figures, snapshot.refusals(it.stored, query.span)) for it in every
    )
    return [[*map(with_gap, own)] for own in comparisons(rows)]


@dataclass(frozen=True)
class OverTime:
    unit: Unit
    periods: dict[Kind, Periods]
    undated: int


@kept
def over_time(snapshot: Snapshot, stored: StoredAnalysis, span: Span, by: Unit | None) -> OverTime:
    kinds, least = snapshot.kinds(stored, span), snapshot.settings.min_statements
    # Periods as full as the detector's have intervals that can be read.
    unit = by or unit_for(
        [*kinds.values()], max(least, snapshot.settings.min_sample), "day", "year"
    )
    _check_periods(kinds, unit)
    cap = stored.analysis.recipe.cap
    periods = side_by_side(lambda kind: by_period(kinds[kind], unit, cap, least), KINDS)
    undated = sum(int((~each.dated).sum()) for each in kinds.values())
    return OverTime(unit, dict(zip(KINDS, periods, strict=True)), undated)


def _check_periods(kinds: Kinds, unit: Unit) -> None:
    if max(sum(1 for _ in it.times.periods(unit)) for it in kinds.values()) > MOST_PERIODS:
        raise UsageError(f"`by`: that is over {MOST_PERIODS:,} periods; take longer ones, or fewer")


def groups_of(snapshot: Snapshot, shown: Shown, column: str, text: bool) -> Shown:
    groups = snapshot.groups(text)
    _check("group_by", [column], (name for own in groups.values() for name, _ in own))
    return [
        each.within(group)
        for each in shown
        for group in groups.get(each.source, ())
        if group[0].casefold() == column.casefold()
    ]


@dataclass(frozen=True)
class ByGroup:
    column: str
    others: list[str]
    values: list[str]
    # The largest groups.
    summaries: list[Summary]
    left_out: int
    differences: list[Figure]
    # Whether posts with no known author were counted as authors.
    unsigned: bool


@kept
def by_group(
    snapshot: Snapshot, stored: StoredAnalysis, query: Query, text: bool
) -> ByGroup | None:
    columns = [name for name, _ in snapshot.groups(text).get(stored.source, ())]
    if stored.names.group or not (query.group_by or columns):
        return None
    parted = groups_of(snapshot, [stored], query.group_by or columns[0], text)
    own = {each.names.group[1]: each for each in parted if each.names.group}
    if not own:
        return None
    column, kinds = (parted[0].names.group or ("",))[0], snapshot.kinds(stored, query.span)
    sizes = Counter(it for series in kinds.values() for it in series.values(column).tolist())
    largest = [value for value, _ in sizes.most_common() if value in own]
    found = summaries(snapshot, [own[value] for value in largest[:_MOST_GROUPS]], query)
    if not found:
        return None
    found.sort(key=lambda each: -each.statements)
    compared, rows = query.difference or tuple(largest[:2]), []
    if query.difference or compared[1:]:
        rows = differences(snapshot, stored, replace(query, by=None), parted, compared)
    unsigned = any(len(each) and not each.sample.known_authors for each in kinds.values())
    others = [name for name in dict.fromkeys(columns) if name != column]
    return ByGroup(
        column, others, list(own), found, len(largest) - len(found), [*map(Figure, rows)], unsigned
    )


def differences(
    snapshot: Snapshot, stored: StoredAnalysis, query: Query, parted: Shown, values: Sequence[str]
) -> list[Row]:
    groups: dict[str, Group] = {g[1]: g for each in parted if (g := each.names.group)}
    if len(set(values)) != 2:
        raise UsageError("`difference` takes two different values")
    if unknown := set(values) - groups.keys():
        _refuse("difference", min(unknown), groups)
    figures = snapshot.figures(stored, query.span, query.by, _width(snapshot, query))
    return list(figures.difference_rows(*(groups[value] for value in values)))


def figure_rows(snapshot: Snapshot, query: Query, text: bool) -> list[Row]:
    """The rows of `bias` and `attitude`, under the same options."""
    shown = chosen(snapshot, query, text)
    if query.difference and not query.group_by:
        raise UsageError("`difference` needs `group_by`, the column whose values it names")
    parted = groups_of(snapshot, shown, query.group_by, text) if query.group_by else shown
    own = (
        [it for it in shown if any(it.source == p.source for p in parted)]
        if query.difference
        else parted
    )
    if len(own) > (most := MOST_SERIES_BY_PERIOD if query.by else MOST_SERIES):
        raise UsageError(
            f"that is {len(own):,} series, and the limit is {most:,}; choose fewer with `pair`, "
            "`concept`, `source` or `lang`"
        )

    def rows(stored: StoredAnalysis) -> list[Row]:
        if query.by:
            _check_periods(snapshot.kinds(stored, query.span), query.by)
        if query.difference:
            return differences(snapshot, stored, query, parted, query.difference)
        return snapshot.rows(stored, query.span, query.by, _width(snapshot, query))

    found = (row for each in side_by_side(rows, own) for row in each)
    return [row for row in found if query.kind in (None, row["kind"])]


def watched(
    snapshot: Snapshot, shown: Shown, query: Query, seconds: float | None = None
) -> list[Watched] | None:
    """With their shifts in the chosen days. None if they are not found within those seconds."""
    if not wait([future := snapshot.shifts(query.group)], seconds).done:
        return None
    keys = {each.within(None).key for each in shown}
    own = [each for each in future.result() if each.stored.within(None).key in keys]
    return [each.during(query.span) for each in own]


def shift_rows(snapshot: Snapshot, query: Query, text: bool) -> list[Row]:
    own = watched(snapshot, chosen(snapshot, query, text), query) or ()
    return [
        {**shift_row(each.stored.names, each.recipe, found), "active": found.id in each.active}
        for each in own
        for found in (with_posts(snapshot, each) if text else each).shifts
    ]


def with_posts(snapshot: Snapshot, each: Watched) -> Watched:
    return replace(each, shifts=snapshot.store.shifts.with_posts(each.stored, each.shifts))
