"""Word sense disambiguation by rule: tests a word against the senses that its list states.

Conditions on the text are tested first, so that few sentences need a parse.
"""

import functools
import re
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass

from ..core.text import Casing, casing
from ..lang.syntax import SUBJECTS, Word
from ..lang.zh.script import REST_OF_NAME
from ..lexicon.entries import Entry, folded
from ..lexicon.schema import Sense

_MODIFIERS = frozenset({"compound", "compound:nn", "amod", "nmod"})
_NAME_BEFORE = re.compile(r"\b([A-Z][a-z]\w*) $")
# It may follow the last stop of "U.S.".
_NAME_AFTER = re.compile(r"(?:(?<=\.\w)\.)? ([A-Z][a-z]\w*)")
_SPECIFIERS = frozenset({"det", "poss", "nmod:poss", "nummod", "case"})


@dataclass(frozen=True, slots=True)
class Occurrence:
    """A listed word at its offsets in a sentence."""

    text: str
    folded: str
    spaced: bool
    start: int
    end: int
    entry: Entry

    @property
    def inflected(self) -> bool:
        """Whether it is a plural, or another form that changes only the word's ending."""
        form, base = self.folded[self.start : self.end], folded(self.entry.word).strip()
        return (
            self.spaced and form.replace(" ", "") != base.replace(" ", "") and form[:2] == base[:2]
        )


def could_fit(at: Occurrence) -> bool:
    """Whether the text leaves the senses open, before it is parsed."""
    return not at.entry.senses or _fits_all(at, lambda _: True)


def needs_tagging(at: Occurrence) -> bool:
    """Whether the sense hangs on the word's part of speech, which a stand-in would hide."""
    return not _fits_all(at, lambda sense: not sense.pos)


def fits(at: Occurrence, word: Word, words: Sequence[Word]) -> bool:
    """Whether the parsed word has its listed sense. It could form a name with any of `words`."""

    def by_parse(sense: Sense) -> bool:
        return (
            (not sense.pos or word.pos in sense.pos)
            and (sense.modifier or word.dep not in _MODIFIERS)
            and (sense.subject or word.dep not in SUBJECTS)
            and (sense.bare or at.inflected or word.has(_SPECIFIERS) or word.dep in _MODIFIERS)
            and _allows(sense, *names)
        )

    names = _names_beside(at, word, words)
    return _fits_all(at, by_parse)


def fits_unparsed(at: Occurrence, common: Container[str], after_attribute: bool) -> bool | None:
    """Whether the word has its listed sense, or None where only a parse can tell.

    A capital on a neighbouring word shows a longer name, unless that word is `common`, or the
    target comes `after_attribute`. The first word of a sentence has a capital anyway, so "Boycott
    China" is not taken for a name, and whether "Rand Paul" ends in a surname is left open.
    """
    if not at.entry.senses:
        return True
    before = after = None
    if at.text[at.start].isupper() and casing(at.text) is Casing.MIXED:
        before = _NAME_BEFORE.search(at.text, max(at.start - 30, 0), at.start)
        after = _NAME_AFTER.match(at.text, at.end)
    may_lead = bool(before and not after_attribute and before[1].lower() not in common)
    leads = bool(before and may_lead and at.folded[: before.start()].replace("user", "").strip())
    goes_on = bool(after and after[1].lower() not in common)

    def surely(sense: Sense) -> bool:
        free = not sense.pos and sense.modifier and sense.subject
        named = leads if sense.surname else may_lead
        return free and (sense.bare or at.inflected) and _allows(sense, named, goes_on)

    if _fits_all(at, surely):
        return True
    return None if _fits_all(at, lambda sense: _allows(sense, leads, goes_on)) else False


def _allows(sense: Sense, name_leads: bool, name_goes_on: bool) -> bool:
    return (sense.in_name or not (name_leads or name_goes_on)) and (
        sense.surname or name_goes_on or not name_leads
    )


