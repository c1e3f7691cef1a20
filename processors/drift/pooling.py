"""Pools statements into periods, each with a value and its sampling variance.

Floods are down-weighted on the way. The caps leave a flood the weight of a few statements a day,
which is enough to move a thin series.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
from numpy.typing import NDArray

from ..core.records import Side
from ..stats.bias import Sample, first_rows, text_or_author, weights
from ..stats.clustered import variance_floor
from ..stats.series import Series, Span

# A period's own variance is a noisy figure, so it is averaged with that of the last few.
_SMOOTHING = 10
_ROUNDING = 1e-6
# Of a period's authors or texts, the busiest one and this share of the rest can count as floods.
_BUSIEST = 0.1
# One with this share of a side's weight moves its mean by 0.02 at the very most.
_HARMLESS = 0.01
_FEW_GROUPS = 5

# The mean, its variance and the weight of one side in each period.
Columns = tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]


@dataclass(frozen=True)
class Periods:
    """A series as the detector sees it. `first` and `last` are days since 1970."""

    first: NDArray[np.int64]
    last: NDArray[np.int64]
    value: NDArray[np.float64]
    variance: NDArray[np.float64]
    # The days with statements, and their effective number (Kish's formula).
    days: NDArray[np.float64]
    effective_days: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.value)


class SideScores:
    """A side's statements, with the weights that `biaswatch bias` gives them."""

    def __init__(self, sample: Sample, rows: NDArray, weight: NDArray, cap: int | None) -> None:
        self._score, self._weight = sample.score[rows], weight[rows]
        self._capped = cap is not None and not sample.audited.any()
        self.days, self._day = np.unique(sample.day[rows], return_inverse=True)
        _, self._text = np.unique(sample.text[rows], return_inverse=True)
        self._author = first_rows(sample.author_or_post[rows])
        self._shared = first_rows(sample.shared_text(cap)[rows])
        self.daily_weight = np.bincount(self._day, self._weight)
        self._daily_sum = np.bincount(self._day, self._weight * self._score)
        self._pooled: dict[bytes, Columns] = {}
        self.withheld = sample.withheld

    def level(self, first: int, last: int) -> float:
        """The published mean from one day to another, in which floods are only capped."""
        return float(self._daily_sum[self._between(first, last)].sum()) / self.weight(first, last)

    def weight(self, first: int, last: int) -> float:
        return float(self.daily_weight[self._between(first, last)].sum())

    def _between(self, first: int, last: int) -> slice:
        return slice(*np.searchsorted(self.days, [first, last + 1]))

    def by_period(self, ends: NDArray[np.int64]) -> Columns:
        """For the periods that end on these days."""
        # The gap mostly has the same periods as the two biases.
        if (key := ends.tobytes()) not in self._pooled:
            self._pooled[key] = self._summarise(ends)
        return self._pooled[key]

    def _summarise(self, ends: NDArray[np.int64]) -> Columns:
        period = np.searchsorted(ends, self.days)[self._day]
        rows = period < len(ends)
        period, score, weight = period[rows], self._score[rows], self._weight[rows]
        author, period_of = _by_period(period, self._author[rows])
        if self._capped:
            by_text = _flood_factors(*_by_period(period, self._text[rows]), weight)
            weight = weight * np.minimum(_flood_factors(author, period_of, weight), by_text)
        total = np.bincount(period, weight)
        mean = np.bincount(period, weight * score) / total
        parts = weight / total[period], score - mean[period]
        shared, _ = _by_period(period, self._shared[rows])
        by_either = _jackknife(*_by_period(period, text_or_author(author, shared)), *parts)
        variance = np.maximum(_jackknife(author, period_of, *parts), by_either)
        return mean, variance, total.astype(np.float64)


def sides_of(series: Series, cap: int | None, until: date) -> dict[Side, SideScores]:
    sample = series.within(Span(until=until)).sample
    weight, right = weights(sample, cap), sample.right
    return {
        "left": SideScores(sample, ~right, weight, cap),
        "right": SideScores(sample, right, weight, cap),
    }


