"""A table of keys and values in an SQLite file, which threads and processes can share."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from ..errors import BiaswatchError, UsageError

_VERSION = 1
# Tells our file from another program's database.
_APPLICATION = int.from_bytes(b"bwlm")
_WAIT_SECONDS = 60


class CacheFile:
    """Opened anew for each use, so that a run goes on when the file is removed under it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._opened():
            pass

    def get(self, keys: Iterable[bytes]) -> dict[bytes, bytes]:
        with self._opened() as database:
            query = "SELECT key, value FROM answers WHERE key = ?"
            return dict(row for key in keys for row in database.execute(query, (key,)))

    def put(self, values: Mapping[bytes, bytes]) -> None:
        with self._opened() as database:
            database.executemany("INSERT OR REPLACE INTO answers VALUES (?, ?)", values.items())

    def clear(self) -> int:
        with self._opened() as database:
            return database.execute("DELETE FROM answers").rowcount

    def damaged(self, cause: object) -> BiaswatchError:
        return UsageError(
            f"the cache {self.path} is damaged ({cause}); delete it, and it is made anew"
        )

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        try:
            self._create()
            with closing(sqlite3.connect(self.path, _WAIT_SECONDS)) as database, database:
                # A comment can quote a post, so what is deleted must not stay in the file.
                database.execute("PRAGMA secure_delete = ON")
                database.execute("BEGIN IMMEDIATE")
                self._prepare(database)
                yield database
        except (OSError, sqlite3.OperationalError) as error:
            cause = getattr(error, "strerror", None) or error
            raise BiaswatchError(
                f"cannot use the cache {self.path} ({cause}); name another place with --cache"
            ) from error
        except sqlite3.DatabaseError as error:
            # It may be the user's posts, named by mistake, so the advice is not to delete it.
            if error.sqlite_errorcode == sqlite3.SQLITE_NOTADB:
                raise self._foreign() from error
            raise self.damaged(error) from error

    def _create(self) -> None:
        # Closing any descriptor of the file would drop the locks of this process's other threads.
        if not self.path.exists():
            self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
            os.close(os.open(self.path, os.O_CREAT | os.O_WRONLY, 0o600))
        elif self.path.stat().st_size == 1:
            # SQLite takes a file of one byte for an empty one, and would write over it.
            raise self._foreign()

    def _prepare(self, database: sqlite3.Connection) -> None:
        (application,) = database.execute("PRAGMA application_id").fetchone()
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
            database.execute("CREATE TABLE answers (key BLOB PRIMARY KEY, value BLOB NOT NULL)")
            database.execute(f"PRAGMA application_id = {_APPLICATION}")
            database.execute(f"PRAGMA user_version = {_VERSION}")
        elif (application, version) != (_APPLICATION, _VERSION):
            raise self._foreign()

    def _foreign(self) -> UsageError:
        return UsageError(
            f"{self.path} is not a cache of this version of biaswatch; move it away, "
            "or name another place with --cache"
        )
