"""The optional fields of a request, and which of them a server has turned out to refuse."""

import logging
from typing import Any

log = logging.getLogger(__name__)

# By name, the keys that stand or fall together.
Offer = dict[str, dict[str, Any]]

_WITHOUT = {"logprobs": "there is no confidence", "temperature": "its answers can vary"}


class Fields:
    def __init__(self, server: str) -> None:
        self._server = server
        self.accepted: set[str] = set()
        self.refused: set[str] = set()

    def offer(self, tokens: int, logprobs: bool) -> Offer:
        limit = "max_completion_tokens" if "max_tokens" in self.refused else "max_tokens"
        every: Offer = {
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
