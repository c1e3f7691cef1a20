"""Gets one reply from an endpoint, and tells one prompt's fault from the endpoint's."""

import asyncio
import logging
import random
import re
import time
from dataclasses import dataclass
from typing import Any

from ..errors import BiaswatchError, UsageError, quoted
from .endpoint_http import Line, Response
from .endpoint_replies import Reply, parse_reply
from .model import FAILED_CALL

log = logging.getLogger(__name__)

ATTEMPTS = 4
# So many prompts with broken or late replies point to the endpoint, and not to the prompts.
MOST_IN_A_ROW = 20
_LONGEST_WAIT = 120
_PROBE = "Is water wet? Answer yes or no."
_TOO_LONG = re.compile(r"context[ _](length|size|window)|too (long|large)|maximum model length")


class EndpointError(BiaswatchError):
    """No prompt would get an answer now. A later call tries again."""


@dataclass(frozen=True)
class Failure:
    # Stored with the verdict, so it has none of the server's words.
    reason: str
    response: Response

    @property
    def too_long(self) -> bool:
        status, words = self.response.status, self.response.words.lower()
        return status == 413 or (status in (400, 422, 500) and bool(_TOO_LONG.search(words)))


class Chat:
    def __init__(self, line: Line, model: str, backoff: float) -> None:
        self._line, self._model, self._backoff = line, model, backoff
        self._name = f"the endpoint {line.address.shown}"
        self._refused: set[str] = set()
        self._replies = self._broken = self._late = 0
        self._resume_at = self._warn_at = 0.0

    async def ask(self, text: str, tokens: int, logprobs: bool) -> Reply | Failure:
        before = self._replies
        result = await self._retried(text, tokens, logprobs)
        if isinstance(result, Reply):
            self._broken = self._late = 0
            return result
        response = result.response
        self._broken += response.status == 200
        self._late += response.timed_out
        if response.unreachable or self._late >= MOST_IN_A_ROW:
            raise self._stop(response)
        bearable = result.too_long or (response.status == 200 and self._broken < MOST_IN_A_ROW)
        if not bearable and self._replies == before:
            # A filter can turn one post away. If a harmless question fails too, all will.
            probe = await self._retried(_PROBE, tokens, logprobs, probing=True)
            if isinstance(probe, Failure):
                raise self._stop(probe.response)
        return result

    async def _retried(
        self, text: str, tokens: int, logprobs: bool, probing: bool = False
    ) -> Reply | Failure:
        attempt, timeouts = 0, int(probing)
        while True:
            while (pause := self._resume_at - time.monotonic()) > 0:
                await asyncio.sleep(pause)
            request = self._request(text, tokens, logprobs)
            response = await self._line.post(request)
            status = response.status
            if status == 200 and (reply := parse_reply(response.body)):
                self._replies += 1
                return reply
            if status in (400, 422) and self._drops_a_field(request, response.words):
                continue
            if status in (401, 404, 405, 407) or (status and 300 <= status < 400):
                raise self._stop(response)
            failure = Failure(FAILED_CALL + _what(response), response)
            attempt, timeouts = attempt + 1, timeouts + response.timed_out
            passing = status in (None, 200, 408, 409, 429) or (status or 0) >= 500
            if not passing or failure.too_long or attempt == ATTEMPTS or timeouts > 1:
                return failure
            await self._wait(response, attempt)

    async def _wait(self, response: Response, attempt: int) -> None:
        asked = response.retry_after or 0
        if asked > _LONGEST_WAIT:
            raise EndpointError(f"{self._name} asks for a pause of {asked:,.0f} s; try again then")
        if (now := time.monotonic()) >= self._warn_at:
            self._warn_at = now + 60
            log.warning("%s %s; trying again", self._name, _what(response))
        # A rate limit holds for the other requests too, and often lasts a minute.
        growth = 4 if response.status == 429 and response.retry_after is None else 2
        self._resume_at = max(self._resume_at, now + asked)
        await asyncio.sleep(self._backoff * growth ** (attempt - 1) * random.uniform(1, 1.5))

    def _request(self, text: str, tokens: int, logprobs: bool) -> dict[str, Any]:
        request: dict[str, Any] = {
            "model": self._model,
            "messages": [{"role": "user", "content": text}],
            "stream": False,
            "max_completion_tokens" if "max_tokens" in self._refused else "max_tokens": tokens,
        }
        if "temperature" not in self._refused:
            request["temperature"] = 0
        if logprobs and "logprobs" not in self._refused:
            request |= {"logprobs": True, "top_logprobs": 10}
        return request

    def _drops_a_field(self, request: dict[str, Any], words: str) -> bool:
        """Each pattern is narrow, since an error can quote a post that uses the word."""
        if request["messages"][0]["content"][:40] in words:
            return False
        for field, sign, effect in (
            ("logprobs", r"logprobs", "there is no confidence"),
            ("max_tokens", r"(?i)(unsupported|not supported).*max_completion_tokens", ""),
            ("temperature", r"['\"`]temperature['\"`]", "its answers can vary"),
        ):
            if field in request and re.search(sign, words[:1000]):
                if effect and field not in self._refused:
                    log.warning("%s refuses the field %s, so %s", self._name, field, effect)
                self._refused.add(field)
                return True
        return False

    def _stop(self, response: Response) -> BiaswatchError:
        status = response.status or 0
        # A refusal of a key often shows a part of it.
        words = response.words and status and status not in (401, 403)
        said = f"{self._name} {_what(response)}"
        said += f" ({self._line.shown(response.words)})" if words else ""
        if status in (401, 403):
            return UsageError(f"{said}; set BIASWATCH_ENDPOINT_KEY to a key that it accepts")
        if 300 <= status < 400:
            return UsageError(f"{said}, a redirect; give --endpoint the final address")
        if 400 <= status < 500 and status not in (402, 408, 409, 429):
            return UsageError(f"{said}; check --endpoint, and --model {quoted(self._model)}")
        if response.timed_out:
            return EndpointError(f"{said}; check the server, or raise --endpoint-timeout")
        if status == 429:
            return EndpointError(f"{said}; check the quota, or lower --endpoint-concurrency")
        return EndpointError(f"{said}; check the server and --endpoint")


def _what(response: Response) -> str:
    if response.status == 200:
        return "sent something other than a chat completion"
    return f"answered {response.status}" if response.status else response.words
