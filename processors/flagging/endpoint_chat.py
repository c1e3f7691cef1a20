"""Gets one reply from an endpoint, and tells one prompt's fault from the endpoint's."""

import asyncio
import logging
import random
import time
from typing import Any

from .endpoint_failures import EndpointError, Failure
from .endpoint_fields import Fields, Offer
from .endpoint_http import Line, Response
from .endpoint_replies import Reply, parse_reply

log = logging.getLogger(__name__)

ATTEMPTS = 4
# So many prompts in a row with such replies point to the endpoint, and not to the prompts.
MOST_LATE, MOST_BROKEN = 20, 500
_LONGEST_WAIT = 120
_PROBE = "Is water wet? Answer yes or no."


class Chat:
    def __init__(self, line: Line, model: str, backoff: float) -> None:
        self._line, self._model, self._backoff = line, model, backoff
        self._name = f"the endpoint {line.address.shown}"
        self._fields = Fields(self._name)
        self._replies = self._broken = self._late = 0
        self._resume_at = self._warn_at = 0.0

    async def ask(self, text: str, tokens: int, logprobs: bool) -> Reply | Failure:
        before, offer = self._replies, self._fields.offer(tokens, logprobs)
        result = await self._retried(text, offer)
        if isinstance(result, Failure):
            if result.refusal and await self._refuses_some_of(offer):
                return await self.ask(text, tokens, logprobs)
            response = result.response
            self._broken += response.status == 200
            self._late += response.timed_out
            if response.unreachable or self._late >= MOST_LATE:
                raise result.error(self._line, self._model)
            if result.too_long or (response.status == 200 and self._broken < MOST_BROKEN):
                return result
            if self._replies == before:
                await self._probe(offer)
            if result.passing and response.status != 200 and not response.timed_out:
                # The endpoint works now, and may have been down for just this prompt's tries.
                result = await self._retried(text, offer, attempts=1)
        if isinstance(result, Reply):
            self._broken = self._late = 0
        return result

    async def _probe(self, offer: Offer) -> None:
        """A filter can turn one post away. If a harmless question fails too, all will."""
        if isinstance(probe := await self._retried(_PROBE, offer, timeouts=1), Failure):
            raise probe.error(self._line, self._model)

    async def _refuses_some_of(self, offer: Offer) -> bool:
        """Found by trial, since an error need not name the field, and can quote a post."""
        fields = self._fields
        if untried := sorted(offer.keys() - fields.accepted - fields.refused):
            await self._probe({name: offer[name] for name in offer.keys() & fields.accepted})
        for name in untried:
            if name not in fields.accepted | fields.refused:
                probe = await self._retried(_PROBE, {name: offer[name]}, timeouts=1)
                if isinstance(probe, Failure) and probe.refusal:
                    fields.refuse(name)
        return not fields.refused.isdisjoint(offer)

    async def _retried(
        self, text: str, offer: Offer, attempts: int = ATTEMPTS, timeouts: int = 2
    ) -> Reply | Failure:
        request: dict[str, Any] = {"model": self._model}
        request["messages"] = [{"role": "user", "content": text}]
        request |= {key: value for keys in offer.values() for key, value in keys.items()}
        attempt, seen = 0, self._replies
        while True:
            while (pause := self._resume_at - time.monotonic()) > 0:
                await asyncio.sleep(pause)
            response = await self._line.post(request)
            status = response.status
            if status == 200 and (reply := parse_reply(response.body)):
                self._replies += 1
                self._fields.accepted.update(offer)
                return reply
            failure = Failure(response)
            if status in (401, 404, 405, 407) or (status and 300 <= status < 400):
                raise failure.error(self._line, self._model)
            if status in (429, 503) and seen < self._replies:
                # A busy server that answers others will get round to this prompt.
                attempt, seen = 0, self._replies
            attempt, timeouts = attempt + 1, timeouts - response.timed_out
            # Asking again did not mend the malformed replies to the last prompts.
            futile = status == 200 and self._broken > 1
            if not failure.passing or futile or attempt == attempts or not timeouts:
                return failure
            await self._wait(response, attempt)

    async def _wait(self, response: Response, attempt: int) -> None:
        asked = response.retry_after or 0
        if asked > _LONGEST_WAIT:
            raise EndpointError(f"{self._name} asks for a pause of {asked:,.0f} s; try again then")
        if (now := time.monotonic()) >= self._warn_at:
            self._warn_at = now + 60
            log.warning("%s %s; trying again", self._name, Failure(response).what)
        # A rate limit holds for the other requests too, and often lasts a minute.
        growth = 4 if response.status == 429 and response.retry_after is None else 2
        self._resume_at = max(self._resume_at, now + asked)
        await asyncio.sleep(self._backoff * growth ** (attempt - 1) * random.uniform(1, 1.5))
