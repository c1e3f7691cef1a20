"""Random samples: of a corpus's posts, of its authors, and of each concept's mentions."""

import functools
import hashlib
import heapq
import zlib
from array import array
from collections.abc import Sequence
from datetime import tzinfo
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..core.method import DAILY_CAP, PRESETS
from ..core.periods import DAY, stamp
from ..core.records import KINDS, Kind, Post, Statement
from ..core.text import TAG, around_quotes, as_word, fold, own_words, plain
from ..extraction.matching import WordMatcher
from ..lang.zh.script import simplified
from ..lexicon.language import Pair
from ..pipeline import LanguagePipeline, Pipeline
from ..stats.near_copies import daily_groups

T = TypeVar("T")
Rows = NDArray[np.intp]

METHOD = PRESETS["mentions"]


class Reservoir(Generic[T]):
    """Keeps the items whose names have the lowest hashes, up to a total size.

    So the sample does not depend on their order, and those with one name stay or go together.
    """

    def __init__(self, room: int, seed: int = 0) -> None:
        self._room, self._seed, self._limit = room, seed, 1 << 64
        self._heap: list[tuple[int, int, int, T]] = []
        self.offered = 0

    def add(self, item: T, name: object, size: int = 1) -> None:
        digest = hashlib.blake2b(ascii((self._seed, name)).encode(), digest_size=8).digest()
        self.offered += 1
        if (rank := int.from_bytes(digest)) < self._limit:
            heapq.heappush(self._heap, (-rank, -self.offered, size, item))
            self._room -= size
        while self._heap and (self._room < 0 or -self._heap[0][0] >= self._limit):
            rank, _, size, _ = heapq.heappop(self._heap)
            self._room, self._limit = self._room + size, -rank

    @property
    def items(self) -> list[T]:
        """In a random order."""
        return [item for *_, item in sorted(self._heap, key=lambda it: it[:2], reverse=True)]


def own_text(post: Post) -> str:
    return "\n".join(around_quotes(own_words(post.text)))


class Authorship:
    """Who wrote each of some posts, and which of them the daily caps would count."""

    def __init__(self, posts: Sequence[Post]) -> None:
        texts = np.array([zlib.crc32(fold(plain(post.text)).encode()) for post in posts])
        # With no known author, the posts that have one text count as one author's.
        names = (post.author or text for post, text in zip(posts, texts.tolist(), strict=True))
        numbers = dict[object, int]()
        self.authors = np.array([numbers.setdefault(name, len(numbers)) for name in names])
        days = np.array([stamp(post.created_at)[0] // DAY for post in posts])
        self._capped = [daily_groups(each, days) for each in (self.authors, texts)]

    def within_caps(self, rows: Rows) -> Rows:
        """The positions of the first few of these posts with each author, or text, in a day.

        A sample is too thin for the caps to bind, so they are applied before it is drawn.
        """
        kept = np.arange(len(rows))
        for groups in self._capped:
            order = kept[np.argsort(groups[rows[kept]], kind="stable")]
            ranked = groups[rows[order]]
            kept = np.sort(order[np.arange(len(order)) - ranked.searchsorted(ranked) < DAILY_CAP])
        return kept


def held_out(authors: Rows, groups: Rows, chance: np.random.Generator) -> NDArray[np.bool_]:
    """The posts of half of the authors. Lots are drawn between those alike in group and volume."""
    _, first, counts = np.unique(authors, return_index=True, return_counts=True)
    order = np.lexsort((chance.random(len(first)), counts, groups[first]))
    lots = chance.integers(2, size=len(first)).repeat(2)[: len(first)]
    return ((np.arange(len(first)) + lots) % 2 == 1)[np.argsort(order)][authors]


class Mentions:
    """Finds the posts that may mention each concept, and scores them only when they are asked for.

    Each concept is measured as a backfill would measure it. The posts are in a random order, so
    the first few of any selection are a random sample.
    """

    def __init__(
        self,
        posts: Sequence[Post],
        authorship: Authorship,
        concepts: Sequence[Pair],
        models: LanguagePipeline,
        zone: tzinfo,
    ) -> None:
        self.posts, self.concepts, self.zone = posts, concepts, zone
        self.authors, self._authorship, self._models = authorship.authors, authorship, models
        self._found = self._search()
        self._measured = [dict[int, list[Statement]]() for _ in concepts]
        self._pipeline = functools.lru_cache(1)(self._new_pipeline)
        self.scored = 0

    def count(self, concept: int) -> int:
        """An estimate of the posts that mention it, from the share of hits that had its sense."""
        rows, known = self._found[concept]["explicit"], self._measured[concept]
        hits = [any(it.kind == "explicit" for it in known[row]) for row in rows if row in known]
        return round(len(rows) * sum(hits) / max(len(hits), 1))

    def rows(self, concept: int, kind: Kind = "explicit") -> Rows:
        rows = np.array(self._found[concept][kind], np.intp)
        return rows[self._authorship.within_caps(rows)]

    def statements(self, concept: int, rows: Rows, kind: Kind = "explicit") -> list[Statement]:
        known = self._measured[concept]
        if new := {id(self.posts[row]): row for row in rows.tolist() if row not in known}:
            known |= {row: [] for row in new.values()}
            measured = self._pipeline(concept).measure([self.posts[row] for row in new.values()])
            for each in measured.statements:
                known[new[id(each.post)]].append(each)
            self.scored += len(measured.statements)
        return [each for row in rows.tolist() for each in known[row] if each.kind == kind]

    def _new_pipeline(self, concept: int) -> Pipeline:
        models, own = self._models, self.concepts[concept : concept + 1]
        language = models.language.narrowed(own)
        return Pipeline([LanguagePipeline(language, METHOD, models.scorer, models.parser)], METHOD)

    def _search(self) -> list[dict[Kind, array]]:
        language = self._models.language
        found: list[dict[Kind, array]] = [
            {kind: array("i") for kind in KINDS} for _ in self.concepts
        ]
        own = zip(self.concepts, found, strict=True)
        lists = {id(target): rows[target.kind] for each, rows in own for target in each.targets}
        matcher = WordMatcher(language, self.concepts)
        for row, text in enumerate(map(own_text, self.posts)):
            words = fold(language.normalizer.with_tags(text))
            tags = fold(simplified(" ".join(map(as_word, TAG.findall(text)))))
            for rows in map(lists.__getitem__, matcher.targets_in(f"{words} {tags}")):
                if not rows or rows[-1] != row:
                    rows.append(row)
        return found
