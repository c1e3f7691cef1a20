"""A model behind an OpenAI-compatible chat endpoint, such as vLLM's, llama.cpp's or Ollama's."""

import asyncio
import logging
import random
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ...core.errors import quoted
from ..model import Answer, Generation, LanguageModel, Prompt
from .replies import Reply, filtered, parse_reply
from .transport import Address, EndpointError, EventLoopThread, Failure, Line, Response

log = logging.getLogger(__name__)

# A request's optional fields. Each name holds the keys that a server takes or refuses together.
_Fields = dict[str, dict[str, Any]]

_WITHOUT = {"logprobs": "there is no confidence", "temperature": "its answers can vary"}

ATTEMPTS = 4
# So many prompts in a row with such replies point to the endpoint, and not to the prompts.
_MOST_TIMEOUTS, _MOST_MALFORMED = 20, 500
_LONGEST_WAIT = 120
_PROBE = "Is water wet? Answer yes or no."
# Raise it with any change to requests or parsing that can change an answer.
_PROTOCOL = 1
# About 2,000 tokens. Ollama cuts a prompt that is too long, and does not say so.
MOST_TEXT_BYTES = 6000
_LEAST_TEXT_BYTES = 200
# Chat models explain their answer unasked, and a reply that is cut off does not count.
_ANSWER_TOKENS = 400
_THINKING_TOKENS = 2000


def check_endpoint(url: str, key: str | None) -> None:
    """Refuses an address that cannot be used, without contacting it."""
    Line(Address(url), key, 1)


class Endpoint(LanguageModel):
    remote = True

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
        address = Address(url)
        self.name, self.address, self.batch = model, address.shown, max(32, 8 * concurrency)
        self.concurrency = concurrency
        self.identity = f"endpoint {_PROTOCOL} {address.shown} {model}"
        self._transport = Line(address, key, timeout)
        self._chat = _ChatClient(self._transport, model, backoff, most_malformed)
        self._loop = EventLoopThread(concurrency, self._transport.client.aclose)
        self._thinks = False
        exposed = not (address.encrypted or address.loopback)
        log.log(
            logging.WARNING if exposed else logging.INFO,
            "the text of posts goes to %s%s, for the model %s",
            *(address.shown, " unencrypted" if exposed else "", quoted(model)),
        )

    def write(self, prompts: Sequence[Prompt], most_tokens: int) -> list[Generation]:
        async def one(prompt: Prompt) -> Generation:
            reply, _ = await self._reply(prompt, most_tokens, choosing=False)
            if isinstance(reply, Failure):
                return Generation(None, reply.reason)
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
            if isinstance(reply, Failure):
                return Answer(None, None, reply.reason)
            return reply.answer(options, shortened)

        return self._loop.map(one, prompts)

    def close(self) -> None:
        self._loop.close()

    async def _reply(
        self, prompt: Prompt, tokens: int, choosing: bool
    ) -> tuple[Reply | Failure, bool]:
        """Also says whether the text was shortened."""
        whole, room = prompt.text.encode(errors="replace"), MOST_TEXT_BYTES
        while True:
            text = prompt.before + whole[:room].decode(errors="ignore") + prompt.after
            extra = _THINKING_TOKENS * self._thinks
            reply = await self._chat.ask(text, tokens + extra, choosing)
            if isinstance(reply, Failure) and reply.too_long:
                room = min(room, len(whole)) // 2
                if room < _LEAST_TEXT_BYTES:
                    return reply, False
            elif isinstance(reply, Reply) and reply.cut_off and reply.thought and not extra:
                self._thinks = True
            else:
                return reply, room < len(whole)


class _OptionalFields:
    """Which of a request's optional fields this server has been found to take."""

    def __init__(self, server: str) -> None:
        self._server = server
        self.accepted: set[str] = set()
        self.refused: set[str] = set()

    def offer(self, tokens: int, logprobs: bool) -> _Fields:
        limit = "max_completion_tokens" if "max_tokens" in self.refused else "max_tokens"
        every: _Fields = {
            "stream": {"stream": False},
            "temperature": {"temperature": 0},
            limit: {limit: tokens},
        }
        if logprobs:
            every["logprobs"] = {"logprobs": True, "top_logprobs": 10}
        return {name: keys for name, keys in every.items() if name not in self.refused}

    def refuse(self, name: str) -> None:
        if name in _WITHOUT and name not in self.refused:
            log.warning("%s refuses the field %s, so %s", self._server, name, _WITHOUT[name])
        self.refused.add(name)


