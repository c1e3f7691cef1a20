"""How closely two words of one clause are tied, in steps along the tree.

Clauses can be long. In "It was good to meet farmers in Beijing", "good" is not about Beijing.
"""

import math
from collections.abc import Sequence

from ..lexicon.schema import Rules
from .clauses import SUBJECTS
from .words import Word

MAX_STEPS = 3
# The Chinese parser often hangs far-off words on one another.
_MAX_WORDS_BETWEEN = 4

# These join two words that fill one role, or only lead on to a noun.
_FREE = frozenset("conj appos pobj pcomp acomp attr cop compound:vc advmod:rcomp".split())
_WITHIN_PHRASE = frozenset("poss nmod:poss nmod:assmod compound compound:nn amod".split())


def steps(target: Word, attribute: Word, words: Sequence[Word], rules: Rules) -> float:
    if rules.script == "chinese" and _between(target, attribute, words) > _MAX_WORDS_BETWEEN:
        return math.inf
    if target.stretch != attribute.stretch:
        return MAX_STEPS
    ups, downs = list(target.lineage()), list(attribute.lineage())
    ups, downs = [w for w in ups if w not in downs], [w for w in downs if w not in ups]
    if _only_listed_together(ups, downs) or _only_listed_together(downs, ups):
        return math.inf
    return sum(_cost(word, rules, word in ups) for word in ups + downs)


def _between(one: Word, other: Word, words: Sequence[Word]) -> int:
    """The further items of a list, as in 玫瑰、百合、兰花, add nothing."""
    first, last = sorted((words.index(one), words.index(other)))
    return last - first - 1 - 2 * sum(word.text == "、" for word in words[first:last])


def _only_listed_together(one: list[Word], other: list[Word]) -> bool:
    """As in "Americans and our allies", but not "lovely roses and tulips" or a shared subject."""
    shared = bool(other) and other[-1].dep in (*SUBJECTS, "amod")
    return bool(one) and one[-1].dep == "conj" and not shared


def _cost(word: Word, rules: Rules, to_target: bool) -> float:
    if word.dep in _FREE:
        return 0
    if word.dep in _WITHIN_PHRASE or (
        word.dep == "xcomp" and word.head and word.head.pos == "VERB"
    ):
        return 0.5
    marks = [word] if word.dep == "prep" else [c for c in word.children if c.dep == "case"]
    preposition = marks[0].text.lower() if marks else None
    if preposition in rules.close_prepositions:
        return 0.5
    if preposition is None or not to_target:
        return 1
    return 2.5 if preposition in rules.place_prepositions else 1.5
