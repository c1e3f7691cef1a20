"""Tells which platform's format a record is in, and hands it to that format's reader.

The fields of most records are found by their layout. An event, such as Jetstream's, has a structure
of its own, and may be a deletion.
"""

import logging
import re
from collections.abc import Callable, Iterator, Set
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from ...processors.core.errors import first_line, quoted
from ...processors.core.records import Deletion, Post
from ..columns import Layout, layout_of
from ..kept import kept_in
from ..options import ReadOptions
from ..posts import Draft, finish
from ..refusals import Item, Reason, RefusalError, Refused, Skipped, Unread
from ..values import MAX_NAME_CHARS, WORDS, Record, dig, is_missing, repaired
from . import bluesky, own, plain, twitter, weibo
from .bluesky import Jetstream
from .damaged_ids import RoundedIds, may_be_rounded
from .mastodon import Mastodon, is_status
from .wrappers import LISTS, Contents, contents_of

log = logging.getLogger(__name__)

_MAX_WRAPPERS = 6
# In a nested user, as pandas prints it into a cell.
_PRINTED_HANDLE = re.compile(r"""['"](?:screen_name|username)['"]: ?['"](\w+)""")
_TWITTER_APP = re.compile(r"<a href=|Twitter (for |Web (App|Client)$)")
_NO_POST = (Reason.NO_TEXT, Reason.BAD_JSON)
_WARNED_IN_FRAGMENTS: set[str] = set()
_BID = re.compile(r"\d*[A-Za-z][A-Za-z\d]*")

# It takes the record and the options. Unless it reads events, it takes the layout between them.
_Reader = Callable[..., Draft | Deletion | Skipped]
_PLATFORMS: dict[str | None, _Reader] = {
    "twitter": twitter.read,
    "weibo": weibo.read,
    None: weibo.read_unmarked,
}


@dataclass(frozen=True)
class _Shape:
    reader: _Reader
    is_event: bool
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
        # Once for each fragment would flood a daemon's log.
        self._warned: set[str] = _WARNED_IN_FRAGMENTS if fragment else set()

    @property
    def remembers(self) -> bool:
        """Whether what it makes of a record may rest on earlier ones, so that it must see all."""
        return self._has_streams or self._ids.in_doubt

    def later(self, items: Iterator[Item], chars: int, record: object) -> Unread:
        """Puts off a generator that reads the record with this interpreter, if that is safe."""
        return Unread(chars, list(items) if self.remembers or may_be_rounded(record) else items)

    def items(self, record: Record, line: int = 0) -> Iterator[Item]:
        """One item, or one for each record of a page or a thread. It never raises."""
        return self._items(record, self._options, line, 0)

    def _items(self, record: Any, options: ReadOptions, line: int, depth: int) -> Iterator[Item]:
        try:
            if not isinstance(record, dict):
                detail = f"not a record with named fields: {quoted(record)}"
                raise RefusalError(Reason.BAD_JSON, detail)
            shape = _shape(record, options)
            found = self._read(record, shape, options, depth)
            if not isinstance(found, Contents):
                yield found
                for key in shape.layout.threads:
                    if isinstance(record[key], (list, dict)) and isinstance(found, Post):
                        yield from self._thread(
                            key, record[key], found, shape.layout, options, line
                        )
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

    def _read(
        self, record: dict[str, Any], shape: _Shape, options: ReadOptions, depth: int
    ) -> Item | Contents:
        layout = shape.layout
        if "record" in record and own.is_notice(record):
            return own.read_notice(record, options)
        if shape.is_event:
            read = self._bound.get(shape.reader, shape.reader)
            self._has_streams |= read is not shape.reader
            draft = read(record, options)
            if isinstance(draft, Deletion) and read is twitter.read_compliance:
                self._ids.check(draft)
            if not isinstance(draft, Draft):
                return draft
            _take_named(draft, record, layout, options)
        else:
            if not _has_text(record, shape):
                if len(record) == 1 and dig(record, "tweet.id_str"):
                    return Contents([{"ytd": "tweets", "element": record}], options)
                if depth < _MAX_WRAPPERS and (found := contents_of(record, options, _is_record)):
                    return found
            if "notice" in layout.paths and dig(record, *layout.paths["notice"]):
                return Skipped()
            draft = shape.reader(record, layout, options)
            assert isinstance(draft, Draft)
            if not draft.times and _is_stub(draft, layout):
                return Skipped()
            if layout.platform and "source" in layout.paths and not options.source:
                self._check_source(record, draft, layout)
        draft.handle = _handle(record, layout, draft.author)
        if options.keep or options.also_keep:
            names = (*options.keep, *options.also_keep)
            draft.kept = kept_in(record, layout, names) | (draft.kept or {})
        return self._ids.checked(finish(draft, options, self._warn), draft)

    def _thread(
        self, key: str, held: Any, post: Post, layout: Layout, options: ReadOptions, line: int
    ) -> Iterator[Item]:
        """The comments within a post. Such a list can also hold mere ids, or stubs for more."""
        options = replace(options, source=post.source, platform=layout.platform)
        # One object is a page of `comments`, and under a name in the singular it is context.
        for each in held if isinstance(held, list) else [held] * key.endswith("s"):
            each = {"text": each} if isinstance(each, str) and WORDS.search(each) else each
            if not isinstance(each, dict):
                continue
            # A comment that names its post must not pass for it.
            ids = layout_of(tuple(each)).keys["id"]
            comment = {k: v for k, v in each.items() if k not in ids or str(v) != post.id}
            comment |= {"is_repost": True} if key == "reposts" else {}
            named = {f: k for f, k in options.columns.items() if dig(each, k) is not None}
            for item in self._items(comment, replace(options, columns=named), line, 0):
                if not isinstance(item, Refused) or item.reason not in _NO_POST:
                    yield item

    def _check_source(self, record: Record, draft: Draft, layout: Layout) -> None:
        if draft.id_is_exact or "source" in self._warned:
            return
        value = dig(record, *layout.paths["source"])
        if value is None or value == layout.platform or plain.APP.search(str(value)):
            return
        if draft.source == layout.platform:
            taken = (
                f"an app, and the source is {layout.platform}; `keep` makes groups of the column"
            )
        else:
            taken = f"the source; if it names an app, give `source` {layout.platform}"
        self._warn("source", f"{quoted(value)} in the column 'source' is taken as {taken}")

    def _warn(self, kind: str, message: str) -> None:
        if kind not in self._warned:
            self._warned.add(kind)
            file = self._options.file
            log.warning("%s%s", f"{quoted(file)}: " if file else "", message)


