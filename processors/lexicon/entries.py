"""Expands the words of one file into entries: every form of a word, and its senses."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import asdict

from ..core.errors import quoted
from ..core.text import TAG, as_word, fold, plain
from ..core.toml_files import File
from ..lang import support_for
from ..lang.rules import Phrases, WordClass
from ..lang.zh.script import simplified
from .schema import AttributeFile, LanguageFile, ListFile, Sense, Words, classed

_CONTEXTS = "within not_in after not_after before not_before not_opening near not_near".split()


@dataclass(frozen=True)
class Entry:
    """A listed word. It counts where one of its folded forms meets all of its senses.

    The field names are hashed into analysis ids, so they cannot change.
    """

    word: str
    word_class: WordClass
    forms: tuple[str, ...]
    senses: tuple[Sense, ...]
    # What the parser sees in its place: for the plain form, then for an inflected one.
    stand_ins: tuple[str, ...]
    # A form that makes a phrase by itself: "roses", "Beijing", 花朵.
    citation: str


def folded(phrase: str) -> str:
    """A listed phrase in the form in which text is matched."""
    return fold(simplified(plain(phrase)))


def form_of(spelling: str) -> str:
    """A handle or a hashtag matches only as itself, and whole."""
    return folded(as_word(spelling) if TAG.fullmatch(spelling) else spelling).strip()


def entries(
    file: File[ListFile], language: LanguageFile, *groups: Mapping[str, Words | Phrases]
) -> dict[str, list[Entry]]:
    """The entries of each of a file's lists, by their keys. A group's lists share no word."""
    listed = {word for lists in groups for words in lists.values() for word, _ in classed(words)}
    for key, word in _references(file.content):
        if word not in listed:
            file.refuse(key, f"{quoted(word)} is in none of this file's lists")
    senses = [
        (block.words, _prepared(block, file, f"senses[{number}]", language))
        for number, block in enumerate(file.content.senses)
    ]
    built = (_entries(file, language, lists, senses) for lists in groups)
    return {key: found for each in built for key, found in each.items()}


def _entries(
    file: File[ListFile],
    language: LanguageFile,
    lists: Mapping[str, Words | Phrases],
    senses: Sequence[tuple[Phrases, Sense]],
) -> dict[str, list[Entry]]:
    content, support = file.content, support_for(language.lang)
    built: dict[str, list[Entry]] = {key: [] for key in lists}
    owners: dict[str, tuple[str, str]] = {}
    guessed: list[WordClass] = ["noun", "verb"] if isinstance(content, AttributeFile) else ["noun"]
    for key, words in lists.items():
        for word, word_class in classed(words):
            spellings = [word, *content.forms.get(word, ())]
            for spelling in spellings:
                _check_spelling(spelling, file, key if spelling == word else "forms")
            if (base := form_of(word)) in owners:
                file.refuse(key, f"{quoted(word)} is listed twice, here and in {owners[base][0]}")
            owners[base] = key, word
            tag = bool(TAG.fullmatch(word))
            if not tag:
                # A plain array states no classes: "Democrat" has a plural, and "maul" a past.
                classes = (word_class,) if isinstance(words, Words) else guessed
                spellings += sorted({f for c in classes for f in support.inflections(word, c)})
            forms = set(map(form_of, spellings))
            # As in hashtags: #newyork.
            forms |= {form.replace(" ", "") for form in forms if re.search(r"\w\w \w\w", form)}
            own = [text for text, words in content.stand_ins.items() if word in words]
            stand_ins = own[0].split("/") if own else language.rules.stand_ins.get(word_class, ())
            held = tuple(sense for words, sense in senses if word in words or not (words or tag))
            cited = support.citation_form(word, word_class, spellings)
            built[key].append(
                Entry(word, word_class, tuple(sorted(forms)), held, tuple(stand_ins), cited)
            )
    _check_no_shared_forms(built, file)
    return built


def _references(content: ListFile) -> Iterator[tuple[str, str]]:
    yield from ((f"forms.{word}", word) for word in content.forms)
    for text, words in content.stand_ins.items():
        yield from ((f"stand_ins.{text}", word) for word in words)
    for number, block in enumerate(content.senses):
        yield from ((f"senses[{number}].words", word) for word in block.words)


def _check_spelling(word: str, file: File[ListFile], key: str) -> None:
    if not (re.search(r"[^\W_]", word) and form_of(word)):
        file.refuse(key, f"{quoted(word)} has no letters or digits")
    if word.startswith("@") and not TAG.fullmatch(word):
        file.refuse(key, f"{quoted(word)} is no handle; one looks like @name or @name.example.org")
    if re.search("[,;，、；]", word):
        file.refuse(key, f"{quoted(word)} looks like several words; give each its own quotes")
    if not TAG.fullmatch(word) and (sign := re.search(r"[@*+/\\|?$%=<>^()\[\]{}]", word)):
        file.refuse(key, f"{quoted(word)} has a {sign[0]}; only letters and digits are matched")
    if fault := support_for(file.content.lang).spelling_fault(word):
        file.refuse(key, f"{quoted(word)} {fault}")


def _check_no_shared_forms(built: dict[str, list[Entry]], file: File[ListFile]) -> None:
    """Within one list a form may belong to two words, as "insects" does if both are listed."""
    owners: dict[str, tuple[str, str]] = {}
    for key, listed in built.items():
        for entry in listed:
            for form in entry.forms:
                other_key, other = owners.setdefault(form, (key, entry.word))
                if other_key != key:
                    file.refuse(
                        key,
                        f"{quoted(form)} is a form both of {quoted(entry.word)} and of "
                        f"{quoted(other)} in {other_key}",
                    )


def _prepared(sense: Sense, file: File[ListFile], key: str, language: LanguageFile) -> Sense:
    """The sense with its groups spelt out and its phrases folded."""
    values = asdict(sense)
    values.pop("words", None)
    for name in _CONTEXTS:
        phrases: set[str] = set()
        for phrase in values[name]:
            if phrase.startswith("$") and phrase[1:] not in language.groups:
                known = ", ".join(f"${group}" for group in language.groups) or "none"
                file.refuse(f"{key}.{name}", f"there is no group {quoted(phrase)}; use {known}")
            if not folded(phrase).strip():
                file.refuse(f"{key}.{name}", f"{quoted(phrase)} has no letters or digits")
            phrases |= {*map(folded, language.groups[phrase[1:]] if phrase[0] == "$" else [phrase])}
        # A closing stop is kept only where the next word has to follow it, as in "St. Paul".
        phrases = phrases if name.endswith("after") else {phrase.strip() for phrase in phrases}
        values[name] = tuple(sorted(phrases))
    values["either"] = tuple(
        _prepared(option, file, f"{key}.either[{number}]", language)
        for number, option in enumerate(sense.either)
    )
    return Sense(**values)
