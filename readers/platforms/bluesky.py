"""Bluesky: Jetstream's events in both of its protocols, and the posts that the API returns."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from cachetools import FIFOCache

from ...processors.core.errors import quoted
from ...processors.core.records import Deletion
from ...processors.core.text import HAN
from ..dates import parse_moment
from ..options import ReadOptions
from ..posts import Draft, deletion
from ..refusals import Reason, RefusalError, Skipped
from ..values import Record, dig, language_of, number_of

_POSTS = "app.bsky.feed.post"
# A client's clock may run this far ahead without its posts being redated.
_CLOCK_SKEW = timedelta(minutes=5)
# An operator can set `time` back to when a record was first indexed.
_WITNESSED = ("witnessedAt", "time_us", "time")
_REMEMBERED_SYNCS = 20_000
_TID_DIGITS = "234567abcdefghijklmnopqrstuvwxyz"
_FIRST_POSTS = datetime(2022, 1, 1, tzinfo=UTC)
_HAS_ZONE = re.compile(r"(?:[Zz]|[+-]\d\d:?\d\d)$")
_HAN = re.compile(f"[{HAN}]")


class _Sync(NamedTuple):
    seq: int
    rev: Any
    time: datetime


class Jetstream:
    """After a `#sync`, version 2 sends all that an account still holds again, as `create`.

    So the sync deletes what is older than it, and the copies that follow are edits, which outlive
    that. Version 1 sends neither. A reader of a `fragment` may get the one without the others.
    """

    def __init__(self, fragment: bool) -> None:
        self._fragment = fragment
        self._syncs: FIFOCache[str, _Sync] = FIFOCache(_REMEMBERED_SYNCS)

    def read_event(self, event: Record, options: ReadOptions) -> Draft | Deletion | Skipped:
        if isinstance(event.get("payload"), dict):
            event = event["payload"]
        did = event.get("did")
        if dig(event, "account.status") == "deleted" and not dig(event, "account.active"):
            return deletion("bluesky", options, "author", did)
        if isinstance(event.get("sync"), dict) and "seq" in event:
            return self._read_sync(event, deletion("bluesky", options, "author", did))
        # Version 1 nests what version 2 keeps flat.
        commit = event.get("commit", event)
        if dig(commit, "collection") != _POSTS:
            return Skipped()
        key, operation = commit.get("rkey"), commit.get("operation")
        if not (did and key and isinstance(did, str) and isinstance(key, str)):
            raise RefusalError(Reason.BAD_FIELD, "the Jetstream event lacks its did or its rkey")
        uri = f"at://{did}/{_POSTS}/{key}"
        if operation == "delete":
            return deletion("bluesky", options, "id", uri)
        if operation not in ("create", "update"):
            raise RefusalError(Reason.BAD_FIELD, f"unknown Jetstream operation {quoted(operation)}")
        seen_at = _time(event, "time_us", "time")
        draft = _draft(commit.get("record"), uri, did, seen_at)
        if operation == "update":
            draft.edited_at = seen_at or draft.times[0]
        if "seq" in event and seen_at and (witnessed := _time(event, *_WITNESSED)):
            self._outlive_sync(draft, event["seq"], commit, witnessed)
        return draft

    def _read_sync(self, event: Record, of_author: Deletion) -> Deletion:
        time = _time(event, *_WITNESSED)
        if time is None or type(event["seq"]) is not int:
            raise RefusalError(Reason.BAD_FIELD, "the Jetstream sync lacks its time or its seq")
        self._syncs[event["did"]] = _Sync(event["seq"], dig(event, "sync.rev"), time)
        # Another reader cannot tell the copy of a recent post from a new post.
        return replace(of_author, before=time - _CLOCK_SKEW if self._fragment else time)

    def _outlive_sync(self, draft: Draft, seq: Any, commit: Record, witnessed: datetime) -> None:
        sync = self._syncs.get(draft.author)
        if not (sync and type(seq) is int and seq >= sync.seq):
            # A sync may have come before this reader began.
            if draft.times[0] < witnessed - _CLOCK_SKEW and not draft.edited_at:
                draft.edited_at = witnessed
        elif draft.edited_at:
            # Times are whole seconds, and a tie could go to the copy that was sent again.
            draft.edited_at = max(witnessed, sync.time + timedelta(seconds=1))
        elif witnessed == sync.time or (sync.rev and commit.get("rev") == sync.rev):
            draft.edited_at = sync.time
            # The time of this event says nothing of when the post was made.
            claim = dig(commit, "record.createdAt", "record.created_at")
            draft.times = [_stated(claim, sync.time) or _key_time(commit["rkey"], sync.time)]
        elif draft.times[0] < sync.time:
            draft.edited_at = max(witnessed, sync.time)


def read_view(view: Record, _options: ReadOptions) -> Draft:
    seen_at = parse_moment(dig(view, "indexedAt", "indexed_at"))
    return _draft(view["record"], view["uri"], dig(view, "author.did"), seen_at)


def _draft(post: Any, uri: Any, did: Any, seen_at: datetime | None) -> Draft:
    text = post.get("text") if isinstance(post, dict) else None
    return Draft(
        text=text,
        id=uri,
        times=[_stated(dig(post, "createdAt", "created_at"), seen_at) or seen_at],
        author=did,
        lang=_language(dig(post, "langs"), text),
        source="bluesky",
        is_intact=True,
        clean=str,
    )


def _stated(claim: Any, seen_at: datetime | None) -> datetime | None:
    """An earlier time is believed, since people import their old posts."""
    try:
        stated = parse_moment(claim) if isinstance(claim, str) and _HAS_ZONE.search(claim) else None
    except RefusalError:
        return None
    return stated if stated and (seen_at is None or stated <= seen_at + _CLOCK_SKEW) else None


def _time(event: Record, *keys: str) -> datetime | None:
    with suppress(RefusalError):
        return parse_moment(dig(event, *keys))
    return None


def _key_time(key: str, latest: datetime) -> datetime | None:
    """A post's key is meant to be a TID: microseconds and then 10 other bits, in base 32."""
    if len(key) != 13 or key.strip(_TID_DIGITS):
        return None
    time = datetime.fromtimestamp((number_of(key, _TID_DIGITS) >> 10) // 10**6, UTC)
    return time if _FIRST_POSTS <= time <= latest else None


def _language(claims: Any, text: Any) -> str | None:
    """Clients send their own setting. Where that is unclear or plainly wrong, it is detected."""
    if not isinstance(claims, list) or not isinstance(text, str):
        return None
    codes = {language_of(claim[:35]) for claim in claims if isinstance(claim, str)}
    code = codes.pop() if len(codes) == 1 else None
    mostly_han = not text.isascii() and len(_HAN.findall(text)) * 2 > len(text)
    return None if mostly_han and code not in ("zh", "ja") else code
