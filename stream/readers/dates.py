"""Reads a post's time. It never guesses a missing part, a zone, or the order of day and month."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo

from dateutil import parser

from ...processors.errors import quoted
from ...processors.records import When
from .options import DateOrder
from .refusals import Reason, RefusalError

# ClickHouse's DateTime holds 1970 to 2105, and its first second stands for "undated".
_EARLIEST, _LATEST = date(1970, 1, 2), date(2105, 12, 30)
_MAX_CHARS = 80
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d|\d{8}")
_TWITTER = re.compile(r"[A-Za-z]{3} ([A-Za-z]{3}) (\d\d) (\d\d:\d\d:\d\d) ([+-]\d{4}) (\d{4})")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_UNIX = re.compile(r"(\d{10}|\d{9}(?!\d))(?:\d{3}){0,3}(?:\.\d+)?")
_COMPACT = re.compile(r"((?:19[7-9]|20\d)\d(?:0[1-9]|1[0-2])[0-3]\d)((?:[0-5]\d){1,3})")
_NUMERIC_DAY = re.compile(r"(?<![\d:./-])(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:])")
# The year first, or the month by name with a year that cannot be taken for the day.
_MONTH_NAME = f"(?:{'|'.join(_MONTHS)})[a-z]*"
_CLEAR_DAY = re.compile(
    rf"\d{{4}}([./-])\d\d?\1\d|{_MONTH_NAME}.*\b\d{{4}}\b|\d{{4}}.{_MONTH_NAME}"
    rf"|\d-{_MONTH_NAME}-\d\d",
    re.IGNORECASE,
)
_OFFSET_FROM_UTC = re.compile(r"\b(?:UTC|GMT) ?(?=[+-]\d)")
# Only abbreviations with one meaning: CST, IST and BST each name several zones.
_ZONE_HOURS = {
    **{"Z": 0, "UTC": 0, "GMT": 0, "CET": 1, "CEST": 2, "JST": 9},
    **{"EDT": -4, "EST": -5, "CDT": -5, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8},
}
# What the parser takes from these was not in the text, and shows as a difference between them.
_DEFAULTS = (datetime(2000, 1, 1, 0), datetime(2004, 3, 2, 1))  # noqa: DTZ001


def parse_time(value: object, zone: tzinfo = UTC, order: DateOrder | None = None) -> When:
    """A moment in UTC to the second, or a day. A time that names no zone is read in `zone`."""
    if value is None:
        return None
    try:
        text = str(value).strip()
        if len(text) > _MAX_CHARS:
            raise ValueError("it is too long")
        when = _parse(text, order)
        if isinstance(when, datetime):
            when = when.replace(tzinfo=when.tzinfo or zone, microsecond=0).astimezone(UTC)
    except (ValueError, ArithmeticError) as error:
        why = f": {error}" if type(error) is ValueError else ""
        raise RefusalError(Reason.BAD_TIME, f"cannot read the time {quoted(value)}{why}") from None
    if not _EARLIEST <= (when.date() if isinstance(when, datetime) else when) <= _LATEST:
        span = f"{_EARLIEST} to {_LATEST}"
        raise RefusalError(Reason.BAD_TIME, f"the time {quoted(value)} is outside {span}")
    return when


def _parse(text: str, order: DateOrder | None) -> date:
    if _ISO_DAY.fullmatch(text):
        return date.fromisoformat(text)
    if compact := _COMPACT.fullmatch(text):
        # YYYYMMDDHH would also be a Unix time, but one after 2032.
        return datetime.fromisoformat(f"{compact[1]}T{compact[2]}")
    if unix := _UNIX.fullmatch(text):
        return datetime.fromtimestamp(int(unix[1]), UTC)
    if (tweet := _TWITTER.fullmatch(text)) and tweet[1] in _MONTHS:
        text = f"{tweet[5]}-{_MONTHS.index(tweet[1]) + 1:02}-{tweet[2]}T{tweet[3]}{tweet[4]}"
    if text[10:11] in ("T", " "):
        with suppress(ValueError):
            return datetime.fromisoformat(text)
    if re.fullmatch(r"[\d.,eE+-]+", text) and not re.fullmatch(r"\d+([.-])\d+\1\d+", text):
        raise ValueError("a number has to be Unix time or YYYYMMDD")
    # JavaScript adds the zone's name in brackets after its offset.
    text = re.sub(r"(?<=\d{4}) \(.*\)$", "", text)
    # The library reads "UTC+8" as POSIX does, eight hours west.
    text = _OFFSET_FROM_UTC.sub("", _NUMERIC_DAY.sub(lambda day: _iso_day(day, order), text))
    if not _CLEAR_DAY.search(text):
        raise ValueError("it needs a year, a month and a day, as in 2021-03-14")
    first, second = (parser.parse(text, default=d, tzinfos=_named_zone) for d in _DEFAULTS)
    if first.date() != second.date():
        raise ValueError("it needs a year, a month and a day")
    return first if first.hour == second.hour else first.date()


def _iso_day(match: re.Match[str], order: DateOrder | None) -> str:
    first, second, year = int(match[1]), int(match[3]), int(match[4])
    if order is None:
        # 21/03/14 may also begin with its year.
        if match[2] == "." or (year >= 100 and (first > 12 or first == second)):
            order = "dmy"
        elif second > 12:
            order = "mdy"
        else:
            raise RefusalError(
                Reason.AMBIGUOUS_TIME,
                f"{quoted(match[0])} has no clear order; give --date-order dmy or --date-order mdy",
            )
    day, month = (first, second) if order == "dmy" else (second, first)
    if year < 100:
        year += 2000 if year < 70 else 1900
    return date(year, month, day).isoformat()


def _named_zone(name: str | None, offset: int | None) -> tzinfo | None:
    if offset is not None:
        return timezone(timedelta(seconds=offset))
    if name is None:
        return None
    if name not in _ZONE_HOURS:
        raise ValueError(f"the zone {name} is unknown or ambiguous; write it as an offset")
    return timezone(timedelta(hours=_ZONE_HOURS[name]))
