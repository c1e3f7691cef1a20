"""Lets other processes read an embedded store through the one that holds it.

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


@contextmanager
def serving(folder: Path, query: Callable[[str], bytes]) -> Iterator[None]:
    class Handler(socketserver.StreamRequestHandler):
        def handle(self) -> None:
            if sql := self.rfile.read().decode():
                try:
                    answer = _OK + query(f"SELECT * FROM ({sql})")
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
    """A connection that can only read."""

    def __init__(self, folder: Path, database: str) -> None:
        self._folder = folder
        self.database = database

    def columns(self, sql: str) -> Sequence[Sequence[Any]]:
        try:
            answer = _exchange(self._folder, sql.encode())
            if answer.startswith(_FAILED):
                raise StoreError(answer[1:].decode())
            return msgspec.json.decode(answer[1:])
        except (OSError, msgspec.DecodeError) as error:
            raise StoreError(
                f"the process that held the store {self._folder} has ended; try again"
            ) from error

    def execute(self, sql: str) -> None:
        raise StoreError(f"another biaswatch process is using the store {self._folder}; try again")

    def insert(self, table: str, rows: Sequence[Row]) -> None:
        self.execute(f"INSERT INTO {table}")

    def close(self) -> None:
        """Each query has a socket of its own, so nothing stays open."""
