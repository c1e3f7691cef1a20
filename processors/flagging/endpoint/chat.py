"""Chat requests through the openai package, and what to make of those that fail."""

import asyncio
import logging
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import httpx
import httpx2
import openai

from ...core.errors import BiaswatchError, UsageError, quoted
from ..model import FAILED_CALL, TOO_LONG
from .address import Address
from .replies import Reply, filtered, parse_reply

log = logging.getLogger(__name__)

# A request's optional fields. Each name holds the keys that a server takes or refuses together.
_Fields = dict[str, dict[str, Any]]

ATTEMPTS = 4
_CONNECT_SECONDS = 10
# So many prompts in a row that time out point to the endpoint, and not to the prompts.
_MOST_TIMEOUTS = 20
# The openai package does not wait out a longer Retry-After.
_LONGEST_WAIT = 120
_PROBE = "Is water wet? Answer yes or no."
_WITHOUT = {"logprobs": "there is no confidence", "temperature": "its answers can vary"}
_TOO_LONG = re.compile(r"context[ _](length|size|window)|too (long|large)|maximum model length")
# Honours SSL_CERT_FILE on loopback too, where the client ignores the environment.
_trusted_certificates = cache(httpx.create_ssl_context)


class EndpointError(BiaswatchError):
    """No prompt would get an answer now. A later call tries again."""


@dataclass(frozen=True)
class Failure:
    description: str
    status: int = 0
    # The server's own. It can quote a post, but never holds the key.
    message: str = ""
    timed_out: bool = False

    @property
    def reason(self) -> str:
        """Stored with the verdict, so it has none of the server's words."""
        return TOO_LONG if self.too_long else FAILED_CALL + self.description

    @property
    def too_long(self) -> bool:
        said = bool(_TOO_LONG.search(self.message.lower()))
        return self.status == 413 or (self.status in (400, 422, 500) and said)

    @property
    def rejected(self) -> bool:
        """The server objects to something in the request."""
        named = self.status in (403, 500, 501) and "logprobs" in self.message
        return (self.status in (400, 422) or named) and not self.too_long

    def error(self, server: str, model: str) -> BiaswatchError:
        """For a fault that every prompt would meet."""
        said, status = f"{server} {self.description}", self.status
        if status in (401, 403):
            # Without the server's words, which often show a part of the key.
            return UsageError(f"{said}; set BIASWATCH_ENDPOINT_KEY to a key that it accepts")
        if self.message:
            said += f" ({quoted(self.message, 200)})"
        if 300 <= status < 400:
            return UsageError(f"{said}, a redirect; give `endpoint` the final address")
        if 400 <= status < 500 and status not in (402, 408, 409, 429):
            return UsageError(f"{said}; check `endpoint`, and `model` {quoted(model)}")
        if self.timed_out:
            return EndpointError(f"{said}; check the server, or raise `endpoint_timeout`")
        if status == 429:
            return EndpointError(f"{said}; check the quota, or lower `endpoint_concurrency`")
        return EndpointError(f"{said}; check the server and `endpoint`")


class _BudgetSpentError(Exception):
    pass


class MeteredHttp(openai.DefaultAsyncHttpxClient):
    """Holds every request, the package's retries included, to the deadline and the budget."""

    def __init__(self, address: Address, deadline: float, budget: Callable[[], int | None]) -> None:
        try:
            super().__init__(
                follow_redirects=False,
                # So that a proxy gets no post that was meant to stay here.
                trust_env=not address.loopback,
                verify=_trusted_certificates(),
                event_hooks={"response": [self._count]},
            )
        except (ImportError, ValueError, httpx2.InvalidURL):
            raise UsageError("cannot use the proxy; give HTTPS_PROXY an http:// address") from None
        self.deadline, self._budget = deadline, budget
        self.calls = self._under_way = 0
        self._ended = asyncio.Event()

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        while (budget := self._budget()) is not None and self.calls + self._under_way >= budget:
            if self.calls >= budget:
                raise _BudgetSpentError
            # A request under way may yet fail, and leave its share.
            self._ended.clear()
            await self._ended.wait()
        self._under_way += 1
        try:
            # The package's time-outs begin anew with each byte, so a reply could drip for ever.
            async with asyncio.timeout(self.deadline):
                return await super().send(request, **options)
        finally:
            self._under_way -= 1
            self._ended.set()

    async def _count(self, response: httpx2.Response) -> None:
        self.calls += response.status_code == 200


class _OpenAI(openai.AsyncOpenAI):
    backoff: float = 1

    def platform_headers(self) -> dict[str, str]:
        """The server is told nothing about this machine."""
        return {}

    def asked_pause(self, headers: httpx2.Headers | None) -> float:
        return self._parse_retry_after_header(headers) or 0

    def _calculate_retry_timeout(
        self, remaining_retries: int, options: Any, response_headers: httpx2.Headers | None = None
    ) -> float:
        """The package has no setting for its first pause, which is half a second."""
        pause = super()._calculate_retry_timeout(remaining_retries, options, response_headers)
        return pause if self.asked_pause(response_headers) > 0 else pause * 2 * self.backoff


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


