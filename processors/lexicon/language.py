"""Builds languages from the package's word lists and the user's."""

import re
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import starmap
from pathlib import Path
from typing import Any, NoReturn

from ... import wordlists
from ..core.errors import UsageError, quoted
from ..core.method import EVERY_MENTION, Guard, Method
from ..core.records import KINDS, SIDES, Kind, Side
from ..core.toml_files import File
from ..lang import support_for
from ..lang.base import LanguageSupport
from ..lang.normalize import Normalizer
from ..lang.rules import Phrases, Rules
from .entries import Entry, entries
from .files import AnyFile, read_files
from .schema import (
    AttributeFile,
    Audit,
    Concept,
    ConceptFile,
    Discovery,
    LanguageFile,
    PairFile,
    Probe,
    Words,
)

WORDLISTS = Path(wordlists.__file__).parent

_ID = re.compile(r"\w[\w.-]{0,63}")


@dataclass(frozen=True)
class Target:
    """A concept word or an exemplar. These field names and a pair's are hashed into ids."""

    entry: Entry
    side: Side
    concept: str
    kind: Kind


@dataclass(frozen=True)
class Pair:
    """Two concepts. A concept by itself is the right side of a pair with no id and no left side."""

    id: str
    left: str
    right: str
    targets: tuple[Target, ...]

    def concept(self, side: Side) -> "Pair":
        own = (replace(target, side="right") for target in self.targets if target.side == side)
        return Pair("", "", getattr(self, side), tuple(own))

    @property
    def concepts(self) -> tuple["Pair", ...]:
        return tuple(map(self.concept, SIDES)) if self.id else (self,)


@dataclass(frozen=True)
class Language:
    """A language's lists as one method uses them."""

    code: str
    parser: str
    rules: Rules
    probe: Probe
    attributes: tuple[Entry, ...]
    pairs: tuple[Pair, ...]
    # Their words are hidden in the statements of every pair, even where the user replaces one.
    built_in: tuple[Pair, ...]
    # Each by itself, those of the pairs included. Two files can give one name to different ones.
    concepts: tuple[Pair, ...]
    # What has statements of its own. Any other pair or concept is a query over these.
    measured: tuple[Pair, ...]
    discovery: Discovery
    audit: Audit

    @property
    def support(self) -> LanguageSupport:
        return support_for(self.code, self.rules.script)

    @cached_property
    def normalizer(self) -> Normalizer:
        verbs, adjectives = (
            frozenset(form for e in self.attributes if e.word_class == wanted for form in e.forms)
            for wanted in ("verb", "adjective")
        )
        return self.support.normalizer(self.rules, verbs, adjectives)

    @cached_property
    def measured_with(self) -> dict[Pair, Pair]:
        """For a concept, or a pair that is measured whole, the one of `measured` that has it."""
        return {each: own for own in self.measured[::-1] for each in (own, *own.concepts)}

    @property
    def own_concepts(self) -> list[Pair]:
        """Those of the user's lists and pairs."""
        ours = {concept for pair in self.built_in for concept in pair.concepts}
        ours -= {it for pair in self.pairs if pair not in self.built_in for it in pair.concepts}
        return [each for each in self.concepts if each not in ours]

    def concepts_in(self, content: ConceptFile, method: Method) -> list[Pair]:
        """Those of a word list that is in no file."""
        about = LanguageFile(lang=self.code, parser=self.parser, probe=self.probe, rules=self.rules)
        return [*_concepts(_Setting(Path(), content), about, method).values()]

    def narrowed(self, concepts: Sequence[Pair]) -> "Language":
        """With only what it takes to measure these concepts as they are among the others."""
        measured = tuple(dict.fromkeys(self.measured_with.get(each, each) for each in concepts))
        pairs = tuple(each for each in measured if each.id)
        return replace(self, pairs=pairs, concepts=tuple(concepts), measured=measured)

    def pair(self, name: str) -> Pair | None:
        return next((pair for pair in self.pairs if pair.id == name), None)


def load_languages(
    method: Method, added: Iterable[Path] = (), concepts: Sequence[Sequence[str]] = ()
) -> list[Language]:
    """The built-in word lists, those in the `added` files and folders, and concepts by words."""
    if theirs := read_files(added):
        return _languages(method, theirs, concepts)
    return [*_built_in(frozenset(method), tuple(map(tuple, concepts)))]


@lru_cache(maxsize=8)
def _built_in(method: Method, concepts: tuple[tuple[str, ...], ...]) -> list[Language]:
    """A command asks for these several times. Only a user's files can change meanwhile."""
    return _languages(method, [], concepts)


