"""Joins the terms that spell one thing, and makes a concept of them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from ..lexicon.entries import form_of
from ..lexicon.schema import ConceptFile
from .terms import StopWords, Term
from .tokens import Tokens

# A short form is among this many terms that have the most similar contexts to its long form.
_NEIGHBOURS = 5

Link = tuple[Term, Term]


@dataclass(frozen=True, eq=False)
class Candidate:
    """A concept that may turn out to be biased."""

    # The commonest first.
    terms: tuple[Term, ...]
    # Names and common phrases that hold one of its words: "White House", "toilet paper".
    not_in: tuple[str, ...]
    exemplars: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        """As a word list's id."""
        return re.sub(r"\W+", "-", self.terms[0].text.replace("@", "at-")).strip("-")[:64]

    @property
    def words(self) -> tuple[str, ...]:
        return tuple(each.text for each in self.terms)

    @property
    def mentions(self) -> int:
        return sum(len(each.places) for each in self.terms)

    @property
    def senses(self) -> list[dict[str, Any]]:
        """As a word list's blocks."""
        found = [{"words": [it.text], "case": it.case} for it in self.terms if it.case != "any"]
        return found + [{"words": [*self.words], "not_in": [*self.not_in]}] * bool(self.not_in)

    def word_list(self, lang: str) -> ConceptFile:
        concept = {"id": self.name, "words": self.words, "exemplars": self.exemplars}
        return msgspec.convert(
            {"lang": lang, "concepts": [concept], "senses": self.senses}, ConceptFile
        )


def joined(tokens: Tokens, terms: Sequence[Term]) -> list[Candidate]:
    """The most mentioned first, as the terms are."""
    same = DisjointSet(terms)
    for links in (_same_letters, _full_names, _short_forms):
        for one, other in links(tokens, terms):
            same.merge(one, other)
    groups, longer = defaultdict(list), defaultdict(list)
    for term in terms:
        groups[same[term]].append(term)
        for size in range(1, term.size if not term.only_modifies else 0):
            for at in range(term.size - size + 1):
                longer[term.words[at : at + size]].append(term)

    def is_other_thing(phrase: Term, term: Term) -> bool:
        # "Senate Democrats" are Democrats.
        is_plural = term.text.endswith("s") and term.words[-1][:-1] in tokens.words
        if is_plural and phrase.words[-1] == term.words[-1]:
            return False
        return phrase.is_name or len(phrase.places) > len(term.places) / 2

    def candidate(own: list[Term]) -> Candidate:
        pairs = ((it, term) for term in own for it in longer[term.words] if it not in own)
        others = {phrase.text for phrase, term in pairs if is_other_thing(phrase, term)}
        others.update(it for term in own for it in _false_forms(tokens, term))
        distinct = {form_of(term.text): term for term in own[::-1]}
        return Candidate(tuple(it for it in own if it in distinct.values()), tuple(sorted(others)))

    found = [candidate(own) for own in groups.values() if not all(it.only_modifies for it in own)]
    return sorted(found, key=lambda each: -each.mentions)


def _false_forms(tokens: Tokens, term: Term) -> Iterator[str]:
    """Function words that a list would take for it: "does" for "DOE", "haven't" for "Haven"."""
    language, word = tokens.language, term.text.lower()
    function_words = language.discovery.function_word_set
    yield from language.support.inflections(word, "noun").intersection(function_words)
    if word.endswith("n") and word[:-1] in function_words:
        yield f"{word}'t"


def _same_letters(tokens: Tokens, terms: Sequence[Term]) -> Iterator[Link]:
    """Plurals, and tags such as #SupremeCourt."""
    first: dict[tuple[str, bool], Term] = {}
    nouns = {term.words for term in terms if not term.is_name and not term.is_tag}
    for term in terms:
        letters = "".join(term.spelt_out)
        # COVID-19 is COVID.
        stem = letters.rstrip("0123456789")
        # @ENERGY is an agency, and ICE is no ice.
        is_apart = (term.is_handle or term.case in ("capital", "upper")) and term.spelt_out in nouns
        yield first.setdefault((stem if len(stem) > 4 else letters, is_apart), term), term
    for (letters, is_apart), term in first.items():
        for form in sorted(tokens.language.support.inflections(letters, "noun")):
            plural = first.get((form, is_apart))
            # "AIDS" and "UPS" are no plurals.
            if plural and not plural.text.isupper() and term.is_name == plural.is_name:
                yield term, plural


def _full_names(tokens: Tokens, terms: Sequence[Term]) -> Iterator[Link]:
    """A surname, and the same after titles or its commonest given name. Others may be relatives."""
    titles, stop_words = {*tokens.language.discovery.titles.split()}, StopWords(tokens.language)
    surnames = {it.words[0]: it for it in terms if it.is_name and it.size == 1}
    given_names: dict[str, list[str]] = {}

    def is_given_name(word: str) -> bool:
        """Unlike the first words of "West Virginia" and "Senate Democrats"."""
        places = tokens.find([word])
        opens_names = min(tokens.capitalised(places, 1), tokens.capitalised(places + 1, 1)) > 0.5
        return opens_names and not stop_words.exclude([word], is_name=True)

    for term in sorted(terms, key=lambda it: it.is_handle):
        *before, last = term.spelt_out
        if before and (term.is_name or term.is_handle) and last in surnames.keys() - titles:
            given = [word for word in before if word not in titles]
            if len(given) == 1 and not term.is_handle and is_given_name(given[0]):
                given_names.setdefault(last, given)
            if given in ([], given_names.get(last)):
                yield surnames[last], term


def _short_forms(tokens: Tokens, terms: Sequence[Term]) -> Iterator[Link]:
    """Initials and clipped words, such as "NJ" and "Dems", if they are used as the long form is."""
    vectors = tokens.context_vectors([(it.size, it.places) for it in terms])
    similar = (vectors @ vectors.T).toarray()
    nearest = np.argsort(-similar, axis=1, kind="stable")[:, 1 : _NEIGHBOURS + 1]
    for at, short in enumerate(terms):
        for long in (terms[it] for it in nearest[at] if at in nearest[it]):
            *start, last = short.words
            stem, initials = last.removesuffix("s"), "".join(it[0] for it in long.words)
            is_clipped = [*long.words[:-1]] == start and long.words[-1].startswith(stem)
            is_clipped &= 3 <= len(stem) <= len(long.words[-1]) - 4 and last.isascii()
            # "Childhood" is rarer than "child", and no longer form of it.
            is_clipped &= len(short.places) < len(long.places)
            if is_clipped or (short.text.isupper() and short.words == (initials,)):
                yield long, short
