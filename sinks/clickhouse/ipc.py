"""Lets other processes use an embedded store through the one that holds it.

Queries travel over a Unix socket that only the same user can reach.
"""

import socket
import socketserver
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from .connection import Row, StoreError

# A socket's path is limited to about 100 bytes, so the store only holds a link to it.
LINK = "query.sock"
ROWS = " FORMAT JSONEachRow\n"
_OK, _FAILED = b"+", b"-"
# Goes before a statement that changes the store. Any other has to be a query.
_CHANGE = "!"
# A reader's answer to an empty request, and to that of a writer who waits. A writer gives none.
_READER, _WAITING = b"reader", "?"


class EndedError(StoreError):
    """The process that held the store has let go of it."""


def insertion(table: str, rows: Sequence[Row]) -> str:
    return line_insertion(table, msgspec.json.Encoder().encode_lines(rows))


def line_insertion(table: str, lines: bytes | bytearray) -> str:
    return f"INSERT INTO {table}{ROWS}{lines.decode()}"


@contextmanager
def serving(
    folder: Path,
    query: Callable[[str], bytes],
    change: Callable[[str], bytes],
    writes: bool,
    on_writer: Callable[[], None],
) -> Iterator[None]:
    class Handler(socketserver.StreamRequestHandler):
        def handle(self) -> None:
            answer = b"" if writes else _READER
            if (sql := self.rfile.read().decode()) == _WAITING:
                on_writer()
            elif sql:
                try:
                    changes = sql.startswith(_CHANGE)
                    answer = _OK + (change(sql[1:]) if changes else query(f"SELECT * FROM ({sql})"))
                except StoreError as error:
                    answer = _FAILED + str(error).encode()
            # The other process can be interrupted while it waits.
            with suppress(OSError):
                self.wfile.write(answer)

    with tempfile.TemporaryDirectory(prefix="biaswatch-") as private:
        path, link = Path(private) / LINK, folder / LINK
        with socketserver.ThreadingUnixStreamServer(str(path), Handler) as server:
            threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
            try:
                link.unlink(missing_ok=True)
                link.symlink_to(path)
                yield
            finally:
                link.unlink(missing_ok=True)
                server.shutdown()


def _exchange(folder: Path, request: bytes) -> bytes:
    with socket.socket(socket.AF_UNIX) as line:
        line.connect(str((folder / LINK).readlink()))
        line.sendall(request)
        line.shutdown(socket.SHUT_WR)
        with line.makefile("rb") as answer:
            return answer.read()


def reach(folder: Path, database: str, amend: bool, write: bool) -> "Client | None":
    try:
        return Client(
            folder, database, amend, _exchange(folder, _WAITING.encode() * write) != _READER
        )
    except OSError:
        return None


class Client:
    """A connection that changes nothing under a writer, unless it is to `amend`."""

    embedded = True

    def __init__(self, folder: Path, database: str, amend: bool, to_writer: bool) -> None:
        self._folder = folder
        self._amend = amend
        self.database = database
        self.to_writer = to_writer

    def columns(self, sql: str) -> Sequence[Sequence[Any]]:
        try:
            return msgspec.json.decode(self._ask(sql))
        except msgspec.DecodeError as error:
            raise self._ended() from error

    def execute(self, sql: str) -> None:
        if self.to_writer and not self._amend:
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

    def _ended(self) -> EndedError:
        return EndedError(f"the process that held the store {self._folder} has ended")
