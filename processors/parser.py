"""Finds and loads a spaCy model: a folder, an installed package, or conda-forge's build."""

from __future__ import annotations

import asyncio
import logging
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock
from platformdirs import user_cache_path

from .errors import BiaswatchError, UsageError, first_line

if TYPE_CHECKING:
    from spacy.language import Language

log = logging.getLogger(__name__)

_MODEL_VERSION = "3.8.0"


def load_parser(name: str, lang: str) -> Language:
    import spacy

    at_hand = Path(name).is_dir() or spacy.util.is_package(name)
    if not at_hand and not (name.isidentifier() and name.startswith(f"{lang}_")):
        raise UsageError(f"--parser {name} is neither a folder nor a spaCy model for {lang}")
    try:
        nlp = spacy.load(name if at_hand else _fetched(name), exclude=["ner", "lemmatizer"])
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot load the spaCy model {name}: {first_line(error)}") from error
    if nlp.lang != lang or not nlp.has_pipe("parser"):
        raise UsageError(f"the spaCy model {name} has no dependency parser for {lang}")
    return nlp


def parser_version(nlp: Language) -> str:
    return f"{nlp.lang}_{nlp.meta['name']}-{nlp.meta['version']}"


def _fetched(name: str) -> Path:
    """spaCy's models are not on PyPI, so they come from conda-forge into the user's cache."""
    cache = user_cache_path("biaswatch", ensure_exists=True)
    folder = cache / f"{name}-{_MODEL_VERSION}"
    with FileLock(cache / f"{name}.lock"):
        if not folder.exists():
            log.info("fetching the spaCy model %s into %s", name, cache)
            with tempfile.TemporaryDirectory(dir=cache) as scratch:
                try:
                    asyncio.run(_download(name, Path(scratch)))
                except Exception as error:
                    raise BiaswatchError(
                        f"cannot fetch the spaCy model {name} ({first_line(error)}); install it "
                        f"with `python -m spacy download {name}` or give --parser its folder"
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
