"""Finds the keys, or a table's columns, that hold the fields of a post, by `field_maps.toml`."""

import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from pathlib import Path

POST_FIELDS = {"id", "created_at", "text", "lang", "author", "source", "repost"}

# A number under another name, such as `time`, may count anything.
_NAMES_A_DATE = re.compile("date|created|posted|publish|日期|发布时间")
_NAMES_A_MOMENT = re.compile("(?:edat|time|时间)$")
_THREAD = re.compile("comment|replies|replylist|answers|children|^reposts$|评论|回复")
_COMMENT_TEXT = re.compile("(comment|reply|评论)(?:text|body|content|message|内容)?")
_PREFIXED_TEXT = re.compile(r"(\w[\w./]*?)[._/](?:full_?text|text|content|body)", re.IGNORECASE)

# For each field, names or keys, best first.
Fields = Mapping[str, tuple[str, ...]]


def simplified(name: str) -> str:
    return (name if name.isalnum() else re.sub(r"[\W_]", "", name)).lower()


@dataclass(frozen=True)
class FieldMap:
    marks: tuple[frozenset[str], ...]
    platform: str | None
    fields: Fields


def _split(table: Mapping[str, str]) -> Fields:
    return {field: tuple(names.split()) for field, names in table.items()}


def _field_map(marks: str, any_two: str = "", platform: str | None = None, **of: str) -> FieldMap:
    groups = [*(mark.split("+") for mark in marks.split()), *combinations(any_two.split(), 2)]
    return FieldMap(tuple(frozenset(map(simplified, it)) for it in groups), platform, _split(of))


_DATA = tomllib.loads(Path(__file__).with_name("field_maps.toml").read_text("utf-8"))
_NAMES, _OTHER_NAMES, _KINDS = (_split(_DATA[part]) for part in ("names", "other_names", "kinds"))
_MAPS = {name: _field_map(**table) for name, table in _DATA["maps"].items()}


@dataclass(frozen=True)
class Layout:
    """Where the records with one set of keys have their fields."""

    # The record's own keys, for each of POST_FIELDS.
    keys: Fields
    # Those and the paths into nested values, for any field that has some but these two.
    paths: Fields
    times: tuple[str, ...]
    handles: tuple[str, ...]
    # Each key, by its simplified name.
    by_name: Mapping[str, str]
    # The names of the field maps that apply.
    maps: frozenset[str]
    platform: str | None
    # The keys that may hold comments.
    threads: tuple[str, ...]
    # The key of the time of day, where the date has a column to itself.
    time_of_day: str | None
    in_utc: bool
    serial_dates: bool
    serial_times: bool
    holds_tweets: bool
    # How many of its keys are those of a platform's API.
    api_fields: int
    # Whether the text goes by one of the less certain names.
    text_is_guessed: bool


@lru_cache(maxsize=256)
def layout_of(
    keys: Sequence[str], named: tuple[tuple[str, str], ...] = (), shown: str | None = None
) -> Layout:
    """`named` holds the user's choices, as (field, key). `shown` is a map that values show."""
    # Of two keys that simplify alike, the one that is spelt more simply wins.
    plain = {simplified(key): key for key in sorted(keys, key=lambda key: (-len(key), key))}
    chosen = {
        field: key if key in keys else plain.get(simplified(key), key) for field, key in named
    }
    prefix = _prefix(plain, chosen.get("text"))
    own = _after(prefix, plain) if prefix else {}
    by_name = plain | own

    maps, platform = _maps_for(by_name, shown)
    mapped: dict[str, tuple[str, ...]] = {}
    for name in maps:
        for field, names in _MAPS[name].fields.items():
            mapped[field] = mapped.get(field, ()) + _among(names, by_name)

    found = {field: _found(field, own) or _found(field, plain) for field in _NAMES}
    is_certain = bool(_among(_NAMES["text"], by_name) or mapped.get("text") or "text" in chosen)
    if mapped.get("text"):
        found["text"] = _among(_NAMES["text"], by_name)
    # Stores hold content ids for the plain tables that have only one of the less certain ids.
    if is_certain and platform != "weibo" and not own:
        found["id"] = _among(_NAMES["id"], plain)
    in_utc = () if own or "created_at" in chosen else _among(_KINDS["utc_times"], plain)
    found["created_at"] = in_utc + found["created_at"] + _among(_KINDS["unix_times"], own or plain)
    paths = mapped | {field: mapped.get(field, ()) + names for field, names in found.items()}
    paths["created_at"] = mapped.get("created_at") or paths["created_at"]
    is_comment = bool(_COMMENT_TEXT.fullmatch(prefix))
    texts = (chosen["text"],) if "text" in chosen else found["text"]
    paths["id"] = _own_ids(paths["id"], texts, is_comment, plain)
    if is_comment or "text" in chosen:
        paths["title"] = ()
    paths |= {field: (key,) for field, key in chosen.items()}
    paths = {field: tuple(dict.fromkeys(names)) for field, names in paths.items()}

    # A table's reader takes the first key of the text for the column that every row fills.
    listed = paths | {"text": (*found["text"], *paths["text"], *paths.get("title", ()))}
    listed |= {field: paths[field] for field in chosen}
    times, clock = paths.pop("created_at"), by_name.get("time") or by_name.get("时间")
    handles = paths.pop("handle")
    clock = clock if times[:1] != (clock,) and not mapped.get("created_at") else None
    return Layout(
        keys={
            f: tuple(k for k in dict.fromkeys(listed[f]) if k in keys) for f in sorted(POST_FIELDS)
        },
        paths={field: names for field, names in paths.items() if names},
        times=times,
        handles=handles,
        by_name=by_name,
        maps=frozenset(maps),
        platform=platform,
        threads=tuple(key for name, key in plain.items() if _THREAD.search(name)),
        time_of_day=clock,
        in_utc=bool(in_utc) and times[:1] == in_utc[:1],
        serial_dates=any(_NAMES_A_DATE.search(key.lower()) for key in times[:1]),
        serial_times=any(_NAMES_A_MOMENT.search(simplified(key)) for key in times[:1]),
        holds_tweets=platform == "twitter"
        or (not platform and bool(_among(_KINDS["tweet_hints"], by_name))),
        api_fields=len(_among(_KINDS["api_fields"], by_name)),
        text_is_guessed=not (is_certain or paths.get("title")),
    )


