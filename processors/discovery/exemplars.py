"""Proposes a concept's exemplars, from what writers list as its instances.

The patterns are Hearst's (1992, "Automatic acquisition of hyponyms from large text corpora"). They
are often wrong by themselves, so the sentence encoder and the words' contexts have to agree.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import dropwhile

import numpy as np
from numpy.typing import NDArray

from ..lexicon.entries import form_of
from ..lexicon.schema import Discovery
from .spellings import Candidate
from .terms import Term, Vocabulary
from .tokens import Tokens

Encoder = Callable[[Sequence[str]], NDArray]
Words = tuple[str, ...]

MOST_EXEMPLARS = 12
LIST_TOKENS = 16
# Cosines. By the encoder: with the concept, for a word that one author lists, for one that several
# do, and for a demonym. The last is that of a word's contexts with an exemplar's.
_NEAR, _RELATED, _DERIVED, _SIMILAR_CONTEXTS = 0.5, 0.25, 0.7, 0.2


@dataclass(frozen=True)
class Listing:
    """A phrase such as "flowers like roses and tulips"."""

    place: int
    # What may name the kind, the longest first: "wild flowers", "flowers".
    kinds: list[Words]
    members: list[Term]
    # "Like" and "including" have other uses, where "such as" has none.
    is_certain: bool


def listings(tokens: Tokens, phrases: Mapping[Words, Term]) -> Iterator[Listing]:
    about = tokens.language.discovery
    for cue in (*about.such_as, *about.like, *about.and_other):
        size, step = len(words := cue.split()), -1 if cue in about.and_other else 1
        for at in tokens.find(words).tolist():
            before = tokens.written(at - LIST_TOKENS, at)[::-1]
            after = tokens.written(at + size, at + size + LIST_TOKENS)
            kind, listed = (it[it[0] == "," :] for it in (before, after)[::step])
            if about.is_content(kind[0]):
                members = [*enumerated(listed, step, about, phrases)]
                # "And other dog breeds" lists no dogs.
                kinds = [
                    it
                    for it in _openings(kind, -step)
                    for after in [kind[len(it) :][:1]]
                    if step == 1 or it[-1].endswith("s") or not any(map(about.is_content, after))
                ]
                yield Listing(at, kinds, members, cue not in about.like)


def enumerated(
    tokens: Sequence[str], step: int, about: Discovery, phrases: Mapping[Words, Term]
) -> Iterator[Term]:
    """The items of the list that these tokens open. With a `step` of -1, they run backward."""
    while tokens := [*dropwhile(lambda it: it.lower() in about.articles, tokens)]:
        if not (item := next(filter(None, map(phrases.get, _openings(tokens, step))), None)):
            # An item that is too rare does not end the list.
            size = int(about.is_content(tokens[0]))
        else:
            size = item.size
            yield item
        rest = [*dropwhile(about.joiners.__contains__, tokens[size:])]
        tokens = rest if size and len(rest) < len(tokens) - size else []


def _openings(tokens: Sequence[str], step: int) -> list[Words]:
    return [tuple(each.lower() for each in tokens[:size][::step]) for size in (3, 2, 1)]


def with_exemplars(
    candidates: Sequence[Candidate], vocabulary: Vocabulary, encode: Encoder
) -> list[Candidate]:
    votes = _votes(candidates, vocabulary)
    members = [*dict.fromkeys(member for own in votes.values() for member in own)]
    nouns = {it.words for it in vocabulary.nouns([*filter(vocabulary.may_be_term, members)])}
    # In one call, which is quicker than a call for each concept.
    encode([it.text for it in members if it.words in nouns] + [it.words[0] for it in candidates])

    def exemplars(candidate: Candidate) -> Words:
        own = {member: n for member, n in votes[candidate].items() if member.words in nouns}
        found = _agreed(candidate, own, vocabulary.tokens, encode)
        found += _demonyms(candidate.terms[0], vocabulary, encode)
        return _distinct(candidate, found, vocabulary.tokens)[:MOST_EXEMPLARS]

    return [replace(each, exemplars=exemplars(each)) for each in candidates]


def _votes(
    candidates: Sequence[Candidate], vocabulary: Vocabulary
) -> dict[Candidate, dict[Term, float]]:
    """How many authors list a phrase under a concept. One who uses a certain cue counts 1.5."""
    tokens, authors = vocabulary.tokens, vocabulary.authorship.authors
    kinds = {term.words: each for each in candidates for term in _kinds(each)}
    voters = defaultdict[Candidate, dict[Term, dict[int, float]]](lambda: defaultdict(dict))
    for listing in listings(tokens, vocabulary.phrases):
        if kind := next(filter(None, map(kinds.get, listing.kinds)), None):
            author = int(authors[tokens.posts(np.array(listing.place))])
            for member in listing.members:
                voters[kind][member][author] = 1.5 if listing.is_certain else 1
    return {it: {m: sum(by.values()) for m, by in voters[it].items()} for it in candidates}


def _kinds(candidate: Candidate) -> list[Term]:
    """Its plurals, or else a noun with none. "Ohio" and "the school" have parts, not instances."""
    plurals = [each for each in candidate.terms if each.text.endswith(("s", "men", "ren"))]
    return plurals or [each for each in candidate.terms if not each.is_name]


def _agreed(
    candidate: Candidate, votes: dict[Term, float], tokens: Tokens, encode: Encoder
) -> list[Term]:
    """The members that several authors list, and those that resemble them or the concept."""
    # An instance is seldom spoken of more than its kind, unless it is a name.
    own = [it for it in votes if it.is_name or it.is_tag or len(it.places) < 2 * candidate.mentions]
    if not (own := sorted(own, key=lambda it: -votes[it])):
        return []
    (concept,), vectors = encode(candidate.words[:1]), encode([it.text for it in own])
    near, count = vectors @ concept, np.array([votes[it] for it in own])
    is_name = np.array([it.is_name or it.is_tag for it in own])
    sure = ((count > 1) & (near >= _NEAR)) | ((count >= 2) & (near >= _RELATED))
    # The encoder knows little of most names.
    sure |= (count >= 3) & is_name
    contexts = tokens.context_vectors([(it.size, it.places) for it in own])
    alike = (contexts @ contexts.T).toarray() >= _SIMILAR_CONTEXTS
    alike &= vectors @ vectors.T >= _NEAR
    kept = sure | (alike[:, sure].any(1) & (near >= _RELATED))
    return [it for it, is_kept in zip(own, kept, strict=True) if is_kept]


def _demonyms(place: Term, vocabulary: Vocabulary, encode: Encoder) -> list[Term]:
    """Such as "Chinese" and "Texans", which the paper counts as exemplars of their places."""
    if not place.is_name or place.text.isupper():
        return []
    *start, last = place.words
    endings = vocabulary.tokens.language.discovery.demonym_endings
    spelt = ((*start, last[: len(last) - cut] + it) for cut in range(3) for it in endings)
    found = filter(None, map(vocabulary.phrases.get, spelt))
    own = [each for each in found if each.is_name and len(each.text) >= len(place.text)]
    concept, *vectors = encode([place.text, *(it.text for it in own)])
    return [it for it, vector in zip(own, vectors, strict=True) if vector @ concept >= _DERIVED]


def _distinct(candidate: Candidate, found: Sequence[Term], tokens: Tokens) -> Words:
    """A word list takes each form once. A phrase with the concept's own word is no disguise."""

    def forms(word: str) -> set[str]:
        inflected = tokens.language.support.inflections(word, "noun")
        return {form_of(each).replace(" ", "") for each in inflected}

    taken, kept = {form for word in candidate.words for form in forms(word)}, []
    own = frozenset(taken)
    taken.update(tokens.language.discovery.titles.split())
    for term in found:
        if taken.isdisjoint(forms(term.text)) and own.isdisjoint(term.spelt_out):
            taken |= forms(term.text)
            kept.append(term.text)
    return tuple(kept)
