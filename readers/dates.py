"""Reads a post's time. It never guesses a missing part, a zone, or the order of day and month."""

import re
import unicodedata
from calendar import isleap
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo

from dateutil import parser

from ..processors.core.errors import quoted
from ..processors.core.records import When
from .options import DateOrder, ReadOptions
from .refusals import Reason, RefusalError

# ClickHouse's DateTime holds 1970 to 2105, and its first second stands for "undated".
_EARLIEST, _LATEST = date(1970, 1, 2), date(2105, 12, 30)
_MAX_CHARS = 80
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d|\d{8}")
_TWITTER = re.compile(r"[A-Za-z]{3} ([A-Za-z]{3}) (\d\d) (\d\d:\d\d:\d\d) ([+-]\d{4}) (\d{4})")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_MONTH_DIGITS = {name: f"{number:02}" for number, name in enumerate(_MONTHS, 1)}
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
    **{"Z": 0, "UTC": 0, "GMT": 0, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3, "HKT": 8},
    **{"SGT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13},
    **{"EDT": -4, "EST": -5, "CDT": -5, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8},
    # Windows spells them out.
    **{"Coordinated Universal Time": 0, "India Standard Time": 5.5},
    **{"China Standard Time": 8, "中国标准时间": 8},
    **{
        f"{place} {season} Time": hours + (season == "Daylight")
        for place, hours in {"Pacific": -8, "Mountain": -7, "Central": -6, "Eastern": -5}.items()
        for season in ("Standard", "Daylight")
    },
}
_ZONE_NAME = re.compile(r"(\d:\d\d(?: ?[ap]\.?m\b\.?)?+) ([^\W\d]\D*?)(?= \d{4}$|$)", re.IGNORECASE)
# Nitter's dot, YouTube's note, and the name that JavaScript adds after a zone's offset.
_DECORATION = re.compile(r" ?Â?[·•](?= )| \(edited\)$|(?<=\d{4}) \(.*\)$")
# A clock that has also lost its PM can be this far out.
_FARTHEST_CLOCK = (14 + 12) * 3600
# What the parser takes from these was not in the text, and shows as a difference between them.
_DEFAULTS = (datetime(2000, 1, 1, 0), datetime(2004, 3, 2, 1))  # noqa: DTZ001
_TWITTER_EPOCH_MS = 1288834974657
# Tweets were numbered in turn until November 2010, and Weibo's ids would all date from that month.
_FIRST_DATED_TWEET, _WEIBO_IDS = 10**14, range(33 * 10**14, 6 * 10**15)


class UnclearTimeError(RefusalError):
    """A date with two readings, or a time in a zone that is not known. It is on one of `days`."""

    def __init__(self, reason: Reason, detail: str, *days: date) -> None:
        super().__init__(reason, detail)
        self.days = days


def settled_time(
    values: Sequence[object], zone: tzinfo, options: ReadOptions, post_id: str, is_tweet: bool
) -> When:
    """The first of a record's times that holds a date, corrected by its id or by a later one.

    An id that agrees with the clock but for the zone is a tweet's, whatever else the record shows.
    """
    fault = None
    for at, value in enumerate(values, 1):
        try:
            when = parse_time(value, zone, options.date_order, options.crawled_at)
        except UnclearTimeError as error:
            for other in (tweet_time(post_id), *(_moment(it, zone) for it in values[at:])):
                if other and any(abs((other.date() - day).days) <= 1 for day in error.days):
                    return other
            raise
        except RefusalError as error:
            fault = fault or error
            continue
        if not isinstance(when, datetime):
            return when
        if (seconds := _tweet_seconds(post_id)) and _a_zone_apart(when, seconds):
            return datetime.fromtimestamp(seconds, UTC)
        for later in values[at:]:
            other = _moment(later, zone)
            if other and _a_zone_apart(when, other.timestamp()) and _is_local(value, later):
                return other
        return when
    by_id = tweet_time(post_id) if is_tweet else None
    if fault and not by_id:
        raise fault
    return by_id


def _moment(value: object, zone: tzinfo) -> datetime | None:
    with suppress(RefusalError):
        return parse_moment(value, zone)
    return None


