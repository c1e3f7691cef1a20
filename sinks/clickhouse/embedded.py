"""ClickHouse inside this process (chdb). One process holds a folder, and others go through it.

chdb reports success for a write that the disk refused, and leaves the file cut short. It does
count such writes, so that count is read after each change, and every second for its own merges.
"""

import logging
import os
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from filelock import FileLock, Timeout

from ...processors.core.errors import BiaswatchError, UsageError, first_line
from . import ipc
from .connection import Connection, Pool, Row, StoreError, select

log = logging.getLogger(__name__)

T = TypeVar("T")

_DATABASE = "biaswatch"
_DATA, _LOCK = "clickhouse", "lock"
_QUIET_TRIES, _HAND_OVER_SECONDS = 10, 0.5
# The parts that a merge has replaced are kept this long, in case it was not written whole.
_KEEP_SECONDS, _VERIFY_SECONDS = 30, 1
_SETTINGS = (
    f"merge_tree.old_parts_lifetime={_KEEP_SECONDS}"
    # Past these, a table with cut parts would not open at all.
    "&merge_tree.max_suspicious_broken_parts=1000000000"
    "&merge_tree.max_suspicious_broken_parts_bytes=1000000000000000"
    # A stream makes many small parts, and each of these adds to the fixed cost of one.
    "&merge_tree.compress_marks=0&merge_tree.compress_primary_key=0"
    "&merge_tree.materialize_statistics_on_merge=0"
)
# Compiling, planning by statistics, profiling and handing over to threads take longer than most
# of our queries run.
_SESSION = """
    SET output_format_json_quote_64bit_integers = 0,
        compile_expressions = 0, compile_aggregate_expressions = 0, compile_sort_description = 0,
        use_statistics = 0, use_statistics_for_part_pruning = 0, use_query_condition_cache = 0,
        query_profiler_real_time_period_ns = 0, query_profiler_cpu_time_period_ns = 0,
        log_queries = 0, log_processors_profiles = 0,
        input_format_parallel_parsing = 0, output_format_parallel_formatting = 0
"""
_FAILED_WRITES = """
    SELECT value FROM system.events WHERE event = 'WriteBufferFromFileDescriptorWriteFailed'
"""
_DEFINITION_BYTES = 2000
# A stream of rows takes longer to set up than a query, and half as long for each row.
_STREAMED_CHARS = 200_000


class Embedded:
    database = _DATABASE
    embedded = True
    # chdb's count when it was last read. It belongs to the process, and outlasts a store.
    _failed_writes = 0

    def __init__(
        self, folder: Path, lock: FileLock, write: bool, on_writer: Callable[[], None]
    ) -> None:
        self._folder, self._closed = folder, threading.Event()
        self._verifying, self._verified_at = threading.Lock(), time.time()
        # Whether writes were undone that no caller has been told of.
        self._undone = False
        with ExitStack() as stack:
            stack.callback(lock.release)
            if not (folder / _DATA / "metadata" / f"{_DATABASE}.sql").exists():
                self._check_room(0)
            try:
                # Threads that use one chdb session at the same time get wrong results.
                self._sessions = Pool(self._new_session)
            except RuntimeError as error:
                raise StoreError(f"cannot open the store {folder}: {first_line(error)}") from error
            stack.callback(self._close_sessions)
            threading.Thread(target=self._keep_verified, daemon=True).start()
            # A full disk has no room for the socket, and can still be read.
            with suppress(*() if write else (OSError,)):
                stack.enter_context(
                    ipc.serving(folder, self._query, self._change, write, on_writer)
                )
            self._resources = stack.pop_all()

    def execute(self, sql: str) -> None:
        self._change(sql)

    def columns(self, sql: str) -> Sequence[Sequence[Any]]:
        return msgspec.json.decode(self._query(sql))

    def insert(self, table: str, rows: Sequence[Row]) -> None:
        if rows:
            self._change(ipc.insertion(table, rows))

    def close(self) -> None:
        self._resources.close()

    def _new_session(self) -> Any:
        from chdb.session import Session

        self._check_open()
        with ExitStack() as stack:
            session = stack.enter_context(Session(f"{self._folder / _DATA}?{_SETTINGS}"))
            session.query(f"CREATE DATABASE IF NOT EXISTS {_DATABASE}")
            session.query(f"USE {_DATABASE}")
            session.query(_SESSION)
            stack.pop_all()
        return session

    def _check_open(self) -> None:
        if self._closed.is_set():
            raise RuntimeError("it has been closed")

    def _close_sessions(self) -> None:
        with suppress(StoreError):
            self._verify()
        self._closed.set()
        self._sessions.drain(lambda session: session.close())

    def _change(self, sql: str) -> bytes:
        if not sql.startswith(("INSERT", "CREATE")):
            # A query that still reads the files of erased rows would keep them on the disk.
            self._sessions.settle()
            self._verify()
        if not sql.startswith("INSERT"):
            self._check_room(len(sql))
        failed_before = self._failed_writes
        try:
            answer = self._query(sql)
        finally:
            self._verify()
            undone, self._undone = self._undone, False
        if undone or self._failed_writes != failed_before:
            raise self._unwritable("a file was not written whole")
        return answer

    def _check_room(self, size: int) -> None:
        """ClickHouse keeps a definition or a mutation as a file. Cut short, it bars the store."""
        try:
            with tempfile.TemporaryFile(dir=self._folder) as file:
                file.write(os.urandom(size + _DEFINITION_BYTES))
        except OSError as error:
            raise self._unwritable(error.strerror) from error

    def _unwritable(self, cause: object) -> StoreError:
        return StoreError(
            f"cannot write to the store {self._folder}: {cause}; check the disk's free space, "
            "and any quota or limit on the size of files"
        )

    def _keep_verified(self) -> None:
        while not self._closed.wait(_VERIFY_SECONDS):
            with suppress(StoreError):
                self._verify()

    def _verify(self) -> None:
        """Undoes failed writes. On opening, chdb detaches cut parts, and takes back those that
        they had replaced. Any that it cannot vouch for stay, and are reported as lost."""
        with self._verifying:
            now = time.time()
            if (failed := sum(self._values(_FAILED_WRITES))) != self._failed_writes:
                Embedded._failed_writes, self._undone = failed, True
                earlier = self._detached()
                # They would fail again on opening. Having none to kill is an error.
                with suppress(StoreError):
                    self._query("KILL MUTATION WHERE 1")
                self._sessions.drain(lambda session: session.close())
                if time.time() - self._verified_at < _KEEP_SECONDS:
                    for path in self._detached() - earlier:
                        shutil.rmtree(path, ignore_errors=True)
            self._verified_at = now

    def _detached(self) -> set[str]:
        return set(self._values("SELECT path FROM system.detached_parts"))

    def _values(self, sql: str) -> list[Any]:
        return [value for (value,) in select(self, sql)]

    def _query(self, sql: str) -> bytes:
        try:
            with self._sessions.session() as session:
                self._check_open()
                head, _, rows = sql.partition(ipc.ROWS)
                if len(rows) > _STREAMED_CHARS:
                    with session.send_insert(head, "JSONEachRow") as insert:
                        insert.append(rows)
                        insert.finish()
                    return b""
                return session.query(sql, "JSONCompactColumns").bytes()
        except Exception as error:
            kind = ipc.EndedError if self._closed.is_set() else StoreError
            raise kind(f"the store {self._folder}: {first_line(error)}") from error


