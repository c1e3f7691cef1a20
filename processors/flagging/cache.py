"""Keeps a language model's answers on disk, so that a run that was stopped can resume."""

import hashlib
import json
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeVar

import msgspec

from ..core.errors import BiaswatchError, UsageError
from .model import Answer, Generation, LanguageModel, Prompt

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
                f"cannot use the cache {self.path} ({cause}); name another place with `cache`"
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
            "or name another place with `cache`"
        )


_Result = TypeVar("_Result", Answer, Generation)


class Cached(LanguageModel):
    """Only answers are kept. A prompt that got none is asked again in the next run."""

    def __init__(self, model: LanguageModel, path: Path, scope: str = "") -> None:
        """An audit's replies are shared only within its `scope`. Its refusals are answers too."""
        self.model, self._scope = model, scope
        self.name, self.identity = model.name, model.identity
        self.remote, self.batch, self.concurrency = model.remote, model.batch, model.concurrency
        self._file = CacheFile(path)

    def write(self, prompts: Sequence[Prompt], most_tokens: int) -> list[Generation]:
        return self._through(
            prompts, most_tokens, Generation, lambda some: self.model.write(some, most_tokens)
        )

    def choose(self, prompts: Sequence[Prompt], options: Sequence[str]) -> list[Answer]:
        return self._through(
            prompts, list(options), Answer, lambda some: self.model.choose(some, options)
        )

    def missing(self, prompts: Sequence[Prompt], most_tokens: int) -> list[bool]:
        """Which prompts `write` would have to ask for."""
        keys = [self._key(most_tokens, prompt) for prompt in prompts]
        kept = self._file.get(keys)
        return [key not in kept for key in keys]

    def close(self) -> None:
        self.model.close()

    def _through(
        self,
        prompts: Sequence[Prompt],
        request: object,
        kind: type[_Result],
        ask: Callable[[list[Prompt]], list[_Result]],
    ) -> list[_Result]:
        keys = [self._key(request, prompt) for prompt in prompts]
        distinct = dict(zip(keys, prompts, strict=True))
        try:
            results = {
                key: msgspec.json.decode(value, type=kind)
                for key, value in self._file.get(distinct).items()
            }
        except (ValueError, TypeError) as error:
            raise self._file.damaged("an entry cannot be read") from error
        missing = {key: prompt for key, prompt in distinct.items() if key not in results}
        results |= (self._singly if self.remote else self._in_batches)(ask, missing)
        return [results[key] for key in keys]

    def _in_batches(
        self, ask: Callable[[list[Prompt]], list[_Result]], prompts: dict[bytes, Prompt]
    ) -> dict[bytes, _Result]:
        # By length, so that the model's batches need little padding.
        keys = sorted(prompts, key=lambda key: (len(str(prompts[key])), key))
        results: dict[bytes, _Result] = {}
        for start in range(0, len(keys), self.batch):
            some = keys[start : start + self.batch]
            results |= self._keep(dict(zip(some, ask([prompts[key] for key in some]), strict=True)))
        return results

    def _singly(
        self, ask: Callable[[list[Prompt]], list[_Result]], prompts: dict[bytes, Prompt]
    ) -> dict[bytes, _Result]:
        """A server's replies are paid for, so none waits for a prompt that hangs or fails."""
        keys: dict[Future[list[_Result]], bytes] = {}
        results: dict[bytes, _Result] = {}

        def keep(*calls: Future[list[_Result]]) -> None:
            good = [call for call in calls if not call.cancelled() and not call.exception()]
            results.update(self._keep({keys[call]: call.result()[0] for call in good}))

        pool, waiting = ThreadPoolExecutor(self.concurrency), set[Future[list[_Result]]]()
        try:
            for key, prompt in prompts.items():
                keys[call := pool.submit(ask, [prompt])] = key
                waiting.add(call)
            while waiting:
                done = wait(waiting, return_when=FIRST_COMPLETED).done
                keep(*done)
                waiting -= done
                for call in done:
                    call.result()
        finally:
            # The calls in progress end when the model is closed. Until then their replies count.
            pool.shutdown(wait=False, cancel_futures=True)
            for call in waiting:
                call.add_done_callback(keep)
        return results

    def _keep(self, results: dict[bytes, _Result]) -> dict[bytes, _Result]:
        if new := {k: msgspec.json.encode(v) for k, v in results.items() if self._answered(v)}:
            self._file.put(new)
        return results

    def _answered(self, result: Answer | Generation) -> bool:
        if isinstance(result, Answer):
            return result.choice is not None
        return not result.failed if self._scope else result.text is not None

    def _key(self, request: object, prompt: Prompt) -> bytes:
        parts = [self.identity, request, prompt.before, prompt.text, prompt.after]
        parts += [self._scope] if self._scope else []
        return hashlib.sha256(json.dumps(parts).encode()).digest()
