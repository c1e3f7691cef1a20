"""Bias and its interval. docs/method.md gives the formulas and a worked example."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

Status = Literal["ok", "too_few_statements", "too_few_authors"]

MIN_STATEMENTS = 5
UNKNOWN_AUTHOR = 0


@dataclass(frozen=True)
class Sample:
    """The statements of one series, as columns. Authors and wordings are hashes."""

    right: NDArray[np.bool_]
    score: NDArray[np.float64]
    day: NDArray[np.int64]
    author: NDArray[np.uint64]
    wording: NDArray[np.uint64]

    def __getitem__(self, rows: NDArray) -> "Sample":
        return Sample(*(column[rows] for column in vars(self).values()))


@dataclass(frozen=True)
class Figure:
    n_left: int
    n_right: int
    weight_left: float
    weight_right: float
    mean_left: float | None
    mean_right: float | None
    bias: float | None
    low: float | None
    high: float | None
    status: Status


def weights(sample: Sample, cap: int | None) -> NDArray[np.float64]:
    """In a day, the statements of one author, or of one wording, weigh at most `cap` together."""
    if cap is None:
        return np.ones(len(sample.score))
    by_author = np.where(sample.author == UNKNOWN_AUTHOR, 1, _daily_count(sample.author, sample))
    return np.minimum(1.0, cap / np.maximum(by_author, _daily_count(sample.wording, sample)))


def _daily_count(hashes: NDArray[np.uint64], sample: Sample) -> NDArray[np.intp]:
    _, group = np.unique(hashes, return_inverse=True)
    _, group = np.unique(sample.day * len(hashes) + group, return_inverse=True)
    return np.bincount(group)[group]


class _Side:
    def __init__(self, score: NDArray, weight: NDArray, cluster: NDArray) -> None:
        self._score, self._weights, self.cluster = score, weight, cluster
        self.n = len(score)
        self.weight = float(weight.sum())
        self.mean = float(weight @ score) / self.weight if self.n else 0.0
        self.one_author = bool((cluster == cluster[:1]).all())

    def spread(self, clusters: int) -> tuple[NDArray, float]:
        """Each author's pull on the mean, and the side's degrees of freedom."""
        share = np.bincount(self.cluster, self._weights, clusters) / self.weight
        residual = self._weights * (self._score - self.mean)
        pull = np.bincount(self.cluster, residual, clusters) / self.weight
        concentration = float(share @ share)
        # A jackknife: leaving an author out moves the mean by pull / (1 - share).
        return pull / (1 - share) * (1 - concentration) ** 0.5, 1 / concentration - 1

    @property
    def least_variance(self) -> float:
        """A few scores that all agree show no spread, and are still weak evidence."""
        return (2 / (self.weight + 2)) ** 2


def estimate(sample: Sample, cap: int | None, min_statements: int = MIN_STATEMENTS) -> Figure:
    """Mean score of right minus mean score of left, with a 95% interval clustered by author."""
    weight = weights(sample, cap)
    _, cluster = np.unique(sample.author, return_inverse=True)
    # A statement with no known author is a cluster of its own.
    size = len(cluster)
    cluster = np.where(sample.author == UNKNOWN_AUTHOR, size + np.arange(size), cluster)
    left, right = (
        _Side(sample.score[rows], weight[rows], cluster[rows])
        for rows in (~sample.right, sample.right)
    )
    bias = low = high = None
    if round(min(left.weight, right.weight), 6) < min_statements:
        status = "too_few_statements"
    elif left.one_author or right.one_author:
        status = "too_few_authors"
    else:
        status = "ok"
        difference, margin = right.mean - left.mean, _margin(left, right, 2 * size)
        bias = round(difference, 6)
        low = round(max(difference - margin, -2.0), 6)
        high = round(min(difference + margin, 2.0), 6)
    return Figure(
        n_left=left.n,
        n_right=right.n,
        weight_left=round(left.weight, 6),
        weight_right=round(right.weight, 6),
        mean_left=round(left.mean, 6) if left.n else None,
        mean_right=round(right.mean, 6) if right.n else None,
        bias=bias,
        low=low,
        high=high,
        status=status,
    )


def _margin(left: _Side, right: _Side, clusters: int) -> float:
    pull_left, df_left = left.spread(clusters)
    pull_right, df_right = right.spread(clusters)
    # An author who writes about both sides moves both means, so the two pulls are netted.
    variance = float(np.square(pull_right - pull_left).sum())
    seen_left, seen_right = float(pull_left @ pull_left), float(pull_right @ pull_right)
    part_left = max(seen_left, left.least_variance)
    part_right = max(seen_right, right.least_variance)
    variance += (part_left - seen_left) + (part_right - seen_right)
    variance = max(variance, left.least_variance + right.least_variance)
    df = (part_left + part_right) ** 2 / (part_left**2 / df_left + part_right**2 / df_right)
    df = min(df, len(np.union1d(left.cluster, right.cluster)) - 1)
    return float(stdtrit(max(df, 1.0), 0.975)) * variance**0.5
