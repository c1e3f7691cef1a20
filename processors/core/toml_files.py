"""Reads a user's TOML file, and names a mistake in it with its file and key."""

import codecs
import re
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, NoReturn, TypeVar

import msgspec

from .errors import UsageError

MAX_FILE_BYTES = 1 << 20

T = TypeVar("T", covariant=True)


class Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The shape of a TOML table. A key that it does not name is a mistake."""


@dataclass(frozen=True)
class File(Generic[T]):
    """A file's content, with its path for error messages."""

    path: Path
    content: T

    def refuse(self, key: str, fault: str) -> NoReturn:
        raise UsageError(f"{self.path}, key {key}: {fault}")


def read_table(path: Path, kind: str) -> dict[str, Any]:
    """`kind` says in an error what the file should be, such as "a word list"."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise UsageError(f"{path}: {kind} is at most {MAX_FILE_BYTES >> 20} MB")
        wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        return tomllib.loads(data.decode("utf-16" if wide else "utf-8-sig"))
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{path}, line {line}: this is not UTF-8; save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{path}: this is not valid TOML: {error}") from None


def toml_value(value: str | Sequence[str]) -> str:
    """JSON's strings and arrays are TOML's too."""
    return msgspec.json.format(msgspec.json.encode(value), indent=0).decode()


def converted(
    value: Any,
    shape: Any,
    path: Path,
    key: str,
    allowed: Callable[[str], Sequence[str]] | None = None,
) -> Any:
    """The value at `key`, as the type `shape`. `allowed` lists a key's values for the error."""
    try:
        return msgspec.convert(value, shape)
    except msgspec.ValidationError as error:
        fault, _, place = str(error).partition(" - at ")
        key += place.rpartition("$")[2].rstrip("`")
        if field := re.fullmatch(r"Object (contains unknown|missing required) field `(.*)`", fault):
            key += f".{field[2]}"
            fault = "there is no such key" if "unknown" in field[1] else "it is missing"
        elif fault.startswith("Invalid enum"):
            if allowed and (values := allowed(key)):
                fault = f"{fault.replace('enum ', '')}; use {', '.join(values)}"
        else:
            fault = fault.replace("`", "").replace("object", "table").replace("str", "text")
        raise UsageError(f"{path}, key {key.lstrip('.')}: {fault[0].lower()}{fault[1:]}") from None
