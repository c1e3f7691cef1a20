"""Runs coroutines for blocking callers, in a thread of its own, so that they can be cancelled."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from typing import Any, TypeVar

from ..errors import BiaswatchError
from .model import ModelClosedError

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class Loop:
    def __init__(self, concurrency: int) -> None:
        self._loop = asyncio.new_event_loop()
        self._slots = asyncio.Semaphore(concurrency)
        self._lock, self._closed = threading.Lock(), False
        self._awaited: set[Future[Any]] = set()
        threading.Thread(target=self._serve, name="endpoint", daemon=True).start()

    def map(
        self, work: Callable[[_Item], Awaitable[_Result]], items: Sequence[_Item]
    ) -> list[_Result]:
        """The bound on concurrency holds over all callers. An error cancels the other items."""
        with self._lock:
            if self._closed:
                raise ModelClosedError
            future = asyncio.run_coroutine_threadsafe(self._all(work, items), self._loop)
            self._awaited.add(future)
        try:
            return future.result()
        except CancelledError:
            raise ModelClosedError from None
        finally:
            with self._lock:
                self._awaited.discard(future)
                future.cancel()

    def close(self, last: Callable[[], Coroutine[Any, Any, None]]) -> None:
        """Returns at once. `last` runs when all work has been cancelled."""
        with self._lock:
            if not self._closed:
                self._closed = True
                asyncio.run_coroutine_threadsafe(self._end(last), self._loop)

    def _serve(self) -> None:
        # Rich raises this on logging to a closed pipe. No caller may be left waiting then.
        with suppress(SystemExit):
            self._loop.run_forever()
        with self._lock:
            self._closed = True
            for future in self._awaited:
                future.cancel()
        self._loop.close()

    async def _all(
        self, work: Callable[[_Item], Awaitable[_Result]], items: Sequence[_Item]
    ) -> list[_Result]:
        async def one(item: _Item) -> _Result:
            async with self._slots:
                return await work(item)

        try:
            async with asyncio.TaskGroup() as group:
                tasks = [group.create_task(one(item)) for item in items]
        except* BiaswatchError as errors:
            raise errors.exceptions[0] from None
        return [task.result() for task in tasks]

    async def _end(self, last: Callable[[], Coroutine[Any, Any, None]]) -> None:
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        try:
            await asyncio.gather(*others, return_exceptions=True)
            await last()
        finally:
            self._loop.call_soon(self._loop.stop)
