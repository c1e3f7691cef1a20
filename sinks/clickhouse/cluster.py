"""Finds a store's ClickHouse cluster, and makes tables and views on all its replicas."""

import re
import time
from collections.abc import Iterable, Sequence

from ...processors.core.errors import UsageError, quoted
from .connection import Connection, StoreError, if_allowed, literal, select, tables
from .replicas import Replica, Replicas
from .replication import children, wait_until
from .schema import CREATE_TABLE, CREATE_VIEW, DROP, Ddl, undone

# Tables lie under ROOT/CLUSTER/DATABASE in ZooKeeper, so a store can tell its own cluster.
ROOT = "/clickhouse/biaswatch"
# The ledger is shared, so an empty table of this name and a number says how far one replica is.
MARK = "replica_format_"
# How long a migration waits for a replica that may be down.
_DDL_SECONDS = 20
_NOT_CONFIGURED = 139
_HAS_ZOOKEEPER = "SELECT 1 FROM system.tables WHERE database = 'system' AND name = 'zookeeper'"


def cluster_in(engine: str) -> str | None:
    match = re.search(rf"^Replicated\w+\('{ROOT}/([^/']+)/", engine)
    return match[1] if match else None


def cluster_holding(server: Connection) -> str | None:
    """The cluster whose other replicas have the store, for a server that has none yet."""
    with if_allowed(_NOT_CONFIGURED):
        if server.columns(_HAS_ZOOKEEPER):
            sql = "SELECT DISTINCT cluster FROM system.clusters WHERE is_local"
            for (name,) in select(server, sql):
                if _exists(server, f"{ROOT}/{name}/{server.database}/migrations/replicas"):
                    return name
    return None


def _exists(server: Connection, path: str) -> bool:
    """Old servers fail on a path that is not there."""
    parent, _, name = path.rpartition("/")
    if parent and not _exists(server, parent):
        return False
    return any(row[0] == name for row in children(server, parent or "/"))


def cluster_size(server: Connection, name: str) -> int:
    """The number of replicas, if the cluster can hold a store."""
    rows = select(server, "SELECT cluster, shard_num FROM system.clusters")
    shards = [shard for cluster, shard in rows if cluster == name]
    if not shards or not re.fullmatch(r"[\w.-]+", name, re.ASCII):
        known = quoted(sorted({cluster for cluster, _ in rows}))
        raise UsageError(
            f"`store_cluster`: the server has no cluster {quoted(name)} that a store can use; its "
            f"remote_servers names {known}"
        )
    if len(set(shards)) > 1:
        raise UsageError(
            f"`store_cluster`: {name} has {len(set(shards))} shards, and every replica has to hold "
            "the whole store; name a cluster with one shard"
        )
    return len(shards)


def check_replica(server: Connection, name: str) -> None:
    cluster_size(server, name)
    for sql, lack in {
        _HAS_ZOOKEEPER: "zookeeper",
        "SELECT 1 FROM system.macros WHERE macro = 'replica'": "the macro replica",
    }.items():
        if not server.columns(sql):
            raise UsageError(f"`store_cluster`: add {lack} to the configuration of each server")


def format_in(names: Iterable[str]) -> int:
    marks = (re.fullmatch(rf"{MARK}(\d+)", name) for name in names)
    return max((int(mark[1]) for mark in marks if mark), default=0)


def for_replicas(ddl: Ddl, database: str, cluster: str, everywhere: bool) -> str:
    if not ddl.verb:
        return ddl.sql
    rest = ddl.rest
    if ddl.verb == CREATE_TABLE:
        place = f"'{ROOT}/{cluster}/{database}/{ddl.name}', '{{replica}}'"
        rest = re.sub(
            r"ENGINE = (\w*MergeTree)(?:\((\w*)\))?",
            lambda m: f"ENGINE = Replicated{m[1]}({', '.join(filter(None, [place, m[2]]))})",
            rest,
        )
        # Deduplication would drop rows that come again after they were erased.
        joint = "," if " SETTINGS " in rest else " SETTINGS"
        rest += f"{joint} replicated_deduplication_window = 0"
    on = f" ON CLUSTER `{cluster}`" if everywhere else ""
    return f"{ddl.verb} `{database}`.{ddl.name}{on}{rest}"


def define(replicas: Replicas, statements: Sequence[Ddl], format: int) -> None:
    """A replica that is down follows when it is back, from the cluster's queue."""
    database, cluster = replicas.database, replicas.cluster
    mark = Ddl("", CREATE_TABLE, f"{MARK}{format}", " (n UInt8) ENGINE = MergeTree ORDER BY n")

    def run(server: Replica) -> None:
        _queue(server, f"CREATE DATABASE IF NOT EXISTS `{database}` ON CLUSTER `{cluster}`")
        for ddl in undone(server, statements):
            # Here first, since nobody hears of a fault in what is queued.
            server.execute(for_replicas(ddl, database, cluster, everywhere=False))
            if ddl.verb:
                _queue(server, for_replicas(ddl, database, cluster, everywhere=True))
        # Each replica works through the queue in order, so one that has the mark has the rest.
        _queue_and_await(server, replicas, mark)
        for name in tables(server):
            if 0 < format_in([name]) < format:
                _queue(server, for_replicas(Ddl("", DROP, name), database, cluster, True))
        _await_others(server, cluster_size(server, cluster), mark.name)

    replicas.use(run, checked=False)


def elect(replicas: Replicas, view: str, query: str) -> None:
    """Of the processes that offer a view at the same time, the same one wins on every replica."""
    offer = Ddl("", CREATE_VIEW, view, f" AS {query}")
    replicas.use(lambda server: _queue_and_await(server, replicas, offer))


def _await_others(server: Replica, size: int, mark: str) -> None:
    """A write would not wait for a replica that has no tables yet."""
    sql = f"""
        SELECT table, total_replicas, active_replicas FROM system.replicas
        WHERE database = {literal(server.database)} AND table IN ('migrations', {literal(mark)})
    """

    def are_marked() -> bool:
        counts = {row[0]: row[1:] for row in select(server, sql)}
        known, up = counts.get("migrations", (0, 0))
        return counts.get(mark, (0, 0))[1] >= size - (known - up)

    wait_until(are_marked, time.monotonic() + _DDL_SECONDS)


def _queue_and_await(server: Replica, replicas: Replicas, ddl: Ddl) -> None:
    cluster = replicas.cluster
    _queue(server, for_replicas(ddl, server.database, cluster, everywhere=True))
    if not wait_until(lambda: ddl.name in tables(server), replicas.deadline()):
        raise StoreError(
            f"ClickHouse at {server.host} does not run the queries for the cluster {cluster}; "
            "check that it is one of that cluster's replicas, and see its log"
        )


def _queue(server: Replica, sql: str) -> None:
    """By default it would wait minutes for a replica that is down, and then fail."""
    server.execute(sql, distributed_ddl_task_timeout=0)
