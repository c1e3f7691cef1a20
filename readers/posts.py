"""Checks what a reader found in a record, and makes a post of it."""

import hashlib
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from typing import Any

from ..processors.core.errors import quoted
from ..processors.core.records import Deletion, Post, When
from .dates import UnclearTimeError, settled_time
from .garbled import restored
from .kept import checked_kept
from .options import ReadOptions
from .refusals import Reason, RefusalError
from .values import is_rounded, language_of, name_of, storable, unescaped

MAX_TEXT_CHARS = 250_000
MAX_SOURCE_CHARS = 100
# The earlier versions that an edited post may name.
MAX_REPLACED = 100

# Gets the kind of a doubt that costs no post, and its message.
Warn = Callable[[str, str], None]


@dataclass(slots=True)
class Draft:
    """A post's fields as a record holds them, not yet checked."""

    text: Any
    id: Any = None
    # The values that may hold its time, best first.
    times: Sequence[Any] = ()
    author: Any = None
    lang: Any = None
    source: Any = None
    repost: bool = False
    # For a time that names no zone.
    zone: tzinfo = UTC
    # Whether an id with no time beside it can be asked for one.
    is_tweet: bool = False
    handle: str | None = None
    edited_at: datetime | None = None
    replaces: tuple[str, ...] = ()
    kept: dict[str, Any] | None = None
    # Whether its text and its time stand as they are, since no collector has touched them.
    is_intact: bool = False
    # Whether the id comes straight from a platform, and so through no spreadsheet.
    id_is_exact: bool = False
    # Removes the format's markup from the text.
    clean: Callable[[str], str] = unescaped
    # Parts a repost's text into the author's own words and those passed on.
    split: Callable[[str], tuple[str, str | None]] | None = None


def finish(draft: Draft, options: ReadOptions, warn: Warn = lambda *_: None) -> Post:
    written = checked_text(draft.text)
    mended = written if draft.is_intact else restored(written)
    text = storable(draft.clean(mended))
    text = (text if text is written else checked_text(text)).strip()
    post_id, author = name_of(draft.id, "id"), name_of(draft.author, "author")
    settling = "" if draft.is_intact or not post_id else post_id
    try:
        created_at = settled_time(draft.times, draft.zone, options, settling, draft.is_tweet)
    except RefusalError as error:
        if error.reason is Reason.AMBIGUOUS_TIME:
            raise
        created_at = error.days[0] if isinstance(error, UnclearTimeError) else None
        cost = "keep only their day" if created_at else "are undated"
        warn(error.reason + cost, f"{error.detail}; such posts {cost}")
    if not post_id:
        # From the text as it was written, so that a new repair does not make a new post of it.
        unmended = text if mended == written else storable(draft.clean(written))
        post_id = content_id(author, created_at, unmended)
    own_words, passed_on = draft.split(text) if draft.split else (text, None)
    return Post(
        post_id,
        created_at,
        own_words,
        language_of(draft.lang),
        author,
        source_of(draft.source, options),
        draft.repost or passed_on is not None or own_words.startswith("RT @"),
        passed_on,
        draft.edited_at,
        draft.replaces,
        draft.handle if author and draft.handle != author else None,
        checked_kept(draft.kept) if draft.kept else (),
    )


def deletion(source: Any, options: ReadOptions, field: str, value: Any) -> Deletion:
    """Of the post with this `id`, or of all by this `author`."""
    name = name_of(value, field)
    if name is None or (is_float_text(value) and int(name) > 2**53):
        fault = "was rounded, so it may be another's" if name or is_rounded(value) else "is missing"
        raise RefusalError(Reason.BAD_FIELD, f"the deletion's {field} {fault}: {quoted(value)}")
    source = source_of(source, options)
    return Deletion(source, id=name) if field == "id" else Deletion(source, author=name)


def is_float_text(value: Any) -> bool:
    return isinstance(value, str) and value.endswith(".0") and value[:-2].isdecimal()


def checked_text(text: Any) -> str:
    if text is None:
        raise RefusalError(Reason.NO_TEXT, "the record has no text")
    if not isinstance(text, str):
        raise RefusalError(Reason.BAD_FIELD, f"the text is not a string: {quoted(text)}")
    if len(text) > MAX_TEXT_CHARS:
        raise RefusalError(Reason.TOO_LARGE, f"the text is over {MAX_TEXT_CHARS:,} characters")
    return text


def check_source(name: str) -> str:
    if not name.strip() or len(name) > MAX_SOURCE_CHARS or not name.isprintable():
        raise ValueError(
            f"a source is 1 to {MAX_SOURCE_CHARS} printable characters, not {quoted(name)}"
        )
    return name.strip()


def source_of(value: Any, options: ReadOptions) -> str:
    if options.source or value is None:
        return options.source or "default"
    if type(value) is str and value.isalpha() and len(value) <= MAX_SOURCE_CHARS:
        return value
    name = value if isinstance(value, str) else name_of(value, "source")
    try:
        return check_source((name or "").strip() or "default")
    except ValueError as error:
        raise RefusalError(Reason.BAD_FIELD, f"{error}; `source` overrides it") from None


def content_id(author: str | None, created_at: When, text: str) -> str:
    words = " ".join(unicodedata.normalize("NFKC", text).split())
    content = f"{author or ''}\0{created_at.isoformat() if created_at else ''}\0{words}"
    return "sha256:" + hashlib.sha256(content.encode()).hexdigest()[:32]


def has_content_id(post: Post) -> bool:
    return post.id.startswith("sha256:")
