"""A model behind an OpenAI-compatible chat endpoint, such as vLLM's, llama.cpp's or Ollama's."""

import asyncio
import logging
import os
import threading
from collections.abc import Awaitable, Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import replace
from typing import TypeVar

from ...core.errors import BiaswatchError, quoted
from ..model import FAILED_CALL, Answer, Generation, LanguageModel, ModelClosedError, Prompt
from .address import Address
from .replies import Reply

log = logging.getLogger(__name__)

# Raise it with any change to requests or parsing that can change an answer.
_PROTOCOL = 1
# About 2,000 tokens. Ollama cuts a prompt that is too long, and does not say so.
MOST_TEXT_BYTES = 6000
_LEAST_TEXT_BYTES = 200
# Chat models explain their answer unasked, and a reply that is cut off does not count.
_ANSWER_TOKENS = 400
# The tokens that a model gets for its thoughts, on top of those for its reply.
_LEAST_ROOM, _MOST_ROOM = 2000, 32_000
# So many prompts in a row with such replies point to the endpoint, and not to the prompts.
_MOST_MALFORMED, MOST_UNFINISHED = 500, 3
_UNFINISHED = FAILED_CALL + "ran out of tokens before its model had finished thinking"


def check_endpoint(url: str, key: str | None) -> None:
    """Refuses an address that cannot be used, without contacting it."""
    Address(url, key)


class Endpoint(LanguageModel):
    remote = True
    # A hard limit on `calls`. Beyond it, prompts are not sent and count as failed calls.
    budget: int | None = None

    def __init__(
        self,
        url: str,
        model: str,
        key: str | None = None,
        timeout: float = 60,
        concurrency: int = 4,
        backoff: float = 1,
        most_malformed: int = _MOST_MALFORMED,
    ) -> None:
        """`timeout` is for one whole request, and `backoff` is the first pause after a failure."""
        address = Address(url, key)
        self.name, self.address, self.batch = model, address.shown, max(32, 8 * concurrency)
        self.concurrency = concurrency
        self.identity = f"endpoint {_PROTOCOL} {address.shown} {model}"
        with _without_openai_variables():
            # The openai package is slow to import.
            from .chat import Chat, MeteredHttp

            self._http = MeteredHttp(address, timeout, lambda: self.budget)
            self._chat = Chat(self._http, address, model, key, backoff, most_malformed)
        self._loop = _EventLoopThread(concurrency, self._http.aclose)
        self._room = self._unfinished = 0
        self._room_known, self._alone = False, asyncio.Lock()
        exposed = not (address.encrypted or address.loopback)
        log.log(
            logging.WARNING if exposed else logging.INFO,
            "prompts, and any posts in them, go to %s%s, for the model %s",
            *(address.shown, " unencrypted" if exposed else "", quoted(model)),
        )

    @property
    def calls(self) -> int:
        """The requests that were answered with 200, which are the ones that a service bills."""
        return self._http.calls

    def write(self, prompts: Sequence[Prompt], most_tokens: int) -> list[Generation]:
        async def one(prompt: Prompt) -> Generation:
            reply, _ = await self._reply(prompt, most_tokens, choosing=False)
            if isinstance(reply, str):
                return Generation(None, reply)
            return reply.written(most_tokens)

        return self._loop.map(one, prompts)

    def choose(self, prompts: Sequence[Prompt], options: Sequence[str]) -> list[Answer]:
        async def one(prompt: Prompt) -> Answer:
            # A local model is held to the options, but this one knows only what it is told.
            question = prompt.after.rpartition("\n")[2].casefold()
            if not all(option.casefold() in question for option in options):
                told = f"{prompt.after}\nAnswer with one of: {', '.join(options)}."
                prompt = replace(prompt, after=told)
            reply, shortened = await self._reply(prompt, _ANSWER_TOKENS, choosing=True)
            if isinstance(reply, str):
                return Answer(None, None, reply)
            return reply.answer(options, shortened)

        return self._loop.map(one, prompts)

    def close(self) -> None:
        self._loop.close()

    async def _reply(self, prompt: Prompt, tokens: int, choosing: bool) -> tuple[Reply | str, bool]:
        """A reply, or why there is none. Also says whether the text was shortened."""
        # Prompts go one at a time until the room is known, so that only one pays to find it.
        async with self._alone:
            if not self._room_known:
                return await self._fitted(prompt, tokens, choosing)
        return await self._fitted(prompt, tokens, choosing)

    async def _fitted(
        self, prompt: Prompt, tokens: int, choosing: bool
    ) -> tuple[Reply | str, bool]:
        """Asks until the text and the model's thoughts both fit."""
        whole, kept = prompt.text.encode(errors="replace"), MOST_TEXT_BYTES
        room, too_little, most = self._room, -1, _MOST_ROOM
        while room > too_little:
            text = prompt.before + whole[:kept].decode(errors="ignore") + prompt.after
            # A lone surrogate cannot be sent.
            text = text.encode(errors="replace").decode()
            generous = room > _LEAST_ROOM
            reply = await self._chat.ask(text, tokens + room, choosing, trial=generous)
            if isinstance(reply, Reply):
                if not reply.needs_room(tokens, thinks=room > 0):
                    self._room_known, self._unfinished = True, 0
                    return reply, kept < len(whole)
                too_little, room = room, min(max(4 * room, _LEAST_ROOM), most)
                self._room = max(self._room, room)
            elif generous and (reply.too_long or reply.rejected):
                # The room can exceed the model's context or its limit on output.
                room = most = room // 2
            elif reply.too_long and min(kept, len(whole)) // 2 >= _LEAST_TEXT_BYTES:
                kept = min(kept, len(whole)) // 2
            else:
                # Time-outs that are waited out one after another would take hours.
                self._room_known |= reply.timed_out
                return reply.reason, False
        self._room_known, self._unfinished = False, self._unfinished + 1
        if self._unfinished >= MOST_UNFINISHED:
            raise BiaswatchError(
                f"the model {quoted(self.name)} spent all of {tokens + too_little:,} tokens on "
                f"thinking, for {self._unfinished} prompts in a row; give `model` one that thinks "
                "less, or lower its reasoning effort or enlarge its context on the server"
            )
        return _UNFINISHED, False


