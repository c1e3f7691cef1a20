"""Draws the sample: from each slot of a source's live posts, the statements with the lowest hashes.

Slots go by the posts' own times, so a replay draws nothing new. Each pick records the size of its
slot, by which a busy slot counts for more than a quiet one.
"""

from collections.abc import Collection, Iterable, Mapping

from ...processors.periods import DAY
from ..connection import Connection, literal, literals, select
from ..identity import STATEMENT
from .picks import SAMPLE, save_picks
from .references import Reference, numbers, reference

SLOT_SECONDS = 600
_SLOT = f"intDiv(toUInt32(created_at), {SLOT_SECONDS}) * {SLOT_SECONDS}"
# Part of the hash, so that the sample is unrelated to any other order of the statements.
_SEED = "'sample'"


def first_slot(clock: int) -> int:
    """The sample covers a source's last day. Undated posts, at time 0, are never in it."""
    return max((clock - DAY) // SLOT_SECONDS + 1, 1) * SLOT_SECONDS


class Sampler:
    def __init__(self, connection: Connection, analyses: Iterable[str], hourly: int) -> None:
        self._connection, self._hourly = connection, hourly
        self._own = f"analysis IN {literals(analyses)}"
        # By source and slot, its live posts at the last look, and when it was last drawn from.
        self._seen: dict[tuple[str, int], int] = {}
        self._drawn: dict[tuple[str, int], int] = {}

    def draw(self, clocks: Mapping[str, int], now: float) -> None:
        """A slot is drawn from once it is over, and has not grown since the call before."""
        sizes = {
            (source, slot): size
            for source, clock in clocks.items()
            for slot, size in self._live_posts(source, first_slot(clock))
            if slot + SLOT_SECONDS <= now
        }
        settled = {key: size for key, size in sizes.items() if self._seen.get(key) == size}
        self._seen = sizes
        self._drawn = {key: size for key, size in self._drawn.items() if key in sizes}
        fresh = [key for key, size in settled.items() if self._drawn.get(key) != size]
        sources = {source for source, _ in fresh}
        # The sources that have fallen silent leave their part to the others.
        sharing = sources | {source for source, slot in sizes if slot > now - 3600}
        for source in sorted(sources):
            quota = max(self._hourly * SLOT_SECONDS // 3600 // len(sharing), 1)
            self._draw(source, [slot for own, slot in fresh if own == source], quota, now)
        self._drawn |= settled

    def _scope(self, source: str, start: int) -> str:
        return f"source = {literal(source)} AND {self._own} AND created_at >= toDateTime({start})"

    def _live_posts(self, source: str, start: int) -> list[tuple[int, int]]:
        sql = f"SELECT {_SLOT} AS slot, count() FROM live_posts WHERE {self._scope(source, start)}"
        return select(self._connection, f"{sql} GROUP BY slot")

    def _draw(self, source: str, slots: Collection[int], quota: int, now: float) -> None:
        scope = self._scope(source, min(slots))
        frame = f"""
            FROM statements FINAL WHERE {scope} AND {_SLOT} IN {numbers(slots)} AND text != ''
                AND post_id IN (SELECT post_id FROM live_posts WHERE {scope})
        """
        sql = f"""
            SELECT {_SLOT} AS slot, max(population) FROM review_picks
            WHERE reason = '{SAMPLE}' AND {scope} GROUP BY slot
        """
        before = dict(select(self._connection, sql))
        sizes = select(self._connection, f"SELECT {_SLOT} AS slot, count() {frame} GROUP BY slot")
        if not (grown := {slot: size for slot, size in sizes if size > before.get(slot, 0)}):
            return
        sql = f"""
            SELECT {_SLOT} AS slot, analysis, toUInt32(created_at), {STATEMENT} {frame}
            ORDER BY slot, cityHash64({_SEED}, {STATEMENT}) LIMIT {quota} BY slot
        """
        picked: dict[int, list[Reference]] = {}
        for slot, *rest in select(self._connection, sql):
            picked.setdefault(slot, []).append(reference(source, *rest))
        draws = [(str(slot), picked.get(slot, []), size) for slot, size in grown.items()]
        save_picks(self._connection, SAMPLE, draws, now)
