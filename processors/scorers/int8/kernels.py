"""The steps between the encoder's 8-bit products, compiled so that each passes over a token once.

As separate operators of ONNX Runtime they take longer than the products themselves. Every row is a
token, and no step mixes two rows. Sums are in float64, so that their order leaves no trace.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
import numpy as np

from .lanes import LANES, fill, load, store

Array = np.ndarray

HEAD_WIDTH = 32

_F = np.float32
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"nnan", "nsz", "contract"}}
_ROWS, _WHOLE, _SUMS = "f4[:, ::1]", "u1[:, ::1]", "i4[:, ::1]"
# For the normal distribution, to 1.5e-7: Abramowitz and Stegun, formula 26.2.19.
_D1, _D2, _D3, _D4, _D5, _D6 = map(
    _F, (0.0498673470, 0.0211410061, 0.0032776263, 0.0000380036, 0.0000488906, 0.0000053830)
)


def _compiled(*types: str) -> Callable[[Any], Any]:
    def compile_(function: Any) -> Any:
        signature = f"void({', '.join(types)})"
        try:
            return numba.njit(signature, cache=True, **_OPTIONS)(function)
        except Exception:
            # Numba's cache is damaged or cannot be written, which must only cost time. Emptied,
            # it serves again from the next start on.
            with suppress(Exception):
                numba.njit(cache=True)(function).recompile()
            return numba.njit(signature, **_OPTIONS)(function)

    return compile_


# A call that stays a call counts references to its arrays, which costs as much as a row's work.
@numba.njit(forceinline=True, fastmath={"reassoc", "nsz"})
def _moments(row: Array) -> tuple[float, float]:
    total = squares = 0.0
    for column in range(len(row)):
        value = np.float64(row[column])
        total += value
        squares += value * value
    mean = total / len(row)
    return mean, squares / len(row) - mean * mean


@numba.njit(forceinline=True, **_OPTIONS)
def _round(row: Array, whole: Array, scale: Array) -> None:
    """Spreads the row over 0 to 255. `scale` gets the size of a step, and the value of 0."""
    # The bits of floats, with those of the negative ones flipped, sort as the floats do. The
    # compiler takes many at once only when it compares whole numbers.
    bits = row.view(np.int32)
    least, most = np.int32(0x7FFFFFFF), np.int32(-0x80000000)
    for column in range(len(row)):
        key = np.int32(bits[column] ^ ((bits[column] >> 31) & 0x7FFFFFFF))
        least, most = min(least, key), max(most, key)
    low = np.int32(least ^ ((least >> 31) & 0x7FFFFFFF)).view(np.float32)
    high = np.int32(most ^ ((most >> 31) & 0x7FFFFFFF)).view(np.float32)
    step = (high - low) / _F(255) + _F(1e-12)
    inverse = _F(1) / step
    for column in range(len(row)):
        whole[column] = np.int32((row[column] - low) * inverse + _F(0.5))
    scale[0], scale[1] = step, low


@numba.njit(inline="always", **_OPTIONS)
def _restored(sums: Array, scales: Array, outputs: Array, token: int, column: int) -> Any:
    """One output of a linear layer. `outputs` holds each one's step, sum of weights and bias."""
    scaled = _F(sums[token, column]) * scales[token, 0] * outputs[0, column]
    return scaled + scales[token, 1] * outputs[1, column] + outputs[2, column]


@_compiled(_ROWS, _ROWS, _WHOLE, _ROWS)
def quantise(values: Array, inputs: Array, whole: Array, scales: Array) -> None:
    """`inputs` holds each channel's calibrated centre and the inverse of its factor."""
    row = np.empty(values.shape[1], _F)
    for token in range(len(values)):
        for column in range(len(row)):
            row[column] = (values[token, column] - inputs[0, column]) * inputs[1, column]
        _round(row, whole[token], scales[token])


@numba.njit(forceinline=True, **_OPTIONS)
def _normalise(row: Array, norm: Array, epsilon: float) -> None:
    mean, variance = _moments(row)
    centre, inverse = _F(mean), _F(1 / np.sqrt(variance + epsilon))
    for column in range(len(row)):
        row[column] = (row[column] - centre) * inverse * norm[0, column] + norm[1, column]


@_compiled(_ROWS, _ROWS, "f8")
def normalise(values: Array, norm: Array, epsilon: float) -> None:
    """Layer normalisation, in place. `norm` holds each channel's gain and shift."""
    for token in range(len(values)):
        _normalise(values[token], norm, epsilon)


