"""Twitter and X: what their field maps cannot say, API v2's pages, and notices."""

import re
from collections.abc import Iterator, Sequence, Set
from typing import Any

from ...processors.core.records import Deletion
from ..columns import Layout, layout_of
from ..dates import tweet_time
from ..options import ReadOptions
from ..posts import MAX_REPLACED, Draft, deletion
from ..refusals import Reason, RefusalError, Skipped
from ..values import Record, dig, is_missing, name_of, unescaped, unpacked
from . import plain

GNIP_TAG = "tag:search.twitter.com,"

_RETWEET_MARK = re.compile(r"RT @(\w+): ")
REFERENCES = ("referenced_posts", "referenced_tweets")
_HISTORY = "edit_history_tweet_ids"
_PAGE_MARKS = ("includes", "matching_rules", "__twarc", "meta.newest_id", "meta.result_count")
_PLAIN_FIELDS = frozenset(
    "id text created_at author_id lang source conversation_id in_reply_to_user_id entities geo "
    "attachments possibly_sensitive reply_settings context_annotations withheld".split()
)
_SENTIMENT140 = ("polarity", "tweet_id", "date", "query", "user", "text")
_IN_2009 = re.compile(r"2009|\d[./-]09\b")


def read(tweet: Record, layout: Layout, options: ReadOptions) -> Draft:
    found = plain.fields(tweet, layout)
    draft = plain.read(tweet, layout, options, found)
    original, name = found.get("original"), found.get("original_handle")
    history = found.get("history")
    for reference in _objects(found["references"]) if "references" in found else ():
        if reference.get("type") == "retweeted":
            original = dig(reference, "note_post.text", "note_tweet.text", "text")
            draft.repost, name = True, dig(reference, "author.username")
    if "twarc_csv" in layout.maps and isinstance(draft.text, str):
        # It escapes line breaks, and gives a retweet the original's text with no mark.
        if "\n" not in draft.text and not isinstance(history, list):
            draft.clean = lambda text: unescaped(text.replace("\\n", "\n"))
        if "forwarded" in found and not draft.text.startswith("RT @"):
            original = draft.text
    if original is not None:
        draft.repost = True
    if isinstance(original, str) and "text" not in options.columns:
        # A retweet's own text is cut at 140 characters.
        mark = _RETWEET_MARK.match(str(draft.text))
        name = mark[1] if mark else name
        draft.text = f"RT @{name}: {original}" if isinstance(name, str) else original
    if "gnip" in layout.maps:
        draft.id, draft.author = _untagged(draft.id), _untagged(draft.author)
    elif "twint" in layout.maps:
        _place_twint(draft, tweet, layout, options)
    elif "old_x_archive" in layout.maps and "author" not in layout.paths:
        draft.author = plain.file_author(options)
    if history:
        draft.replaces = _earlier_versions(draft.id, history)
    # A spreadsheet would have flattened what is nested.
    nested = tweet.get("entities") or tweet.get("user")
    is_whole = type(nested) is dict and ("id_str" in tweet or type(draft.id) is int)
    draft.id_is_exact = is_whole or type(history) is list or "graphql" in layout.maps
    return draft


def _place_twint(draft: Draft, row: Record, layout: Layout, options: ReadOptions) -> None:
    """twint's times are in the zone of the machine that it ran on."""
    zone = row[layout.by_name["timezone"]]
    if offset := plain.utc_offset(zone, layout):
        # PST is also the time of the Philippines.
        if str(offset).startswith("UTC+"):
            draft.times = [str(each).removesuffix(" PST") for each in draft.times]
    elif not (is_missing(zone) or options.zone or "created_at" in options.columns):
        # Older versions name the zone. One that is not understood must not pass for UTC.
        draft.times = [
            re.sub(r"(?<=\d:\d\d)$", lambda _: f" {zone}", str(it)) for it in draft.times
        ]


def read_archived(record: Record, options: ReadOptions) -> Draft | Deletion:
    """An `element` of the personal archive, whose `ytd` names the file that it is from."""
    element = record["element"]
    tweet = element.get("tweet", element) if isinstance(element, dict) else None
    if not isinstance(tweet, dict):
        raise RefusalError(Reason.BAD_JSON, "an element of the archive is no tweet")
    if str(record["ytd"]).startswith("deleted"):
        return deletion("twitter", options, "id", dig(tweet, "id_str", "id", "tweet_id"))
    draft = _read_exact(tweet, "twitter", options)
    if "author" not in options.columns:
        draft.author = draft.author or plain.file_author(options)
    return draft


def read_gnip(activity: Record, options: ReadOptions) -> Draft | Deletion | Skipped:
    verb = activity.get("verb", "post")
    if verb == "delete":
        return deletion("twitter", options, "id", _untagged(dig(activity, "object.id", "id")))
    if verb == "user_delete":
        user = _untagged(dig(activity, "object.id", "actor.id"))
        return deletion("twitter", options, "author", user)
    if verb not in ("post", "share"):
        return Skipped()
    draft = _read_exact(activity, "gnip", options)
    draft.repost = verb == "share"
    return draft


