"""ClickHouse inside this process (chdb). One process at a time can hold a folder."""

import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock, Timeout

from ..processors.errors import BiaswatchError, UsageError, first_line
from . import relay
from .connection import Connection, Row, StoreError
from .pool import Pool

_DATABASE = "biaswatch"
_DATA, _LOCK = "clickhouse", "lock"
_WAIT_SECONDS = 60


class Embedded:
    database = _DATABASE
    embedded = True

    def __init__(self, folder: Path, lock: FileLock, serve: bool) -> None:
        self._folder, self._closed = folder, False
        with ExitStack() as stack:
            stack.callback(lock.release)
            try:
                # Threads that use one chdb session at the same time get wrong results.
                self._sessions = Pool(self._new_session)
            except RuntimeError as error:
                raise StoreError(f"cannot open the store {folder}: {first_line(error)}") from error
            stack.callback(self._close_sessions)
            if serve:
                stack.enter_context(relay.serving(folder, self._query, self._change))
            self._resources = stack.pop_all()

    def execute(self, sql: str) -> None:
        self._change(sql)

    def columns(self, sql: str) -> Sequence[Sequence[Any]]:
        return msgspec.json.decode(self._query(sql))

    def insert(self, table: str, rows: Sequence[Row]) -> None:
        if rows:
            self._query(relay.insertion(table, rows))

    def close(self) -> None:
        self._resources.close()

    def _new_session(self) -> Any:
        from chdb.session import Session

        self._check_open()
        with ExitStack() as stack:
            session = stack.enter_context(Session(str(self._folder / _DATA)))
            session.query(f"CREATE DATABASE IF NOT EXISTS {_DATABASE}")
            session.query(f"USE {_DATABASE}")
            session.query("SET output_format_json_quote_64bit_integers = 0")
            stack.pop_all()
        return session

    def _check_open(self) -> None:
        if self._closed:
            raise RuntimeError("it has been closed")

    def _close_sessions(self) -> None:
        self._closed = True
        self._sessions.settle()
        for session in self._sessions.sessions:
            session.close()

    def _change(self, sql: str) -> bytes:
        # A query that still reads the files of erased rows would keep them on the disk.
        self._sessions.settle()
        return self._query(sql)

    def _query(self, sql: str) -> bytes:
        try:
            with self._sessions.session() as session:
                self._check_open()
                result = session.query(sql, "JSONCompactColumns")
                return result.bytes()
        except Exception as error:
            raise StoreError(f"the store {self._folder}: {first_line(error)}") from error


def open_embedded(folder: Path, write: bool, amend: bool = False) -> Connection:
    """Takes the folder or, for a reader, goes through the process that is writing to it."""
    if "?" in str(folder):
        raise UsageError(f"chdb cannot use a path with a question mark: {folder}")
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"--store {folder} is a file; give a folder or a clickhouse:// URL")
    if write:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    elif not _could_be_store(folder):
        raise UsageError(
            f"there is no store at {folder}; check --store, or fill one with `biaswatch backfill`"
        )
    lock = FileLock(folder / _LOCK, thread_local=False)
    deadline = time.monotonic() + _WAIT_SECONDS
    while time.monotonic() < deadline:
        try:
            lock.acquire(timeout=0.2)
        except Timeout:
            if not relay.is_served(folder):
                # The holder is another reader, or a writer that is just starting or ending.
                continue
            if write:
                break
            return relay.Relayed(folder, _DATABASE, amend)
        return Embedded(folder, lock, serve=write)
    raise BiaswatchError(
        f"another biaswatch process is using the store {folder}; stop it, send it the posts with "
        "`biaswatch feed`, or use a ClickHouse server"
    )


def _could_be_store(folder: Path) -> bool:
    """An empty folder counts as an empty store. A reader leaves any other folder untouched."""
    return folder.exists() and (
        (folder / _DATA).exists() or all(path.name == _LOCK for path in folder.iterdir())
    )
