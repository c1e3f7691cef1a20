"""The things that a corpus talks about: names, noun phrases, handles and tags."""

import functools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import dropwhile, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from ..extraction.parsing import tagged
from ..lang.normalize import tag_words
from ..lexicon.language import Language
from .tokens import BREAK, Places, Tokens

MIN_MENTIONS, MIN_AUTHORS = 20, 8
# The effective number of authors, which is 1 over the sum of their squared shares.
_MIN_VOICES = 5
# Normalised pointwise mutual information (Bouma 2009), which is 0 by chance and 1 at most.
_MIN_ASSOCIATION = 0.35
# Of this many mentions, the tagger must take so many for nouns, and so many for no mere modifier.
_TAGGED, _MIN_NOUNS, _MIN_HEADS = 8, 5, 2
_TAGGED_REACH = 4
_NOUNS = {"NOUN", "PROPN"}
# In VADER's lexicon (Hutto and Gilbert 2014), which people rated from -4 to 4.
_EVALUATIVE_VALENCE = 2


@dataclass(frozen=True, eq=False)
class Term:
    """A word, phrase or tag, in its commonest spelling."""

    text: str
    # In lower case. A tag is one word.
    words: tuple[str, ...]
    places: Places
    is_name: bool
    # It nearly always stands before another noun, as "grocery" does.
    only_modifies: bool = False

    @property
    def size(self) -> int:
        return len(self.words)

    @property
    def is_tag(self) -> bool:
        return self.text[0] in "#@"

    @property
    def is_handle(self) -> bool:
        return self.text[0] == "@"

    @property
    def spelt_out(self) -> tuple[str, ...]:
        return (self.is_tag and tuple(map(str.lower, tag_words(self.text)))) or self.words


class StopWords:
    """Tells the words that are no concepts, since they say too little or judge by themselves."""

    def __init__(self, language: Language) -> None:
        about, inflections = language.discovery, language.support.inflections
        self._vague, self._evaluative = (
            {form for word in listed.split() for form in inflections(word, "noun")}
            for listed in (about.vague, about.evaluative)
        )
        self._evaluative.update(form for entry in language.attributes for form in entry.forms)
        self._empty = self._vague | self._evaluative | {*about.function_words.split()}

    def exclude(self, words: Sequence[str], is_name: bool) -> bool:
        if all(word in self._empty or word.isdecimal() for word in words):
            return True
        is_rated = abs(_valences().get(" ".join(words), 0)) >= _EVALUATIVE_VALENCE
        return not is_name and (is_rated or not self._evaluative.isdisjoint(words))


@functools.cache
def _valences() -> dict[str, float]:
    return SentimentIntensityAnalyzer().lexicon


class Vocabulary:
    """A corpus's recurring phrases, and the tests that make terms of some. No score has a part."""

    def __init__(self, tokens: Tokens, authors: NDArray, nlp: Any) -> None:
        """`authors` numbers each post's."""
        self.tokens, self._authors, self._nlp = tokens, authors, nlp
        self._stop_words = StopWords(tokens.language)
        ranked = sorted(collocations(tokens, MIN_MENTIONS), key=lambda it: -len(it.places))
        self.phrases = {each.words: each for each in ranked}

    def terms(self, most: int) -> list[Term]:
        """Those among that many phrases, the commonest first."""
        phrases = [*islice(filter(self.may_be_term, self.phrases.values()), most)]
        return sorted(
            _standing_alone(self.tokens, self.nouns(phrases)), key=lambda it: -len(it.places)
        )

    def may_be_term(self, phrase: Term) -> bool:
        support = self.tokens.language.support
        return (
            (phrase.is_tag or support.may_be_noun(phrase.text))
            and not support.spelling_fault(phrase.text)
            and not self._stop_words.exclude(phrase.spelt_out, phrase.is_name or phrase.is_handle)
            and not _is_boilerplate(self.tokens, phrase, self._authors)
        )

    def nouns(self, phrases: Sequence[Term]) -> list[Term]:
        return list(_nouns(self.tokens, phrases, self._nlp))


