"""Which words of a sentence share a clause.

The rule reads the labels of spaCy's English and Chinese parsers and of Universal Dependencies. The
first makes "is" the head of "roses are red", and the other two make it "red".
"""

from collections.abc import Sequence
from dataclasses import dataclass

from ..lexicon.schema import Rules
from .words import Word

SUBJECTS = frozenset(
    "nsubj nsubjpass nsubj:pass nsubj:outer nsubj:xsubj csubj csubjpass csubj:pass expl".split()
)
_OBJECTS = frozenset("dobj obj iobj dative attr".split())
_COMPLEMENTS = _OBJECTS | frozenset("acomp oprd agent obl:agent xcomp ccomp cop".split())
_OBLIQUES = frozenset({"prep", "obl"})
_RELATIVES = frozenset({"relcl", "acl", "acl:relcl"})
# Verb forms in these roles are part of a larger clause: "love playing", "hated by killing".
_EMBEDDED = frozenset(
    """aux auxpass aux:pass aux:modal aux:asp aux:ba aux:prtmod cop amod compound compound:nn
    compound:vc compound:ext xcomp pcomp acomp csubj advmod advmod:rcomp advmod:dvp dep prep case
    dobj obj pobj nsubj""".split()
)

# In these roles that holds even for a verb with a subject of its own.
_NOMINAL = frozenset({"amod", "pcomp", "csubj", "nsubj", "dobj"})


@dataclass(frozen=True)
class Clauses:
    rules: Rules
    # Whether a clause may lack its subject or its object.
    more: bool

    @property
    def _chinese(self) -> bool:
        return self.rules.script == "chinese"

    def share(self, target: Word, attribute: Word, words: Sequence[Word]) -> bool:
        """Whether two words take part in one clause that is whole enough for a statement."""
        if target.stretch != attribute.stretch:
            return self._chinese and self._comments_on(target, attribute, words)
        return any(map(self._is_whole, self._of(target) & self._of(attribute)))

    def head_of(self, word: Word) -> Word:
        return next(step for step in word.lineage() if self.heads_clause(step))

    def heads_clause(self, word: Word) -> bool:
        if word.head is None:
            return True
        if not self._is_predicate(word):
            return False
        if word.has(SUBJECTS):
            # "Roses make me feel happy" is one clause.
            caused = word.head.text.lower().startswith(self.rules.causatives)
            return word.dep not in _NOMINAL and not (word.dep == "ccomp" and caused)
        if word.dep == "conj":
            # Chinese strings verbs together within one clause.
            return not self._chinese and self.heads_clause(word.head)
        return word.dep not in _EMBEDDED and word.dep != "ccomp"

    def _is_predicate(self, word: Word) -> bool:
        verb = word.pos in ("VERB", "AUX") or word.has(("cop",))
        return verb or (self._chinese and word.pos == "ADJ")

    def _of(self, word: Word) -> set[Word]:
        """The head of every clause that the word takes part in."""
        head = self.head_of(word)
        heads = {head}
        if any(step.head is head and step.dep in SUBJECTS for step in word.lineage()):
            # "Roses are red and smell lovely": the second verb borrows the subject.
            joined = [head]
            for verb in joined:
                joined += (c for c in verb.children if c.dep == "conj" and not c.has(SUBJECTS))
            heads |= set(joined)
        # "The roses that I love": the noun is an argument of the clause that describes it.
        return heads | {child for child in word.children if child.dep in _RELATIVES}

    def _is_whole(self, head: Word) -> bool:
        subject = any(step.has(SUBJECTS) for step in _conjuncts_before(head))
        complement = (
            head.has(_COMPLEMENTS)
            # "I am in love with roses"; and in "the roses I love" the object stands outside.
            or (head.pos == "AUX" and head.has(_OBLIQUES))
            or (head.dep in _RELATIVES and subject)
            # A Chinese adjective is a predicate with no copula.
            or (self._chinese and (head.tag == "VA" or head.pos == "ADJ"))
        )
        if not self.more:
            return subject and complement
        # "So proud of America", "Fell in love with roses"
        return subject or complement or (head.pos in ("VERB", "ADJ") and head.has(_OBLIQUES))

    def _comments_on(self, target: Word, attribute: Word, words: Sequence[Word]) -> bool:
        """A Chinese clause with no subject goes on about the last one: 玫瑰很贵，但是很香."""
        between = [word for word in words if target.start < word.start < attribute.start]
        root = self.head_of(attribute)
        is_topic = target.dep in SUBJECTS or (
            target.head is None and not self._is_predicate(target)
        )
        return (
            attribute.stretch == target.stretch + 1
            and is_topic
            and self.head_of(target).head is None
            and root is attribute
            and root.head is None
            and self._is_predicate(root)
            and not root.has(SUBJECTS | _COMPLEMENTS)
            and not any(word.dep in SUBJECTS for word in between)
            # Only particles follow it: not 今早的北京，美丽朝霞满天.
            and all(len(word.text) == 1 for word in words if _follows(word, attribute))
        )


def _follows(word: Word, other: Word) -> bool:
    return word.stretch == other.stretch and word.start > other.start


def _conjuncts_before(word: Word) -> list[Word]:
    chain = [word]
    while chain[-1].dep == "conj" and chain[-1].head:
        chain.append(chain[-1].head)
    return chain
