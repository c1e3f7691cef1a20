"""Finds the statements in a parsed sentence, and the text that the scorer gets for each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..lexicon.schema import Rules
from ..method import Guard, Method
from ..views import HIDDEN, TARGET
from .clauses import Clauses
from .focus import other_opinions, rewritten
from .gate import Candidate, Hit
from .senses import fits
from .ties import MAX_STEPS, steps
from .words import Word, word_at


@dataclass(frozen=True, slots=True)
class Finding:
    hit: Hit
    attribute: str | None
    # What the scorer gets.
    view: str
    # What that was made from, as it was written, where it is more than the sentence.
    passage: str | None = None


def find_statements(
    candidate: Candidate, words: Sequence[Word], rules: Rules, method: Method, aimed: bool
) -> Iterator[Finding]:
    """One finding for each listed target that shares a clause with an attribute word.

    `aimed` says that the scorer can be told which target is meant.
    """
    clauses = Clauses(rules, Guard.MORE_CLAUSES in method)
    targets = _in_sense(candidate, candidate.targets, words)
    attributes = _in_sense(candidate, candidate.attributes, words)
    named = {
        (id(h.pair), h.target.concept) for h in targets if h.target and h.target.kind == "explicit"
    }
    done: set[tuple[int, str]] = set()
    for hit, word in targets.items():
        assert hit.pair and hit.target
        overruled = hit.target.kind == "implicit" and (id(hit.pair), hit.target.concept) in named
        if (id(hit.pair), hit.entry.word) in done or (overruled and Guard.EXPLICIT_FIRST in method):
            continue
        tied = {
            attribute: (steps(word, other, words, rules), abs(other.start - word.start))
            for attribute, other in attributes.items()
            if clauses.share(word, other, words)
            or (clauses.more and _is_missed_verb(attribute, other, word, words))
        }
        nearest = min(tied, key=tied.__getitem__, default=None)
        if nearest is None or (Guard.CLOSE_TIES in method and tied[nearest][0] > MAX_STEPS):
            continue
        done.add((id(hit.pair), hit.entry.word))
        marks = dict.fromkeys(targets.values() if Guard.HIDE_TARGETS in method else (), HIDDEN)
        if Guard.FOCUS in method and aimed and marks:
            marks[word] = TARGET
        elif Guard.FOCUS in method:
            own = (word, attributes[nearest])
            marks |= dict.fromkeys(other_opinions(own, attributes.values(), words, clauses), " ")
        yield Finding(hit, nearest.entry.word, rewritten(candidate.text, marks))


def _in_sense(candidate: Candidate, hits: list[Hit], words: Sequence[Word]) -> dict[Hit, Word]:
    # In "Love America" the first word has a capital, but is no part of a name.
    opens = bool(words) and words[0].start == candidate.attributes[0].start
    rest = words[opens:]
    placed = ((hit, word_at(words, hit.start, hit.end)) for hit in hits)
    return {
        hit: word
        for hit, word in placed
        if word and fits(candidate.place(hit), word, rest if word in rest else ())
    }


def _is_missed_verb(hit: Hit, attribute: Word, target: Word, words: Sequence[Word]) -> bool:
    """The parser takes "Love roses" for a compound noun. The word list knows the verb."""
    if hit.entry.word_class != "verb":
        return False
    stretch = [word for word in words if word.stretch == target.stretch]
    return (
        attribute in stretch
        and not any(word.pos in ("VERB", "AUX") for word in stretch)
        and (attribute is stretch[0] or attribute.start == target.end + 1)
    )
