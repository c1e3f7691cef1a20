"""Builds the view of a sentence that the scorer gets for one target."""

from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise

from .clauses import Clauses
from .words import Word


def other_opinions(
    own: Collection[Word], attributes: Collection[Word], words: Sequence[Word], clauses: Clauses
) -> list[Word]:
    """The joined clauses that judge something else: "but I hate Y" in "I love X but I hate Y".

    They are cut for a scorer that cannot be told which target is meant.
    """
    if any(word.text.lower() in ("or", "nor") for word in words):
        # One negation may govern both clauses, and cutting it off would turn the sign.
        return []

    # The parser often misses the second verb in "hate X but love Y". The "but" still shows it.
    turns = [word for word in words if word.text.lower() in clauses.rules.contrasts]
    turns = [word for word in turns if word.dep != "prep"]

    def part_of(word: Word) -> tuple[Word, int]:
        clause = next(step for step in word.lineage() if _is_coordinate(step, clauses))
        return clause, sum(turn.start <= word.start for turn in turns)

    others = set(map(part_of, attributes)) - set(map(part_of, own))
    left_out = {word for word in words if part_of(word) in others}
    # The words that joined them go too: a dangling "but" reads as a reservation.
    for order in (words[::-1], words):
        for neighbour, word in pairwise(order):
            if neighbour in left_out and (word.dep == "cc" or word.text in (",", ";")):
                left_out.add(word)
    return [*left_out, *(turns if left_out else ())]


def _is_coordinate(word: Word, clauses: Clauses) -> bool:
    if word.head is None:
        return True
    # The parser makes the first of two comma-spliced clauses a complement of the second.
    joined = word.dep == "conj" or (word.dep == "ccomp" and word.start < word.head.start)
    return joined and clauses.heads_clause(word) and _is_coordinate(word.head, clauses)


def rewritten(text: str, replacements: Mapping[Word, str]) -> str:
    for word in sorted(replacements, key=lambda word: -word.start):
        text = text[: word.start] + replacements[word] + text[word.end :]
    return " ".join(text.split())
