"""Lets other processes use an embedded store through the one that holds it.

Queries travel over a Unix socket that only the same user can reach.
"""

import socket
import socketserver
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from .connection import Row, StoreError

# A socket's path is limited to about 100 bytes, so the store only holds a link to it.
_LINK = "query.sock"
_OK, _FAILED = b"+", b"-"
# Goes before a statement that changes the store. Any other has to be a query.
_CHANGE = "!"


def insertion(table: str, rows: Sequence[Row]) -> str:
    lines = msgspec.json.Encoder().encode_lines(rows).decode()
    return f"INSERT INTO {table} FORMAT JSONEachRow\n{lines}"


@contextmanager
def serving(
    folder: Path, query: Callable[[str], bytes], change: Callable[[str], bytes]
) -> Iterator[None]:
    class Handler(socketserver.StreamRequestHandler):
        def handle(self) -> None:
            if sql := self.rfile.read().decode():
                try:
                    changes = sql.startswith(_CHANGE)
                    answer = _OK + (change(sql[1:]) if changes else query(f"SELECT * FROM ({sql})"))
                except StoreError as error:
                    answer = _FAILED + str(error).encode()
                self.wfile.write(answer)

    with tempfile.TemporaryDirectory(prefix="biaswatch-") as private:
        path, link = Path(private) / _LINK, folder / _LINK
        with socketserver.ThreadingUnixStreamServer(str(path), Handler) as server:
            threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
            link.unlink(missing_ok=True)
            link.symlink_to(path)
            try:
                yield
            finally:
                link.unlink(missing_ok=True)
                server.shutdown()


def _exchange(folder: Path, request: bytes) -> bytes:
    with socket.socket(socket.AF_UNIX) as line:
        line.connect(str((folder / _LINK).readlink()))
        line.sendall(request)
        line.shutdown(socket.SHUT_WR)
        with line.makefile("rb") as answer:
            return answer.read()


def is_served(folder: Path) -> bool:
    try:
        _exchange(folder, b"")
    except OSError:
        return False
    return True


class Relayed:
    """A connection that can only read, unless it is to `amend`."""

    embedded = True

    def __init__(self, folder: Path, database: str, amend: bool) -> None:
        self._folder = folder
        self._amend = amend
        self.database = database

    def columns(self, sql: str) -> Sequence[Sequence[Any]]:
        try:
            return msgspec.json.decode(self._ask(sql))
        except msgspec.DecodeError as error:
            raise self._ended() from error

    def execute(self, sql: str) -> None:
        if not self._amend:
            raise StoreError(
                f"another biaswatch process is using the store {self._folder}; stop it, and try "
                "again"
            )
        self._ask(_CHANGE + sql)

    def insert(self, table: str, rows: Sequence[Row]) -> None:
        if rows:
            self.execute(insertion(table, rows))

    def close(self) -> None:
        """Each query has a socket of its own, so nothing stays open."""

    def _ask(self, request: str) -> bytes:
        try:
            answer = _exchange(self._folder, request.encode())
        except OSError as error:
            raise self._ended() from error
        if not answer:
            raise self._ended()
        if answer.startswith(_FAILED):
            raise StoreError(answer[1:].decode())
        return answer[1:]

    def _ended(self) -> StoreError:
        return StoreError(f"the process that held the store {self._folder} has ended; try again")
