"""The statements that are picked for review. They wait in the store, so no outage loses them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Annotated

import msgspec

from ....processors.core.periods import DAY
from ...clickhouse.connection import Row, literal, literals
from ...clickhouse.queries import Queries, moment
from ..deletions import Deletions, Held
from ..identity import STATEMENT
from ..shifts import is_active

# Why a statement was picked.
SHIFT, SAMPLE = "shift", "sample"
# The sample gives up a statement that has waited so long. Those behind a shift wait for good.
SAMPLE_WAITS_SECONDS = 3600
# The sample is drawn from each slot of this length.
SLOT_SECONDS = 600
# Undated posts are stored at time 0, so they all share this slot.
UNDATED = 0
# What `reference` takes.
REFERENCE_COLUMNS = "source, analysis, toUInt32(created_at), statement"
_REFERENCES_A_QUERY = 3000
_COLUMNS = "source analysis post_id copy_rank author_hash sentence word text".split()


class Reference(msgspec.Struct, frozen=True):
    """Names a stored statement without its text, its post's id or its author."""

    source: Annotated[str, msgspec.Meta(max_length=1000)]
    analysis: Annotated[str, msgspec.Meta(max_length=64)]
    # With the two above, it lets the store's index find the row.
    created_at: Annotated[int, msgspec.Meta(ge=0, lt=1 << 32)]
    # A hash, as text because JSON readers round large numbers.
    statement: Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{16}\Z")]

    @property
    def key(self) -> int:
        return int(self.statement, 16)


def reference(source: str, analysis: str, created_at: int, key: int) -> Reference:
    return Reference(source, analysis, created_at, f"{key:016x}")


def behind_shifts(which: str) -> str:
    """The condition that a pick is behind one of those shifts."""
    return f"(reason = '{SHIFT}' AND draw IN (SELECT id FROM shifts WHERE {which}))"


def in_sample(watermark: int) -> str:
    """The condition for a source's last day, and for its undated posts."""
    first = max((watermark - DAY) // SLOT_SECONDS + 1, 1) * SLOT_SECONDS
    return f"(created_at >= {moment(first)} OR created_at = {moment(UNDATED)})"


def is_over(slot: int, now: float) -> bool:
    return slot != UNDATED and slot + SLOT_SECONDS <= now


class Picks(Queries):
    def save(
        self, reason: str, draws: Iterable[tuple[str, Sequence[Reference], int]], now: float
    ) -> None:
        """Each draw has a name, its picks in order, and the number that they were drawn from."""
        rows = (
            msgspec.structs.asdict(each)
            | {"statement": each.key, "draw": draw, "place": place, "population": population}
            for draw, picked, population in draws
            for place, each in enumerate(picked)
        )
        self._insert("review_picks", rows, reason=reason, picked_at=int(now))

    def due(
        self, flagger: str, analyses: Collection[str], now: float, most: int
    ) -> tuple[list[Reference], list[Reference]]:
        """What still lacks a verdict, in order: that behind active shifts, and the rest."""

        def waiting(condition: str) -> dict[Reference, None]:
            # Draws take turns, so that a short budget is spread over all of them.
            rows = self._select(f"""
                SELECT {REFERENCE_COLUMNS} FROM review_picks FINAL
                WHERE analysis IN {literals(analyses)} AND ({condition}) AND statement NOT IN (
                    SELECT statement FROM verdicts WHERE flagger = {literal(flagger)}
                )
                ORDER BY reason = '{SAMPLE}', place, cityHash64(source, draw) LIMIT {most}
            """)
            return dict.fromkeys(reference(*row) for row in rows)

        sampled = f"reason = '{SAMPLE}' AND picked_at > {moment(now - SAMPLE_WAITS_SECONDS)}"
        urgent = waiting(behind_shifts(is_active(now)))
        others = waiting(f"{behind_shifts('1')} OR ({sampled})")
        return list(urgent), [each for each in others if each not in urgent]

    def texts(self, references: Collection[Reference]) -> dict[Reference, str]:
        """A text is empty where it, or its statement, is gone."""
        found = self.standing(references)
        return {each: found[each.key]["text"] if each.key in found else "" for each in references}

    def standing(self, references: Iterable[Reference]) -> dict[int, Row]:
        """By key, the statements that are still stored, and neither deleted nor edited away."""
        by_source = defaultdict(list)
        for each in set(references):
            by_source[each.source].append(each)
        rows: list[Row] = []
        for source, own in by_source.items():
            for first in range(0, len(own), _REFERENCES_A_QUERY):
                some = own[first : first + _REFERENCES_A_QUERY]
                found = self._select(f"""
                    SELECT {STATEMENT}, {", ".join(_COLUMNS)} FROM statements FINAL
                    WHERE source = {literal(source)}
                        AND analysis IN {literals({each.analysis for each in some})}
                        AND created_at IN {literals({each.created_at for each in some})}
                        AND {STATEMENT} IN {literals(each.key for each in some)}
                """)
                rows += (dict(zip(["statement", *_COLUMNS], row, strict=True)) for row in found)
        held = [Held(r["source"], r["post_id"], r["copy_rank"], r["author_hash"], r) for r in rows]
        standing = Deletions(self._connection).drop_deleted(held)
        return {row["statement"]: row for row in standing}
