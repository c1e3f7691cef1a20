"""Finds listed words, so that only sentences that could be statements reach the parser."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

from ahocorasick_rs import AhoCorasick

from .lexicon import Entry, Language, Target
from .text import fold

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Hit(Generic[T]):
    start: int
    end: int
    value: T


class _Search(Generic[T]):
    """Whole-word search for many phrases. Spaces around each keep the boundary test in Rust."""

    def __init__(self, phrases: Iterable[tuple[str, T]]) -> None:
        self._phrases = list(phrases)
        self._automaton = AhoCorasick([f" {phrase} " for phrase, _ in self._phrases])

    def find(self, folded: str) -> list[Hit[T]]:
        found = self._automaton.find_matches_as_indexes(f" {folded} ", overlapping=True)
        return [Hit(start, end - 2, self._phrases[index][1]) for index, start, end in found]


class Gate:
    def __init__(self, language: Language) -> None:
        self._attributes = _Search(
            (form, entry) for entry in language.attributes for form in entry.forms
        )
        self._targets = _Search(
            (form, (pair.id, target))
            for pair in language.pairs
            for target in pair.targets
            for form in target.entry.forms
        )

    def passes(self, text: str) -> bool:
        """Whether the text holds both a target word and an attribute word."""
        folded = fold(text)
        return bool(self._targets.find(folded) and self._attributes.find(folded))

    def attributes(self, text: str) -> list[Hit[Entry]]:
        return self._attributes.find(fold(text))

    def targets(self, text: str) -> dict[str, list[Hit[Target]]]:
        """Each pair's target words in text order. Where two overlap, the earlier, longer wins."""
        by_pair: dict[str, list[Hit[Target]]] = {}
        for hit in sorted(self._targets.find(fold(text)), key=lambda hit: (hit.start, -hit.end)):
            pair, target = hit.value
            hits = by_pair.setdefault(pair, [])
            if not hits or hit.start >= hits[-1].end:
                hits.append(Hit(hit.start, hit.end, target))
        return by_pair
