"""The things that a corpus talks about: names, noun phrases, handles and tags."""

import functools
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import dropwhile, islice
from typing import Any

import numpy as np
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from ..core.text import fold
from ..extraction.parsing import tagged
from ..lang.normalize import tag_words
from ..lexicon.language import Language
from ..lexicon.schema import Case
from .sampling import Authorship
from .tokens import BREAK, REACH, Places, Tokens

MIN_MENTIONS, MIN_AUTHORS = 20, 8
# The effective number of authors, which is 1 over the sum of their squared shares.
_MIN_VOICES = 5
# The mentions that make a word common, and the most that are looked at for boilerplate.
_MANY, _SEEN_PLACES = 100, 5000
# Shares of a term's mentions.
_ONE_WORDING, _ALWAYS, _SUBJECT = 0.7, 0.9, 0.25
# Normalised pointwise mutual information (Bouma 2009), which is 0 by chance and 1 at most.
_MIN_ASSOCIATION = 0.35
# Of this many mentions, the tagger must take so many for nouns, and so many for no mere modifier.
_TAGGED, _MIN_NOUNS, _MIN_HEADS = 8, 5, 2
_TAGGED_REACH = 4
# How alike two cases' contexts must be, as a share of how alike each one's are among themselves.
_SAME_SENSE = 0.3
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
    # Where the same letters in another case mean something else, as "ICE" and "ice" do.
    case: Case = "any"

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
        words = tag_words(self.text) if self.is_tag else self.words
        return tuple(fold(" ".join(words)).split()) or self.words


class StopWords:
    """Tells the words that are no concepts, since they say too little or judge by themselves."""

    def __init__(self, language: Language) -> None:
        about, inflections = language.discovery, language.support.inflections
        self._vague, self._evaluative = (
            {form for word in listed.split() for form in inflections(word, "noun")}
            for listed in (about.vague, about.evaluative)
        )
        self._evaluative.update(form for entry in language.attributes for form in entry.forms)
        self._empty = self._vague | self._evaluative | about.function_word_set

    def exclude(self, words: Sequence[str], is_name: bool) -> bool:
        if all(word in self._empty or word.isdecimal() for word in words):
            return True
        is_rated = abs(_valences().get(" ".join(words), 0)) >= _EVALUATIVE_VALENCE
        return not is_name and (is_rated or self.has_evaluative(words))

    def has_evaluative(self, words: Iterable[str], but: Iterable[str] = ()) -> bool:
        return not self._evaluative.isdisjoint({*words}.difference(but))


@functools.cache
def _valences() -> dict[str, float]:
    return SentimentIntensityAnalyzer().lexicon


class Vocabulary:
    """A corpus's recurring phrases, and the tests that make terms of some. No score has a part."""

    def __init__(self, tokens: Tokens, authorship: Authorship, nlp: Any) -> None:
        self.tokens, self.authorship, self._nlp = tokens, authorship, nlp
        self._stop_words = StopWords(tokens.language)
        self.phrases = {it.words: it for it in _commonest(collocations(tokens, MIN_MENTIONS))}

    def terms(self, most: int) -> list[Term]:
        """Those among that many phrases, the commonest first."""
        phrases = [*islice(filter(self.may_be_term, self.phrases.values()), most)]
        nouns = self.nouns(phrases)
        if not self.tokens.language.support.spaced:
            nouns += _completed(nouns, phrases)
        alone = [*_standing_alone(self.tokens, nouns)]
        return _commonest(_split_by_case(self.tokens, alone)) if alone else []

    def may_be_term(self, phrase: Term) -> bool:
        support = self.tokens.language.support
        return (
            (phrase.is_tag or support.may_be_noun(phrase.text))
            and not support.spelling_fault(phrase.text)
            and not self._stop_words.exclude(phrase.spelt_out, phrase.is_name or phrase.is_handle)
            and not self._is_boilerplate(phrase)
        )

    def nouns(self, phrases: Sequence[Term]) -> list[Term]:
        return list(_nouns(self.tokens, phrases, self._nlp))

    def _is_boilerplate(self, term: Term) -> bool:
        """Whether it comes mostly from a few authors or in one wording, even with floods capped."""
        tokens, rows = self.tokens, self.tokens.posts(term.places[:_SEEN_PLACES])
        kept = self.authorship.within_caps(rows)[:300]
        by_author = np.unique(self.authorship.authors[rows[kept]], return_counts=True)[1]
        if len(by_author) < MIN_AUTHORS or len(kept) ** 2 / (by_author @ by_author) < _MIN_VOICES:
            return True
        around = tokens.windows(term.places[kept[:100]], term.size)
        # On one side, only a long run counts: many a post ends right after its topic.
        sides = (it[(it != tokens.words[BREAK]).all(1)] for it in np.hsplit(around, 2))
        wordings = (Counter(map(bytes, it)) for it in (around[:, 2:-2], *sides))
        share = max(count for each in wordings for count in each.values()) / len(around)
        # A campaign that pastes one text must not hide a word that many others use too.
        if share > (_ALWAYS if (1 - share) * len(term.places) >= _MANY else _ONE_WORDING):
            return True
        # In "in my view spiders are fine", the phrase "view spiders" is always after one word.
        word, count = Counter(around[:, REACH - 1].tolist()).most_common(1)[0]
        articles = map(tokens.words.get, (BREAK, *tokens.language.discovery.articles))
        is_spaced_phrase = " " in term.text and not term.is_name
        return is_spaced_phrase and count >= _ALWAYS * len(around) and word not in articles