class Shared:
    """A reader's connection. When the process that it goes through ends, it takes the folder."""

    database = _DATABASE
    embedded = True

    def __init__(self, folder: Path, amend: bool, yields: bool) -> None:
        def on_writer() -> None:
            if yields:
                threading.Thread(target=self._hand_over, daemon=True).start()

        self._connect = lambda: _connect(folder, False, amend, on_writer)
        self._changing = threading.Lock()
        self._current, self._closed = self._connect(), False

    @property
    def has_writer(self) -> bool:
        return isinstance(self._current, ipc.Client) and self._current.to_writer

    def execute(self, sql: str) -> None:
        self._use(lambda connection: connection.execute(sql))

    def columns(self, sql: str) -> Sequence[Sequence[Any]]:
        return self._use(lambda connection: connection.columns(sql))

    def insert(self, table: str, rows: Sequence[Row]) -> None:
        self._use(lambda connection: connection.insert(table, rows))

    def close(self) -> None:
        self._closed = True
        with self._changing:
            self._current.close()

    def _hand_over(self) -> None:
        """Its next query finds the writer, who has had the time to take the folder."""
        with self._changing:
            self._current.close()
            time.sleep(_HAND_OVER_SECONDS)

    def _use(self, action: Callable[[Connection], T]) -> T:
        while not self._closed:
            tried = self._current
            with suppress(ipc.EndedError):
                return action(tried)
            with self._changing:
                if self._current is tried:
                    self._current = self._connect()
        raise StoreError("the store has been closed")


def open_embedded(
    folder: Path, write: bool, amend: bool = False, yields: bool = False
) -> Connection:
    if "?" in str(folder):
        raise UsageError(f"chdb cannot use a path with a question mark: {folder}")
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"`store` {folder} is a file; give a folder or a clickhouse:// URL")
    if write:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    elif not _could_be_store(folder):
        raise UsageError(
            f"there is no store at {folder}; check `store`, or fill one with `biaswatch backfill`"
        )
    _make_private(folder)
    return _connect(folder, True, False) if write else Shared(folder, amend, yields)


def _connect(
    folder: Path, write: bool, amend: bool, on_writer: Callable[[], None] = lambda: None
) -> Connection:
    """A writer waits for readers, however long they take."""
    lock = FileLock(folder / _LOCK, thread_local=False)
    tries = 0
    while True:
        with suppress(Timeout):
            lock.acquire(timeout=0.2)
            return Embedded(folder, lock, write, on_writer)
        # None while the holder is starting or ending.
        holder = ipc.reach(folder, _DATABASE, amend, write)
        if holder and not write:
            return holder
        if holder and holder.to_writer:
            raise BiaswatchError(
                f"another biaswatch process is using the store {folder}; stop it, send it the "
                "posts with `biaswatch feed`, or use a ClickHouse server"
            )
        if (tries := tries + 1) == _QUIET_TRIES:
            log.info("waiting for another biaswatch process to let go of the store %s", folder)


def _make_private(folder: Path) -> None:
    """A folder that holds other things too is not ours to close, but the data in it are."""
    (folder / _DATA).mkdir(mode=0o700, exist_ok=True)
    own = {_DATA, _LOCK, ipc.LINK, "cursors"}
    alone = all(path.name in own or path.match("author-*.key") for path in folder.iterdir())
    for path in (folder / _DATA, *[folder] * alone):
        # Such as a volume that root has mounted.
        with suppress(PermissionError):
            path.chmod(0o700)


def _could_be_store(folder: Path) -> bool:
    """An empty folder counts as an empty store. A reader leaves any other folder untouched."""
    return folder.exists() and (
        (folder / _DATA).exists() or all(path.name == _LOCK for path in folder.iterdir())
    )
