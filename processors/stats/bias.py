"""Bias, the difference of two concepts' mean scores: the weights, the clusters and the interval.

A concept by itself has one side, whose mean then takes the place of the difference. docs/method.md
gives the formulas.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from .clustered import Cell, Contrast, contrast
from .near_copies import daily_groups, text_groups

Status = Literal["ok", "too_few_statements", "too_few_authors"]

MIN_STATEMENTS = 5
# A group with fewer on a side has no figure, which could describe a person.
MIN_GROUP_AUTHORS = 5
UNKNOWN_AUTHOR = 0


@dataclass(frozen=True)
class Sample:
    """The statements of one series, as columns. Authors, wordings and posts are hashes."""

    right: NDArray[np.bool_]
    score: NDArray[np.float64]
    day: NDArray[np.int64]
    author: NDArray[np.uint64]
    wording: NDArray[np.uint64]
    # Both are zeros for a statement that was stored with no sketch, which is then clustered by
    # author only, as it was when it was stored. None stands for all zeros.
    post: NDArray[np.uint64] | None = None
    sketch: NDArray[np.uint8] | None = None
    # For a language model's text, the word that it was asked about. Its author is the prompt. It
    # is 0 for a post, and None stands for all zeros.
    asked: NDArray[np.uint64] | None = None
    # The statements on a concept by itself are all on the right side.
    paired: bool = True
    of_group: bool = False
    # Where a store has labels: people's mean label, NaN or `PASSED_OVER`, and a number shared by
    # statements that had the same chance to be drawn for one.
    label: NDArray[np.float64] | None = None
    stratum: NDArray[np.uint64] | None = None

    def __getitem__(self, rows: NDArray) -> "Sample":
        return replace(self, **{name: column[rows] for name, column in self.columns.items()})

    @property
    def columns(self) -> dict[str, NDArray]:
        every = ((each.name, getattr(self, each.name)) for each in fields(self))
        return {name: column for name, column in every if isinstance(column, np.ndarray)}

    @property
    def audited(self) -> NDArray[np.bool_]:
        """Which statements are a language model's. It repeats itself, and is no flood for that."""
        return np.zeros(len(self.score), bool) if self.asked is None else self.asked != 0

    @property
    def signs(self) -> tuple[int, ...]:
        """Those with which the means of its `sides` enter its figure."""
        return (-1, 1) if self.paired else (1,)

    @property
    def sides(self) -> tuple[NDArray[np.bool_], ...]:
        return (~self.right, self.right) if self.paired else (self.right,)

    @property
    def withheld(self) -> bool:
        """Whether it is of a group, and a side has too few authors for its scores to be shown."""
        counts = (first_rows(self.author_or_post[rows]) for rows in self.sides)
        return self.of_group and any(len(np.unique(it)) < MIN_GROUP_AUTHORS for it in counts)

    def has_few_authors(self, rows: NDArray) -> bool:
        """Whether it is of a group, and too few wrote these rows for them to be shown apart."""
        return self.of_group and len(np.unique(self.author_or_post[rows])) < MIN_GROUP_AUTHORS

    @cached_property
    def author_or_post(self) -> NDArray[np.uint64]:
        """A post with no known author counts as an author of its own."""
        if self.post is None:
            return self.author
        return np.where(self.author == UNKNOWN_AUTHOR, self.post, self.author)

    @property
    def known_authors(self) -> int:
        return int((np.unique(self.author) != UNKNOWN_AUTHOR).sum())

    @cached_property
    def text(self) -> NDArray[np.uint64]:
        """Equal for the near-copies among these statements."""
        if self.sketch is None:
            return self.wording
        return text_groups(self.wording, self.sketch, self.day)

    def shared_text(self, cap: int | None) -> NDArray[np.uint64]:
        """The text where it can make a cluster, and elsewhere 0."""
        if cap is None or self.post is None:
            return np.zeros_like(self.wording)
        return self.text * ((self.post != 0) & ~self.audited)


@dataclass(frozen=True)
class BiasEstimate:
    """The bias and its 95% interval are None unless the status is `ok`."""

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


def estimate(sample: Sample, cap: int | None, min_statements: int = MIN_STATEMENTS) -> BiasEstimate:
    """Mean score of right minus mean score of left, with a clustered 95% interval."""
    cells, found, status = combined([(1, sample)], cap, min_statements)
    bias, low, high = found.interval(len(cells)) if found else (None, None, None)
    shown = not sample.withheld
    *left, right = (
        (cell.n, round(cell.weight, 6), round(cell.mean, 6) if cell.n and shown else None)
        for cell in cells
    )
    n, weight, mean = zip(left[0] if left else (0, 0.0, None), right, strict=True)
    return BiasEstimate(*n, *weight, *mean, bias, low, high, status)  # pyright: ignore[reportArgumentType]


