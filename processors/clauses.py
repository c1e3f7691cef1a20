"""Which words of a sentence share a clause, by the labels of spaCy's English parsers."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from spacy.tokens import Token

_SUBJECTS = frozenset({"nsubj", "nsubjpass", "csubj", "csubjpass", "expl"})
_COMPLEMENTS = frozenset({"dobj", "dative", "attr", "acomp", "oprd", "agent"})
# Verb forms in these roles are part of a larger clause: "love playing", "hated by killing".
_EMBEDDED = frozenset({"aux", "auxpass", "amod", "compound", "xcomp", "pcomp", "acomp", "csubj"})


def clauses_of(token: Token) -> set[Token]:
    """The head of every clause that the word takes part in."""
    path = [token, *token.ancestors]
    depth = next(depth for depth, step in enumerate(path) if _heads_clause(step))
    head = path[depth]
    heads = {head}
    if depth and path[depth - 1].dep_ in _SUBJECTS:
        # "Roses are red and smell lovely": the second verb borrows the subject.
        heads |= {verb for verb in head.conjuncts if verb.i > head.i and not _has(verb, _SUBJECTS)}
    # "The roses that I love": the noun is an argument of the clause that describes it.
    return heads | {child for child in token.children if child.dep_ in ("relcl", "acl")}


def is_statement_clause(head: Token, more_clauses: bool) -> bool:
    """Subject, verb and object or predicative; with `more_clauses`, the verb and either one."""
    subject = _has_subject(head)
    complement = _has_complement(head)
    return (subject or complement) if more_clauses else (subject and complement)


def coordinate_clauses(root: Token) -> list[set[Token]]:
    """The sentence's words, split into the clauses that "and", "but" or a comma join."""
    heads = [root] + [verb for verb in root.conjuncts if _heads_clause(verb)]
    # The parser makes the first of two comma-spliced clauses a complement of the second.
    heads += [c for c in root.lefts if c.dep_ == "ccomp" and _heads_clause(c)]
    parts: dict[Token, set[Token]] = {head: set() for head in heads}
    for token in root.subtree:
        parts[next(step for step in (token, *token.ancestors) if step in parts)].add(token)
    return list(parts.values())


def _heads_clause(token: Token) -> bool:
    if token.dep_ == "ROOT":
        return True
    if token.dep_ == "conj" and not _has(token, _SUBJECTS):
        return token.pos_ in ("VERB", "AUX") and _heads_clause(token.head)
    return token.pos_ in ("VERB", "AUX") and token.dep_ not in _EMBEDDED


def _has(token: Token, roles: frozenset[str]) -> bool:
    return any(child.dep_ in roles for child in token.children)


def _has_subject(head: Token) -> bool:
    return _has(head, _SUBJECTS) or (head.dep_ == "conj" and _has_subject(head.head))


def _has_complement(head: Token) -> bool:
    if _has(head, _COMPLEMENTS) or _has(head, frozenset({"xcomp", "ccomp"})):
        return True
    # "I am in love with roses"; and in "the roses I love" the object stands outside.
    return (head.pos_ == "AUX" and _has(head, frozenset({"prep"}))) or (
        head.dep_ == "relcl" and _has(head, _SUBJECTS)
    )
