"""Brings a store's schema up to date, forward only, and keeps a ledger of the steps."""

import re
import time
from pathlib import Path

from ..processors.errors import UsageError
from . import migrations
from .connection import Connection, select, table_exists

MIGRATIONS = Path(migrations.__file__).parent

_LEDGER = """
CREATE TABLE IF NOT EXISTS migrations (version UInt32, name String, applied_at DateTime('UTC'))
ENGINE = ReplacingMergeTree ORDER BY version {durable}
"""


def migrate(connection: Connection, folder: Path = MIGRATIONS) -> None:
    """A step enters the ledger only when whole. One that was cut off runs again from its start."""
    steps = {int(path.name.partition("_")[0]): path for path in sorted(folder.glob("*.sql"))}
    applied = set()
    if table_exists(connection, "migrations"):
        applied = {version for (version,) in select(connection, "SELECT version FROM migrations")}
    if unknown := applied - steps.keys():
        raise UsageError(
            f"the store has format {max(unknown)}, and this biaswatch knows formats up to "
            f"{max(steps)}; upgrade biaswatch"
        )
    for version, path in steps.items():
        if version not in applied:
            _run(connection, f"{_LEDGER};{path.read_text('utf-8')}")
            entry = {"version": version, "name": path.stem, "applied_at": int(time.time())}
            connection.insert("migrations", [entry])


def _run(connection: Connection, script: str) -> None:
    ((server_version,),) = select(connection, "SELECT version()")
    # Offsets are committed after an insert, so it has to be on disk. Old servers cannot be asked.
    can_sync = int(server_version.partition(".")[0]) >= 21
    durable = "SETTINGS fsync_after_insert = 1, fsync_part_directory = 1" if can_sync else ""
    script = re.sub(r"(?m)^--.*$", "", script)
    for sql in script.format(durable=durable, database=f"`{connection.database}`").split(";"):
        if sql.strip():
            connection.execute(sql.strip())