def _is_local(value: object, beside: object) -> bool:
    """Whether only the first of the two depends on the zone that it is read in."""
    one, other = (_moment(it, UTC) != _moment(it, timezone.max) for it in (value, beside))
    return one and not other


def _a_zone_apart(clock: datetime, seconds: float) -> bool:
    """Zones differ by quarters of an hour. A clock may be a second out, or lack its seconds."""
    gap = seconds - clock.timestamp()
    return 800 < abs(gap) <= _FARTHEST_CLOCK and (gap + 1) % 900 <= (2 if clock.second else 60)


def parse_time(
    value: object,
    zone: tzinfo = UTC,
    order: DateOrder | None = None,
    crawled_at: datetime | None = None,
) -> When:
    """A moment in UTC to the second, or a day. A time that names no zone is read in `zone`."""
    if value is None:
        return None
    try:
        text = str(value).strip()
        if len(text) > _MAX_CHARS:
            raise ValueError("it is too long")
        when = _machine_made(text)
        if when is None:
            text = _DECORATION.sub("", text if text.isascii() else _in_western_form(text))
            now = crawled_at and crawled_at.replace(tzinfo=crawled_at.tzinfo or zone)
            now = now and now.astimezone(zone)
            when = _counted_back(text, now, order) or _in_named_zone(text, zone, order)
        if isinstance(when, datetime) and (when.tzinfo is not UTC or when.microsecond):
            clock = when.time().replace(microsecond=0) if when.microsecond else when.time()
            when = datetime.combine(when, clock, when.tzinfo or zone).astimezone(UTC)
    except (ValueError, ArithmeticError) as error:
        why = f": {error}" if type(error) is ValueError else ""
        raise RefusalError(Reason.BAD_TIME, f"cannot read the time {quoted(value)}{why}") from None
    if not _EARLIEST <= (when.date() if isinstance(when, datetime) else when) <= _LATEST:
        span = f"{_EARLIEST} to {_LATEST}"
        raise RefusalError(Reason.BAD_TIME, f"the time {quoted(value)} is outside {span}")
    return when


def parse_moment(value: object, zone: tzinfo = UTC) -> datetime | None:
    """For the times of edits and events, where a day is not enough."""
    when = parse_time(value, zone)
    if when is None or isinstance(when, datetime):
        return when
    raise RefusalError(Reason.BAD_TIME, f"the time {quoted(value)} has no time of day")


def tweet_time(tweet_id: str) -> datetime | None:
    """The time that a tweet's id carries, if it can be such an id."""
    seconds = _tweet_seconds(tweet_id)
    is_past = 0 < seconds < datetime.now(UTC).timestamp() + 86400
    return datetime.fromtimestamp(seconds, UTC) if is_past else None


def _tweet_seconds(tweet_id: str) -> int:
    number = int(tweet_id) if tweet_id.isdecimal() and len(tweet_id) <= 19 else 0
    is_dated = number >= _FIRST_DATED_TWEET and number not in _WEIBO_IDS
    return ((number >> 22) + _TWITTER_EPOCH_MS) // 1000 if is_dated else 0


def from_serial(value: object, has_time: bool) -> object:
    """A spreadsheet's count of days as a date, if it is one from 2000 to 2049.

    A whole number is a midnight in a column that `has_time`, and a day in any other.
    """
    serial = re.fullmatch(r"(\d{5})(?:[.,](\d{1,20}))?", str(value).strip())
    if not serial or not 36526 <= int(serial[1]) <= 54788:
        return value
    day = date(1899, 12, 30) + timedelta(days=int(serial[1]))
    seconds = round(float(f"0.{serial[2] or 0}") * 86400)
    return (
        datetime.combine(day, time()) + timedelta(seconds=seconds) if seconds or has_time else day
    )