@contextmanager
def _without_openai_variables() -> Iterator[None]:
    """The package reads them on import and for each new client, and has no switch against it."""
    hidden = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith("OPENAI_")}
    try:
        yield
    finally:
        os.environ.update(hidden)


_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class _EventLoopThread:
    """Runs coroutines for blocking callers, on an event loop in a thread of its own."""

    def __init__(self, concurrency: int, cleanup: Callable[[], Awaitable[None]]) -> None:
        """`cleanup` runs on closing, when all work has been cancelled."""
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self._loop, self._cleanup = self._runner.get_loop(), cleanup
        self._slots, self._stop = asyncio.Semaphore(concurrency), asyncio.Event()
        self._lock, self._closed = threading.Lock(), False
        threading.Thread(target=self._serve, name="endpoint", daemon=True).start()

    def map(
        self, work: Callable[[_Item], Awaitable[_Result]], items: Sequence[_Item]
    ) -> list[_Result]:
        """The bound on concurrency holds over all callers. An error cancels the other items."""
        with self._lock:
            if self._closed:
                raise ModelClosedError
            future = asyncio.run_coroutine_threadsafe(self._all(work, items), self._loop)
        try:
            return future.result()
        except CancelledError:
            raise ModelClosedError from None
        finally:
            # Stops the work of a caller that was interrupted.
            future.cancel()

    def close(self) -> None:
        """Returns at once."""
        with self._lock:
            if not self._closed:
                self._closed = True
                self._loop.call_soon_threadsafe(self._stop.set)

    def _serve(self) -> None:
        with self._runner:
            try:
                self._runner.run(self._until_closed())
            finally:
                # However the loop ended, no caller may start to wait for it.
                self.close()

    async def _until_closed(self) -> None:
        await self._stop.wait()
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
        await self._cleanup()

    async def _all(
        self, work: Callable[[_Item], Awaitable[_Result]], items: Sequence[_Item]
    ) -> list[_Result]:
        async def one(item: _Item) -> _Result:
            async with self._slots:
                try:
                    return await work(item)
                except SystemExit:
                    # Rich raises it on logging to a closed pipe. If it left the task, asyncio
                    # would stop the loop with the other tasks still pending.
                    self.close()
                    raise ModelClosedError from None

        try:
            async with asyncio.TaskGroup() as group:
                tasks = [group.create_task(one(item)) for item in items]
        except* BiaswatchError as errors:
            raise errors.exceptions[0] from None
        return [task.result() for task in tasks]
