"""Vectors for words and phrases, from the sentence encoder that our scorer was trained from."""

from collections.abc import Sequence

import numpy as np

from ..scorers.adapter import SENTIMENT, Adapter
from ..scorers.int8.network import QuantisedNetwork
from ..scorers.tokenizer import ViewTokenizer


class PhraseEncoder:
    """It runs in 8-bit integers on a CPU, and so needs no torch."""

    def __init__(self) -> None:
        base = Adapter(SENTIMENT).undone()
        self._tokenizer = ViewTokenizer(base.base_file("tokenizer.json"), base.tokens)
        self._network, self._known = QuantisedNetwork(base), dict[str, np.ndarray]()

    def __call__(self, phrases: Sequence[str]) -> np.ndarray:
        """A unit vector for each."""
        new = [each for each in dict.fromkeys(phrases) if each not in self._known]
        runs = self._network.features(self._tokenizer.as_written(new))
        means = (row[: len(row) // 2] for run in runs for row in run)
        self._known |= zip(new, (it / np.linalg.norm(it) for it in means), strict=True)
        return np.array([self._known[each] for each in phrases], np.float32)