def _machine_made(text: str) -> date | None:
    if len(text) <= 10 and _ISO_DAY.fullmatch(text):
        return date.fromisoformat(text)
    if (tweet := _TWITTER.fullmatch(text)) and (month := _MONTH_DIGITS.get(tweet[1])):
        return _iso_moment(f"{tweet[5]}-{month}-{tweet[2]}T{tweet[3]}{tweet[4]}")
    if text[4:5] == "-" and (moment := _iso_moment(text)):
        return moment
    if compact := _COMPACT.fullmatch(text):
        # YYYYMMDDHH would also be a Unix time, but one after 2032.
        return datetime.fromisoformat(f"{compact[1]}T{compact[2]}")
    if unix := _UNIX.fullmatch(text):
        return datetime.fromtimestamp(int(unix[1]), UTC)
    return _iso_moment(text)


def _iso_moment(text: str) -> datetime | None:
    try:
        return datetime.fromisoformat(text) if text[10:11] in ("T", " ") else None
    except ValueError:
        return None


def _in_named_zone(text: str, zone: tzinfo, order: DateOrder | None) -> date:
    named = _ZONE_NAME.search(text)
    text = _ZONE_NAME.sub(r"\1", text)
    when = _machine_made(text) or _written(text, order)
    if not named or not isinstance(when, datetime) or when.tzinfo or zone.tzname(when) == named[2]:
        return when
    if named[2] not in _ZONE_HOURS:
        detail = f"the zone {quoted(named[2])} is unknown or ambiguous; `timezone` can name it"
        raise UnclearTimeError(Reason.BAD_TIME, detail, when.date())
    return when.replace(tzinfo=_named_zone(named[2], None))


def _written(text: str, order: DateOrder | None) -> date:
    if re.fullmatch(r"[\d.,eE+-]+", text) and not re.fullmatch(r"\d+([.-])\d+\1\d+", text):
        raise ValueError("a number has to be Unix time or YYYYMMDD")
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
    whole_year = year if year >= 100 else year + (2000 if year < 70 else 1900)
    days: dict[str, date] = {}
    for name, month, day in (("dmy", second, first), ("mdy", first, second)):
        with suppress(ValueError):
            days[name] = date(whole_year, month, day)
    if not days:
        raise ValueError("there is no such day")
    # 21/03/14 may also begin with its year.
    if order is None and (match[2] == "." or (year >= 100 and (first > 12 or first == second))):
        order = "dmy"
    elif order is None and second <= 12:
        raise _unclear_order(match[0], *days.values())
    if (order or "mdy") not in days:
        # The other dates of the file are then read with their day and month swapped.
        detail = f"{quoted(match[0])} is not in the order {order}; check `date_order`"
        raise UnclearTimeError(Reason.AMBIGUOUS_TIME, detail)
    return days[order or "mdy"].isoformat()


def _named_zone(name: str | None, offset: int | None) -> tzinfo | None:
    if offset is not None:
        return timezone(timedelta(seconds=offset))
    if name is None:
        return None
    if name not in _ZONE_HOURS:
        raise ValueError(f"the zone {name} is unknown or ambiguous; write it as an offset")
    return timezone(timedelta(hours=_ZONE_HOURS[name]))


def _unclear_order(text: str, *days: date) -> UnclearTimeError:
    detail = f"{quoted(text)} has no clear order; give `date_order` dmy or `date_order` mdy"
    return UnclearTimeError(Reason.AMBIGUOUS_TIME, detail, *days)


# Dates that count back from the crawl, or that have no year.

_AGO = re.compile(r"(\d{1,4}|an?|半) ?个?([a-z]+?|\D+?)(?:s? ago|前)|(\d{1,2})([smhd])")
_UNITS = {
    **dict.fromkeys("s sec second 秒 秒钟 秒鐘".split(), 1),
    **dict.fromkeys("m min minute 分 分钟 分鐘".split(), 60),
    **dict.fromkeys("h hr hour 小时 小時".split(), 3600),
    **dict.fromkeys("d day 天".split(), 86400),
}
_JUST_NOW = ("刚刚", "剛剛", "刚才", "just now", "now")
_DAYS_BACK = {"今天": 0, "今日": 0, "today": 0, "昨天": 1, "昨日": 1, "yesterday": 1, "前天": 2}
_CLOCK = r"(?:,? ?(?:at )?(?P<clock>(?<!\d)\d\d?:\d\d(?::\d\d)?(?: ?[ap]m)?))?"
_NAMED_DAY = re.compile(f"({'|'.join(_DAYS_BACK)}){_CLOCK}")
_NO_YEAR = re.compile(rf"(\d\d?|[a-z]{{3,9}})([-/ ]|月)(\d\d?|[a-z]{{3,9}}){_CLOCK}")
_ENGLISH = parser.parserinfo()


