"""Tests a word in a parsed sentence against the senses that its word list states."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .lexicon import Entry, Sense
from .text import fold

if TYPE_CHECKING:
    from spacy.tokens import Span


def has_listed_sense(span: Span, entry: Entry) -> bool:
    return any(_fits(span, sense) for sense in entry.senses)


def _fits(span: Span, sense: Sense) -> bool:
    return (
        (not sense.pos or span.root.pos_ in sense.pos)
        and _has_case(span, sense.case)
        and (sense.modifier or span.root.dep_ not in ("compound", "amod", "nmod"))
        and (sense.in_name or not _in_name(span))
        and not any(_in_phrase(span, phrase) for phrase in sense.not_in)
    )


def _has_case(span: Span, case: str) -> bool:
    if case == "any":
        return True
    word, sentence = span.text, span.doc.text
    if case == "upper":
        return word.isupper() and not sentence.isupper()
    if case == "capital":
        return word[0].isupper() or sentence.islower()
    return not word.istitle() or not any(token.is_alpha for token in span.doc[: span.start])


def _in_name(span: Span) -> bool:
    """Whether the word is one part of a longer name, as in "Rose Garden" or "Taco Bell"."""
    if not span.text[0].isupper():
        return False
    doc = span.doc
    before = doc[max(span.start - 1, 0) : span.start]
    after = doc[span.end : span.end + 1]
    return any(
        token.is_title
        and token.pos_ == "PROPN"
        and (token.dep_ == "compound" or span.root.dep_ in ("compound", "amod", "nmod"))
        for token in (*before, *after)
    )


def _in_phrase(span: Span, phrase: str) -> bool:
    """Whether the phrase, or its plural in -s, overlaps the word."""
    padded, folded = f" {fold(span.doc.text)} ", fold(phrase).strip()
    earliest = max(span.start_char - len(folded) + 1, 0)
    return any(
        0 <= padded.find(f" {form} ", earliest) < span.end_char for form in (folded, folded + "s")
    )
