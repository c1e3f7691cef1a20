"""Finds and reads word-list files, and names a mistake in one with its file and key."""

import codecs
import re
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, NoReturn, TypeVar, get_args

import msgspec

from ..errors import UsageError, quoted
from .schema import AttributeFile, Case, LanguageFile, PairFile, PartOfSpeech, Phrases

MAX_FILE_BYTES = 1 << 20

T = TypeVar("T", covariant=True)


@dataclass(frozen=True)
class File(Generic[T]):
    path: Path
    content: T

    def refuse(self, key: str, fault: str) -> NoReturn:
        raise UsageError(f"{self.path}, key {key}: {fault}")


AnyFile = File[PairFile | AttributeFile | LanguageFile]


def read_files(paths: Iterable[Path]) -> list[AnyFile]:
    found = {path.resolve(): path for given in paths for path in _under(given.expanduser())}
    return [File(path, _content(path)) for path in found.values()]


def _under(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    listed = [p for p in sorted(path.rglob("*.[tT][oO][mM][lL]")) if not p.name.startswith(".")]
    if not listed:
        raise UsageError(f"{path}: there is no word list (*.toml) in this folder")
    yield from listed


def _content(path: Path) -> PairFile | AttributeFile | LanguageFile:
    table = _table(path)
    if "left" in table or "right" in table:
        shape = PairFile
    elif "pleasant" in table or "unpleasant" in table:
        shape = AttributeFile
    elif "parser" in table:
        shape = LanguageFile
    else:
        raise UsageError(
            f"{path}: a word list needs the keys left and right, or pleasant and unpleasant; "
            f"this one has {quoted(list(table))}"
        )
    # msgspec does not name the keys of a mapping.
    for name in ("forms", "stand_ins", "groups"):
        if isinstance(table.get(name), dict):
            for key, value in table[name].items():
                _converted(value, Phrases, path, f"{name}.{key}")
    return _converted(table, shape, path, "")


def _table(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise UsageError(f"{path}: a word list is at most {MAX_FILE_BYTES >> 20} MB")
        wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        return tomllib.loads(data.decode("utf-16" if wide else "utf-8-sig"))
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{path}, line {line}: this is not UTF-8; save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{path}: this is not valid TOML: {error}") from None


def _converted(value: Any, shape: Any, path: Path, key: str) -> Any:
    try:
        return msgspec.convert(value, shape)
    except msgspec.ValidationError as error:
        fault, _, place = str(error).partition(" - at ")
        key += place.rpartition("$")[2].rstrip("`")
        if field := re.fullmatch(r"Object (contains unknown|missing required) field `(.*)`", fault):
            key += f".{field[2]}"
            fault = "there is no such key" if "unknown" in field[1] else "it is missing"
        elif fault.startswith("Invalid enum"):
            allowed = get_args(Case if key.endswith("case") else PartOfSpeech)
            if "pos" in key or key.endswith("case"):
                fault = f"{fault.replace('enum ', '')}; use {', '.join(allowed)}"
        else:
            fault = fault.replace("`", "").replace("object", "table").replace("str", "text")
        raise UsageError(f"{path}, key {key.lstrip('.')}: {fault[0].lower()}{fault[1:]}") from None
