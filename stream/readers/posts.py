"""Builds a post from one record of named values, whatever format it came in."""

import hashlib
import html
import re
import unicodedata
from collections.abc import Mapping
from typing import Any

from ...processors.errors import quoted
from ...processors.records import Post, When
from .columns import Layout, layout_of
from .dates import parse_time
from .options import ReadOptions
from .refusals import Reason, RefusalError

MAX_TEXT_CHARS = 100_000
MAX_NAME_CHARS = 500
MAX_SOURCE_CHARS = 100

# How spreadsheets, R, pandas and databases write a missing value.
_MISSING = frozenset(
    {"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NaT", "null", "NULL", "None", "\\N"}
)
_ENTITY = re.compile(r"&(?:amp|lt|gt|quot|apos|nbsp|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});")
_ROUNDED = re.compile(r"\d(?:[.,]\d+)?[eE]\+\d+")
# Quotes keep a spreadsheet from rounding a number, and a column of floats adds ".0".
_DRESSED_NUMBER = re.compile(r"""(?:'|=")?(\d+)(?:\.0|['"])?""")
_LANGUAGES = {"english": "en", "eng": "en", "chinese": "zh", "zho": "zh"}
_YES, _NO = ("true", "t", "yes", "y", "1", "1.0"), ("false", "f", "no", "n", "0", "0.0")


def build_post(record: Mapping[str, Any], options: ReadOptions) -> Post:
    layout = layout_of(tuple(record), tuple(options.columns.items()))
    text = _text(record, layout)
    created_at = _time(record, layout, options)
    author = _name(_first(record, layout, "author"), "author")
    return Post(
        id=_id(_name(_first(record, layout, "id"), "id"), author, created_at, text),
        created_at=created_at,
        text=text,
        lang=_language(_name(_first(record, layout, "lang"), "lang")),
        author=author,
        source=options.source or _source(record, layout),
        repost=_repost(_first(record, layout, "repost")) or text.startswith("RT @"),
    )


def check_source(name: str) -> str:
    if not name.strip() or len(name) > MAX_SOURCE_CHARS or not name.isprintable():
        raise ValueError(
            f"a source is 1 to {MAX_SOURCE_CHARS} printable characters, not {quoted(name)}"
        )
    return name.strip()


def has_content_id(post: Post) -> bool:
    return post.id.startswith("sha256:")


def _first(record: Mapping[str, Any], layout: Layout, field: str) -> Any:
    for key in layout.keys[field]:
        value = record[key]
        absent = isinstance(value, str) and (value.strip() in _MISSING)
        if value is not None and value == value and not absent:
            return value
    return None


def _whole(text: str) -> str:
    """Half of an emoji, left by a tool that cut a text short, becomes U+FFFD."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _text(record: Mapping[str, Any], layout: Layout) -> str:
    values = [record[key] for key in layout.keys["text"] if record[key] is not None]
    if not values:
        keys = quoted(list(record))
        raise RefusalError(Reason.NO_TEXT, f"the record has no text; its keys are {keys}")
    text = next((value for value in values if value != ""), "")
    if not isinstance(text, str):
        raise RefusalError(Reason.BAD_FIELD, f"the text is not a string: {quoted(text)}")
    if len(text) > MAX_TEXT_CHARS:
        raise RefusalError(Reason.TOO_LARGE, f"the text is over {MAX_TEXT_CHARS:,} characters")
    # Our own records were unescaped when they were first read, and once is right.
    if not layout.native:
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    return _whole(text).replace("\r\n", "\n").strip()


def _time(record: Mapping[str, Any], layout: Layout, options: ReadOptions) -> When:
    value = _first(record, layout, "created_at")
    clock = record[layout.time_of_day] if layout.time_of_day else None
    if isinstance(value, str) and ":" not in value and re.match(r"\s*\d\d?:\d\d", str(clock)):
        value = f"{value.strip()} {clock}"
    return parse_time(value, options.zone, options.date_order)


def _name(value: Any, field: str) -> str | None:
    if isinstance(value, dict) and field == "author":
        keys = ("id_str", "id", "username", "screen_name", "handle", "name")
        value = next((value[key] for key in keys if value.get(key) is not None), value)
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise RefusalError(Reason.BAD_FIELD, f"the {field} is not a string: {quoted(value)}")
    name = _whole(str(value)).strip()
    if len(name) > MAX_NAME_CHARS:
        raise RefusalError(Reason.TOO_LARGE, f"the {field} is over {MAX_NAME_CHARS} characters")
    number = _DRESSED_NUMBER.fullmatch(name)
    return number[1] if number else name or None


def _id(given: str | None, author: str | None, created_at: When, text: str) -> str:
    # An id that was rounded to 1.2E+18 is shared by many posts.
    if given and not _ROUNDED.fullmatch(given):
        return given
    words = " ".join(unicodedata.normalize("NFKC", text).split())
    content = f"{author or ''}\0{created_at.isoformat() if created_at else ''}\0{words}"
    return "sha256:" + hashlib.sha256(content.encode()).hexdigest()[:32]


def _language(name: str | None) -> str | None:
    if name is None:
        return None
    code = re.split(r"[\W_]", unicodedata.normalize("NFKC", name).lower())[0]
    return _LANGUAGES.get(code, code) or None


def _source(record: Mapping[str, Any], layout: Layout) -> str:
    name = _name(_first(record, layout, "source"), "source")
    try:
        return check_source(name or layout.platform or "default")
    except ValueError as error:
        raise RefusalError(Reason.BAD_FIELD, f"{error}; --source overrides it") from None


def _repost(value: Any) -> bool:
    """True, or the reposted post or its id."""
    if value is None or isinstance(value, dict):
        return bool(value)
    word = str(value).strip().lower()
    if word in _NO:
        return False
    if word in _YES or word.isdigit() or _ROUNDED.fullmatch(word):
        return True
    raise RefusalError(Reason.BAD_FIELD, f"repost is neither true nor false: {quoted(value)}")
