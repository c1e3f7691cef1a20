"""What a report is asked for, and what it holds."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, date, tzinfo
from typing import Self

from ...processors.analysis import Recipe, fingerprint
from ...processors.core.periods import Unit
from ...processors.core.records import Gap, Kind
from ...processors.drift.alarms import overlap
from ...processors.drift.results import Drift, DriftSettings, ShiftKind
from ...processors.stats.bias import MIN_STATEMENTS, BiasEstimate
from ...processors.stats.correction import DEFAULT_WIDTH, Agreement
from ...processors.stats.series import Kinds, Span
from ...processors.stats.study.results import PairStudy
from ..results import Explained
from ..store import Row, Store, StoredAnalysis

Studier = Callable[[Store, StoredAnalysis, Kinds], PairStudy]
Periods = Mapping[date, BiasEstimate]
# For each side, how often a language model refused, by kind, and how many calls `failed`.
Refusals = Mapping[str, Sequence[int]]

SYNTHETIC_SOURCE = "synthetic-demo"


@dataclass(frozen=True)
class Options:
    zone: tzinfo = UTC
    span: Span = field(default_factory=Span)
    # None lets each source's own days decide.
    by: Unit | None = None
    min_statements: int = MIN_STATEMENTS
    seed: int = 0
    drift: DriftSettings = field(default_factory=DriftSettings)
    width: float = DEFAULT_WIDTH
    show_text: bool = True
    # These bound the page's size. All charts of a kind share the periods, and all tables the rows.
    most_periods: int = 30_000
    most_rows: int = 8000


@dataclass(frozen=True)
class Estimate:
    """A number with its 95% interval."""

    value: float
    low: float
    high: float

    @property
    def lean(self) -> int:
        """1 or -1 where the interval lies wholly on that side of 0, and otherwise 0."""
        return (self.low > 0) - (self.high < 0)

    @property
    def is_sure(self) -> bool:
        """Whether 0 is about four standard errors away, which chance hardly ever gives."""
        return bool(self.lean) and 2 * min(abs(self.low), abs(self.high)) >= abs(self.value)


@dataclass(frozen=True)
class Figure:
    """A row of bias, attitude or a difference, as a page reads it."""

    row: Row

    @property
    def n(self) -> int:
        return sum(self.row.get(it, 0) for it in ("n", "n_left", "n_right", "n_first", "n_second"))

    @property
    def model(self) -> Estimate | None:
        value = next(self.row[name] for name in ("bias", "mean", "difference") if name in self.row)
        return None if value is None else Estimate(value, self.row["low"], self.row["high"])

    @property
    def corrected(self) -> Estimate | None:
        ends = [self.row.get(f"corrected{end}") for end in ("", "_low", "_high")]
        return None if None in ends else Estimate(*ends)  # pyright: ignore[reportArgumentType]

    @property
    def best(self) -> Estimate | None:
        """What a verdict goes by."""
        return self.corrected or self.model

    @property
    def strength(self) -> float:
        """How far its interval lies from 0. It is negative where that holds 0."""
        return max(self.best.low, -self.best.high) if self.best else -math.inf

    @property
    def disagreeing(self) -> list[str]:
        return columns.split(",") if (columns := self.row.get("groups_disagree")) else []


@dataclass(frozen=True)
class Watched:
    """One pair or concept in one source, language, group and analysis, with its shifts."""

    stored: StoredAnalysis
    shifts: Sequence[Explained]
    drifts: Mapping[ShiftKind, Drift]
    # Another has the same source, language and name, so the analysis must be named.
    has_twin: bool
    # The ids of the shifts that an alert is firing for.
    active: Collection[str]

    @property
    def anchor(self) -> str:
        return f"pair-{fingerprint([self.stored.source, self.stored.id])}"

    @property
    def recipe(self) -> Recipe:
        return self.stored.analysis.recipe

    @property
    def synthetic(self) -> bool:
        return self.stored.source == SYNTHETIC_SOURCE

    @property
    def judged(self) -> bool:
        """Whether the detector got past its baseline, without which no shift means nothing."""
        return bool(self.shifts) or any(each.score is not None for each in self.drifts.values())

    def echoes(self, found: Explained) -> Explained | None:
        """For a shift of the gap, the shift of one bias that it follows from, if there is one."""
        gap = found.shift
        for other in self.shifts if gap.kind == "gap" else ():
            shift = other.shift
            widens = (shift.after > shift.before) == (shift.kind == "explicit")
            together = shift.started_at <= gap.detected_at and gap.started_at <= shift.detected_at
            if shift.kind != "gap" and together and widens == (gap.after > gap.before):
                return other
        return None

    def anchor_of(self, found: Explained) -> str:
        return f"{self.anchor}-{found.shift.kind}-{found.shift.detected_at}"

    def during(self, span: Span) -> Self:
        own = [it for it in self.shifts if span.meets(it.shift.started_at, it.shift.detected_at)]
        return replace(self, shifts=own)

    def pairs_among(self, others: Iterable["Watched"]) -> list["Watched"]:
        """Those that have this concept."""
        own, group = self.stored.concepts, self.stored.names.group
        return [it for it in others if own < it.stored.concepts and it.stored.names.group == group]

    def beside(self, pairs: Iterable["Watched"]) -> Self:
        """Without the shifts that one of these pairs tells of, so that an event is told once."""
        told = [each.shift for pair in pairs for each in pair.shifts]
        own = [it for it in self.shifts if not any(overlap(it.shift, other) for other in told)]
        return replace(self, shifts=own)


@dataclass(frozen=True)
class Entry(Watched):
    statements: int
    # By kind, the rows of `attitude` or `bias`.
    figures: Mapping[str, Figure]
    undated: int
    # What the chart shows: the source's periods, or longer ones where those are too thin or many.
    chart_unit: Unit
    charted: Mapping[Kind, Periods]
    # None for people's posts.
    refusals: Refusals | None

    @property
    def has_chart(self) -> bool:
        return any(f.bias is not None for each in self.charted.values() for f in each.values())

    @property
    def disagreeing(self) -> list[str]:
        """The kept columns whose groups disagree in sign."""
        return sorted({name for each in self.figures.values() for name in each.disagreeing})


@dataclass(frozen=True)
class PairEntry(Entry):
    study: PairStudy

    @property
    def measured(self) -> bool:
        return any(each.bias is not None for each in self.study.figures.values())

    @property
    def has_stability(self) -> bool:
        return any(each.raw is not None for each in self.study.stability.values())


@dataclass(frozen=True)
class ConceptEntry(Entry):
    # A pair on the page has its statements too.
    paired: bool

    @property
    def stands_alone(self) -> bool:
        """Whether it has anything to show over time that its pair does not."""
        return not self.paired or bool(self.shifts)


@dataclass(frozen=True)
class Source:
    name: str
    unit: Unit
    # Of its dated statements. None where it has none.
    days: tuple[date, date] | None
    entries: Sequence[PairEntry]
    concepts: Sequence[ConceptEntry]
    # The languages that were measured and have no statement. They have no entries.
    silent: Sequence[str]
    gaps: Sequence[Gap]
    unfinished_files: int

    @property
    def synthetic(self) -> bool:
        return self.name == SYNTHETIC_SOURCE

    @property
    def has_one_period(self) -> bool:
        alone = (e.charted for e in self.concepts if e.stands_alone)
        periods = *(e.study.periods for e in self.entries), *alone
        return len({day for each in periods for days in each.values() for day in days}) == 1

    @property
    def over_time(self) -> list[Entry]:
        return [*(each for each in self.concepts if each.stands_alone), *self.entries]

    @property
    def statements(self) -> int:
        single = (each for each in self.concepts if not each.paired)
        return sum(each.statements for each in (*self.entries, *single))


@dataclass(frozen=True)
class Report:
    options: Options
    sources: Sequence[Source]
    # Whether the store holds anything, though it may not have been chosen.
    store_has_results: bool
    # The libraries that wrote the page, and those of the backfills that measured its statements.
    versions: Mapping[str, str]
    backfill_versions: Mapping[str, Sequence[str]]
    # Among the people who have labelled statements.
    labellers: int
    agreement: Agreement

    @property
    def entries(self) -> list[PairEntry]:
        return [entry for source in self.sources for entry in source.entries]
