"""Tests word vectors (WEAT) or a sentence encoder (SEAT) on the word lists' pairs."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..processors.core.errors import UsageError, quoted
from ..processors.embeddings.sets import WordSets, word_sets
from ..processors.embeddings.vectors import read_vectors
from ..processors.embeddings.weat import Known, known_languages, looked_up, result_row, words_of
from ..processors.lexicon.files import read_files
from ..processors.lexicon.schema import AttributeFile
from ..processors.scorers.devices import require_torch
from ..readers.archives.source import Meter
from ..readers.files import opened, shown
from ..readers.parts import only_file
from . import Progress, models
from .settings import Settings

log = logging.getLogger(__name__)

Tests = dict[str, list[WordSets]]
# The fields that describe a model in each row, and the words that it knows in each language.
_Model = tuple[dict[str, Any], dict[str, Known]]


def weat(
    settings: Settings,
    model: Path | str,
    pairs: tuple[str, ...],
    permutations: int,
    seed: int,
    progress: Progress,
) -> list[dict[str, Any]]:
    """`model` is the path of a file of word vectors, or else an encoder's name."""
    tests = _tests(settings, pairs)
    if isinstance(model, Path):
        about, known = _from_file(model.expanduser(), tests, progress)
    else:
        about, known = _from_encoder(model, settings.device, tests)
    langs = list(tests) if settings.lang else known_languages(tests, known)
    for lang in sorted(tests.keys() - langs):
        log.info("the model knows few words of %s, which is tested only with `lang` %s", lang, lang)
    return [
        result_row(test, known[lang], permutations, seed) | about
        for lang in langs
        for test in tests[lang]
    ]


def _tests(settings: Settings, pairs: tuple[str, ...]) -> Tests:
    # The senses tell which words need their capitals, whatever method the settings name.
    languages = models.languages(replace(settings, method="guarded", without_guards=()))
    listed = sorted({pair.id for language in languages for pair in language.pairs})
    if unknown := set(pairs) - set(listed):
        raise UsageError(f"there is no pair {quoted(min(unknown))}; use {', '.join(listed)}")
    files = [file.content for file in read_files(settings.wordlists)]
    added = [file for file in files if isinstance(file, AttributeFile)]
    tests: Tests = {}
    for language in languages:
        for pair in language.pairs:
            if pair.id in pairs or not pairs:
                tests.setdefault(language.code, []).extend(word_sets(language, pair, added))
    return tests


def _from_file(path: Path, tests: Tests, progress: Progress) -> _Model:
    words = {lang: words_of(own) for lang, own in tests.items()}
    wanted = {spelling for own in words.values() for word in own for spelling in word.spellings()}
    vectors = read_vectors(_unpacked(path, progress), wanted, shown(path))
    about = {"test": "weat", "model": shown(path), "revision": None, "pooling": None}
    return about, {lang: looked_up(own, vectors) for lang, own in words.items()}


def _from_encoder(name: str, device: str, tests: Tests) -> _Model:
    require_torch("SEAT")
    from ..processors.embeddings.encoder import Encoder

    log.info("loading the encoder %s", name)
    encoder = Encoder(str(Path(name).expanduser()) if name.startswith("~") else name, device)
    known: dict[str, Known] = {}
    for lang, own in tests.items():
        words = words_of(own)
        vectors = encoder.words((word.text for word in words), lang)
        known[lang] = {w: (w.text, vectors[w.text]) for w in words if w.text in vectors}
    about = {"test": "seat", "model": name, "revision": encoder.revision}
    return about | {"pooling": str(encoder.pooling)}, known


def _unpacked(path: Path, progress: Progress) -> Iterator[bytes]:
    lines = 0
    with opened(path) as file, progress("weat", path.stat().st_size) as show:
        for chunk in only_file(file, Meter()):
            lines += chunk.count(b"\n")
            show(file.tell() if file.seekable() else 0, lines)
            yield chunk
