"""Posts, deletions and gaps as `biaswatch read` and `biaswatch feed` write them."""

from collections.abc import Set
from datetime import UTC
from typing import Any

from ...processors.core.errors import quoted
from ...processors.core.records import Deletion, Gap
from ..columns import POST_FIELDS, Layout
from ..dates import parse_moment
from ..options import ReadOptions
from ..posts import MAX_REPLACED, Draft, checked_text, deletion, source_of
from ..refusals import Reason, RefusalError
from ..values import MAX_NAME_CHARS, Record, dig, name_of, storable
from . import plain

_OPTIONAL_FIELDS = {"passed_on", "edited_at", "replaces"}


def is_post(keys: Set[str]) -> bool:
    is_partial = bool(keys & _OPTIONAL_FIELDS) and keys <= POST_FIELDS | _OPTIONAL_FIELDS
    return is_partial or keys >= POST_FIELDS


def is_notice(record: Record) -> bool:
    return record.get("record") in ("deletion", "resync", "gap") and dig(record, "text") is None


def read_post(record: Record, layout: Layout, options: ReadOptions) -> Draft:
    # A table's cells are strings, and have not been cleaned as our JSON has.
    literal = record.keys() >= POST_FIELDS and not isinstance(record["repost"], str)
    draft = plain.read(record, layout, options, plain.fields(record, layout, literal))
    if literal:
        draft.clean, draft.id_is_exact, draft.is_intact = str, True, True
        # Whoever wrote the record has named these.
        draft.kept = record["kept"] if isinstance(record.get("kept"), dict) else None
    elif not record.keys() <= POST_FIELDS | _OPTIONAL_FIELDS:
        return draft
    draft.edited_at = parse_moment(dig(record, "edited_at"), draft.zone)
    draft.replaces = _ids(dig(record, "replaces"))
    passed_on = record.get("passed_on") if literal else dig(record, "passed_on")
    if passed_on is not None:
        rest = storable(checked_text(passed_on))
        checked_text(checked_text(draft.text) + rest)
        draft.split = lambda text: (text, rest)
    return draft


def read_notice(record: Record, options: ReadOptions) -> Deletion | Gap:
    zone = options.zone or UTC
    if record["record"] == "deletion":
        # An id that is there but unusable must not widen the deletion to all of an author's posts.
        field = "id" if record.get("id") is not None or record.get("author") is None else "author"
        found = deletion(record.get("source"), options, field, record.get(field))
        return Deletion(found.source, found.id, name_of(record.get("author"), "author"))
    if record["record"] == "resync":
        if (before := parse_moment(record.get("before"), zone)) is None:
            raise RefusalError(Reason.BAD_TIME, "a resync needs a time as `before`")
        found = deletion(record.get("source"), options, "author", record.get("author"))
        return Deletion(found.source, author=found.author, before=before)
    start, end = (parse_moment(record.get(key), zone) for key in ("started_at", "ended_at"))
    if start is None or end is None or end < start:
        raise RefusalError(Reason.BAD_TIME, "a gap needs a started_at, and an ended_at after it")
    reason = record.get("reason", "")
    if not isinstance(reason, str) or len(reason) > MAX_NAME_CHARS:
        limit = f"a string of up to {MAX_NAME_CHARS} characters"
        raise RefusalError(Reason.BAD_FIELD, f"a gap's reason is {limit}, not {quoted(reason)}")
    return Gap(source_of(record.get("source"), options), start, end, storable(reason))


def _ids(value: Any) -> tuple[str, ...]:
    if value is None:
        return ()
    if isinstance(value, list | tuple) and len(value) <= MAX_REPLACED:
        ids = tuple(name for each in value if (name := name_of(each, "id")))
        if len(ids) == len(value):
            return ids
    detail = f"replaces is a list of up to {MAX_REPLACED} ids, not {quoted(value)}"
    raise RefusalError(Reason.BAD_FIELD, detail)
