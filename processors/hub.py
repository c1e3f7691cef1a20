"""Resolves a scorer's name or folder to one exact revision."""

import hashlib
from pathlib import Path

from .errors import BiaswatchError, UsageError, first_line

DEFAULT_SCORER = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"

_MODEL_FILES = (".safetensors", ".bin", ".json", ".txt", ".model")


def scorer_name(given: str) -> str:
    """The name under which a scorer is recorded: a folder's full path, or the hub's name."""
    folder = Path(given).expanduser()
    return str(folder.resolve()) if folder.is_dir() else given


def resolve(name: str) -> tuple[str, str]:
    """What to load, and its revision: a digest of the folder's files, or the hub's commit."""
    if Path(name).is_dir():
        return name, _digest(Path(name))
    if name.startswith((".", "/", "~")):
        raise UsageError(f"the scorer's folder {name} does not exist")
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import LocalEntryNotFoundError

    repository, _, revision = name.partition("@")
    try:
        # The cached copy comes first, so that a restart never changes the model unasked.
        config = try_to_load_from_cache(repository, "config.json", revision=revision or None)
        if not isinstance(config, str):
            config = hf_hub_download(repository, "config.json", revision=revision or None)
    except Exception as error:
        kind = BiaswatchError if isinstance(error, LocalEntryNotFoundError) else UsageError
        raise kind(
            f"cannot fetch the scorer {name} ({first_line(error.__cause__ or error)}); check the "
            "name and the network, or give --scorer a folder"
        ) from error
    return repository, Path(config).parent.name


def _digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(folder.iterdir()):
        if path.suffix in _MODEL_FILES and path.is_file():
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:40]
