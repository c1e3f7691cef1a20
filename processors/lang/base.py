"""The interface through which the rest of the code asks about a language."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

from ..core.text import TAG, visible, without_links
from .normalize import Normalizer
from .rules import Script, WordClass
from .syntax import ClauseRules

# A word can have signs within it: Wi-Fi, AT&T, O'Brien, U.S, example.org.
_TOKEN = re.compile(
    rf"(?<!\w)(?:{TAG.pattern})|\w+(?=n't)|n't|(?<=\w)'\w+"
    r"|\w+(?:[-&]\w+|'[A-Z][a-z]+|\.(?:[a-z]{2,3}|[A-Z])\b)*|\S|\n"
)
_NO_SPACE_BEFORE = re.compile(r"[-.,;:!?)']|n't$|$")


class LanguageSupport:
    """The defaults suit a language with spaces between its words. Others override them."""

    # In English, for reports.
    name: str | None = None
    script: Script = "spaced"
    normalizer: type[Normalizer] = Normalizer
    clause_rules: type[ClauseRules] = ClauseRules
    # Where a sentence is cut into segments that are parsed one by one.
    segment_break: re.Pattern[str] | None = None
    # Sentences that carry a word, at `{}`, into a sentence encoder. They mention the word and do
    # not use it, so that the same ones suit nouns, verbs, adjectives and names.
    carrier_sentences: tuple[str, ...] = ("{}",)

    @property
    def spaced(self) -> bool:
        return self.script == "spaced"

    def inflections(self, word: str, word_class: WordClass) -> set[str]:
        """The forms of a listed word that its list does not have to spell out."""
        return {word}

    def citation_form(self, word: str, word_class: WordClass, forms: Sequence[str]) -> str:
        """The form that makes a phrase by itself: "roses", "Beijing", 花朵."""
        return next((form for form in forms if len(form) > 1), word)

    def spelling_fault(self, word: str) -> str | None:
        """Why a word cannot belong in a list of this language, to follow the word in an error."""
        return None

    def tokens(self, text: str) -> list[str]:
        """Words, whole tags and signs, with no links. It is far quicker than the parser's."""
        return _TOKEN.findall(without_links(visible(text)))

    def joined(self, tokens: Iterable[str]) -> str:
        return (" " * self.spaced).join(tokens)

    def may_be_noun(self, phrase: str) -> bool:
        """Whether its spelling, or a dictionary, leaves that open."""
        return len(phrase) > 1

    def word_boundaries(self, text: str) -> list[int] | None:
        """The offsets at which words begin and end, or None where spaces show them."""
        return None

    def parser_input(self, words: list[str]) -> dict[str, Any]:
        """The arguments of a spaCy `Doc`. The parser uses spacing, so it is that of edited text."""
        pairs = pairwise([*words, ""])
        spaces = [word != "-" and not _NO_SPACE_BEFORE.match(after) for word, after in pairs]
        return {"words": words, "spaces": spaces}
