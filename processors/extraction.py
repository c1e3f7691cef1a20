"""Finds the statements in a parsed sentence, and the text that the scorer gets for each."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from .clauses import clauses_of, coordinate_clauses, is_statement_clause
from .gate import Gate, Hit
from .lexicon import Target
from .method import Guard, Method
from .senses import has_listed_sense

if TYPE_CHECKING:
    from spacy.tokens import Doc, Span, Token

PLACEHOLDER = "X"


@dataclass(frozen=True, slots=True)
class Finding:
    pair: str
    target: Target
    attribute: str
    view: str


def extract(doc: Doc, gate: Gate, method: Method) -> Iterator[Finding]:
    """One finding for each listed target that shares a clause with an attribute word.

    Each pair is handled alone, so that adding a pair changes no other pair's results.
    """
    attributes = [
        (span, hit.value.word)
        for hit in gate.attributes(doc.text)
        if has_listed_sense(span := _span(doc, hit), hit.value)
    ]
    for pair, hits in gate.targets(doc.text).items():
        targets = [
            (span, hit.value)
            for hit in hits
            if has_listed_sense(span := _span(doc, hit), hit.value.entry)
        ]
        named = {target.concept for _, target in targets if target.kind == "explicit"}
        hidden = [span for span, _ in targets] if Guard.HIDE_TARGETS in method else []
        done: set[str] = set()
        for span, target in targets:
            overruled = target.kind == "implicit" and target.concept in named
            if target.entry.word in done or (overruled and Guard.EXPLICIT_FIRST in method):
                continue
            attribute = _nearest_attribute(span, attributes, Guard.MORE_CLAUSES in method)
            if attribute is None:
                continue
            done.add(target.entry.word)
            words = [span.root for span, _ in attributes]
            left_out = _other_opinions(span, attribute[0], words) if Guard.FOCUS in method else ()
            yield Finding(pair, target, attribute[1], _view(doc, hidden, set(left_out)))


def _span(doc: Doc, hit: Hit) -> Span:
    span = doc.char_span(hit.start, hit.end, alignment_mode="expand")
    assert span is not None
    return span


def _nearest_attribute(
    target: Span, attributes: list[tuple[Span, str]], more_clauses: bool
) -> tuple[Span, str] | None:
    clauses = {head for head in clauses_of(target.root) if is_statement_clause(head, more_clauses)}
    tied = [
        (span, word)
        for span, word in attributes
        if span.root not in target and clauses & clauses_of(span.root)
    ]
    return min(tied, key=lambda item: abs(item[0].start - target.start), default=None)


def _other_opinions(target: Span, attribute: Span, attributes: list[Token]) -> set[Token]:
    """The joined clauses that judge something else: "but I hate Y" in "I love X but I hate Y"."""
    if any(token.lower_ in ("or", "nor") for token in target.doc):
        # One negation may govern both clauses, and cutting it off would turn the sign.
        return set()
    others = [
        part
        for part in coordinate_clauses(target.sent.root)
        if part.isdisjoint((target.root, attribute.root)) and not part.isdisjoint(attributes)
    ]
    left_out = set().union(*others)
    # The words that joined them go too: a dangling "but" reads as a reservation.
    for step in (-1, 1):
        for token in list(target.sent)[::step]:
            joins = token.dep_ == "cc" or token.text in (",", ";")
            if joins and 0 <= token.i - step < len(token.doc) and token.nbor(-step) in left_out:
                left_out.add(token)
    return left_out


def _view(doc: Doc, hidden: list[Span], left_out: set[Token]) -> str:
    last_words = {span[-1] for span in hidden}
    covered = {token for span in hidden for token in span}
    words: list[str] = []
    for token in doc:
        if token in left_out:
            words.append(" ")
        elif token in last_words:
            words.append(PLACEHOLDER + token.whitespace_)
        elif token not in covered:
            words.append(token.text_with_ws)
    return " ".join("".join(words).split())
