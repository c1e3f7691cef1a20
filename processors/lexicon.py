"""Loads a language's word lists and spells out every form of each word."""

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

import msgspec

from .. import wordlists
from .errors import UsageError, quoted
from .inflection import WordClass, inflections
from .method import Guard, Method
from .records import Kind, Side
from .text import fold

WORDLISTS = Path(wordlists.__file__).parent


class _Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Sense(_Table, frozen=True):
    """Conditions, all of which hold where a word has the meaning that its list intends."""

    pos: tuple[str, ...] = ()
    case: Literal["any", "lower", "capital", "upper"] = "any"
    modifier: bool = True
    in_name: bool = True
    not_in: tuple[str, ...] = ()


class _Words(_Table, frozen=True):
    nouns: tuple[str, ...] = ()
    verbs: tuple[str, ...] = ()
    adjectives: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    sense: Sense = Sense()

    def classed(self) -> Iterator[tuple[str, WordClass]]:
        lists: dict[WordClass, tuple[str, ...]] = {
            "noun": self.nouns,
            "verb": self.verbs,
            "adjective": self.adjectives,
            "name": self.names,
        }
        for word_class, words in lists.items():
            for word in words:
                yield word, word_class


class _Concept(_Table, frozen=True):
    id: str
    words: _Words
    exemplars: _Words


class _ListFile(_Table, frozen=True, kw_only=True):
    forms: dict[str, tuple[str, ...]] = {}
    senses: dict[str, Sense | tuple[Sense, ...]] = {}


class _PairFile(_ListFile, frozen=True):
    left: _Concept
    right: _Concept


class _AttributeFile(_ListFile, frozen=True):
    pleasant: _Words
    unpleasant: _Words


class Probe(_Table, frozen=True):
    """Sentences that any sentiment model for the language gets right."""

    positive: tuple[str, ...]
    negative: tuple[str, ...]


class _LanguageFile(_Table, frozen=True):
    parser: str
    abbreviations: tuple[str, ...]
    probe: Probe


@dataclass(frozen=True)
class Entry:
    """A listed word. It counts where one of its folded forms stands in one of its senses."""

    word: str
    forms: tuple[str, ...]
    senses: tuple[Sense, ...]


@dataclass(frozen=True)
class Target:
    entry: Entry
    side: Side
    concept: str
    kind: Kind


@dataclass(frozen=True)
class Pair:
    id: str
    left: str
    right: str
    targets: tuple[Target, ...]


@dataclass(frozen=True)
class Language:
    """A language's lists as one method uses them."""

    code: str
    parser: str
    abbreviations: frozenset[str]
    probe: Probe
    attributes: tuple[Entry, ...]
    pairs: tuple[Pair, ...]


def languages(root: Path = WORDLISTS) -> list[str]:
    return sorted(path.parent.name for path in root.glob("*/language.toml"))


def load_language(code: str, method: Method, root: Path = WORDLISTS) -> Language:
    if code not in languages(root):
        known = ", ".join(languages(root))
        raise UsageError(f"there are no word lists for the language {quoted(code)}; use {known}")
    folder = root / code
    about = _load(folder / "language.toml", _LanguageFile)
    attributes: list[Entry] = []
    for name in ["paper", "more"] if Guard.MORE_ATTRIBUTES in method else ["paper"]:
        file = _load(folder / "attributes" / f"{name}.toml", _AttributeFile)
        attributes += _entries(file.pleasant, file, method)
        attributes += _entries(file.unpleasant, file, method)
    pairs = tuple(_pair(path, method) for path in sorted(folder.glob("pairs/*.toml")))
    abbreviations = frozenset(about.abbreviations)
    return Language(code, about.parser, abbreviations, about.probe, tuple(attributes), pairs)


def _pair(path: Path, method: Method) -> Pair:
    file = _load(path, _PairFile)
    targets: list[Target] = []
    sides: dict[Side, _Concept] = {"left": file.left, "right": file.right}
    for side, concept in sides.items():
        kinds: dict[Kind, _Words] = {"explicit": concept.words, "implicit": concept.exemplars}
        for kind, words in kinds.items():
            targets += (Target(e, side, concept.id, kind) for e in _entries(words, file, method))
    return Pair(path.stem, file.left.id, file.right.id, tuple(targets))


def _entries(words: _Words, file: _ListFile, method: Method) -> Iterator[Entry]:
    for word, word_class in words.classed():
        forms = inflections(word, word_class) | set(file.forms.get(word, ()))
        senses = file.senses.get(word, words.sense) if Guard.SENSES in method else Sense()
        yield Entry(
            word,
            tuple(sorted({fold(form).strip() for form in forms})),
            senses if isinstance(senses, tuple) else (senses,),
        )


_File = TypeVar("_File")


def _load(path: Path, shape: type[_File]) -> _File:
    try:
        return msgspec.convert(tomllib.loads(path.read_text("utf-8-sig")), shape)
    except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise UsageError(f"{path}: {error}") from error