def _fits_all(at: Occurrence, by_parse: Callable[[Sense], bool]) -> bool:
    def holds(sense: Sense) -> bool:
        own = by_parse(sense) and _by_text(at, sense)
        return own and (not sense.either or any(map(holds, sense.either)))

    return all(map(holds, at.entry.senses))


def _by_text(at: Occurrence, sense: Sense) -> bool:
    return (
        _has_case(at, sense.case)
        and (sense.inflected is None or sense.inflected == at.inflected)
        and (not sense.within or _occurs(at, sense.within, overlapping=True))
        and (not sense.after or _follows(at, sense.after))
        and (not sense.before or _precedes(at, sense.before))
        and (not sense.near or _occurs(at, sense.near, overlapping=False))
        and not (sense.not_after and _follows(at, sense.not_after))
        and not (sense.not_before and _precedes(at, sense.not_before))
        and not (sense.not_opening and _opens_name(at, sense.not_opening))
        and not (sense.not_near and _occurs(at, sense.not_near, overlapping=False))
        and not (sense.not_in and _occurs(at, sense.not_in, overlapping=True))
    )


def _has_case(at: Occurrence, case: str) -> bool:
    if case == "any":
        return True
    word, style = at.text[at.start : at.end], casing(at.text)
    if case == "upper":
        return word.isupper() and style is not Casing.UPPER
    if case == "title":
        return word.istitle() and style is Casing.MIXED
    if case == "capital":
        return word[0].isupper() or style is Casing.LOWER
    opens = not at.folded[: at.start].replace("user", "").strip()
    return not word.istitle() or opens or style is Casing.TITLE


def _follows(at: Occurrence, phrases: tuple[str, ...]) -> bool:
    return (" " * at.spaced + at.folded[: at.start]).endswith(_padded(phrases, at.spaced, ("",)))


def _precedes(at: Occurrence, phrases: tuple[str, ...]) -> bool:
    rest = at.folded[at.end :] + " "
    return rest.startswith(_padded(phrases, at.spaced))


def _opens_name(at: Occurrence, endings: Sequence[str]) -> bool:
    """Whether the word opens a longer name with one of these endings: 中国青年发展基金会."""
    run = REST_OF_NAME.match(at.text, at.end)
    return bool(run) and any(ending in run[0] for ending in endings)


@functools.lru_cache(maxsize=4096)
def _padded(
    phrases: tuple[str, ...], spaced: bool, endings: tuple[str, ...] = ("", "s")
) -> tuple[str, ...]:
    """Where words are spaced, a phrase matches whole words, and so does its plural in -s."""
    return tuple(f" {each}{s} " for each in phrases for s in endings) if spaced else phrases


def _occurs(at: Occurrence, phrases: tuple[str, ...], overlapping: bool) -> bool:
    gap = int(at.spaced)
    text = " " * gap + at.folded + " " * gap
    return any(
        overlapping == (found.start() < at.end and at.start < found.end() - 2 * gap)
        for form in filter(text.__contains__, _padded(phrases, at.spaced))
        for found in re.finditer(re.escape(form), text)
    )


def _names_beside(at: Occurrence, word: Word, words: Sequence[Word]) -> tuple[bool, bool]:
    """Whether a name leads up to it, as in "Taco Bell", and goes on, as in "Rose Garden"."""
    if not word.text[0].isupper() or casing(at.text) is not Casing.MIXED:
        return False, False
    named = [other for other in words if re.fullmatch(r"[A-Z][a-z].*", other.text)]
    # The first word of a sentence has a capital whatever it is.
    before = [o for o in named if o.end + 1 == word.start and o.pos == "PROPN" and o.head]
    after = [o for o in named if o.start - 1 == word.end and o.pos in ("PROPN", "NOUN", "ADJ")]
    return (
        any(o.dep in _MODIFIERS and at.text[o.end] == " " for o in before),
        any(at.text[word.end] == " " for _ in after),
    )