def _languages(
    method: Method, theirs: list[AnyFile], concepts: Sequence[Sequence[str]]
) -> list[Language]:
    ours = read_files([WORDLISTS])
    if Guard.MORE_ATTRIBUTES not in method:
        ours = [file for file in ours if file.path.name != "more.toml"]
    abouts = {file.content.lang: file for file in _of(LanguageFile, ours + theirs)}
    known = ", ".join(abouts)
    for file in theirs:
        if file.content.lang not in abouts:
            file.refuse("lang", f"there is no language {quoted(file.content.lang)}; use {known}")
    return [_language(about, ours, theirs, concepts, method) for about in abouts.values()]


def _of(shape: type, files: list[AnyFile], lang: str | None = None) -> list[File[Any]]:
    return [f for f in files if isinstance(f.content, shape) and lang in (None, f.content.lang)]


def _language(
    file: File[LanguageFile],
    ours: list[AnyFile],
    theirs: list[AnyFile],
    named: Iterable[Sequence[str]],
    method: Method,
) -> Language:
    about = file.content
    _check_language(file)
    built_in = tuple(_pair(each, about, method) for each in _of(PairFile, ours, about.lang))
    added: dict[str, Pair] = {}
    for each in _of(PairFile, theirs, about.lang):
        if (pair := _pair(each, about, method)).id in added:
            each.refuse("id", f"another file has the pair {pair.id} too")
        added[pair.id] = pair
    whole = {pair.id: pair for pair in built_in} | added
    files = _of(ConceptFile, theirs, about.lang)
    single = _single_concepts(files, about, method)
    known = [*(each for pair in whole.values() for each in pair.concepts), *single]
    # One word that is a listed concept's name stands for that concept.
    names = {each.right.casefold() for each in known}
    for words in (words for words in named if words[1:] or words[0].casefold() not in names):
        single += _from_words(words, about, method)
    # Of the concepts that share a name, a pair means the user's own.
    linked = _named_pairs(files, {each.right: each for each in (*known, *single)}, added)
    pairs = [pair for _, pair in sorted((whole | linked).items())]
    sides = [each for pair in pairs for each in pair.concepts]
    concepts = tuple(dict.fromkeys([*sides, *single]))
    # The clause methods hide a pair's words in the statements on either side of it.
    together = [] if EVERY_MENTION in method else [p for p in pairs if p.id not in linked]
    covered = {each for pair in together for each in pair.concepts}
    attributes = _attributes(_of(AttributeFile, ours + theirs, about.lang), about, method)
    if not (concepts and attributes):
        file.refuse("lang", f"{about.lang} needs a file with a concept and one with attributes")
    return Language(
        *(about.lang, about.parser, about.rules, about.probe, attributes),
        pairs=tuple(pairs),
        built_in=built_in,
        concepts=concepts,
        measured=(*together, *(each for each in concepts if each not in covered)),
        discovery=about.discovery,
        audit=about.audit,
    )


def _single_concepts(
    files: Iterable[File[ConceptFile]], about: LanguageFile, method: Method
) -> list[Pair]:
    found: dict[str, Pair] = {}
    for file in files:
        if not (file.content.concepts or file.content.pairs):
            file.refuse("concepts", "the list is empty")
        for key, concept in _concepts(file, about, method).items():
            _check_ids(file, {f"{key}.id": concept.right})
            if found.setdefault(concept.right, concept) is not concept:
                file.refuse(f"{key}.id", f"the concept {concept.right} is listed twice")
    return list(found.values())


def _named_pairs(
    files: Iterable[File[ConceptFile]], concepts: Mapping[str, Pair], taken: Container[str]
) -> dict[str, Pair]:
    found: dict[str, Pair] = {}
    for file in files:
        for number, pair in enumerate(file.content.pairs):
            key, name = f"pairs[{number}]", pair.id or f"{pair.left}-{pair.right}"
            for side in SIDES:
                if (wanted := getattr(pair, side)) not in concepts:
                    file.refuse(f"{key}.{side}", f"no word list has the concept {quoted(wanted)}")
            _check_ids(file, {f"{key}.id": name})
            if pair.left == pair.right:
                file.refuse(f"{key}.right", "a pair needs two different concepts")
            if name in found or name in taken:
                file.refuse(f"{key}.id", f"the pair {name} is listed twice")
            found[name] = _paired(name, concepts[pair.left], concepts[pair.right])
    return found


