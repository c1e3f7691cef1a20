"""Finds the records within a record: an API's page, a named list, or a table as pandas saves it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

from ...processors.core.errors import quoted
from ..options import ReadOptions
from ..refusals import Reason, RefusalError
from ..values import Record, dig
from . import twitter

LISTS = frozenset(
    "data statuses weibo posts tweets results items records feed cards messages "
    "children chats list".split()
)
_SINGLES = frozenset("data tweet status post mblog payload _source submission item".split())
_LISTS_OF_TEXTS = ("posts", "tweets", "texts", "sentences")
# Zeeschuimer numbers its captures, and X wraps a tweet whose visibility is limited.
_ENVELOPES = frozenset(("source_platform", "__typename"))
_SAMPLED = 20

# Whether an object is a post, or a notice about one, when it is read with these options.
IsRecord = Callable[[Any, ReadOptions], bool]


@dataclass(frozen=True)
class Contents:
    elements: Iterable[Any]
    options: ReadOptions


def contents_of(record: Record, options: ReadOptions, is_record: IsRecord) -> Contents | None:
    """None if the record wraps no others."""
    if record.get("data") and twitter.is_page(record):
        return Contents(twitter.tweets_of(record), _within("data", options))
    if (rows := _table_rows(record, options, is_record)) is not None:
        return Contents(rows, options)
    # What a thing with an id holds is more often its context: an account's last post, say.
    has_id = any(isinstance(record.get(key), str | int) for key in ("id", "id_str"))
    has_id = has_id and _ENVELOPES.isdisjoint(record)
    keys = [key for key in record if not has_id or (key in LISTS and type(record[key]) is list)]
    holders = [key for key in keys if _holds_posts(key, record[key], options, is_record)]
    chosen = options.columns.get("text", "").partition(".")[0]
    holders = [chosen] if chosen in holders else holders
    if holders[1:] == ["comments"] and isinstance(post := record[holders[0]], dict):
        return Contents([{**post, "comments": record["comments"]}], _within(holders[0], options))
    if len(holders) > 1:
        raise RefusalError(
            Reason.NO_TEXT,
            f"both {quoted(holders[0])} and {quoted(holders[1])} hold posts; choose one, as in "
            f"`text_column` {quoted(holders[0] + '.text')}",
        )
    key = next(iter(holders or [key for key in keys if _may_hold_posts(key, record[key])]), None)
    if key is None:
        return None
    elements = record[key] if isinstance(record[key], list) else [record[key]]
    if key in _LISTS_OF_TEXTS:
        elements = ({"text": each} if _is_text(each) else each for each in elements)
    if key in ("weibo", "mblog"):
        options = replace(options, platform="weibo")
    if key == "weibo" and (account := dig(record, "user.id")):
        elements = (_by(account, each) for each in elements)
    return Contents(elements, _within(key, options))


def _holds_posts(key: str, value: Any, options: ReadOptions, is_record: IsRecord) -> bool:
    if isinstance(value, dict) and value and _is_keyed_by_id(value):
        value = [next(iter(value.values()))]
    if not isinstance(value, list):
        return key in _SINGLES and is_record(value, _within(key, options))
    if key in _LISTS_OF_TEXTS and any(map(_is_text, value[:_SAMPLED])):
        return True
    # An API's errors have a `message` too.
    return key not in ("errors", "warnings") and any(
        is_record(each, _within(key, options)) for each in value[:_SAMPLED]
    )


def _may_hold_posts(key: str, value: Any) -> bool:
    """Further in, or in records that will each be refused."""
    if isinstance(value, dict):
        return (
            key in _SINGLES
            or key in LISTS
            or key in ("response", "result", "hits", "globalObjects")
        )
    return isinstance(value, list) and (key in LISTS or key == "hits")


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and not value.isdecimal()


def _by(account: Any, post: Any) -> Any:
    """weiboSpider leaves each post's `user_id` empty."""
    return {**post, "user_id": dig(post, "user_id") or account} if isinstance(post, dict) else post


def _within(key: str, options: ReadOptions) -> ReadOptions:
    """A column can be named from outside its wrapper, as `posts.body`, or from inside."""
    if not options.columns:
        return options
    columns = {field: name.removeprefix(f"{key}.") for field, name in options.columns.items()}
    return replace(options, columns=columns)


def _table_rows(record: Record, options: ReadOptions, is_record: IsRecord) -> Iterable[Any] | None:
    names, rows = record.get("columns"), record.get("data")
    if isinstance(names, list) and isinstance(rows, list) and all(type(r) is list for r in rows):
        names = [str(name) for name in names]
        return (dict(zip(names, r, strict=True)) if len(r) == len(names) else r for r in rows)
    values = list(record.values())
    if not values:
        return None
    if all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
        by_column = len(values) > 1 and is_record(_row(record, 0), options) if values[0] else False
        return (_row(record, at) for at in range(len(values[0]))) if by_column else None
    if not all(isinstance(value, dict) and value for value in values):
        return None
    labels = values[0].keys()
    numbered = all(str(label)[:1].isdecimal() for label in labels)
    is_cell = not is_record(next(iter(values[0].values())), options)
    if numbered and is_cell and all(value.keys() == labels for value in values):
        return (_row(record, label) for label in labels)
    return values if _is_keyed_by_id(record) and is_record(values[0], options) else None


def _is_keyed_by_id(record: Record) -> bool:
    return all(str(key)[:1].isdecimal() for key in record)


def _row(columns: Record, at: Any) -> dict[str, Any]:
    return {name: column[at] for name, column in columns.items()}
