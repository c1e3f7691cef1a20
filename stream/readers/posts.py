"""Builds a post from one record of named values, whatever format it came in."""

import hashlib
import html
import re
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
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
_BEIJING = timezone(timedelta(hours=8))
_LANGUAGES = {"english": "en", "eng": "en", "chinese": "zh", "zho": "zh", "unknown": "und"}
_YES, _NO = ("true", "t", "yes", "y", "1", "1.0"), ("false", "f", "no", "n", "0", "0.0")


def build_post(record: Mapping[str, Any], options: ReadOptions, literal: bool = False) -> Post:
    """A `literal` record is in our own form: it has been cleaned, and once is right."""
    layout = layout_of(tuple(record), tuple(options.columns.items()))
    missing = {""} if literal else _MISSING

    def values(field: str) -> Iterator[Any]:
        for key in layout.keys[field]:
            value = record[key]
            absent = value.strip() in missing if isinstance(value, str) else value != value
            if value is not None and not absent:
                yield value

    def names(field: str) -> Iterator[str]:
        # A number that was rounded to 1.2E+18 is shared by many posts or authors.
        for value in values(field):
            if (
                (name := _name(value, field))
                and name != "[deleted]"
                and not _ROUNDED.fullmatch(name)
            ):
                yield name

    text = _text(next(values("text"), None), record, layout)
    text = _whole(text if literal else _ENTITY.sub(lambda entity: html.unescape(entity[0]), text))
    text = text.replace("\r\n", "\n").strip()
    created_at = _time(next(values("created_at"), None), record, layout, options)
    author = next(names("author"), None)
    # Weibo's crawlers write a file for each account, named by its number, with no author in it.
    if layout.platform == "weibo" and not layout.keys["author"] and options.file.isdecimal():
        author = options.file
    return Post(
        id=next(names("id"), None) or _content_id(author, created_at, text),
        created_at=created_at,
        text=text,
        lang=_language(next(names("lang"), None)),
        author=author,
        source=options.source or _source(next(names("source"), None), layout),
        repost=_repost(next(values("repost"), None)) or text.startswith("RT @"),
    )


def check_source(name: str) -> str:
    if not name.strip() or len(name) > MAX_SOURCE_CHARS or not name.isprintable():
        raise ValueError(
            f"a source is 1 to {MAX_SOURCE_CHARS} printable characters, not {quoted(name)}"
        )
    return name.strip()


def has_content_id(post: Post) -> bool:
    return post.id.startswith("sha256:")


def _whole(text: str) -> str:
    """Half of an emoji, left by a tool that cut a text short, becomes U+FFFD."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _text(text: Any, record: Mapping[str, Any], layout: Layout) -> str:
    if text is None:
        # An empty text makes a post too, and so does one that only looks missing, such as "None".
        text = next((record[key] for key in layout.keys["text"] if record[key] is not None), None)
    if text is None:
        keys = quoted(list(record))
        raise RefusalError(Reason.NO_TEXT, f"the record has no text; its keys are {keys}")
    if not isinstance(text, str):
        raise RefusalError(Reason.BAD_FIELD, f"the text is not a string: {quoted(text)}")
    if len(text) > MAX_TEXT_CHARS:
        raise RefusalError(Reason.TOO_LARGE, f"the text is over {MAX_TEXT_CHARS:,} characters")
    return text


def _time(value: Any, record: Mapping[str, Any], layout: Layout, options: ReadOptions) -> When:
    clock = str(record[layout.time_of_day]) if layout.time_of_day else ""
    if clock and isinstance(value, str) and re.match(r"\s*\d\d?:\d\d", clock):
        # Spreadsheets write a date as its midnight.
        day = re.sub("[ T]00:00(:00)?$", "", value.strip())
        value = value if ":" in day else f"{day} {clock}"
    zone = options.zone or (_BEIJING if layout.platform == "weibo" else UTC)
    if layout.utc_offset:
        with suppress(ValueError):
            zone = datetime.strptime(str(record[layout.utc_offset]), "%z").tzinfo or zone
    return parse_time(value, zone, options.date_order)


def _name(value: Any, field: str) -> str | None:
    if isinstance(value, dict) and field == "author":
        keys = ("id_str", "id", "username", "screen_name", "handle", "name")
        value = next((value[key] for key in keys if value.get(key) is not None), value)
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise RefusalError(Reason.BAD_FIELD, f"the {field} is not a string: {quoted(value)}")
    name = _whole(str(value)).strip()
    if len(name) > MAX_NAME_CHARS:
        raise RefusalError(Reason.TOO_LARGE, f"the {field} is over {MAX_NAME_CHARS} characters")
    number = _DRESSED_NUMBER.fullmatch(name)
    return number[1] if number else name or None


def _content_id(author: str | None, created_at: When, text: str) -> str:
    words = " ".join(unicodedata.normalize("NFKC", text).split())
    content = f"{author or ''}\0{created_at.isoformat() if created_at else ''}\0{words}"
    return "sha256:" + hashlib.sha256(content.encode()).hexdigest()[:32]


def _language(name: str | None) -> str | None:
    if name is None:
        return None
    code = re.split(r"[\W_]", unicodedata.normalize("NFKC", name).lower())[0]
    return _LANGUAGES.get(code, code) or None


def _source(name: str | None, layout: Layout) -> str:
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
