"""Makes a draft of a record by its layout. The readers of flat formats start from this."""

import ast
import re
from contextlib import suppress
from datetime import UTC, date, datetime, tzinfo
from typing import Any

from ...processors.core.errors import quoted
from ..columns import Layout
from ..dates import from_serial
from ..options import ReadOptions
from ..posts import Draft
from ..refusals import Reason, RefusalError
from ..values import MISSING, Record, dig, flag_of, is_missing, is_repost, name_of

APP = re.compile(
    r"<a href=|Twitter (?:for |Web |Media|Ads|Lite)|^web$|TweetDeck|Hootsuite|Buffer|IFTTT|dlvr\.it"
    r"|Sprout Social|SocialFlow|Sprinklr|Media Studio|WordPress\.com|Tweetbot|Echofon|twitterfeed"
    r"|for (?:iPhone|iPad|Android)|^(?:iPhone|iPad|Android)\b(?! [a-z])"
    r"|客户端|手机|weibo\.com|微博."
)
# rtweet puts an x before every id, so that no spreadsheet rounds it.
_GUARDED_ID = re.compile(r"x\d+")


def fields(record: Record, layout: Layout, literal: bool = False) -> dict[str, Any]:
    """The first value of each field that has one. In a `literal` record, "NA" is a value."""
    found, missing = {}, ("",) if literal else MISSING
    for field, paths in layout.paths.items():
        for path in paths:
            value = record[path] if path in record else dig(record, path)
            if value.strip() in missing if type(value) is str else is_missing(value):
                continue
            # A rounded id, or a deleted author, yields to any other column.
            if path is paths[-1] or field not in ("id", "author") or name_of(value, field):
                found[field] = value
                break
            found.setdefault(field, value)
    return found


def read(
    record: Record,
    layout: Layout,
    options: ReadOptions,
    found: dict[str, Any] | None = None,
    zone: tzinfo = UTC,
) -> Draft:
    """`found` are the record's fields, and `zone` is its platform's."""
    found = fields(record, layout) if found is None else found
    text, post_id, author = found.get("text"), found.get("id"), found.get("author")
    if layout.text_is_guessed:
        _check_guess(text, layout)
    if "telegram" in layout.maps:
        text = _without_styles(text)
    if "title" in found and "parent" not in found:
        is_gone = text in (None, "[removed]", "[deleted]", found["title"])
        text = str(found["title"]) if is_gone else f"{found['title']}\n\n{text}"
    is_tweet = layout.holds_tweets or (options.source == "twitter" and not layout.platform)
    if type(post_id) is str and post_id[0] == "x" and _GUARDED_ID.fullmatch(post_id):
        post_id, author = _unguarded(post_id, author, is_tweet)
    repost = "repost" in found and is_repost(found["repost"])
    if found.get("forwarded") and flag_of(found["forwarded"]) is not False:
        repost = True
    if "is_original" in found and flag_of(found["is_original"]) is False:
        repost = True
    source = found.get("source")
    if layout.platform and (source is None or layout.api_fields > 1 or APP.search(str(source))):
        source = layout.platform
    offset = layout.by_name.get("timezone")
    zone = (
        UTC
        if layout.in_utc
        else (offset and utc_offset(record[offset], layout)) or options.zone or zone
    )
    text = _blank_text(record, layout) if text is None else text
    times = _times(record, layout)
    return Draft(text, post_id, times, author, found.get("lang"), source, repost, zone, is_tweet)


def file_author(options: ReadOptions) -> str | None:
    """In an export of one account, the file stands for the author."""
    return None if options.file in ("", "-") else options.file


def utc_offset(value: Any, layout: Layout) -> tzinfo | None:
    offset = str(value).strip()
    # A spreadsheet makes -700 of twint's -0700, and 530 of +0530.
    if layout.platform == "twitter" and re.fullmatch(r"0|-?\d{1,2}(?:00|30|45)", offset):
        offset = f"{int(offset):+05}"
    with suppress(ValueError):
        return datetime.strptime(offset, "%z").tzinfo
    return None


def _times(record: Record, layout: Layout) -> list[Any]:
    times = []
    for path in layout.times:
        value = record[path] if path in record else dig(record, path)
        if is_missing(value):
            continue
        if isinstance(value, dict):
            value = value.get("$date", value)
        if layout.serial_dates and (not isinstance(value, str) or value[:5].isdecimal()):
            value = from_serial(value, layout.serial_times)
        times.append(
            _with_clock(value, record[layout.time_of_day]) if layout.time_of_day else value
        )
    return times


def _with_clock(day: Any, clock: Any) -> Any:
    if isinstance(day, str | date) and re.match(r"\s*\d\d?:\d\d", str(clock)):
        # Spreadsheets write a date as its midnight.
        bare = re.sub("[ T]00:00(:00)?$", "", str(day).strip())
        is_whole = ":" in bare or (bare.isdecimal() and len(bare) > len("YYYYMMDD"))
        return day if is_whole else f"{bare} {clock}"
    return day


def _unguarded(post_id: str, author: Any, is_tweet: bool) -> tuple[str, Any]:
    if not is_tweet and len(post_id) < 16:
        return post_id, author
    return post_id[1:], author[1:] if _GUARDED_ID.fullmatch(str(author)) else author


def _without_styles(text: Any) -> Any:
    """Telegram makes a list of a text that has a link, a tag or a bold word. pandas prints it."""
    if isinstance(text, str) and text.startswith("[") and "{'type': " in text:
        with suppress(ValueError, SyntaxError):
            text = ast.literal_eval(text)
    if not isinstance(text, list):
        return text
    return "".join(piece["text"] if isinstance(piece, dict) else piece for piece in text)


def _check_guess(text: Any, layout: Layout) -> None:
    keys = layout.keys["text"]
    if keys and layout.platform is None and str(text).isdecimal():
        detail = f"{quoted(keys[0])} holds a number; if it is the text, say so with `text_column`"
        raise RefusalError(Reason.NO_TEXT, detail)
    if len(keys) > 1:
        choice = " or ".join(map(quoted, keys[:4]))
        raise RefusalError(Reason.NO_TEXT, f"the text may be {choice}; name it with `text_column`")


def _blank_text(record: Record, layout: Layout) -> Any:
    """An empty text makes a post too, and so does one that only looks missing, such as "None"."""
    for path in (*layout.keys["text"], *layout.paths.get("text", ())):
        parent, _, last = ("", "", path) if path in record else path.rpartition(".")
        holder = dig(record, parent) if parent else record
        if isinstance(holder, dict) and holder.get(last) is not None:
            return holder[last]
    remedy = "" if layout.keys["text"] else "; name the one with the text by `text_column`"
    detail = f"the record has no text; its keys are {quoted(list(record))}{remedy}"
    raise RefusalError(Reason.NO_TEXT, detail)
