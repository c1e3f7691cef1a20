"""What backfills keep: how far each file is stored, each run's manifest, and what it refused."""

import secrets
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple, Self

import msgspec
from msgspec.structs import replace

from ....processors.analysis import fingerprint
from ...clickhouse.connection import Connection, Row, literal
from ...clickhouse.queries import Key, Queries, as_json, next_version

_REFUSALS_A_QUERY = 100_000
# A run that has not saved its progress for this long has been killed.
_SILENT_SECONDS = 60


class Checkpoint(msgspec.Struct, frozen=True):
    """Stored as JSON. A new field needs a default."""

    path: str
    # Changes when the file is touched, which saves hashing it again while it is not.
    stamp: str = ""
    sha256: str = ""
    # The content with all that decides how it is read and measured; 0 before the file is opened.
    unit: int = 0
    # How many of the file's first records are stored.
    records: int = 0
    # Read to its end with no failure, so that it need not be read again.
    finished: bool = False
    # A backfill set out to read it, and none has read it properly since.
    pending: bool = True
    sources: frozenset[str] = frozenset()
    tally: dict[str, Any] = {}
    # Whether its last byte ends a line.
    ends_line: bool = False
    # By source, the stamp and precision of the newest post.
    newest: dict[str, tuple[int, int]] = {}
    # The versions that were read from this path before, while their posts are still stored.
    earlier: tuple["Checkpoint", ...] = ()
    # The columns that are kept with its statements.
    kept: tuple[str, ...] = ()
    # The parts that its stored `records` make up.
    parts: int = 0


class StoredCheckpoint(NamedTuple):
    # The analyses and the source that a backfill was given, as a fingerprint.
    scope: str
    analyses: Sequence[str]
    checkpoint: Checkpoint
    version: int = 0

    @property
    def name(self) -> tuple[str, str]:
        return self.scope, self.checkpoint.path

    @property
    def versions(self) -> list[Checkpoint]:
        return [each for each in (self.checkpoint, *self.checkpoint.earlier) if each.sha256]

    def changed(self, **fields: Any) -> Self:
        return self._replace(checkpoint=replace(self.checkpoint, **fields))

    def unread(self, pending: bool) -> Self:
        """The next backfill reads the file from its top."""
        return self.changed(records=0, finished=False, pending=pending)

    def void(self) -> Self:
        """The store no longer holds anything on this file's word."""
        own = self.checkpoint
        blank = Checkpoint(own.path, pending=own.pending, sources=own.sources)
        return self._replace(checkpoint=blank)


class Checkpoints(Queries):
    """A released migration named their table `markers`."""

    def scoped(self, analyses: Sequence[str], source: str | None) -> "ScopedCheckpoints":
        return ScopedCheckpoints(self, analyses, source)

    def stored(self, where: str = "1") -> list[StoredCheckpoint]:
        sql = f"SELECT scope, analyses, marker, version FROM markers FINAL WHERE {where}"
        return [
            StoredCheckpoint(scope, analyses, msgspec.json.decode(text, type=Checkpoint), version)
            for scope, analyses, text, version in self._select(sql)
        ]

    def save(self, checkpoints: Iterable[StoredCheckpoint]) -> int:
        """Returns the version that they got."""
        checkpoints = list(checkpoints)
        version = next_version(max((each.version for each in checkpoints), default=0))
        rows = (
            {
                "scope": scope,
                "path": checkpoint.path,
                "analyses": list(analyses),
                "sources": sorted(checkpoint.sources),
                "pending": int(checkpoint.pending),
                "marker": as_json(checkpoint),
            }
            for scope, analyses, checkpoint, _ in checkpoints
        )
        self._insert("markers", rows, version=version)
        return version

    def pending_files(self, shown: Iterable[Key]) -> dict[str, list[str]]:
        """By source, the files that a backfill set out to read for these analyses, and has not."""
        analyses: dict[str, set[str]] = defaultdict(set)
        for source, analysis in shown:
            analyses[source].add(analysis)
        sql = """
            SELECT path, sources, analyses, pending FROM markers FINAL
            WHERE path IN (SELECT path FROM markers FINAL WHERE pending) ORDER BY path, version
        """
        last = {
            (source, path): pending
            for path, sources, own, pending in self._select(sql)
            for source in sources
            if not analyses[source].isdisjoint(own)
        }
        files = defaultdict(list)
        for (source, path), pending in last.items():
            files[source] += [path] * pending
        return files