def _maps_for(by_name: Mapping[str, str], shown: str | None) -> tuple[list[str], str | None]:
    """The field maps that apply, which agree on the platform."""
    maps = [name for name, it in _MAPS.items() if any(by_name.keys() >= m for m in it.marks)]
    maps += [shown] if shown else []
    platform = next(filter(None, (_MAPS[name].platform for name in maps)), None)
    maps = [name for name in maps if _MAPS[name].platform in (None, platform)]
    return [*maps, platform] if platform else maps, platform


def _among(names: Iterable[str], by_name: Mapping[str, str]) -> tuple[str, ...]:
    """A dotted name is a flattened record's key, or else a path into a nested one."""
    found = []
    for name in names:
        head, dot, rest = name.partition(".")
        if key := by_name.get(simplified(name)):
            found.append(key)
        elif dot and (key := by_name.get(simplified(head))):
            found.append(f"{key}.{rest}")
    return tuple(found)


def _found(field: str, by_name: Mapping[str, str]) -> tuple[str, ...]:
    return _among(_NAMES[field], by_name) or _among(_OTHER_NAMES.get(field, ()), by_name)


def _after(prefix: str, by_name: Mapping[str, str]) -> dict[str, str]:
    """The keys with a prefix, by the rest of their names. `weibo_repost` is a count."""
    rests = {name[len(prefix) :]: key for name, key in by_name.items() if name.startswith(prefix)}
    return {name: key for name, key in rests.items() if name not in ("", "repost", "source")}


def _prefix(by_name: Mapping[str, str], chosen: str | None) -> str:
    """What the text's name shares with those of its id, time or author: `item.` or `comment_`."""
    known = _found("text", by_name)
    texts = (chosen,) if chosen else known
    if texts and (comment := _COMMENT_TEXT.fullmatch(simplified(texts[0]))):
        return comment[1] if len(texts) == 1 else ""
    unknown = [key for key in texts or by_name.values() if key not in known or "." in key]
    prefixes = sorted(
        prefix
        for prefix in {simplified(it[1]) for it in map(_PREFIXED_TEXT.fullmatch, unknown) if it}
        if any(_found(field, _after(prefix, by_name)) for field in ("id", "created_at", "author"))
    )
    # `item.quoted.text` lies within `item.`, but `question_text` and `answer_text` are a choice.
    return prefixes[0] if prefixes and prefixes[-1].startswith(prefixes[0]) else ""


def _own_ids(
    ids: tuple[str, ...], text: Sequence[str], is_comment: bool, by_name: Mapping[str, str]
) -> tuple[str, ...]:
    """A table of comments also has the id of the post that each is under."""
    own, parents = (_among(_KINDS[kind], by_name) for kind in ("comment_ids", "parent_ids"))
    others = tuple(key for key in ids if key not in parents)
    if is_comment:
        return others + own
    # In a table that joins the two, the text that is read is the post's.
    is_joined = any(it[0] != it[1] for it in map(_COMMENT_TEXT.fullmatch, by_name) if it)
    is_parents = not set(_among(_KINDS["parent_texts"], by_name)).isdisjoint(text[:1])
    return others + own + ids if own and parents and not (is_joined or is_parents) else ids
