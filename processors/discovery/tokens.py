"""A corpus as one array of numbered tokens, and the words and phrases that recur in it."""

import itertools
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from ..lexicon.language import Language

Places = NDArray[np.intp]

# It stands between posts, as many times as any window reaches beyond a word.
BREAK, REACH = "\n", 6
_LONGEST_PHRASE = 4
_CONTEXT_WORDS, _CONTEXT_PLACES = 5000, 2000


class Tokens:
    def __init__(self, texts: Iterable[str], language: Language) -> None:
        self.language, numbers = language, defaultdict[str, int](itertools.count().__next__)
        flat, ends, gap = array("i", [numbers[BREAK]] * REACH), [], [BREAK] * REACH
        for text in texts:
            flat.extend(map(numbers.__getitem__, language.support.tokens(text) + gap))
            ends.append(len(flat))
        # Each token as it was written, by its number.
        self.spellings, self._ends = list(numbers), np.array(ends)
        self.spelling = np.frombuffer(flat, np.int32)
        # A word is a spelling in lower case.
        words = defaultdict[str, int](itertools.count().__next__)
        self._word_of = np.array([words[each.lower()] for each in self.spellings], np.int32)
        self.word, self.words = self._word_of[self.spelling], dict(words)
        self.counts = np.bincount(self.word)
        self._is_capital = np.array([each[0].isupper() for each in self.spellings])
        self._is_stop = np.array([each in f'{BREAK}.!?:"“' for each in self.spellings])

    def posts(self, places: Places) -> Places:
        return self._ends.searchsorted(places, "right")

    def find(self, words: Sequence[str]) -> Places:
        """Where these words start, in any case."""
        first, *rest = (self.words.get(word, -1) for word in words)
        places = np.flatnonzero(self.word == first)
        for offset, word in enumerate(rest, 1):
            places = places[self.word[places + offset] == word]
        return places

    def written(self, start: int, end: int) -> list[str]:
        return [self.spellings[each] for each in self.spelling[max(start, 0) : end].tolist()]

    def windows(self, places: Places, size: int, reach: int = REACH) -> NDArray[np.int32]:
        """A row for each place, with the words before and after the `size` that start there."""
        return self.word[places[:, None] + [*range(-reach, 0), *range(size, size + reach)]]

    def capitalised(self, places: Places, size: int) -> float:
        """The share of these phrases that are written as names, of those that open no sentence."""
        own = places[~self._is_stop[self.spelling[places - 1]]]
        both = (
            self._is_capital[self.spelling[own]] & self._is_capital[self.spelling[own + size - 1]]
        )
        return float(both.mean()) if len(own) else 0.0

    def by_case(self, places: Places) -> tuple[Places, Places]:
        """Those with a capital that no sentence's start or longer name explains, and with none."""
        before, own, after = (self.spelling[places + step] for step in (-1, 0, 1))
        is_explained = self._is_stop[before] | self._is_capital[before] | self._is_capital[after]
        return places[self._is_capital[own] & ~is_explained], places[~self._is_capital[own]]

    def phrases(self, least: int) -> Iterator[tuple[int, Places]]:
        """Runs of content words, as their length and places. Only a frequent run is extended."""
        about = self.language.discovery
        is_content = np.array([*map(about.is_content, self.spellings)])
        # As in "Build Back Better" and "Bank of England".
        may_follow = is_content | [
            (len(it) > 1 and it.istitle()) or it in about.name_links for it in self.spellings
        ]
        places = np.flatnonzero(is_content[self.spelling])
        keys = self.word[places].astype(np.int64)
        for size in range(1, _LONGEST_PHRASE + 1):
            order = np.argsort(keys, kind="stable")
            places, keys = places[order], keys[order]
            starts = np.flatnonzero(np.diff(keys, prepend=-1))
            counts = np.diff(starts, append=len(keys))
            for start, count in zip(starts[counts >= least], counts[counts >= least], strict=True):
                yield size, places[start : start + count]
            goes_on = np.repeat(counts >= least, counts) & may_follow[self.spelling[places + size]]
            places, number = places[goes_on], np.repeat(np.arange(len(starts)), counts)[goes_on]
            keys = number * len(self.words) + self.word[places + size]

    def context_vectors(self, phrases: Sequence[tuple[int, Places]]) -> csr_array:
        """Unit vectors that are near for phrases that have the same words beside them.

        They hold the positive pointwise mutual information with each common word at each of four
        positions (Levy, Goldberg and Dagan 2015).
        """
        rank = np.minimum(np.argsort(np.argsort(-self.counts, kind="stable")), _CONTEXT_WORDS)
        width, rows, columns = _CONTEXT_WORDS + 1, [], []
        for row, (size, places) in enumerate(phrases):
            own = rank[self.windows(places[:_CONTEXT_PLACES], size, 2)] + np.arange(4) * width
            columns.append(own.ravel())
            rows.append(np.full(own.size, row))
        cells = np.concatenate(rows), np.concatenate(columns)
        found = csr_array((np.ones(len(cells[0])), cells), (len(phrases), 4 * width)).tocoo()
        row, column = found.coords
        smoothed = np.bincount(column, found.data) ** 0.75
        expected = np.bincount(row, found.data)[row] * smoothed[column] / smoothed.sum()
        found.data = np.log(found.data / expected).clip(0) * (found.data > 1)
        found.data /= np.sqrt(np.bincount(row, found.data**2))[row] + 1e-9
        return found.tocsr()
