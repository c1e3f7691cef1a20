"""Tells which platform's format a record is in, and hands it to that format's reader.

A flat format, such as a table's row, has fields that are found by their names. A nested format,
such as an event of Jetstream, has a structure of its own.
"""

import re
from collections.abc import Callable, Iterator, Set
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from ...processors.core.errors import first_line, quoted
from ...processors.core.records import Deletion
from ..columns import Layout, layout_of
from ..kept import kept_in
from ..options import ReadOptions
from ..posts import Draft, finish
from ..refusals import Item, Reason, RefusalError, Refused, Skipped, Unread
from ..values import MAX_NAME_CHARS, Record, dig, is_missing, repaired
from . import bluesky, own, twitter, weibo
from .bluesky import Jetstream
from .damaged_ids import RoundedIds
from .mastodon import Mastodon, is_status
from .weibo import HAN
from .wrappers import LISTS, Contents, contents_of

_MAX_WRAPPERS = 6
# In a nested user, as pandas prints it into a cell.
_PRINTED_HANDLE = re.compile(r"""['"](?:screen_name|username)['"]: ?['"](\w+)""")

_TWITTER_APP = re.compile(r"<a href=|Twitter (for |Web (App|Client)$)")
_BID = re.compile(r"\d*[A-Za-z][A-Za-z\d]*")

# A flat format's takes the record, its layout and the options. A nested format's takes no layout.
_Reader = Callable[..., Draft | Deletion | Skipped]


@dataclass(frozen=True)
class _Shape:
    reader: _Reader
    is_flat: bool
    layout: Layout
    # Whether its `message` may be an API's word on the request, beside a key such as `data`.
    may_wrap: bool


class Interpreter:
    """Reads the JSON objects and table rows of one file, Kafka record or connection."""

    def __init__(self, options: ReadOptions, fragment: bool = False) -> None:
        """A `fragment` is a piece of a stream whose other pieces go to other readers."""
        self._options = options
        self._ids = RoundedIds(options.file)
        mastodon, jetstream = Mastodon(), Jetstream(fragment)
        # These readers remember earlier records, so each stream has its own.
        self._bound: dict[_Reader, _Reader] = {
            Mastodon.read_status: mastodon.read_status,
            Mastodon.read_event: mastodon.read_event,
            Jetstream.read_event: jetstream.read_event,
        }
        self._has_streams = False

    @property
    def remembers(self) -> bool:
        """Whether what it makes of a record may rest on earlier ones, so that it must see all."""
        return self._has_streams or self._ids.in_doubt

    def later(self, items: Iterator[Item], chars: int = 0) -> Unread:
        """Puts off a generator that reads one record with this interpreter, if that is safe."""
        return Unread(chars, list(items) if self.remembers else items)

    def items(self, record: Record, line: int = 0) -> Iterator[Item]:
        """One item, or one for each record of a page. It never raises."""
        return self._items(record, self._options, line, 0)

    def _items(self, record: Any, options: ReadOptions, line: int, depth: int) -> Iterator[Item]:
        try:
            found = self._read(record, options, depth)
            if not isinstance(found, Contents):
                yield found
                return
            empty = True
            for element in found.elements:
                empty = False
                yield from self._items(element, found.options, line, depth + 1)
            if empty:
                yield Skipped()
        except RefusalError as error:
            yield error.at(line)
        except Exception as error:
            # On a topic, a record that ends the worker would end every worker that follows it.
            yield Refused(line, Reason.BAD_FIELD, f"cannot read the record: {first_line(error)}")

    def _read(self, record: Any, options: ReadOptions, depth: int) -> Item | Contents:
        if not isinstance(record, dict):
            raise RefusalError(Reason.BAD_JSON, f"not a record with named fields: {quoted(record)}")
        if own.is_notice(record):
            return own.read_notice(record, options)
        shape = _shape(record, options)
        if shape.is_flat and not _has_text(record, shape):
            if "tweet" in record and len(record) == 1 and dig(record, "tweet.id_str"):
                return self._read({"ytd": "tweets", "element": record}, options, depth)
            found = contents_of(record, options, _is_record) if depth < _MAX_WRAPPERS else None
            if found:
                return found
        read = self._bound.get(shape.reader, shape.reader)
        self._has_streams |= read is not shape.reader
        found = read(record, shape.layout, options) if shape.is_flat else read(record, options)
        if isinstance(found, Draft):
            _take_named(found, record, shape, options)
            found.handle = _handle(record, shape)
            if names := (*options.keep, *options.also_keep):
                found.kept = kept_in(record, shape.layout, names) | (found.kept or {})
            return self._ids.checked(finish(found, options), found)
        if isinstance(found, Deletion) and shape.reader is twitter.read_compliance:
            self._ids.check(found)
        return found


