"""The value of a Kafka record: one JSON object, or many as JSON Lines."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache

from ..processors.core.records import Event
from .columns import POST_FIELDS
from .formats.jsonl import line_objects
from .options import ReadOptions
from .platforms.records import Interpreter
from .refusals import Item, Reason, Refused, Skipped
from .values import Record, dig

# So many refused lines are reported singly. The rest are reported together, by reason.
MAX_SINGLE_LINES = 20
# Only short lines can be many, and they repeat. A refusal takes far longer than a look-up.
_REMEMBERED_LINES = 10_000


@dataclass(slots=True)
class Counts:
    # Events, and records that are skipped.
    read: int = 0
    # Lines, or the posts of a line that holds a page of them.
    refused: Counter[Reason] = field(default_factory=Counter)


def read_message(
    value: bytes | None, options: ReadOptions, counts: Counts | None = None
) -> Iterator[Event | tuple[Refused, bytes | None]]:
    """Events, and refused lines with the first one's refusal. Line 0 is the whole value.

    `counts` has to be new, and is filled in.
    """
    counts = counts or Counts()
    text = (value or b"").decode("utf-8-sig", "surrogateescape")
    if not text.strip():
        counts.refused[Reason.EMPTY] += 1
        yield Refused(0, Reason.EMPTY, "the record has no value"), value
        return
    lines = text.split("\n")
    if lines[0].strip() in ("{", "["):
        lines = [text]
    reader = _LineReader(options)
    groups: dict[int | Reason, tuple[Refused, list[str]]] = {}
    for number, line in enumerate(lines, 1):
        refusal = None
        for item in reader.items(line):
            if isinstance(item, Refused):
                counts.refused[item.reason] += 1
                refusal = refusal or item
            else:
                counts.read += 1
                if not isinstance(item, Skipped):
                    yield item
        if refusal:
            key = number if len(groups) < MAX_SINGLE_LINES else refusal.reason
            if key not in groups:
                groups[key] = replace(refusal, line=number), []
            groups[key][1].append(line)
    for refusal, held in groups.values():
        if not counts.read:
            # In one piece, since the line breaks of a binary value mean nothing.
            yield replace(refusal, line=0), value
            return
        yield refusal, "\n".join(held).encode("utf-8", "surrogateescape")


class _LineReader:
    def __init__(self, options: ReadOptions) -> None:
        self._columns = options.columns.items()
        self._interpreter = cache(
            lambda named: Interpreter(replace(options, columns=dict(named)), fragment=True)
        )
        self._refused: dict[str, Refused] = {}

    def items(self, line: str) -> Iterator[Item]:
        if line in self._refused:
            yield self._refused[line]
            return
        item, count = None, 0
        for found in line_objects([(0, line)]):
            for item in [found] if isinstance(found, Refused) else self._interpreted(found[1]):
                count += 1
                yield item
        if count == 1 and isinstance(item, Refused) and len(self._refused) < _REMEMBERED_LINES:
            self._refused[line] = item

    def _interpreted(self, record: Record) -> Iterator[Item]:
        """A topic mixes producers, so a named column holds only for the records that have it, and
        never for our own form, which `feed` may have written under the same settings."""
        columns = () if record.keys() >= POST_FIELDS else self._columns
        named = tuple((f, k) for f, k in columns if k in record or dig(record, k) is not None)
        return self._interpreter(named).items(record)
