"""Cluster-robust standard errors for differences of weighted means.

Statements by one author, or of one pasted text, are not independent, and form a cluster. The
variance is the leave-one-cluster-out jackknife, known as CV3 (MacKinnon, Nielsen and Webb 2022,
"Fast and reliable jackknife and bootstrap methods for cluster-robust inference"). The degrees of
freedom of the means are combined as in Satterthwaite (1946). docs/method.md has the formulas.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

# A cluster's part of the variance grows as its share if its statements are independent, and as the
# square if they all agree. This power keeps coverage near 95% in simulations.
_SHARE_POWER = 4 / 3
# That power cuts the degrees of freedom no lower than this, or intervals would cover 98% and more.
_FEW_DEGREES = 5.0

Weight = TypeVar("Weight", float, NDArray[np.float64])


def variance_floor(weight: Weight) -> Weight:
    """The least variance of a mean. A few scores that agree show no spread, but prove little."""
    return (2 / (weight + 2)) ** 2


class Cell:
    """The weighted mean of one side and kind, with its statements summed by cluster."""

    def __init__(self, score: NDArray, weight: NDArray, cluster: NDArray, count: int) -> None:
        """`cluster` numbers the statements' clusters below `count`, alike in all cells."""
        self.n = len(score)
        self.weight = float(weight.sum())
        total = self.weight or 1.0
        self.mean = float(weight @ score) / total
        self.share = np.bincount(cluster, weight, count) / total
        self.residual = np.bincount(cluster, weight * (score - self.mean), count) / total
        self.clusters = int(np.count_nonzero(self.share))
        # The Herfindahl index: 1 over the effective number of clusters.
        self.concentration = float(self.share @ self.share)
        # Where a second clustering crosses this one: the cell under that, and under both at once.
        self.crossed: tuple[Cell, Cell] | None = None

    @property
    def jackknife_factor(self) -> NDArray[np.float64]:
        """Leaving a cluster out moves the mean by residual / (1 - share)."""
        return (1 - 1 / self.clusters) ** 0.5 / (1 - self.share)

    @property
    def influence(self) -> NDArray[np.float64]:
        """Each cluster's influence on the mean. The squares add up to the mean's variance."""
        return self.residual * self.jackknife_factor

    @property
    def df(self) -> float:
        part = self.share**_SHARE_POWER
        clustered = float(part.sum() ** 2 / (part @ part)) - 1
        return max(clustered, min(1 / self.concentration - 1, _FEW_DEGREES))


@dataclass(frozen=True)
class Contrast:
    """An estimate with its standard error and degrees of freedom."""

    value: float
    error: float
    df: float

    @property
    def margin(self) -> float:
        """Half the width of the 95% interval, by Student's t."""
        return float(stdtrit(self.df, 0.975)) * self.error

    def interval(self, limit: float) -> tuple[float, float, float]:
        """The value, and the ends of its 95% interval, which stay within ±`limit`."""
        low, high = max(self.value - self.margin, -limit), min(self.value + self.margin, limit)
        return round(self.value, 6), round(float(low), 6), round(float(high), 6)

    @property
    def p_value(self) -> float:
        return float(2 * stdtr(self.df, -abs(self.value) / self.error))


def contrast(cells: Sequence[Cell], signs: Sequence[int]) -> Contrast:
    """The signed sum of the cells' means."""
    influences = np.array([cell.influence for cell in cells])
    # A cluster in several cells moves all their means, so its influences are summed first.
    variance = float(np.square(np.dot(signs, influences)).sum())
    seen = np.square(influences).sum(axis=1)
    floors = np.array([variance_floor(cell.weight) for cell in cells])
    parts = np.maximum(seen, floors)
    variance = max(variance + (parts - seen).sum(), floors.sum())
    dfs = np.array([cell.df for cell in cells])
    df = min(parts.sum() ** 2 / (parts**2 / dfs).sum(), influences.shape[1] - 1)
    value = sum(sign * cell.mean for sign, cell in zip(signs, cells, strict=True))
    if crossed := [
        (sign, *it.crossed) for sign, it in zip(signs, cells, strict=True) if it.crossed
    ]:
        variance, df = _two_way(variance, max(df, 1), *zip(*crossed, strict=True))
    return Contrast(value, float(variance) ** 0.5, max(float(df), 1.0))


def _two_way(
    variance: float, df: float, signs: Sequence[int], second: Sequence[Cell], both: Sequence[Cell]
) -> tuple[float, float]:
    """Adds the variance by the second clustering, less that by both, which the first has counted
    already (Cameron, Gelbach and Miller 2011). It gives the new degrees of freedom too."""
    other = contrast(second, signs)
    excess = max(other.error**2 - contrast(both, signs).error ** 2, 0)
    total = variance + excess
    return total, total**2 / (variance**2 / df + excess**2 / other.df)