def _shape(record: Record, options: ReadOptions) -> _Shape:
    keys, named = tuple(record), tuple(options.columns.items())
    shape = _shape_by_keys(keys, named)
    # Any table may have the columns `content` and `account`.
    if shape.reader is Mastodon.read_status and not is_status(record):
        return _shape_by_keys(keys, named, flat=True)
    if shape.reader is weibo.read_unmarked and not shape.layout.platform:
        if str(record.get("id")).startswith(twitter.GNIP_TAG) and "postedTime" in record:
            return replace(shape, reader=twitter.read_gnip, is_flat=False)
        if is_status(record):
            return replace(shape, reader=Mastodon.read_status, is_flat=False)
        if platform := options.platform or _platform_by_values(record):
            return _shape_by_keys(keys, named, platform=platform)
    return shape


@lru_cache(maxsize=1024)
def _shape_by_keys(
    keys: tuple[str, ...],
    named: tuple[tuple[str, str], ...],
    flat: bool = False,
    platform: str | None = None,
) -> _Shape:
    """`flat` says that the record's values have ruled a nested format out."""
    layout = layout_of(keys, named, platform)
    nested = None if flat else _nested_reader(set(keys), bool(layout.keys["text"]))
    only_a_message = layout.keys["text"] == ("message",) and not layout.keys["id"]
    may_wrap = only_a_message and not LISTS.isdisjoint(keys)
    return _Shape(nested or _flat_reader(set(keys), layout), not nested, layout, may_wrap)


def _nested_reader(keys: Set[str], has_text: bool) -> _Reader | None:
    if keys >= {"ytd", "element"}:
        return twitter.read_archived
    if "verb" in keys and ("postedTime" in keys or (keys & {"actor", "object"} and not has_text)):
        return twitter.read_gnip
    if "content" in keys and keys & {"account", "account.acct"}:
        return Mastodon.read_status
    if "$type" in keys and ("error" in keys or keys <= {"$type", "payload", "name", "message"}):
        return Jetstream.read_event
    if has_text:
        return None
    if "did" in keys and keys & {"time_us", "seq", "commit"}:
        return Jetstream.read_event
    if keys >= {"uri", "record", "author"}:
        return bluesky.read_view
    if keys >= {"event", "payload"} or ("event" in keys and keys <= {"event", "data", "stream"}):
        return Mastodon.read_event
    if keys >= {"id", "action"} and keys & {"reason", "created_at", "redacted_at"}:
        return twitter.read_compliance
    return twitter.read_notice if twitter.is_notice(keys) else None


def _flat_reader(keys: Set[str], layout: Layout) -> _Reader:
    if own.is_post(keys):
        return own.read_post
    if layout.platform == "weibo":
        return weibo.read
    return twitter.reader_for(keys, layout) or weibo.read_unmarked


def _platform_by_values(record: Record) -> str | None:
    """For a record that was cut down to a few fields, whose names any table could have."""
    get = record.get
    if isinstance(app := get("source"), str) and _TWITTER_APP.match(app):
        return "twitter"
    if isinstance(kind := get("_type"), str) and kind.startswith("snscrape.modules.twitter"):
        return "twitter"
    if type(get("retweeted_status")) is dict or type(get("retweet")) is dict or "bid" in record:
        text = str(get("text"))
        if get("retweeted_status") and text.startswith("RT @"):
            return "twitter"
        if HAN.search(text) and (get("retweet") or _BID.fullmatch(str(get("bid")))):
            return "weibo"
    return None


def _has_text(record: Record, shape: _Shape) -> bool:
    """Whether it is meant as a post, even if its text turns out to be null."""
    if path := shape.layout.paths.get("text"):
        return isinstance(dig(record, path), str)
    for key in shape.layout.keys["text"]:
        if not isinstance(record[key], dict | list):
            return not (shape.may_wrap and any(map(_holds_more, map(record.get, LISTS))))
    return False


def _holds_more(value: Any) -> bool:
    values = value.values() if isinstance(value, dict) else [value]
    return any(isinstance(each, list) and all(type(e) is dict for e in each) for each in values)


def _is_record(value: Any, options: ReadOptions) -> bool:
    if not isinstance(value, dict):
        return False
    shape = _shape(value, options)
    return not shape.is_flat or "record" in value or _has_text(value, shape)


def _take_named(draft: Draft, record: Record, shape: _Shape, options: ReadOptions) -> None:
    """The user's columns win over what a format's reader chose."""
    for field, name in options.columns.items():
        if shape.is_flat and field not in ("text", "author"):
            continue
        if (value := dig(record, *shape.layout.keys[field], name)) is not None:
            setattr(draft, field, value)


def _handle(record: Record, shape: _Shape) -> str | None:
    for key in shape.layout.handles:
        if isinstance(value := record[key], dict):
            value = dig(value, "screen_name", "username", "handle", "preferredUsername")
        elif isinstance(value, str) and value.startswith("{"):
            value = (printed := _PRINTED_HANDLE.search(value)) and printed[1]
        if isinstance(value, str) and not is_missing(value) and len(value) <= MAX_NAME_CHARS:
            return repaired(value).strip()
    return None