@_compiled(_SUMS, _ROWS, _ROWS, _ROWS, _ROWS, "f8")
def add_and_normalise(
    sums: Array, scales: Array, outputs: Array, values: Array, norm: Array, epsilon: float
) -> None:
    for token in range(len(sums)):
        for column in range(sums.shape[1]):
            values[token, column] += _restored(sums, scales, outputs, token, column)
        _normalise(values[token], norm, epsilon)


@numba.njit(inline="always", **_OPTIONS)
def _multiply(left: Array, right: Array, product: Array) -> None:
    """Of matrices, the last two as wide as the lanes. Four rows at once keep the processor busy."""
    last = len(left) - 1
    for a in range(0, len(left), 4):
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        first = second = third = fourth = fill(0)
        for at in range(left.shape[1]):
            row = load(right, at)
            first, second = row * left[a, at] + first, row * left[b, at] + second
            third, fourth = row * left[c, at] + third, row * left[d, at] + fourth
        store(product, a, first)
        store(product, b, second)
        store(product, c, third)
        store(product, d, fourth)


@numba.njit(inline="always", **_OPTIONS)
def _softmax(scores: Array) -> None:
    """Down each column. The exponential is the 64th power of a Taylor series, good to 1e-5."""
    most, total = load(scores, 0), fill(0)
    for row in range(len(scores)):
        most = max(most, load(scores, row))
    for row in range(len(scores)):
        x = max(load(scores, row) - most, -30) * (1 / 64)
        power = (((x * (1 / 24) + 1 / 6) * x + 1 / 2) * x + 1) * x + 1
        for _ in range(6):
            power = power * power
        store(scores, row, power)
        total = total + power
    inverse = fill(1) / total
    for row in range(len(scores)):
        store(scores, row, load(scores, row) * inverse)


@_compiled(_SUMS, _ROWS, _ROWS, "i8[::1]", _ROWS)
def attend(sums: Array, scales: Array, outputs: Array, ends: Array, mixed: Array) -> None:
    """Self-attention within each text, from the sums of all heads' queries, keys and values."""
    start, width = 0, mixed.shape[1]
    queries = np.zeros((HEAD_WIDTH, LANES), _F)
    for end in ends:
        made, scores = np.empty((end - start, 3 * width), _F), np.empty((end - start, LANES), _F)
        for token in range(len(made)):
            for column in range(3 * width):
                made[token, column] = _restored(sums, scales, outputs, start + token, column)
        for head in range(0, width, HEAD_WIDTH):
            keys = made[:, width + head : width + head + HEAD_WIDTH]
            # Each lane takes one query, and then one column of the head's values.
            for first in range(0, len(made), LANES):
                given = made[first : first + LANES, head : head + HEAD_WIDTH]
                for lane in range(len(given)):
                    for column in range(HEAD_WIDTH):
                        queries[column, lane] = given[lane, column]
                _multiply(keys, queries, scores)
                _softmax(scores)
                for column in range(head, head + HEAD_WIDTH, LANES):
                    values, found = made[:, 2 * width + column :], mixed[start + first :, column:]
                    _multiply(scores[:, : len(given)].T, values, found)
        start = end


@_compiled(_ROWS, "i8[::1]", "b1[::1]", "f8[:, :, ::1]")
def pool(states: Array, ends: Array, is_target: Array, means: Array) -> None:
    """Adds each text's mean state, and its target's, which with no target is the same."""
    start = 0
    for text, end in enumerate(ends):
        targets = is_target[start:end].sum()
        for token in range(start, end):
            plain = 1 / (end - start)
            aimed = is_target[token] / targets if targets else plain
            for column in range(states.shape[1]):
                means[text, 0, column] += plain * states[token, column]
                means[text, 1, column] += aimed * states[token, column]
        start = end


@_compiled(_SUMS, _ROWS, _ROWS, _ROWS, _WHOLE, _ROWS)
def activate(
    sums: Array, scales: Array, outputs: Array, inputs: Array, whole: Array, next_scales: Array
) -> None:
    """From one layer's sums, through GELU, to the next layer's whole numbers."""
    row = np.empty(sums.shape[1], _F)
    for token in range(len(sums)):
        for column in range(len(row)):
            value = _restored(sums, scales, outputs, token, column)
            x = min(abs(value), _F(8))
            power = _F(1) + x * (_D1 + x * (_D2 + x * (_D3 + x * (_D4 + x * (_D5 + x * _D6)))))
            for _ in range(4):
                power *= power
            activated = max(value, _F(0)) - _F(0.5) * x / power
            row[column] = (activated - inputs[0, column]) * inputs[1, column]
        _round(row, whole[token], next_scales[token])