class Chat:
    """Tells a fault of one prompt from a fault of the endpoint."""

    def __init__(
        self,
        http: MeteredHttp,
        address: Address,
        model: str,
        key: str | None,
        backoff: float,
        most_malformed: int,
    ) -> None:
        self._http, self._url, self._model, self._key = http, address.url, model, key
        self._name = f"the endpoint {address.shown}"
        self._openai = _OpenAI(
            # The package insists on a key, even if the header is left out.
            api_key=key or "unused",
            base_url=address.shown,
            timeout=openai.Timeout(None, connect=_CONNECT_SECONDS),
            max_retries=ATTEMPTS - 1,
            on_retry=lambda event: self._warn(event.status_code),
            http_client=http,
        )
        self._openai.backoff, self._most_malformed = backoff, most_malformed
        self._fields = _OptionalFields(self._name)
        self._replies = self._malformed = self._timeouts = 0
        self._warn_at = 0.0

    async def ask(self, text: str, tokens: int, logprobs: bool, trial: bool) -> Reply | Failure:
        """In a `trial`, `tokens` may be more than the server allows, so a rejection is returned."""
        try:
            return await self._ask(text, tokens, logprobs, trial)
        except _BudgetSpentError:
            return Failure("was not asked, since the budget is spent")

    async def _ask(self, text: str, tokens: int, logprobs: bool, trial: bool) -> Reply | Failure:
        before, offer = self._replies, self._fields.offer(tokens, logprobs)
        result = await self._post(text, offer)
        if isinstance(result, Failure) and result.timed_out:
            # A server may have had to load the model first.
            result = await self._post(text, offer)
        if isinstance(result, Reply):
            self._malformed = self._timeouts = 0
            return result
        if result.too_long or (result.rejected and trial):
            return result
        if result.rejected and await self._refuses_some_of(offer):
            return await self._ask(text, tokens, logprobs, trial)
        self._malformed += result.status == 200
        self._timeouts += result.timed_out
        if self._timeouts >= _MOST_TIMEOUTS:
            raise result.error(self._name, self._model)
        tolerated = result.status == 200 and self._malformed < self._most_malformed
        if self._replies == before and not tolerated:
            await self._probe(offer)
        return result

    async def _probe(self, offer: _Fields) -> None:
        """A filter can turn one post away. If a harmless question fails too, all will."""
        if isinstance(probe := await self._post(_PROBE, offer), Failure):
            raise probe.error(self._name, self._model)

    async def _refuses_some_of(self, offer: _Fields) -> bool:
        """Found by trial, since an error need not name the field, and can quote a post."""
        fields = self._fields
        if untried := sorted(offer.keys() - fields.accepted - fields.refused):
            await self._probe({name: offer[name] for name in offer.keys() & fields.accepted})
        for name in untried:
            if name not in fields.accepted | fields.refused:
                probe = await self._post(_PROBE, {name: offer[name]})
                if isinstance(probe, Failure) and probe.rejected:
                    fields.refuse(name)
        return not fields.refused.isdisjoint(offer)

    async def _post(self, text: str, offer: _Fields) -> Reply | Failure:
        """Outlasts a rate limit: that often holds for a minute, or lets other prompts through."""
        backoff = self._openai.backoff
        patient_until = time.monotonic() + 60 * backoff
        while True:
            before = self._replies
            result = await self._request(text, offer)
            busy = isinstance(result, Failure) and result.status in (429, 503)
            if not busy or (before == self._replies and time.monotonic() > patient_until):
                return result
            await asyncio.sleep(8 * backoff)

    async def _request(self, text: str, offer: _Fields) -> Reply | Failure:
        request = {"model": self._model, "messages": [{"role": "user", "content": text}]}
        request |= {key: value for keys in offer.values() for key, value in keys.items()}
        try:
            # The whole address keeps its query. As bytes, since servers stray from OpenAI's types.
            body = await self._openai.post(
                self._url,
                body=request,
                cast_to=bytes,
                options={} if self._key else {"headers": {"Authorization": openai.omit}},
            )
        except TimeoutError:
            return Failure(f"gave no reply within {self._http.deadline:g} s", timed_out=True)
        except openai.APIStatusError as error:
            return self._turned_away(error)
        except openai.APIConnectionError as error:
            cause = error.__cause__
            if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
                message = self._redacted(str(cause) or type(cause).__name__)
                raise Failure("cannot be reached", 0, message).error(self._name, "") from None
            return Failure("broke off its reply")
        if not (reply := parse_reply(body)):
            return Failure("sent something other than a chat completion", 200)
        self._replies += 1
        self._fields.accepted.update(offer)
        return reply

    def _turned_away(self, error: openai.APIStatusError) -> Reply | Failure:
        status, said = error.status_code, error.body or ""
        if status == 400 and filtered(error.response.content):
            return Reply("", refused=True)
        if isinstance(said, dict):
            said = said.get("message") or said.get("detail") or said
        message = "" if str(said).startswith("<") else self._redacted(str(said))
        failure = Failure(f"answered {status}", status, message)
        if status in (401, 404, 405, 407) or 300 <= status < 400:
            raise failure.error(self._name, self._model) from None
        if (pause := self._openai.asked_pause(error.response.headers)) > _LONGEST_WAIT:
            asks = f"asks for a pause of {pause:,.0f} s; try again then"
            raise EndpointError(f"{self._name} {asks}") from None
        return failure

    def _redacted(self, message: str) -> str:
        return message.replace(self._key, "[key]") if self._key else message

    def _warn(self, status: int | None) -> None:
        if (now := time.monotonic()) >= self._warn_at:
            self._warn_at = now + 60
            fault = f"answered {status}" if status and status != 200 else "gave no reply"
            log.warning("%s %s; trying again", self._name, fault)