def collocations(tokens: Tokens, least: int) -> Iterator[Term]:
    """Frequent words, and the phrases whose parts go together far more often than by chance."""
    counts, total = dict[tuple[str, ...], int](), len(tokens.word)
    for size, places in tokens.phrases(least):
        spellings = Counter(tuple(tokens.written(at, at + size)) for at in places[:15].tolist())
        is_name = tokens.capitalised(places, size) > 0.6
        written = spellings.most_common()[0][0]
        words = tuple(map(str.lower, written))
        counts[words] = count = len(places)
        text = tokens.language.support.joined(written)
        if size > 1:
            cuts = range(1, size)
            apart = min(counts[words[:at]] * counts.get(words[at:], count) for at in cuts)
            association = math.log(count * total / apart) / math.log(total / count)
            if association < _MIN_ASSOCIATION or "#" in text or "@" in text:
                continue
        yield Term(text, words, places, is_name)


def _is_boilerplate(tokens: Tokens, term: Term, authors: NDArray) -> bool:
    """Whether it comes mostly from a few authors, or in one wording."""
    by_author = np.unique(authors[tokens.posts(term.places[:300])], return_counts=True)[1]
    if len(by_author) < MIN_AUTHORS or by_author.sum() ** 2 / (by_author @ by_author) < _MIN_VOICES:
        return True
    around = tokens.windows(term.places[:100], term.size)
    # On one side, only a long run counts: many a post ends right after its topic.
    sides = (it[(it != tokens.words[BREAK]).all(1)] for it in np.hsplit(around, 2))
    wordings = (Counter(map(bytes, it)) for it in (around[:, 2:-2], *sides))
    return any(count > 0.7 * len(around) for each in wordings for count in each.values())


def _nouns(tokens: Tokens, terms: Sequence[Term], nlp: Any) -> Iterator[Term]:
    """The tagger reads a few words around a few mentions, at a small part of the cost of all."""
    from spacy.tokens import Doc

    def window(term: Term, at: int) -> tuple[Term, int, list[str]]:
        before, rest = (
            [each for each in tokens.written(*ends) if not each.isspace()]
            for ends in ((at - _TAGGED_REACH, at), (at, at + term.size + _TAGGED_REACH))
        )
        return term, len(before), before + rest

    plain = [it for it in terms if not (it.is_tag or (it.is_name and it.size > 1))]
    shown = [window(it, at) for it in plain for at in it.places[:_TAGGED].tolist()]
    docs = (Doc(nlp.vocab, **tokens.language.support.parser_input(it)) for *_, it in shown)
    nouns, heads = Counter[Term](), Counter[Term]()
    with nlp.select_pipes(disable="parser"):
        for (term, start, _), (_, labels) in zip(shown, tagged(nlp, docs), strict=True):
            *modifiers, head, after = [*(it[0] for it in labels[start:]), ""][: term.size + 1]
            is_noun = head in _NOUNS and _NOUNS.issuperset(dropwhile("ADJ".__eq__, modifiers))
            nouns[term] += is_noun
            heads[term] += is_noun and after not in _NOUNS
    for term in terms:
        if term not in nouns:
            yield term
        elif nouns[term] >= _MIN_NOUNS:
            yield replace(term, only_modifies=heads[term] < _MIN_HEADS and not term.is_name)


def _standing_alone(tokens: Tokens, terms: list[Term]) -> Iterator[Term]:
    """Each with its places outside longer terms. "York" has few, and "John" is no whole name."""
    taken = np.zeros(len(tokens.word), bool)
    for term in sorted(terms, key=lambda it: -it.size):
        own = term.places[~(taken[term.places] & taken[term.places + term.size - 1])]
        is_whole = not term.is_name or tokens.capitalised(own + term.size, 1) < 0.5
        if is_whole and len(own) >= max(MIN_MENTIONS, len(term.places) / 8):
            yield replace(term, places=own)
            for offset in range(term.size if not term.only_modifies else 0):
                taken[own + offset] = True
