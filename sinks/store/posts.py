"""Every post that was searched, by its hashes, so that a concept's share of them can be told."""

import functools
from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import tzinfo

import numpy as np

from ...processors.analysis import fingerprint
from ...processors.core.periods import DAY, ZONE_STEP, Times
from ...processors.core.records import AUDITED
from ...processors.stats.attitude import PostCounts
from ..clickhouse.connection import Connection, literal, literals
from ..clickhouse.queries import Key, Queries
from .counting import BY_BARRED_AUTHOR, tombstones_on
from .identity import DELETED_RANK

# Beyond this many posts in a source, a random sample of about as many is counted.
MOST_COUNTED = 1_000_000
_HASHES, _PILOT = 1 << 64, 64
_IDS = "id_hash", "halfMD5(post_id)"


def _is_deleted(tombstones: str) -> str:
    return f"""(source, id_hash) IN (
        SELECT source, {_IDS[1]} FROM tombstones WHERE least_rank = {DELETED_RANK} AND {tombstones}
    )"""


def posts_to_erase(connection: Connection) -> Iterator[str]:
    """Queries. A deleted post with no kept column is only hashes and a time, and stays."""
    hits = tombstones_on(connection, "posts WHERE kept != ''", _IDS)
    for condition in (BY_BARRED_AUTHOR, *(f"kept != '' AND {_is_deleted(it)}" for it in hits)):
        yield f"SELECT DISTINCT post_hash FROM posts WHERE {condition}"


class Posts(Queries):
    def record_scope(self, analyses: Collection[str]) -> str:
        scope = fingerprint(sorted(analyses))
        self._insert("post_scopes", ({"analysis": each} for each in analyses), scope=scope)
        return scope

    def audited_sources(self) -> set[str]:
        sql = f"SELECT DISTINCT source FROM posts WHERE position(kept, {literal(AUDITED)}) > 0"
        return set(self._values(sql))

    def reader(self, zone: tzinfo, most: int = MOST_COUNTED) -> "PostCounter":
        return PostCounter(self._connection, zone, most)


class PostCounter(Queries):
    """For one command. The concepts that were measured together share their counts."""

    def __init__(self, connection: Connection, zone: tzinfo, most: int) -> None:
        super().__init__(connection)
        self._zone, self._most, self._scopes = zone, most, defaultdict[str, set[str]](set)
        for analysis, scope in self._select("SELECT DISTINCT analysis, scope FROM post_scopes"):
            self._scopes[analysis].add(scope)
        self._count = functools.lru_cache(maxsize=8)(self._count)

    def scopes(self, analysis: str) -> frozenset[str]:
        return frozenset(self._scopes[analysis])

    def counts(self, *keys: Key) -> PostCounts:
        """Of the posts in one source that any of these analyses has searched, each once."""
        return self._count(keys[0][0], frozenset[str]().union(*(self.scopes(it) for _, it in keys)))

    def _count(self, source: str, scopes: frozenset[str]) -> PostCounts:
        zone, most = self._zone, self._most
        own, searched = f"source = {literal(source)} AND post_hash <=", literals(["", *scopes])
        pilot = f"SELECT uniqExact(post_hash) FROM posts WHERE {own} {_HASHES // _PILOT}"
        pilot += f" AND scope IN {searched}"
        part = min(most / max(_PILOT * sum(self._values(pilot)), 1), 1)
        drawn = f"posts WHERE {own} {int(part * _HASHES) - 1}"
        hits = " OR ".join(tombstones_on(self._connection, drawn, _IDS))
        deleted = _is_deleted(f"({hits})") if hits else "0"
        step = DAY if str(zone) == "UTC" else ZONE_STEP
        # A post's time and kept columns are the latest that any scope has.
        columns = self._connection.columns(f"""
            SELECT intDiv(second, {step}) AS slot, timed, columns, count() FROM (
                SELECT argMax(toUInt32(created_at), version) AS second,
                    argMax(toInt8(time_precision), version) AS timed,
                    argMax(kept, version) AS columns
                FROM {drawn} AND NOT {BY_BARRED_AUTHOR} AND NOT {deleted}
                GROUP BY post_hash HAVING max(scope IN {searched})
            ) GROUP BY slot, timed, columns
        """)
        types = np.int64, np.int8, object, np.float64
        slot, timed, kept, count = map(np.array, columns or [()] * len(types), types)
        return PostCounts(Times(slot * step, timed, zone), kept, count / part)