def _read_exact(tweet: Record, field_map: str, options: ReadOptions) -> Draft:
    draft = read(tweet, layout_of(tuple(tweet), tuple(options.columns.items()), field_map), options)
    draft.source, draft.id_is_exact = "twitter", True
    return draft


def _untagged(tag: Any) -> Any:
    """The id that the other formats give, from "tag:search.twitter.com,2005:ID"."""
    return tag.rpartition(":")[2] if isinstance(tag, str) else tag


def is_page(record: Record) -> bool:
    """Other APIs also answer with `data`."""
    if any(dig(record, mark) is not None for mark in _PAGE_MARKS):
        return True
    data = record["data"]
    tweet = data[0] if isinstance(data, list) and data else data
    if not isinstance(tweet, dict) or not tweet.keys() <= _PLAIN_FIELDS:
        return False
    if not isinstance(name := tweet.get("id"), str):
        return False
    return tweet_time(name) is not None or (name.isdecimal() and "author_id" in tweet)


def tweets_of(page: Record) -> Iterator[Any]:
    """The page's own tweets. What it includes is context: it only completes the retweets."""
    users = {str(user.get("id")): user for user in _objects(dig(page, "includes.users"))}
    context = {
        str(tweet.get("id")): {"author": users.get(str(tweet.get("author_id"))), **tweet}
        for tweet in _objects(dig(page, "includes.posts", "includes.tweets"))
    }
    for tweet in page["data"] if isinstance(page["data"], list) else [page["data"]]:
        if isinstance(tweet, dict) and "text" in tweet:
            references = _objects(dig(tweet, *REFERENCES))
            completed = [context.get(str(each.get("id")), {}) | each for each in references]
            # The key also marks a tweet with the default fields alone as one.
            author = users.get(str(tweet.get("author_id")))
            tweet = {_HISTORY: [], "author": author, **tweet, REFERENCES[0]: completed}
        yield tweet


def _objects(value: Any) -> list[dict[str, Any]]:
    value = unpacked(value)
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def sentiment140_names(cells: Sequence[str]) -> tuple[str, ...] | None:
    """The column names of Sentiment140, which has no header, if this is one of its rows."""
    if len(cells) != len(_SENTIMENT140):
        return None
    polarity, tweet_id, date, query, user, _ = cells
    if not tweet_id.removesuffix(".0").isdecimal() or " " in user:
        return None
    # Two marks are enough, so that one bad cell does not turn the first post into a title.
    marks = (
        polarity.removesuffix(".0") in ("0", "2", "4"),
        _IN_2009.search(date) is not None,
        query == "NO_QUERY" or re.search(r" (?:UTC|PDT) 2009$", date) is not None,
    )
    return _SENTIMENT140 if sum(marks) > 1 else None


# What streams and compliance jobs send besides tweets.

# Of these, a protected, suspended or withheld account can come back, and a deletion cannot.
_NOTICES = frozenset(
    "delete user_delete tweet_edit limit scrub_geo disconnect warning friends friends_str "
    "status_withheld user_withheld withheld drop undrop user_undelete user_protect user_unprotect "
    "user_suspend user_unsuspend user_profile_modification control direct_message "
    "info warn error errors meta".split()
)
# Collectors add these to whatever they receive.
_ADDED = frozenset(("__twarc", "timestamp_ms", "_id", "includes", "matching_rules"))


def is_notice(keys: Set[str]) -> bool:
    is_error = keys >= {"title", "detail", "type"}
    return is_error or (bool(keys & _NOTICES) and keys <= _NOTICES | _ADDED)


def read_notice(notice: Record, options: ReadOptions) -> Deletion | Skipped:
    if "delete" in notice and dig(notice, "delete.favorite", "delete.direct_message") is None:
        tweet = dig(notice, "delete.status", "delete.tweet")
        return deletion("twitter", options, "id", dig(tweet, "id_str", "id"))
    if "user_delete" in notice:
        user = dig(notice["user_delete"], "user.id", "id_str", "id")
        return deletion("twitter", options, "author", user)
    versions = dig(notice, "tweet_edit.edit_tweet_ids")
    if isinstance(versions, list) and len(versions) > 1:
        return deletion("twitter", options, "id", versions[-2])
    return Skipped()


def read_compliance(line: Record, options: ReadOptions) -> Deletion | Skipped:
    if line["action"] != "delete" or line.get("reason") == "scrub_geo":
        return Skipped()
    return deletion("twitter", options, "id", line["id"])


def _earlier_versions(tweet_id: Any, history: Any) -> tuple[str, ...]:
    """Every version of a tweet lists all of them, the later ones too."""
    if isinstance(history, str):
        history = re.findall(r"\d+", history)
    if not isinstance(history, list) or len(history) < 2:
        return ()
    ids, own = [name_of(each, "id") for each in history], name_of(tweet_id, "id")
    earlier = ids[: ids.index(own)] if own and own in ids else []
    return tuple(filter(None, earlier))[-MAX_REPLACED:]
