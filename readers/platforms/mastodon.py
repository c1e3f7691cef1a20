"""Mastodon: statuses, and the events of its streaming API."""

import html
import json
import re
from functools import partial
from typing import Any

from cachetools import FIFOCache

from ...processors.core.errors import first_line, quoted
from ...processors.core.records import Deletion
from ..dates import parse_moment
from ..options import ReadOptions
from ..posts import Draft, checked_text, deletion
from ..refusals import Reason, RefusalError, Skipped
from ..values import Record, dig, name_of
from .markup import text_of

REMEMBERED_STATUSES = 20_000

_OTHER_EVENTS = ("notification", "announcement", "conversation", "filters_", "encrypted_")
# Until 2017 a status's uri was "tag:HOST,DATE:…".
_HOST = re.compile(r"(?:https?://|tag:)([^/,?#\s]+)", re.IGNORECASE)


class Mastodon:
    """A delete event holds only an id, so the hosts of the latest statuses are kept."""

    def __init__(self) -> None:
        self._hosts: FIFOCache[str, str | None] = FIFOCache(REMEMBERED_STATUSES)

    def read_event(self, event: Record, options: ReadOptions) -> Draft | Deletion | Skipped:
        kind, payload = event["event"], event.get("payload", event.get("data"))
        if kind == "delete":
            return self._deletion(payload, options)
        if str(kind).startswith(_OTHER_EVENTS):
            return Skipped()
        if kind not in ("update", "status.update"):
            raise RefusalError(Reason.BAD_FIELD, f"unknown Mastodon event {quoted(kind)}")
        try:
            status = json.loads(payload, strict=False) if isinstance(payload, str) else payload
        except (ValueError, RecursionError) as error:
            detail = f"the event's payload is not valid JSON: {first_line(error)}"
            raise RefusalError(Reason.BAD_JSON, detail) from None
        if not isinstance(status, dict):
            raise RefusalError(Reason.BAD_JSON, f"the payload is no status: {quoted(payload)}")
        return self.read_status(status, options)

    def read_status(self, status: Record, options: ReadOptions) -> Draft | Skipped:
        host = options.instance or _host(dig(status, "uri")) or _host(dig(status, "url"))
        local_id = name_of(dig(status, "id"), "id")
        prefix = f"{host}/" if host else ""
        if local_id and not options.instance:
            # In a capture of several servers, one id may stand for two statuses.
            self._hosts[local_id] = prefix if self._hosts.get(local_id, prefix) == prefix else None
        if any(dig(status, of + "visibility") in ("private", "direct") for of in ("", "reblog.")):
            return Skipped()
        boost = dig(status, "reblog.id", "reblog.content") is not None
        of = "reblog." if boost else ""
        warning = html.escape(checked_text(dig(status, of + "spoiler_text") or ""))
        content = dig(status, of + "content") or ("" if boost else status.get("content"))
        return Draft(
            text=f"<p>{warning}</p>{checked_text(content)}",
            id=local_id and prefix + local_id,
            times=[dig(status, "created_at")],
            author=_author(status, host),
            lang=dig(status, of + "language"),
            source="mastodon",
            repost=boost,
            edited_at=parse_moment(dig(status, "edited_at")),
            is_intact=True,
            clean=partial(text_of, links=True),
        )

    def _deletion(self, payload: Any, options: ReadOptions) -> Deletion:
        local_id = name_of(payload.strip('"') if isinstance(payload, str) else payload, "id")
        prefix = f"{options.instance}/" if options.instance else self._hosts.get(local_id or "")
        if local_id and prefix is None:
            detail = f"the server of the deleted status {quoted(local_id)} is unknown"
            raise RefusalError(Reason.BAD_FIELD, f"{detail}; give `mastodon_url`")
        return deletion("mastodon", options, "id", f"{prefix}{local_id}" if local_id else None)


def is_status(record: Record) -> bool:
    if "content" not in record:
        return False
    if "spoiler_text" in record or dig(record, "account.acct") is not None:
        return True
    is_marked = isinstance(record.get("account"), dict) or "/statuses/" in str(record.get("uri"))
    return is_marked and str(record["content"]).startswith("<p>")


def _host(address: Any) -> str | None:
    found = _HOST.match(address) if isinstance(address, str) else None
    return found[1].lower() if found else None


def _author(status: Record, host: str | None) -> str | None:
    """An account's id differs from server to server, and its address does not."""
    name = name_of(dig(status, "account.acct", "account.username"), "author")
    home = _host(dig(status, "account.url")) or host
    return f"{name}@{home}" if name and home and "@" not in name else name