class ScopedCheckpoints:
    """Those of the backfills with these analyses and this source."""

    def __init__(self, table: Checkpoints, analyses: Sequence[str], source: str | None) -> None:
        self._table, self._analyses = table, sorted(analyses)
        self.scope = fingerprint([self._analyses, source])
        stored = table.stored(f"scope = {literal(self.scope)}")
        self.found = [each.checkpoint for each in stored]
        self._version = max((each.version for each in stored), default=0)

    def save(self, checkpoints: Iterable[Checkpoint]) -> None:
        own = (
            StoredCheckpoint(self.scope, self._analyses, it, self._version) for it in checkpoints
        )
        self._version = max(self._table.save(own), self._version)


class Refusal(NamedTuple):
    unit: int
    record: int
    member: str
    line: int
    reason: str


class Runs(Queries):
    def start(self, about: Mapping[str, Any]) -> "Run":
        return Run(self._connection, about)

    def manifests(self) -> list[dict[str, Any]]:
        """The oldest first, each without its files."""
        found = map(msgspec.json.decode, self._values("SELECT manifest FROM runs FINAL"))
        return sorted(found, key=lambda manifest: datetime.fromisoformat(manifest["started_at"]))

    def in_progress(self, now: float) -> list[Sequence[int]]:
        """For each run that is going on: its bytes read, all its bytes, and its records read."""
        since = int((now - _SILENT_SECONDS) * 1e6)
        texts = self._values(f"SELECT manifest FROM runs FINAL WHERE version > {since}")
        found = (it for it in map(msgspec.json.decode, texts) if it["status"] == "unfinished")
        return [each.get("progress", (0, 0, 0)) for each in found]

    def files(self, run: str) -> list[tuple[int, dict[str, Any]]]:
        sql = f"SELECT unit, entry FROM run_files FINAL WHERE run = {literal(run)} ORDER BY number"
        return [(unit, msgspec.json.decode(entry)) for unit, entry in self._select(sql)]

    def save_refusals(self, refusals: Iterable[Refusal]) -> None:
        self._insert("refusals", (each._asdict() for each in refusals))

    def refusals(self, unit: int) -> Iterator[tuple[str, int, str]]:
        """The member, line and reason of each."""
        start = 0
        while rows := self._select(f"""
            SELECT record, member, line, reason FROM refusals FINAL
            WHERE unit = {unit} AND record >= {start} ORDER BY record LIMIT {_REFUSALS_A_QUERY}
        """):
            yield from (row[1:] for row in rows)
            start = rows[-1][0] + 1


class Run(Queries):
    """A run that is killed stays `unfinished`, with its files as they were last saved."""

    def __init__(self, connection: Connection, about: Mapping[str, Any]) -> None:
        super().__init__(connection)
        started = datetime.now(UTC)
        self.id = f"{started:%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
        self._manifest: dict[str, Any] = {
            "run": self.id,
            "status": "unfinished",
            "started_at": started,
            "ended_at": None,
            "counts": None,
            **about,
        }
        self._version = 0
        self._save("runs", [{"manifest": as_json(self._manifest)}])

    def save_files(self, files: Mapping[int, tuple[int, Mapping[str, Any]]]) -> None:
        """Each file's unit and entry, by its number in the run."""
        rows = [
            {"number": n, "unit": unit, "entry": as_json(it)} for n, (unit, it) in files.items()
        ]
        self._save("run_files", rows)

    def save_progress(self, *progress: int) -> None:
        self._save("runs", [{"manifest": as_json(self._manifest | {"progress": progress})}])

    def end(self, status: str, **results: Any) -> None:
        self._manifest |= {"status": status, "ended_at": datetime.now(UTC), **results}
        self._save("runs", [{"manifest": as_json(self._manifest)}])

    def _save(self, table: str, rows: Iterable[Row]) -> None:
        self._version = next_version(self._version)
        self._insert(table, rows, run=self.id, version=self._version)