def pool(terms: Sequence[tuple[int, SideScores]], min_sample: int) -> Periods:
    """The value is the sum of the sides' means, each with its sign. An open period is left out."""
    days = np.unique(np.concatenate([side.days for _, side in terms]))
    daily = np.zeros((len(terms), len(days)))
    for row, (_, side) in zip(daily, terms, strict=True):
        row[np.searchsorted(days, side.days)] = side.daily_weight
    ends = _period_ends(daily, min_sample)
    if not len(ends):
        return Periods(ends, ends, *np.zeros((4, 0)))
    starts = np.concatenate([[0], ends[:-1] + 1])
    value, variance = np.zeros(len(ends)), np.zeros(len(ends))
    for sign, side in terms:
        mean, own, weight = side.by_period(days[ends])
        value += sign * mean
        usual = _trailing_mean(own * weight) / weight
        variance += np.maximum((own + usual) / 2, variance_floor(weight))
    closed = daily[:, : ends[-1] + 1]
    sums, squares = (np.add.reduceat(closed**power, starts, axis=1) for power in (1, 2))
    effective_days = (sums**2 / squares).min(axis=0)
    pooled = (ends - starts + 1).astype(np.float64)
    return Periods(days[starts], days[ends], value, variance, pooled, effective_days)


def _period_ends(daily: NDArray[np.float64], min_sample: int) -> NDArray[np.int64]:
    """The position of each period's last day."""
    needed = max(min_sample - _ROUNDING, _ROUNDING)
    full = np.max(
        [
            np.searchsorted(total, total - row + needed)
            for row, total in zip(daily, daily.cumsum(axis=1), strict=True)
        ],
        axis=0,
    ).tolist()
    ends, start = [], 0
    while start < len(full) and full[start] < len(full):
        ends.append(full[start])
        start = full[start] + 1
    return np.array(ends, np.int64)


def _trailing_mean(values: NDArray[np.float64]) -> NDArray[np.float64]:
    total = values.cumsum()
    total[_SMOOTHING:] = total[_SMOOTHING:] - total[:-_SMOOTHING]
    return total / np.minimum(np.arange(len(values)) + 1, _SMOOTHING)


def _flood_factors(
    group: NDArray[np.intp], period_of: NDArray[np.intp], weight: NDArray
) -> NDArray:
    """A factor for each statement's weight, below 1 if its group is far busier than the others.

    A group is one author or text in one period. `period_of` has each group's period, ascending.
    """
    count, weighs = np.bincount(group), np.bincount(group, weight)
    groups = np.bincount(period_of)
    first = groups.cumsum() - groups
    ranked = count[np.lexsort((-count, period_of))]
    rank = np.minimum(1 + (groups * _BUSIEST).astype(int), groups - 1)
    # Measured against the other groups, so that a feed of stock phrases is not all flood.
    usual = np.where(groups > 1, ranked[first + rank], 1)
    # A handful of groups that all repeat have nothing to be compared with.
    alike = (groups > 1) & (groups <= _FEW_GROUPS) & (ranked[first + groups // 2] > 2)
    ratio = usual[period_of] / count
    # Down to the usual count, and past twice that toward nothing: a large flood leaves no trace.
    factor = np.minimum(1, ratio) * np.minimum(1, 2 * ratio)
    harmless = weighs <= _HARMLESS * np.bincount(period_of, weighs)[period_of]
    return np.where(harmless | alike[period_of], 1.0, factor)[group]


def _jackknife(cluster: NDArray, period_of: NDArray, part: NDArray, residual: NDArray) -> NDArray:
    """The variance of each period's mean, as in the published intervals."""
    share, summed = np.bincount(cluster, part), np.bincount(cluster, part * residual)
    variance = np.bincount(period_of, (summed / np.maximum(1 - share, 1e-6)) ** 2)
    return variance * np.maximum(1 - np.bincount(period_of, share**2), 0)


def _by_period(period: NDArray, group: NDArray) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Numbers each period's groups apart. Gives each statement's number and each one's period."""
    width = int(group.max()) + 1
    pairs, number = np.unique(period * width + group, return_inverse=True)
    return number, pairs // width
