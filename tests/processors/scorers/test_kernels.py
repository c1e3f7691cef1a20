import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.special import ndtr, softmax

from biaswatch.processors.scorers.int8 import kernels

pytestmark = pytest.mark.slow

WIDTH = 70
UNCHANGED = np.stack([np.zeros(WIDTH), np.ones(WIDTH)]).astype(np.float32)
rows = arrays(np.float32, (3, WIDTH), elements=st.floats(-50, 50, width=32))


def rounded(kernel, *given):
    """What the whole numbers stand for, and the size of each row's step."""
    whole, scales = np.empty((3, WIDTH), np.uint8), np.empty((3, 2), np.float32)
    kernel(*given, UNCHANGED, whole, scales)
    return whole * scales[:, :1] + scales[:, 1:], scales[:, :1]


@given(rows)
def test_a_value_is_rounded_to_the_nearest_of_256_steps_of_its_own_row(values):
    found, step = rounded(kernels.quantise, values)
    assert step[:, 0] == pytest.approx(np.ptp(values, axis=1) / 255, abs=1e-6)
    assert (abs(found - values) <= step / 2 + 1e-4).all()


@given(arrays(np.int32, (3, WIDTH), elements=st.integers(-12_000, 3000)))
def test_the_activation_is_gelu(sums):
    outputs = np.stack([np.ones(WIDTH), np.zeros(WIDTH), np.zeros(WIDTH)]).astype(np.float32)
    found, step = rounded(kernels.activate, sums, np.float32([[0.001, 0]] * 3), outputs)
    assert (abs(found - sums / 1000 * ndtr(sums / 1000)) <= step / 2 + 1e-5).all()


@given(rows)
def test_normalising_gives_each_row_no_mean_and_a_unit_variance(values):
    wide = values.astype(float)
    expected = (wide - wide.mean(1, keepdims=True)) / np.sqrt(wide.var(1, keepdims=True) + 0.01)
    kernels.normalise(values, UNCHANGED[::-1].copy(), 0.01)
    assert values == pytest.approx(expected, abs=1e-3)


@given(arrays(np.int32, (7, 192), elements=st.integers(-300, 300)), st.integers(1, 6))
def test_attention_is_a_softmax_within_each_text_and_head(sums, cut):
    outputs = np.stack([np.ones(192), np.zeros(192), np.zeros(192)]).astype(np.float32)
    mixed = np.empty((7, 64), np.float32)
    kernels.attend(sums, np.float32([[0.01, 0]] * 7), outputs, np.array([cut, 7]), mixed)
    for text, found in zip(np.split(sums / 100, [cut]), np.split(mixed, [cut]), strict=True):
        query, key, value = text.reshape(-1, 3, 2, 32).transpose(1, 2, 0, 3)
        expected = softmax(query @ key.swapaxes(1, 2), axis=2) @ value
        assert found == pytest.approx(expected.swapaxes(0, 1).reshape(-1, 64), abs=2e-3)


def test_a_damaged_cache_of_compiled_code_is_emptied(tmp_path, monkeypatch):
    def double(values):
        values[0] *= 2

    def doubled():
        kernel = kernels._compiled("f4[::1]")(double)
        kernel(values := np.ones(1, np.float32))
        return values[0], bool(kernel.stats.cache_hits)

    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    assert doubled() == (2, False)
    for path in tmp_path.rglob("*.nb?"):
        path.write_bytes(b"damaged")
    assert [doubled() for _ in range(3)] == [(2, False), (2, False), (2, True)]