class _ChatClient:
    """Retries, and tells a fault of one prompt from a fault of the endpoint."""

    def __init__(self, transport: Line, model: str, backoff: float, most_malformed: int) -> None:
        self._transport, self._model, self._backoff = transport, model, backoff
        self._name = f"the endpoint {transport.address.shown}"
        self._fields = _OptionalFields(self._name)
        self._replies = self._malformed = self._timeouts = 0
        self._most_malformed = most_malformed
        self._resume_at = self._warn_at = 0.0

    async def ask(self, text: str, tokens: int, logprobs: bool) -> Reply | Failure:
        before, offer = self._replies, self._fields.offer(tokens, logprobs)
        result = await self._retried(text, offer)
        if isinstance(result, Failure):
            if result.rejected and await self._refuses_some_of(offer):
                return await self.ask(text, tokens, logprobs)
            response = result.response
            self._malformed += response.status == 200
            self._timeouts += response.timed_out
            if response.unreachable or self._timeouts >= _MOST_TIMEOUTS:
                raise result.error(self._transport, self._model)
            if result.too_long or (
                response.status == 200 and self._malformed < self._most_malformed
            ):
                return result
            if self._replies == before:
                await self._probe(offer)
            if result.transient and response.status != 200 and not response.timed_out:
                # The endpoint works now, and may have been down for just this prompt's tries.
                result = await self._retried(text, offer, attempts=1)
        if isinstance(result, Reply):
            self._malformed = self._timeouts = 0
        return result

    async def _probe(self, offer: _Fields) -> None:
        """A filter can turn one post away. If a harmless question fails too, all will."""
        if isinstance(probe := await self._retried(_PROBE, offer, timeouts=1), Failure):
            raise probe.error(self._transport, self._model)

    async def _refuses_some_of(self, offer: _Fields) -> bool:
        """Found by trial, since an error need not name the field, and can quote a post."""
        fields = self._fields
        if untried := sorted(offer.keys() - fields.accepted - fields.refused):
            await self._probe({name: offer[name] for name in offer.keys() & fields.accepted})
        for name in untried:
            if name not in fields.accepted | fields.refused:
                probe = await self._retried(_PROBE, {name: offer[name]}, timeouts=1)
                if isinstance(probe, Failure) and probe.rejected:
                    fields.refuse(name)
        return not fields.refused.isdisjoint(offer)

    async def _retried(
        self, text: str, offer: _Fields, attempts: int = ATTEMPTS, timeouts: int = 2
    ) -> Reply | Failure:
        request: dict[str, Any] = {"model": self._model}
        request["messages"] = [{"role": "user", "content": text}]
        request |= {key: value for keys in offer.values() for key, value in keys.items()}
        attempt, seen = 0, self._replies
        while True:
            while (pause := self._resume_at - time.monotonic()) > 0:
                await asyncio.sleep(pause)
            response = await self._transport.post(request)
            status = response.status
            if status == 200 and (reply := parse_reply(response.body)):
                self._replies += 1
                self._fields.accepted.update(offer)
                return reply
            failure = Failure(response)
            if status == 400 and filtered(response.body):
                return Reply("", False, False, True, ())
            if status in (401, 404, 405, 407) or (status and 300 <= status < 400):
                raise failure.error(self._transport, self._model)
            if status in (429, 503) and seen < self._replies:
                # A busy server that answers others will get round to this prompt.
                attempt, seen = 0, self._replies
            attempt, timeouts = attempt + 1, timeouts - response.timed_out
            # Asking again did not mend the malformed replies to the last prompts.
            futile = status == 200 and self._malformed > 1
            if not failure.transient or futile or attempt == attempts or not timeouts:
                return failure
            await self._wait(response, attempt)

    async def _wait(self, response: Response, attempt: int) -> None:
        asked = response.retry_after or 0
        if asked > _LONGEST_WAIT:
            raise EndpointError(f"{self._name} asks for a pause of {asked:,.0f} s; try again then")
        if (now := time.monotonic()) >= self._warn_at:
            self._warn_at = now + 60
            log.warning("%s %s; trying again", self._name, Failure(response).description)
        # A rate limit holds for the other requests too, and often lasts a minute.
        growth = 4 if response.status == 429 and response.retry_after is None else 2
        self._resume_at = max(self._resume_at, now + asked)
        await asyncio.sleep(self._backoff * growth ** (attempt - 1) * random.uniform(1, 1.5))
