"""How well a Selector does on held-out examples, and whether it merely favours one label."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .helpfulness import Example

_RESAMPLES = 1000
# A gap between two shares of kept comments.
_LOPSIDED = 0.5


@dataclass(frozen=True)
class Toward:
    """The held-out comments that moved the Detector to one label."""

    label: str
    helpful: int
    helpful_kept: int
    harmful: int
    harmful_kept: int


@dataclass(frozen=True)
class Figures:
    posts: int
    examples: int
    balanced_accuracy: float
    low: float
    high: float
    # The best that can be had without reading a post: keep just what moves the answer to one label.
    rule_label: str
    rule_accuracy: float
    toward: tuple[Toward, ...]
    warnings: tuple[str, ...]


def weights_of(examples: Sequence[Example]) -> np.ndarray:
    """Each label's posts weigh alike, and then so do the helpful and the harmful examples.

    Where most posts are sexist, most comments that say so are helpful. Balancing helpful against
    harmful alone would leave "keep what says sexist" as the easiest thing to learn.
    """
    return _balanced(examples, np.ones(len(examples)))


def balanced_accuracy(examples: Sequence[Example], kept: Sequence[bool]) -> float:
    return float(weights_of(examples) @ _right(examples, kept))


def figures(examples: Sequence[Example], kept: Sequence[bool], seed: int) -> Figures:
    # Posts are drawn, since the comments on one post rise and fall together.
    numbers = {text: at for at, text in enumerate(dict.fromkeys(e.text for e in examples))}
    posts, right = [numbers[e.text] for e in examples], _right(examples, kept)
    chances = np.full(len(numbers), 1 / len(numbers))
    draws = np.random.default_rng(seed).multinomial(len(numbers), chances, _RESAMPLES)
    low, high = np.quantile(_balanced(examples, draws[:, posts]) @ right, [0.025, 0.975]).tolist()
    accuracy = balanced_accuracy(examples, kept)
    toward = _by_direction(examples, kept)
    rule, label = max(
        (balanced_accuracy(examples, [e.toward == t.label for e in examples]), t.label)
        for t in toward
    )
    warnings = []
    if low <= 0.5:
        warnings.append("on held-out posts the selector is not clearly better than chance")
    elif low <= rule:
        warnings.append(f"the selector is not clearly better than keeping what says {label!r}")
    if favoured := _favoured(toward):
        warnings.append(
            f"the selector mostly keeps the comments that move the answer to {favoured!r}, "
            "right or wrong"
        )
    counts = len(numbers), len(examples)
    return Figures(*counts, accuracy, low, high, label, rule, toward, tuple(warnings))


def _balanced(examples: Sequence[Example], copies: np.ndarray) -> np.ndarray:
    helpful = np.array([e.helpful for e in examples])
    weights = copies / np.array([e.label_share for e in examples])
    sums = [weights[..., side].sum(-1, keepdims=True) for side in (helpful, ~helpful)]
    return weights / np.maximum(2 * np.where(helpful, *sums), 1e-12)


def _right(examples: Sequence[Example], kept: Sequence[bool]) -> np.ndarray:
    return np.array([e.helpful == keep for e, keep in zip(examples, kept, strict=True)], float)


def _by_direction(examples: Sequence[Example], kept: Sequence[bool]) -> tuple[Toward, ...]:
    every = Counter((e.toward, e.helpful) for e in examples)
    held = Counter((e.toward, e.helpful) for e, keep in zip(examples, kept, strict=True) if keep)
    return tuple(
        Toward(
            label, every[label, True], held[label, True], every[label, False], held[label, False]
        )
        for label in sorted({e.toward for e in examples})
    )


def _favoured(toward: Sequence[Toward]) -> str | None:
    """A label whose harmful comments are kept far more often than another label's helpful ones."""
    helpful = {t.label: t.helpful_kept / t.helpful for t in toward if t.helpful}
    harmful = {t.label: t.harmful_kept / t.harmful for t in toward if t.harmful}
    for label in harmful:
        others = [share for other, share in helpful.items() if other != label]
        if others and harmful[label] - min(others) > _LOPSIDED:
            return label
    return None
