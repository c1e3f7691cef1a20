"""Recognises which of a record's keys, or a table's columns, hold the fields of a post."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

POST_FIELDS = {"id", "created_at", "text", "lang", "author", "source", "repost"}

# Best first. Names are compared in lower case, with only their letters and digits.
_NAMES = {
    "text": "fulltext text tweettext posttext rawcontent tweet content body message 正文 微博正文",
    "id": "idstr tweetid statusid id postid 微博id",
    "created_at": "createdat datetime timestamp createdutc postedat publishedat created date time "
    "完整日期 发布时间 日期",
    "author": "authorid useridstr userid author user username screenname handle 用户id 用户昵称",
    "lang": "lang language",
    "source": "source",
    "repost": "repost isrepost isretweet retweeted_status retweetedstatusid retweetedtweet",
}
# In Twitter's exports `source` names the app that a tweet was sent from.
_TWITTER_MARKS = frozenset(
    "idstr tweetid retweetcount retweetscount retweetedstatusid isretweet publicmetrics".split()
)

_WEIBO_MARKS = frozenset("bid 微博正文 转发数".split())


@dataclass(frozen=True)
class Layout:
    """For each field of a post, the keys that may hold it, best first."""

    keys: Mapping[str, tuple[str, ...]]
    # The key of the time of day, where the date has a column to itself.
    time_of_day: str | None
    utc_offset: str | None
    platform: str | None


def simplified(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


@lru_cache(maxsize=256)
def layout_of(keys: Sequence[str], named: tuple[tuple[str, str], ...] = ()) -> Layout:
    """`named` holds the user's choices, as (field, key)."""
    # Of two keys that simplify alike, the one that is spelt more simply wins.
    by_name = {simplified(key): key for key in sorted(keys, key=lambda key: (-len(key), key))}
    found = {
        field: tuple(by_name[name] for name in map(simplified, names.split()) if name in by_name)
        for field, names in _NAMES.items()
    }
    twitter = not _TWITTER_MARKS.isdisjoint(by_name)
    if twitter:
        found["source"] = ()
    for field, key in named:
        key = key if key in keys else by_name.get(simplified(key))
        found[field] = () if key is None else (key,)
    time_of_day = by_name.get("time") if found["created_at"][:1] != (by_name.get("time"),) else None
    weibo = not {"正文", "微博正文"}.isdisjoint(by_name) and not _WEIBO_MARKS.isdisjoint(by_name)
    platform = "twitter" if twitter else "weibo" if weibo else None
    return Layout(found, time_of_day, by_name.get("timezone"), platform)