def combined(
    terms: Sequence[tuple[int, Sample]], cap: int | None, min_statements: int
) -> tuple[list[Cell], Contrast | None, Status]:
    """The signed sum of the samples' figures. It is None unless the status is `ok`."""
    samples = [sample for _, sample in terms]
    signs = [sign * own for sign, sample in terms for own in sample.signs]
    cells = widest_cells(samples, cap, signs)
    if round(min(cell.weight for cell in cells), 6) < min_statements:
        return cells, None, "too_few_statements"
    if any(cell.clusters < 2 for cell in cells) or any(each.withheld for each in samples):
        return cells, None, "too_few_authors"
    return cells, contrast(cells, signs), "ok"


def weights(sample: Sample, cap: int | None) -> NDArray[np.float64]:
    """In a day, the statements of one author, or of one text, weigh at most `cap` together."""
    if cap is None:
        return np.ones(len(sample.score))
    author, day = sample.author_or_post, sample.day
    by_author = np.where(author == UNKNOWN_AUTHOR, 1, group_sizes(daily_groups(author, day)))
    most = np.maximum(by_author, group_sizes(daily_groups(sample.text, day)))
    return np.where(sample.audited, 1.0, np.minimum(1.0, cap / most))


def group_sizes(group: NDArray[np.intp]) -> NDArray[np.intp]:
    """For each row, the number of rows in its group."""
    return np.bincount(group)[group]


def first_rows(hashes: NDArray[np.uint64]) -> NDArray[np.intp]:
    """The row where each one's hash first occurs. A hash of 0 is shared with no other row."""
    # NumPy's own `return_index` takes a stable sort, which is several times slower.
    group, rows = np.unique(hashes, return_inverse=True)[1], np.arange(len(hashes))
    first = np.full(len(hashes), len(hashes))
    np.minimum.at(first, group, rows)
    return np.where(hashes == 0, rows, first[group])


def text_or_author(author: NDArray[np.intp], text: NDArray[np.intp]) -> NDArray[np.intp]:
    """Numbers each statement by its text if several authors posted that, or else by its author."""
    one = np.zeros(len(text), np.intp)
    one[text] = author
    shared = np.bincount(text, author != one[text]) > 0
    return np.where(shared[text], 2 * text + 1, 2 * author)


def clusterings(samples: Sequence[Sample], cap: int | None) -> list[NDArray[np.intp]]:
    """Cluster numbers by author and, if any text is pasted, also by `text_or_author`.

    A figure has to hold under each. Joining the two would make a single cluster of most feeds.
    Clusters are numbered in order of appearance, since the hashes differ from store to store.
    """
    author = first_rows(np.concatenate([each.author_or_post for each in samples]))
    both = text_or_author(author, first_rows(np.concatenate([s.shared_text(cap) for s in samples])))
    return [*map(_renumbered, [author] if (both == 2 * author).all() else [author, both])]


def _renumbered(cluster: NDArray[np.intp]) -> NDArray[np.intp]:
    return np.cumsum(np.bincount(cluster) > 0)[cluster] - 1


def side_cells(sample: Sample, weight: NDArray, cluster: NDArray, count: int) -> list[Cell]:
    return [Cell(sample.score[rows], weight[rows], cluster[rows], count) for rows in sample.sides]


def widest_cells(
    samples: Sequence[Sample],
    cap: int | None,
    signs: Sequence[int],
    cells_of: Callable[[Sample, NDArray, NDArray, int], list[Cell]] = side_cells,
) -> list[Cell]:
    """Each sample's sides, under the clustering that gives their sum the widest interval.

    A side on which a language model was asked about several words is clustered by those too.
    """
    weighed = [(each, weights(each, cap)) for each in samples]
    cuts = np.cumsum([len(each.score) for each in samples[:-1]], dtype=int)

    def cells(cluster: NDArray[np.intp]) -> list[Cell]:
        count, parts = cluster.max(initial=-1) + 1, np.split(cluster, cuts)
        own = zip(weighed, parts, strict=True)
        return [cell for each, part in own for cell in cells_of(*each, part, count)]

    def margin(cells: Sequence[Cell]) -> float:
        return contrast(cells, signs).margin if all(c.clusters > 1 for c in cells) else np.inf

    clusters = clusterings(samples, cap)
    widest = max(map(cells, clusters), key=margin) if clusters[1:] else cells(clusters[0])
    if any(each.audited.any() for each in samples):
        word = _renumbered(first_rows(np.concatenate([np.asarray(it.asked) for it in samples])))
        both = np.unique(word * len(word) + clusters[0], return_inverse=True)[1]
        for cell, *crossed in zip(widest, cells(word), cells(both), strict=True):
            cell.crossed = (crossed[0], crossed[1]) if crossed[0].clusters > 1 else None
    return widest