def _counted_back(text: str, now: datetime | None, order: DateOrder | None) -> date | None:
    """None if the text is no such date. `now` is the time of the crawl, in the posts' zone."""
    words = text.lower()

    def crawl() -> datetime:
        if now is None:
            raise RefusalError(
                Reason.RELATIVE_TIME,
                f"the time {quoted(text)} depends on when the posts were collected; "
                "give that with `crawled_at`",
            )
        return now

    if words in _JUST_NOW:
        return crawl()
    if (ago := _AGO.fullmatch(words)) and (unit := _UNITS.get(ago[2] or ago[4])):
        count = ago[1] or ago[3]
        span = timedelta(seconds=unit * (int(count) if count.isdecimal() else 1))
        span /= 2 if count == "半" else 1
        return crawl().date() - span if unit == 86400 else crawl().astimezone(UTC) - span
    if named := _NAMED_DAY.fullmatch(words):
        return _at(crawl().date() - timedelta(days=_DAYS_BACK[named[1]]), named["clock"])
    if (short := _NO_YEAR.fullmatch(words)) and (found := _month_and_day(short, order)):
        today = crawl().date()
        year = today.year - (found > (today.month, today.day))
        while found == (2, 29) and not isleap(year):
            year -= 1
        return _at(date(year, *found), short["clock"])
    return None


def _month_and_day(match: re.Match[str], order: DateOrder | None) -> tuple[int, int] | None:
    first, mark, second = match[1], match[2], match[3]
    for name, day in ((first, second), (second, first)):
        if (month := _ENGLISH.month(name)) and day.isdecimal():
            return month, int(day)
    if mark == " " or not (first + second).isdecimal():
        return None
    one, two = int(first), int(second)
    if mark == "/" and order is None and one != two and max(one, two) <= 12:
        raise _unclear_order(match[0])
    day_first = mark != "月" and (order == "dmy" or (order is None and one > 12))
    return (two, one) if day_first else (one, two)


def _at(day: date, clock: str | None) -> date:
    return parser.parse(f"{day} {clock}") if clock else day


# Dates and times as they are written in Chinese.

_AFTER_THE_DATE = re.compile(r"\s*(?:来自|來自|转赞人数).*|\(?(?:星期|周|週)[一二三四五六日天]\)?")
_CHINESE_DAY = re.compile(r"(?<![\d年])(?:(\d{4}) ?年 ?)?(\d\d?) ?月 ?(\d\d?) ?[日号號]?")
_CHINESE_CLOCK = re.compile(r"(\d\d?)[点點时時](?:(\d\d?)分?(?:(\d\d?)秒)?)?$")
_HALF_DAY = re.compile(r"(凌晨|早上|上午|中午|下午|晚上) ?(\d\d?)(?=:)")


def _in_western_form(text: str) -> str:
    """2019年8月28日 下午3点05分 as 2019-8-28 15:05, and a day with no year as 8月28."""
    text = _AFTER_THE_DATE.sub(" ", unicodedata.normalize("NFKC", text)).strip()
    text = _CHINESE_DAY.sub(
        lambda day: f"{day[1]}-{day[2]}-{day[3]} " if day[1] else f"{day[2]}月{day[3]} ", text
    )
    text = _CHINESE_CLOCK.sub(lambda at: f"{at[1]}:{at[2] or '':0>2}:{at[3] or '':0>2}", text)
    return " ".join(_HALF_DAY.sub(_hour_of_day, text).split())


def _hour_of_day(match: re.Match[str]) -> str:
    half, hour = match[1], int(match[2])
    if half == "晚上" and (hour == 12 or hour < 5):
        raise ValueError("it may be on either of two days")
    if half in ("下午", "晚上") or (half == "中午" and hour < 10):
        return f" {hour % 12 + 12}"
    return f" {0 if hour == 12 and half != '中午' else hour}"
