"""The secret with which a store's authors are hashed. The database holds only its fingerprint."""

import hashlib
import hmac
import logging
import os
import secrets
from collections.abc import Callable
from pathlib import Path

from platformdirs import user_data_path

from ..processors.errors import UsageError
from .cluster_ddl import elect
from .connection import Connection, literal, select, table_exists
from .replicas import Replicas

log = logging.getLogger(__name__)


class AuthorKey:
    def __init__(self, secret: str) -> None:
        self._keyed = hmac.new(secret.encode(), digestmod=hashlib.sha256)
        self.fingerprint = f"{self.hash('fingerprint'):016x}"

    def hash(self, *parts: str) -> int:
        """64 bits, and never 0, which stands for an unknown author."""
        # A copy takes a fraction of the time of a new one.
        mac = self._keyed.copy()
        mac.update("\0".join(parts).encode())
        return int.from_bytes(mac.digest()[:8]) or 1


def server_key_folder() -> Path:
    """Where the keys of stores on servers are kept. An embedded store's key lies in its folder."""
    return user_data_path("biaswatch")


def agree_on_key(connection: Connection, given: str | None, folder: Path) -> AuthorKey:
    """The store's key: the one given, or else one that is kept in `folder`, made on first use."""
    expected = _fingerprint(connection, lambda: AuthorKey(given) if given else _new_key(folder))
    path = _path(folder, expected)
    secret = given or (path.read_text("utf-8").strip() if path.exists() else "")
    if (key := AuthorKey(secret)).fingerprint != expected:
        raise UsageError(
            "this store's authors are hashed with a key that this process does not have; set "
            f"BIASWATCH_AUTHOR_KEY to the first writer's key, or copy its {path.name} to {folder}"
        )
    return key


def _fingerprint(connection: Connection, offer: Callable[[], AuthorKey]) -> str:
    if not isinstance(connection, Replicas):
        return _winner(connection, offer)
    # A view does not reach a replica that is added later, so a replicated table keeps the result.
    sql = "SELECT DISTINCT fingerprint FROM agreed_key"
    if not connection.columns(sql):
        connection.insert("agreed_key", [{"fingerprint": _winner(connection, offer)}])
    (fingerprint,), *others = select(connection, sql)
    if others:
        raise UsageError(
            "this store's table agreed_key names several author keys, so it was filled with more "
            "than one; make the store again with a single BIASWATCH_AUTHOR_KEY"
        )
    return fingerprint


def _winner(connection: Connection, offer: Callable[[], AuthorKey]) -> str:
    """Creating a view is atomic, so of several workers that start together exactly one wins."""
    if not table_exists(connection, "author_key"):
        query = f"SELECT {literal(offer().fingerprint)} AS fingerprint"
        if isinstance(connection, Replicas):
            elect(connection, "author_key", query)
        else:
            connection.execute(f"CREATE VIEW IF NOT EXISTS author_key AS {query}")
    ((fingerprint,),) = select(connection, "SELECT fingerprint FROM author_key")
    return fingerprint


def _path(folder: Path, fingerprint: str) -> Path:
    return folder / f"author-{fingerprint}.key"


def _new_key(folder: Path) -> AuthorKey:
    secret = secrets.token_hex(32)
    key = AuthorKey(secret)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = _path(folder, key.fingerprint)
    path.touch(mode=0o600)
    with path.open("w") as file:
        file.write(secret + "\n")
        file.flush()
        os.fsync(file.fileno())
    if folder == server_key_folder():
        log.info("made the store's author key, %s; every writer to this store needs it", path)
    return key
