"""`estimate` for each period of a series. An archive has thousands, mostly of a few statements,
so what they can share is computed once. A test holds each figure equal to that of `estimate`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ...processors.stats.bias import BiasEstimate, Sample, estimate, weights
from ...processors.stats.near_copies import HASHES


def estimates(
    sample: Sample, periods: Sequence[NDArray[np.intp]], cap: int | None, least: int
) -> Iterator[BiasEstimate]:
    """`periods` are the rows of each, and no day is in two. The sample is not that of a group."""
    if not periods:
        return
    period = np.repeat(np.arange(len(periods)), [*map(len, periods)])
    sample = _with_texts(sample[np.concatenate(periods)], period, cap)
    weight, side = weights(sample, cap), 2 * period + sample.right
    order = np.argsort(side, kind="stable")
    weight, score = weight[order], sample.score[order]
    cuts = np.searchsorted(side[order], np.arange(2 * len(periods) + 1)).tolist()

    def cell(start: int, end: int) -> tuple[int, float, float | None]:
        if start == end:
            return 0, 0.0, None
        total = float((own := weight[start:end]).sum())
        return end - start, round(total, 6), round(float(own @ score[start:end]) / total, 6)

    for start, middle, end in zip(cuts[::2], cuts[1::2], cuts[2::2], strict=False):
        left, right = cell(start, middle), cell(middle, end)
        if right[1] < least or (sample.paired and left[1] < least):
            n, total, mean = zip(left, right, strict=True)
            yield BiasEstimate(*n, *total, *mean, None, None, None, "too_few_statements")  # pyright: ignore
        else:
            yield estimate(sample[np.arange(start, end)], cap, least)


def _with_texts(sample: Sample, period: NDArray[np.intp], cap: int | None) -> Sample:
    """Finds the near-copies of all periods in one pass, and puts them in the wordings' place.

    Each period's hashes get a mask of its own, so that they equal none of another period's.
    """
    if cap is None or sample.sketch is None:
        return sample
    masks = np.random.default_rng(0).integers(0, 256, (period[-1] + 1, HASHES), np.uint8)
    sketch = sample.sketch.copy()
    sketch[:, :HASHES] ^= masks[period] * sketch.any(axis=1, keepdims=True)
    wording = sample.wording ^ masks.view(np.uint64)[period, 0]
    return replace(
        sample, wording=replace(sample, wording=wording, sketch=sketch).text, sketch=None
    )
