"""A request that got no chat completion: what kind of fault that is, and what to tell the user."""

import re
from dataclasses import dataclass

from ..errors import BiaswatchError, UsageError, quoted
from .endpoint_http import Line, Response
from .model import FAILED_CALL

_TOO_LONG = re.compile(r"context[ _](length|size|window)|too (long|large)|maximum model length")


class EndpointError(BiaswatchError):
    """No prompt would get an answer now. A later call tries again."""


@dataclass(frozen=True)
class Failure:
    response: Response

    @property
    def what(self) -> str:
        if (status := self.response.status) == 200:
            return "sent something other than a chat completion"
        return f"answered {status}" if status else self.response.words

    @property
    def reason(self) -> str:
        """Stored with the verdict, so it has none of the server's words."""
        return "the prompt is too long for the model" if self.too_long else FAILED_CALL + self.what

    @property
    def too_long(self) -> bool:
        status, words = self.response.status, self.response.words.lower()
        return status == 413 or (status in (400, 422, 500) and bool(_TOO_LONG.search(words)))

    @property
    def refusal(self) -> bool:
        """The server objects to something in the request."""
        status, words = self.response.status, self.response.words
        objects = status in (400, 422) or (status in (403, 500, 501) and "logprobs" in words)
        return objects and not self.too_long

    @property
    def passing(self) -> bool:
        status = self.response.status
        transient = status is None or status in (200, 408, 409, 429) or status >= 500
        return transient and not self.too_long

    def error(self, line: Line, model: str) -> BiaswatchError:
        """For a fault that every prompt would meet."""
        response, status = self.response, self.response.status or 0
        said = f"the endpoint {line.address.shown} {self.what}"
        if status in (401, 403):
            # Without the server's words, which often show a part of the key.
            return UsageError(f"{said}; set BIASWATCH_ENDPOINT_KEY to a key that it accepts")
        if status and response.words:
            said += f" ({line.shown(response.words)})"
        if 300 <= status < 400:
            return UsageError(f"{said}, a redirect; give --endpoint the final address")
        if 400 <= status < 500 and status not in (402, 408, 409, 429):
            return UsageError(f"{said}; check --endpoint, and --model {quoted(model)}")
        if response.timed_out:
            return EndpointError(f"{said}; check the server, or raise --endpoint-timeout")
        if status == 429:
            return EndpointError(f"{said}; check the quota, or lower --endpoint-concurrency")
        return EndpointError(f"{said}; check the server and --endpoint")
