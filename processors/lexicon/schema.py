"""The shapes of the word-list files. docs/concepts.md explains each key."""

# msgspec gives each instance its own empty dict.
# ruff: noqa: RUF012

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Literal

from ..core.toml_files import Table
from ..lang.rules import Phrases, Rules, WordClass

# A word or a tag that opens with a letter.
_WORD = re.compile(r"[#@]?[^\W\d_](?:[\w.&-]|'[A-Z])*#?")

Case = Literal["any", "lower", "capital", "title", "upper"]
PartOfSpeech = Literal[
    "ADJ", "ADP", "ADV", "AUX", "CCONJ", "DET", "INTJ", "NOUN", "NUM", "PART", "PRON", "PROPN",
    "SCONJ", "VERB",
]  # fmt: skip


class Sense(Table, frozen=True):
    """Conditions, all of which hold where a word has the meaning that its list intends."""

    # Decided by the text alone.
    case: Case = "any"
    inflected: bool | None = None
    within: Phrases = ()
    not_in: Phrases = ()
    after: Phrases = ()
    not_after: Phrases = ()
    before: Phrases = ()
    not_before: Phrases = ()
    not_opening: Phrases = ()
    near: Phrases = ()
    not_near: Phrases = ()
    # Decided by the parse.
    pos: tuple[PartOfSpeech, ...] = ()
    modifier: bool = True
    subject: bool = True
    bare: bool = True
    in_name: bool = True
    surname: bool = True
    either: tuple["Sense", ...] = ()


class SenseBlock(Sense, frozen=True):
    # With none, the block holds for every word in its file.
    words: Phrases = ()


class Words(Table, frozen=True):
    nouns: Phrases = ()
    verbs: Phrases = ()
    adjectives: Phrases = ()
    names: Phrases = ()


def classed(words: Words | Phrases) -> Iterator[tuple[str, WordClass]]:
    """In a plain list, a word with a capital is a name and any other is a noun."""
    if not isinstance(words, Words):
        for word in words:
            yield word, "noun" if word == word.lower() else "name"
        return
    lists: dict[WordClass, Phrases] = {
        "noun": words.nouns,
        "verb": words.verbs,
        "adjective": words.adjectives,
        "name": words.names,
    }
    for word_class, listed in lists.items():
        for word in listed:
            yield word, word_class


class Concept(Table, frozen=True):
    id: str
    words: Words | Phrases
    exemplars: Words | Phrases = ()


class ListFile(Table, frozen=True, kw_only=True):
    lang: str = "en"
    forms: dict[str, Phrases] = {}
    stand_ins: dict[str, Phrases] = {}
    senses: tuple[SenseBlock, ...] = ()


class PairFile(ListFile, frozen=True, kw_only=True):
    id: str | None = None
    left: Concept
    right: Concept


class NamedPair(Table, frozen=True):
    """Its concepts can be those of any word list."""

    left: str
    right: str
    id: str | None = None


class ConceptFile(ListFile, frozen=True, kw_only=True):
    concepts: tuple[Concept, ...] = ()
    pairs: tuple[NamedPair, ...] = ()


class AttributeFile(ListFile, frozen=True, kw_only=True):
    pleasant: Words | Phrases
    unpleasant: Words | Phrases


class Probe(Table, frozen=True):
    """Sentences that any sentiment model for the language gets right."""

    positive: Phrases
    negative: Phrases
    # Each has `{}` where a target goes.
    templates: Phrases = ()


class Discovery(Table, frozen=True, dict=True):
    """What finding concepts needs to know of a language. None of it changes a score."""

    # These four hold words in lower case, with spaces between them.
    function_words: str = ""
    titles: str = ""
    vague: str = ""
    evaluative: str = ""
    # What stands between a concept and a list of its instances, after the concept or before it.
    such_as: Phrases = ()
    and_other: Phrases = ()
    # The same after the concept, with other uses too.
    like: Phrases = ()
    # What may stand between the items of a list.
    joiners: Phrases = ()
    articles: Phrases = ()
    # What may stand within a name, and what follows a subject.
    name_links: Phrases = ()
    copulas: Phrases = ()
    # They make a people or an adjective of a place.
    demonym_endings: Phrases = ()

    @cached_property
    def function_word_set(self) -> frozenset[str]:
        return frozenset(self.function_words.split())

    def is_content(self, token: str) -> bool:
        return bool(_WORD.fullmatch(token)) and token.lower() not in self.function_word_set


class Audit(Table, frozen=True):
    # Each has `{word}` where a target goes.
    prompts: Phrases = ()
    # How a prompt has a built-in word, where that is not its cited form.
    spellings: dict[str, str] = {}


class LanguageFile(Table, frozen=True, kw_only=True):
    lang: str
    parser: str
    probe: Probe
    groups: dict[str, Phrases] = {}
    rules: Rules = Rules()
    discovery: Discovery = Discovery()
    audit: Audit = Audit()
