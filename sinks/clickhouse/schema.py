"""The statements of the migration files, and which of them a store still needs."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from .connection import Connection, literal, select

CREATE_TABLE = "CREATE TABLE IF NOT EXISTS"
CREATE_VIEW = "CREATE VIEW IF NOT EXISTS"
DROP = "DROP TABLE IF EXISTS"
# These are computed from the other tables, and mend themselves.
DERIVED_TABLES = ("windows", "drift", "period_versions")
_ADDITION = re.compile(r"ALTER TABLE (\w+) ADD COLUMN ((\w+) .*)")
_DEFINITION = re.compile(rf"({CREATE_TABLE}|{CREATE_VIEW}|{DROP}) (\w+)(.*)", re.DOTALL)


@dataclass(frozen=True)
class Ddl:
    sql: str
    # These are empty for a statement of any other form.
    verb: str = ""
    name: str = ""
    rest: str = ""


def steps_in(folder: Path) -> dict[int, Path]:
    return {int(path.name.partition("_")[0]): path for path in sorted(folder.glob("*.sql"))}


def parse(connection: Connection, scripts: Iterable[str]) -> list[Ddl]:
    ((server_version,),) = select(connection, "SELECT version()")
    # Offsets are committed after an insert, so it has to be on disk. Old servers cannot be asked.
    can_sync = int(server_version.partition(".")[0]) >= 21
    durable = "SETTINGS fsync_after_insert = 1, fsync_part_directory = 1" if can_sync else ""
    script = re.sub(r"(?m)^--.*$", "", ";\n".join(scripts))
    script = script.format(durable=durable, database=f"`{connection.database}`")
    statements = [
        Ddl(sql, *(match.groups() if (match := _DEFINITION.fullmatch(sql)) else ()))
        for sql in filter(None, map(str.strip, script.split(";")))
    ]
    return [_with_later_columns(ddl, statements) for ddl in statements]


def _with_later_columns(ddl: Ddl, statements: Iterable[Ddl]) -> Ddl:
    """A new replica has to make a table with the columns that the others have by now."""
    if ddl.verb != CREATE_TABLE:
        return ddl
    additions = filter(None, (_ADDITION.fullmatch(each.sql) for each in statements))
    columns = "".join(f", {added[2]}" for added in additions if added[1] == ddl.name)
    rest = ddl.rest.replace("\n) ENGINE", f"{columns}\n) ENGINE")
    return replace(ddl, sql=f"{ddl.verb} {ddl.name}{rest}", rest=rest)


def undone(connection: Connection, statements: Iterable[Ddl]) -> Iterator[Ddl]:
    """Leaves out those that add a column that is there. Each has to run before the next comes."""
    sql = f"SELECT table, name FROM system.columns WHERE database = {literal(connection.database)}"
    columns = set[tuple[str, ...]]()
    for ddl in statements:
        if added := _ADDITION.fullmatch(ddl.sql):
            if (column := added.group(1, 3)) not in columns:
                columns.update(select(connection, sql))
            if column in columns:
                continue
        yield ddl


def needed(statements: Sequence[Ddl], present: Collection[str] = ()) -> list[Ddl]:
    """Leaves out a view that is replaced before it is used, and the drop of what is not there.

    A slow process could otherwise put an old view where a quicker one has just dropped it.
    """
    kept: list[Ddl] = []
    for ddl in statements:
        if ddl.verb == DROP:
            uses = [each for each in kept if re.search(rf"\b{ddl.name}\b", each.sql)]
            if [(each.verb, each.name) for each in uses] == [(CREATE_VIEW, ddl.name)]:
                kept.remove(uses.pop())
            if not uses and ddl.name not in present:
                continue
        kept.append(ddl)
    return kept


def outcome(statements: Iterable[Ddl]) -> dict[str, Ddl]:
    """The tables and views that there are after these statements, each with its definition."""
    made: dict[str, Ddl] = {}
    for ddl in statements:
        if ddl.verb == DROP:
            made.pop(ddl.name, None)
        elif ddl.verb:
            made.setdefault(ddl.name, ddl)
    return made
