"""How closely two words of one clause are tied, in steps along the tree.

Clauses can be long. In "It was good to meet farmers in Beijing", "good" is not about Beijing.
"""

import math
from collections.abc import Sequence

from ..lexicon.schema import Rules
from .clauses import SUBJECTS
from .words import Word

# Of real statements whose words are further apart, fewer than half tie them.
MAX_STEPS = 2
# The Chinese parser often hangs far-off words on one another.
_MAX_WORDS_BETWEEN = 4

# These join two words that fill one role, or only lead on to a noun.
_FREE = frozenset("conj appos pobj pcomp acomp attr cop compound:vc advmod:rcomp".split())
_WITHIN_PHRASE = frozenset("poss nmod:poss nmod:assmod compound compound:nn amod name".split())
_SMALL_CLAUSES = frozenset({"xcomp", "pcomp", "acl"})
_SAID_OF_SUBJECT = frozenset({"dobj", "obj", "oprd", "advmod", "ccomp", "prep"})


def steps(target: Word, attribute: Word, words: Sequence[Word], rules: Rules) -> float:
    if rules.script == "chinese" and _between(target, attribute, words) > _MAX_WORDS_BETWEEN:
        return math.inf
    if target.stretch != attribute.stretch:
        return MAX_STEPS
    ups, downs = list(target.lineage()), list(attribute.lineage())
    ups, downs = [w for w in ups if w not in downs], [w for w in downs if w not in ups]
    if _only_listed_together(ups, downs) or _describes_another(ups, downs, rules):
        return math.inf
    return sum(_to_target(w, rules) for w in ups) + sum(_to_attribute(w, rules) for w in downs)


def _between(one: Word, other: Word, words: Sequence[Word]) -> int:
    """The further items of a list, as in 玫瑰、百合、兰花, add nothing."""
    first, last = sorted((words.index(one), words.index(other)))
    return last - first - 1 - 2 * sum(word.text == "、" for word in words[first:last])


def _only_listed_together(ups: list[Word], downs: list[Word]) -> bool:
    """As in "Americans and our allies", but not "lovely roses and tulips" or a shared subject."""
    up, down = (path[-1].dep if path else "" for path in (ups, downs))
    shared = down in SUBJECTS or (down == "amod" and all(word.dep == "conj" for word in ups))
    return (up == "conj" and not shared) or (down == "conj" and up not in SUBJECTS)


def _describes_another(ups: list[Word], downs: list[Word], rules: Rules) -> bool:
    """In "a dangerous road to Beijing" it is the road that is dangerous."""
    if any(word.dep == "compound:nn" for word in downs) and any(w.dep != "conj" for w in ups):
        # Inside a Chinese compound, such as 天使奖, the word is part of a name.
        return True
    prepositions = [found for word in ups if (found := _preposition(word))]
    loose = not set(prepositions) <= set(rules.close_prepositions)
    return loose and (len(prepositions) > 1 or any(w.dep in ("amod", "compound") for w in downs))


def _to_target(word: Word, rules: Rules) -> float:
    if word.dep in _SMALL_CLAUSES and not _completes_verb(word):
        # "Their failure to reach Beijing"
        return 1.5
    if word.dep == "xcomp" and word.tag == "VB":
        # "They failed to protect America's farms" is further off than "I love playing drums".
        return 1
    preposition = _preposition(word)
    if preposition is None or preposition in rules.close_prepositions or word.dep in _FREE:
        return _cost(word, rules)
    # A place is only the setting, except in "I love living in Beijing".
    setting = preposition in rules.place_prepositions and not _completes_verb(word.head)
    return 2.5 if setting else 1.5


def _to_attribute(word: Word, rules: Rules) -> float:
    if word.dep in _SAID_OF_SUBJECT and word.head and word.head.text.lower() in rules.light_verbs:
        return 0
    head = word.head.pos if word.head else ""
    bare = word.head and not word.head.has(("attr", "acomp"))
    if head == "AUX" and bare and word.dep in ("prep", "advmod"):
        # "The pianos are in terrible shape"
        return 0
    # In "Emily should drive better" the word judges the action.
    loose = word.dep == "prep" and _preposition(word) not in rules.close_prepositions
    return 1.5 if loose or (word.dep == "advmod" and head == "VERB") else _cost(word, rules)


def _cost(word: Word, rules: Rules) -> float:
    if word.dep in _FREE:
        return 0
    close = _preposition(word) in rules.close_prepositions
    return 0.5 if close or word.dep in _WITHIN_PHRASE or _completes_verb(word) else 1


def _completes_verb(word: Word | None) -> bool:
    return bool(word and word.dep == "xcomp" and word.head and word.head.pos == "VERB")


def _preposition(word: Word) -> str | None:
    marks = [word] if word.dep == "prep" else [c for c in word.children if c.dep == "case"]
    return marks[0].text.lower() if marks and word.dep not in _WITHIN_PHRASE else None