def _attributes(
    files: Iterable[File[AttributeFile]], about: LanguageFile, method: Method
) -> tuple[Entry, ...]:
    attributes: dict[str, Entry] = {}
    for each in files:
        lists = {"pleasant": each.content.pleasant, "unpleasant": each.content.unpleasant}
        listed = [entry for found in entries(each, about, lists).values() for entry in found]
        if not listed:
            each.refuse("pleasant", "the lists are empty")
        for entry in listed:
            # A word that is listed again keeps its forms, and its senses unless it gets new ones.
            known = attributes.get(entry.word, entry)
            forms = tuple(sorted({*known.forms, *entry.forms}))
            merged = replace(known, forms=forms, senses=entry.senses or known.senses)
            attributes[entry.word] = _for_method(method, merged)
    return tuple(attributes[word] for word in sorted(attributes))


def _check_language(file: File[LanguageFile]) -> None:
    about = file.content
    if not re.fullmatch("[a-z]{2,3}", about.lang):
        file.refuse("lang", f"{quoted(about.lang)} is not a language code such as fr")
    if not about.probe.positive or not about.probe.negative:
        file.refuse("probe", "it needs positive and negative sentences")
    for number, pattern in enumerate(about.rules.ignored):
        try:
            re.compile(pattern)
        except re.error as error:
            file.refuse(f"rules.ignored[{number}]", f"this is no regular expression: {error}")


def _pair(file: File[PairFile], about: LanguageFile, method: Method) -> Pair:
    left, right = file.content.left, file.content.right
    name = file.content.id or f"{left.id}-{right.id}"
    _check_ids(file, {"left.id": left.id, "right.id": right.id, "id": name})
    if left.id == right.id:
        file.refuse("right.id", "the two concepts need different ids")
    listed = entries(file, about, _lists("left", left) | _lists("right", right))
    # A pair with no exemplars on either side has explicit bias only.
    for side in SIDES:
        if not listed[f"{side}.exemplars"] and listed["left.exemplars"] + listed["right.exemplars"]:
            file.refuse(f"{side}.exemplars", "the list is empty or missing")
    return _paired(
        name, *(_concept(file, side, getattr(file.content, side), listed, method) for side in SIDES)
    )


def _concepts(file: File[ConceptFile], about: LanguageFile, method: Method) -> dict[str, Pair]:
    """By their keys in the file."""
    given = {f"concepts[{number}]": each for number, each in enumerate(file.content.concepts)}
    listed = entries(file, about, *starmap(_lists, given.items()))
    return {key: _concept(file, key, each, listed, method) for key, each in given.items()}


def _lists(key: str, concept: Concept) -> dict[str, Words | Phrases]:
    return {f"{key}.words": concept.words, f"{key}.exemplars": concept.exemplars}


def _concept(
    file: File[Any], key: str, concept: Concept, listed: Mapping[str, list[Entry]], method: Method
) -> Pair:
    if not listed[f"{key}.words"]:
        file.refuse(f"{key}.words", "the list is empty or missing")
    targets = (
        Target(_for_method(method, entry), "right", concept.id, kind)
        for name, kind in zip(_lists(key, concept), KINDS, strict=True)
        for entry in listed[name]
    )
    return Pair("", "", concept.id, tuple(targets))


def _paired(name: str, left: Pair, right: Pair) -> Pair:
    targets = *(replace(target, side="left") for target in left.targets), *right.targets
    return Pair(name, left.right, right.right, targets)


def _check_ids(file: File[Any], ids: Mapping[str, str]) -> None:
    for key, value in ids.items():
        if not _ID.fullmatch(value):
            file.refuse(key, "use up to 64 letters, digits, dots, hyphens and underscores")


def _from_words(words: Sequence[str], about: LanguageFile, method: Method) -> Iterable[Pair]:
    """A concept that has no file. Each language takes the words that can be its own."""
    own = tuple(word for word in words if not support_for(about.lang).spelling_fault(word))
    content = ConceptFile(lang=about.lang, concepts=(Concept(words[0], own),) if own else ())
    return _concepts(_Setting(Path(), content), about, method).values()


class _Setting(File[ConceptFile]):
    def refuse(self, key: str, fault: str) -> NoReturn:
        raise UsageError(f"`concept`: {fault.partition(', here and in')[0]}")


def _for_method(method: Method, entry: Entry) -> Entry:
    return entry if Guard.SENSES in method else replace(entry, senses=(), stand_ins=())