def _shape(record: Record, options: ReadOptions) -> _Shape:
    keys, named = tuple(record), tuple(options.columns.items()) if options.columns else ()
    shape = _shape_by_keys(keys, named)
    # Any table may have the columns `content` and `account`.
    if shape.reader is Mastodon.read_status and not is_status(record):
        return _shape_by_keys(keys, named, is_post=True)
    if shape.reader is weibo.read_unmarked:
        if "postedTime" in record and str(record.get("id")).startswith(twitter.GNIP_TAG):
            return replace(shape, reader=twitter.read_gnip, is_event=True)
        if is_status(record):
            return replace(shape, reader=Mastodon.read_status, is_event=True)
        if platform := options.platform or _platform_by_values(record):
            return _shape_by_keys(keys, named, platform=platform)
    return shape


@lru_cache(maxsize=1024)
def _shape_by_keys(
    keys: tuple[str, ...],
    named: tuple[tuple[str, str], ...],
    is_post: bool = False,
    platform: str | None = None,
) -> _Shape:
    """`is_post` says that the record's values have ruled an event out."""
    layout = layout_of(keys, named, platform)
    event = None if is_post else _event_reader(set(keys), bool(layout.keys["text"]))
    reader = event or (own.read_post if own.is_post(set(keys)) else _PLATFORMS[layout.platform])
    only_a_message = layout.keys["text"] == ("message",) and not layout.keys["id"]
    return _Shape(reader, bool(event), layout, only_a_message and not LISTS.isdisjoint(keys))


def _event_reader(keys: Set[str], has_text: bool) -> _Reader | None:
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
        if weibo.HAN.search(text) and (get("retweet") or _BID.fullmatch(str(get("bid")))):
            return "weibo"
    return None


def _has_text(record: Record, shape: _Shape) -> bool:
    """Whether it is meant as a post, even if its text turns out to be null."""
    layout = shape.layout
    for key in layout.keys["text"]:
        if not isinstance(record[key], (dict, list)):
            return not (shape.may_wrap and any(map(_holds_more, map(record.get, LISTS))))
        if "telegram" in layout.maps and isinstance(record.get("id"), int):
            return True
    return isinstance(dig(record, *layout.paths.get("text", ())), str)


def _holds_more(value: Any) -> bool:
    values = value.values() if isinstance(value, dict) else [value]
    return any(isinstance(each, list) and all(type(e) is dict for e in each) for each in values)


def _is_record(value: Any, options: ReadOptions) -> bool:
    if not isinstance(value, dict):
        return False
    shape = _shape(value, options)
    return shape.is_event or "record" in value or _has_text(value, shape)


def _is_stub(draft: Draft, layout: Layout) -> bool:
    """An id and nothing else, as collectors write for a post that is gone."""
    is_empty = bool(layout.times) and is_missing(draft.text)
    return is_empty and bool(draft.id) and not (draft.author or draft.repost or draft.is_intact)


def _take_named(draft: Draft, record: Record, layout: Layout, options: ReadOptions) -> None:
    """The user's columns win over what an event's reader chose."""
    for field, name in options.columns.items():
        if (value := dig(record, *layout.keys[field], name)) is not None:
            setattr(draft, *(("times", [value]) if field == "created_at" else (field, value)))


def _handle(record: Record, layout: Layout, author: Any) -> str | None:
    for path in layout.handles:
        value = record[path] if path in record else dig(record, path)
        if value is author and type(value) is str and value.isalnum():
            return None
        if isinstance(value, dict):
            value = dig(value, "screen_name", "username", "handle", "preferredUsername")
        elif isinstance(value, str) and value.startswith("{"):
            value = (printed := _PRINTED_HANDLE.search(value)) and printed[1]
        if isinstance(value, str) and not is_missing(value) and len(value) <= MAX_NAME_CHARS:
            return repaired(value).strip()
    return None
