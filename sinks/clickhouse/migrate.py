"""Brings a store's schema up to date, forward only, and keeps a ledger of the steps."""

import logging
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from tenacity import retry, retry_if_exception, stop_after_attempt, wait_random

from ...processors.core.errors import UsageError
from . import migrations
from .cluster import MARK, cluster_size, define, format_in
from .connection import NO_SUCH_TABLE, NOT_ALLOWED, Connection, StoreError, select, tables
from .replicas import Replicas
from .schema import CREATE_VIEW, Ddl, needed, outcome, parse, steps_in, undone

log = logging.getLogger(__name__)

MIGRATIONS = Path(migrations.__file__).parent
_FIRST_RELEASED = 5

_LEDGER = """
CREATE TABLE IF NOT EXISTS migrations (version UInt32, name String, applied_at DateTime('UTC'))
ENGINE = ReplacingMergeTree ORDER BY version {durable}
"""
_AGREED_KEY = """
CREATE TABLE IF NOT EXISTS agreed_key (fingerprint String)
ENGINE = ReplacingMergeTree ORDER BY fingerprint {durable}
"""
# Another process is making, altering or replacing the same table, or a replica is yet to follow.
_RACES = (*NO_SUCH_TABLE, 15, 44, 57, 82, 253, 341, 517)

_despite_races = retry(
    retry=retry_if_exception(lambda error: isinstance(error, StoreError) and error.code in _RACES),
    stop=stop_after_attempt(10),
    wait=wait_random(0.05, 0.5),
    reraise=True,
)


@_despite_races
def migrate(connection: Connection, folder: Path = MIGRATIONS) -> None:
    """Steps enter the ledger only when whole. Those that were cut off run again from the start."""
    if isinstance(connection, Replicas):
        connection.expected = ()
    steps, present = steps_in(folder), tables(connection)
    ledger = _ledger(connection) if "migrations" in present else set()
    if unknown := ledger - steps.keys():
        raise UsageError(
            f"the store has format {max(unknown)}, and this biaswatch knows formats up to "
            f"{max(steps)}; upgrade biaswatch"
        )
    # Steps are entered all at once, so a first migration that was cut off leaves the ledger empty.
    if ledger and max(ledger) < _FIRST_RELEASED:
        raise UsageError(
            f"the store has format {max(ledger)}, which no release of biaswatch wrote; backfill "
            "its posts into a new store"
        )
    # A replica can lack steps that the shared ledger lists.
    reached = format_in(present) if isinstance(connection, Replicas) else max(steps)
    if pending := {n: path for n, path in steps.items() if n not in ledger or n > reached}:
        try:
            _run(connection, needed(_statements(connection, pending), present), max(steps))
        except StoreError as error:
            if error.code not in NOT_ALLOWED:
                raise
            raise UsageError(
                f"the store has to be brought to format {max(steps)}, which this user may not do; "
                f"open it once as a user who can create tables ({error})"
            ) from error
        now = int(time.time())
        entries = [{"version": n, "name": pending[n].stem, "applied_at": now} for n in pending]
        connection.insert("migrations", [each for each in entries if each["version"] not in ledger])
    if isinstance(connection, Replicas):
        connection.expected = {*outcome(_statements(connection, steps)), f"{MARK}{max(steps)}"}


@_despite_races
def mend(connection: Connection, folder: Path = MIGRATIONS) -> None:
    """Puts back a view that a killed process had dropped, and gives new replicas their tables."""
    if not isinstance(connection, Replicas):
        applied, present = _ledger(connection), tables(connection)
        steps = {n: path for n, path in steps_in(folder).items() if n in applied}
        for ddl in outcome(_statements(connection, steps)).values():
            # An empty table in place of a lost one would give figures that only look right.
            if ddl.verb == CREATE_VIEW and ddl.name not in present:
                connection.execute(ddl.sql)
        return
    expected, connection.expected = connection.expected, ()
    try:
        size = cluster_size(connection, connection.cluster)
        if connection.copies()[0] < size or set(expected) - tables(connection):
            steps = steps_in(folder)
            _run(connection, [*outcome(_statements(connection, steps)).values()], max(steps))
    finally:
        connection.expected = expected
    if (up := connection.copies()[1]) < size:
        log.warning(
            "only %d of the %d replicas of %s are up and have the store's tables",
            *(up, size, connection.cluster),
        )


def _ledger(connection: Connection) -> set[int]:
    return {version for (version,) in select(connection, "SELECT version FROM migrations")}


def _statements(connection: Connection, steps: Mapping[int, Path]) -> list[Ddl]:
    own = [_LEDGER, _AGREED_KEY] if isinstance(connection, Replicas) else [_LEDGER]
    return parse(connection, [*own, *(path.read_text("utf-8") for path in steps.values())])


def _run(connection: Connection, statements: Sequence[Ddl], format: int) -> None:
    if isinstance(connection, Replicas):
        define(connection, statements, format)
    else:
        for ddl in undone(connection, statements):
            connection.execute(ddl.sql)