def _commonest(terms: Iterable[Term]) -> list[Term]:
    return sorted(terms, key=lambda each: -len(each.places))


def collocations(tokens: Tokens, least: int) -> Iterator[Term]:
    """Frequent words, and the phrases whose parts go together far more often than by chance."""
    counts, total = dict[tuple[str, ...], int](), len(tokens.word)
    links = set(tokens.language.discovery.name_links)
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
            is_broken = words[-1] in links or not (is_name or links.isdisjoint(words))
            if association < _MIN_ASSOCIATION or is_broken or "#" in text or "@" in text:
                continue
        yield Term(text, words, places, is_name)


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
    copulas = [tokens.words.get(each, -1) for each in tokens.language.discovery.copulas]
    for term in terms:
        # The tagger goes by its ending for a word that it does not know.
        is_subject = np.isin(tokens.word[term.places + 1], copulas).mean() >= _SUBJECT
        if term not in nouns or (is_subject and term.size == 1):
            yield term
        elif nouns[term] >= _MIN_NOUNS:
            yield replace(term, only_modifies=heads[term] < _MIN_HEADS and not term.is_name)


def _completed(nouns: Sequence[Term], phrases: Sequence[Term]) -> list[Term]:
    """A new Chinese name is cut into pieces, of which the tagger may take only some for a noun."""
    counts = {each.words: len(each.places) for each in nouns}
    return [
        each
        for each in phrases
        if each.words not in counts
        for least in [min(counts.get(it, math.inf) for it in (each.words[1:], each.words[:-1]))]
        if len(each.places) >= _ALWAYS * least
    ]


def _split_by_case(tokens: Tokens, terms: Sequence[Term]) -> list[Term]:
    """A word becomes a name and a noun if each is used far less like the other than like itself."""
    cases = {it: tokens.by_case(it.places) for it in terms if it.size == 1 and not it.is_tag}
    cases = {
        term: own
        for term, own in cases.items()
        if min(map(len, own)) >= max(1.5 * MIN_MENTIONS, len(term.places) / 8)
    }
    found = [each for each in terms if each not in cases]
    # Every other term is there only to say which contexts are common.
    halves = [(1, it[at::2]) for own in cases.values() for it in own for at in (0, 1)]
    vectors = tokens.context_vectors(halves + [(it.size, it.places) for it in found])
    for at, (term, (capital, lower)) in enumerate(cases.items()):
        own = vectors[4 * at : 4 * at + 4]
        alike = (own @ own.T).toarray()
        if alike[:2, 2:].mean() < _SAME_SENSE * math.sqrt(alike[0, 1] * alike[2, 3]):
            name = Counter(tokens.written(it, it + 1)[0] for it in capital[:15]).most_common()[0][0]
            case = "upper" if name.isupper() else "capital"
            found += [Term(name, term.words, capital, True, case=case)]
            term = replace(term, text=term.words[0], places=lower, is_name=False, case="lower")
        found.append(term)
    return found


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
