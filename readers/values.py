"""Turns one cell or JSON value into a name, a language, a flag or storable text."""

import html
import json
import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from functools import reduce
from typing import Any

from ..processors.core.errors import quoted
from .refusals import Reason, RefusalError

MAX_NAME_CHARS = 500

Record = Mapping[str, Any]

# How spreadsheets, R, pandas and databases write a missing value.
MISSING = frozenset(
    {"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NaT", "null", "NULL", "None", "\\N"}
)
# Tells a text from an id, a code or a single word.
WORDS = re.compile(r"\w\W? \w|[\u4e00-\u9fa5]{2}")
_ENTITY = re.compile(r"&(?:amp|lt|gt|quot|apos|nbsp|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});")
_ROUNDED = re.compile(r"\d(?:[.,]\d+)?[eE]\+\d+|\d[.,]\d+[eE]\d\d")
# Quotes keep a spreadsheet from rounding a number, and a column of floats adds ".0".
_DRESSED_NUMBER = re.compile(r"""(?:'|=")?(\d+)(?:\.0|['"])?""")
# A nested user, as pandas prints it into a cell.
_PRINTED_USER = re.compile(r"""\{[^{]*?['"]id['"]: ?['"]?(\d+)['"]?[,}]""")
_USER_KEYS = (
    "id_str",
    "id",
    "did",
    "username",
    "screen_name",
    "handle",
    "name",
    "user_id",
    "channel_id",
)
_NOBODY = re.compile(r"(?:/?u/)?\[(?:deleted|removed|gelöscht)\]|Deleted (?:Account|User)|")
_A_POST = ("{'", '{"', "https://")
_LINE_END = re.compile(r"(?<!\r)\r++\n")
_LANGUAGES = {
    **dict.fromkeys(("english", "eng", "英文", "英语"), "en"),
    **dict.fromkeys(("chinese", "zho", "中文"), "zh"),
    "unknown": "und",
}
_FLAGS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "1.0", "是"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0", "0.0", "否"), False),
}


def is_missing(value: Any) -> bool:
    if isinstance(value, str):
        return value.strip() in MISSING
    return value is None or value != value


def dig(record: Any, *paths: str) -> Any:
    """The first value at one of these dotted paths, in a nested record or a flattened one.

    `*` stands for any element of a list.
    """
    for path in paths:
        value, rest = record, path
        while isinstance(value, dict) and rest not in value and "." in rest:
            head, _, rest = rest.partition(".")
            value = unpacked(value.get(head))
        if isinstance(value, dict) and not is_missing(found := value.get(rest)):
            return found
        for each in value if isinstance(value, list) and rest.startswith("*.") else ():
            if (found := dig(each, rest[2:])) is not None:
                return found
    return None


def unpacked(value: Any) -> Any:
    """A table's cell can hold JSON."""
    if isinstance(value, str) and value.startswith(("[", "{")):
        with suppress(ValueError):
            return json.loads(value)
    return value


def is_rounded(value: Any) -> bool:
    """A number that was rounded to 1.2E+18 is shared by many posts or authors."""
    if isinstance(value, str):
        return not value.isdecimal() and _ROUNDED.fullmatch(value.strip()) is not None
    return isinstance(value, float) and abs(value) > 2**53


def name_of(value: Any, field: str) -> str | None:
    """An id, an author or the like as a string. None if it does not tell one from another."""
    if type(value) is str and value.isdecimal() and len(value) <= MAX_NAME_CHARS:
        return value
    if value is None:
        return None
    if field == "author" and isinstance(value, dict):
        value = next((value[key] for key in _USER_KEYS if value.get(key) is not None), value)
    elif field == "author" and isinstance(value, str) and (user := _PRINTED_USER.match(value)):
        value = user[1]
    if is_rounded(value):
        return None
    if isinstance(value, bool) or not isinstance(value, str | int | float | Decimal):
        raise RefusalError(Reason.BAD_FIELD, f"the {field} is not a string: {quoted(value)}")
    name = repaired(str(value)).strip()
    if name.isalpha() and len(name) <= MAX_NAME_CHARS:
        return name
    if len(name) > MAX_NAME_CHARS:
        raise RefusalError(Reason.TOO_LARGE, f"the {field} is over {MAX_NAME_CHARS} characters")
    if number := _DRESSED_NUMBER.fullmatch(name):
        return number[1]
    return None if _NOBODY.fullmatch(name) or is_rounded(name) else name


def language_of(value: Any) -> str | None:
    if type(value) is str and len(value) == 2 and value.isascii() and value.isalpha():
        return value.lower()
    if value is None or (name := name_of(value, "lang")) is None:
        return None
    code = re.split(r"[\W_]", unicodedata.normalize("NFKC", name).lower())[0]
    return _LANGUAGES.get(code, code[:MAX_NAME_CHARS]) or None


def flag_of(value: Any) -> bool | None:
    return _FLAGS.get(str(value).strip().lower()) if isinstance(value, str | int | float) else None


def is_repost(value: Any) -> bool:
    """From true or false, or from the reposted post or its id."""
    if value is None or isinstance(value, dict):
        return bool(value)
    if (flag := flag_of(value)) is not None:
        return flag
    word = str(value).strip()
    if (
        _DRESSED_NUMBER.fullmatch(word.removeprefix("x"))
        or is_rounded(word)
        or word.startswith(_A_POST)
    ):
        return True
    raise RefusalError(Reason.BAD_FIELD, f"repost is neither true nor false: {quoted(value)}")


def unescaped(text: str) -> str:
    """Only whole entities: "&copy=1" in a link is none."""
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text) if "&" in text else text


def repaired(text: str) -> str:
    """Half of an emoji, left by a tool that cut a text short, becomes U+FFFD."""
    try:
        if not text.isascii():
            text.encode("utf-32")
    except UnicodeEncodeError:
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text


def storable(text: str) -> str:
    return repaired(_LINE_END.sub("\n", text) if "\r" in text else text)


def number_of(letters: str, digits: str) -> int:
    """Weibo and Bluesky spell ids in bases of their own."""
    return reduce(lambda high, letter: high * len(digits) + digits.find(letter), letters, 0)
