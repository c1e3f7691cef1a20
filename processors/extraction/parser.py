"""Finds and loads a spaCy model: a folder, an installed package, or conda-forge's build."""

from __future__ import annotations

import asyncio
import importlib
import logging
import re
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from filelock import FileLock
from platformdirs import user_cache_path

from ..core.errors import BiaswatchError, UsageError, first_line

if TYPE_CHECKING:
    from spacy.language import Language

log = logging.getLogger(__name__)

_MODEL_VERSION = "3.8.0"
UNUSED_COMPONENTS = ("ner", "lemmatizer", "senter")


class _Meta(msgspec.Struct):
    lang: str
    name: str
    version: str
    pipeline: list[str] = []


class Parser:
    """A spaCy model. It is found and checked at once, and loaded, with spaCy, when first used."""

    def __init__(
        self,
        name: str,
        lang: str | None = None,
        with_torch: bool = True,
        max_new_words: int = 200_000,
    ) -> None:
        """spaCy imports torch wherever it is installed, which takes seconds and half a gigabyte.

        Without it, this process can never load a spaCy model that is built on torch.
        """
        self._name, self._with_torch = name, with_torch
        self._max_new_words = max_new_words
        self._nlp: Language | None = None
        self._max_words = 0
        if Path(name).is_dir():
            self.location = folder = Path(name)
        elif name.isidentifier() and (package := find_spec(name)) and package.origin:
            self.location, folder = name, Path(package.origin).parent
        elif re.fullmatch(r"[a-z]{2,3}_\w+", name):
            if lang and not name.startswith(f"{lang}_"):
                raise UsageError(f"the spaCy model {name} has no dependency parser for {lang}")
            self.location = folder = _fetched(name)
        else:
            raise UsageError(f"`parser` {name} is neither a folder nor a spaCy model's name")
        with self._loading():
            meta = msgspec.json.decode((folder / "meta.json").read_bytes(), type=_Meta)
        self.lang, self.version = meta.lang, f"{meta.lang}_{meta.name}-{meta.version}"
        if lang not in (None, self.lang) or "parser" not in meta.pipeline:
            raise UsageError(
                f"the spaCy model {name} has no dependency parser for {lang or self.lang}"
            )

    @property
    def nlp(self) -> Language:
        """A model keeps every word that it has seen, so it is reloaded after `max_new_words`."""
        if self._nlp is None or len(self._nlp.vocab) > self._max_words:
            spacy, self._nlp = _import_spacy(self._with_torch), None
            with self._loading():
                nlp: Language = spacy.load(self.location, exclude=UNUSED_COMPONENTS)
            _use_numpy_products(nlp)
            # By default the cache is full after the first 10,000 words, and never takes another.
            tokenizer: Any = nlp.tokenizer
            if hasattr(tokenizer, "max_cache_size"):
                tokenizer.max_cache_size = self._max_new_words
            self._nlp, self._max_words = nlp, len(nlp.vocab) + self._max_new_words
        return self._nlp

    @contextmanager
    def _loading(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, ImportError, msgspec.DecodeError) as error:
            raise UsageError(
                f"cannot load the spaCy model {self._name}: {first_line(error)}"
            ) from error


def _use_numpy_products(nlp: Language) -> None:
    """spaCy's own matrix library falls back to plain loops on processors that it does not know."""
    from thinc.api import NumpyOps

    for _, component in nlp.pipeline:
        for layer in model.walk() if (model := getattr(component, "model", None)) else ():
            if layer.ops.name == "numpy":
                layer.ops = NumpyOps(use_blis=False)


def _import_spacy(with_torch: bool) -> Any:
    if with_torch or "torch" in sys.modules:
        return importlib.import_module("spacy")
    sys.modules["torch"] = None  # pyright: ignore[reportArgumentType]
    try:
        return importlib.import_module("spacy")
    finally:
        del sys.modules["torch"]


def _fetched(name: str) -> Path:
    """spaCy's models are not on PyPI, so they come from conda-forge into the user's cache."""
    cache = user_cache_path("biaswatch")
    folder = cache / f"{name}-{_MODEL_VERSION}"
    # The folder appears whole or not at all, and a read-only cache gives no lock.
    if folder.exists():
        return folder
    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(cache / f"{name}.lock"):
        if not folder.exists():
            log.info("fetching the spaCy model %s into %s", name, cache)
            with tempfile.TemporaryDirectory(dir=cache) as scratch:
                try:
                    # In a notebook this thread has a running event loop already.
                    with ThreadPoolExecutor(1) as pool:
                        pool.submit(asyncio.run, _download(name, Path(scratch))).result()
                except Exception as error:
                    raise BiaswatchError(
                        f"cannot fetch the spaCy model {name} ({first_line(error)}); install it "
                        f"with `python -m spacy download {name}` or give `parser` its folder"
                    ) from error
                next(Path(scratch).glob("site-packages/*/*/config.cfg")).parent.rename(folder)
    return folder


async def _download(name: str, folder: Path) -> None:
    from rattler import Client, Gateway
    from rattler.package_streaming import download_and_extract

    spec = f"spacy-model-{name} =={_MODEL_VERSION}"
    found = await Gateway().query(["conda-forge"], ["noarch"], [spec], recursive=False)
    records = [record for channel in found for record in channel]
    if not records:
        raise LookupError(f"conda-forge has no {spec}")
    await download_and_extract(Client(), records[0].url, folder, records[0].sha256)
