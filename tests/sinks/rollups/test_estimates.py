"""The figures of many periods at once equal those of each by itself."""

import numpy as np
import pytest

from biaswatch.processors.stats.bias import Sample, estimate
from biaswatch.processors.stats.near_copies import SKETCH_BYTES
from biaswatch.sinks.rollups.estimates import estimates


@pytest.mark.parametrize("paired", [True, False])
@pytest.mark.parametrize("cap", [None, 2])
@pytest.mark.parametrize("days", [1, 7, 30])
def test_they_are_equal_with_near_copies_floods_and_statements_of_format_5(paired, cap, days):
    chance, count = np.random.default_rng(days), 900
    # Each version of a text differs a little more from its first, so that likeness forms chains.
    text, version = chance.zipf(1.4, count) % 200, chance.integers(0, 4, count)
    sketches = chance.integers(1, 256, (200, 4, SKETCH_BYTES), np.uint8)
    for later in (1, 2, 3):
        same = slice(0, 64 - 12 * later), slice(76 - 12 * later, 64)
        for part in same:
            sketches[:, later, part] = sketches[:, later - 1, part]
    is_new = chance.random(count) < 0.9
    sample = Sample(
        right=(chance.random(count) < 0.5) | (not paired),
        score=chance.uniform(-1, 1, count).round(6),
        day=chance.exponential(25, count).astype(np.int64),
        author=chance.integers(0, 12, count, np.uint64),
        wording=(4 * text + version + 1).astype(np.uint64) << np.where(is_new, 8, 32).astype("u8"),
        post=np.arange(1, count + 1, dtype=np.uint64) * is_new,
        sketch=sketches[text, version] * is_new[:, None],
        paired=paired,
    )
    period = sample.day // days
    periods = [np.flatnonzero(period == each) for each in np.unique(period)]
    expected = [estimate(sample[rows], cap, 5) for rows in periods]
    assert [*estimates(sample, periods, cap, 5)] == expected
    assert {each.status for each in expected} >= {"ok", "too_few_statements"}
