"""A batch of prompts that a network has read, and that it can continue token by token."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

_GROUP_TOKENS = 1024


class Pass(ABC):
    # For each row, those of the first token of the answer.
    logits: Tensor
    _cache: Any = None

    def __init__(self, network: Any, check: Callable[[], None]) -> None:
        """`check` raises once the work is no longer wanted."""
        self._network, self._check = network, check

    @abstractmethod
    def advance(self, tokens: Tensor) -> Tensor:
        """Appends tokens to each row, and gives the logits that follow each of them."""

    @abstractmethod
    def keep(self, rows: Tensor) -> None:
        """Goes on with these rows. One that is named twice is copied."""

    def _padded(self, rows: list[list[int]], side: str) -> tuple[Tensor, Tensor]:
        # Any id will do as padding, since the mask hides it.
        ids = pad_sequence([torch.tensor(row) for row in rows], True, -1, side)
        ids = ids.to(self._network.device)
        return ids.clamp(min=0), (ids >= 0).long()


class EncoderDecoderPass(Pass):
    def __init__(self, network: Any, rows: list[list[int]], check: Callable[[], None]) -> None:
        super().__init__(network, check)
        states: list[Tensor] = []
        for group in _of_like_length(rows, network.device.type == "cpu"):
            check()
            ids, mask = self._padded(group, "right")
            states += network.get_encoder()(input_ids=ids, attention_mask=mask).last_hidden_state
        self._states, self._mask = pad_sequence(states, True), self._padded(rows, "right")[1]
        start = network.generation_config.decoder_start_token_id
        self.logits = self.advance(torch.full((len(rows), 1), start, device=network.device))[:, -1]

    def advance(self, tokens: Tensor) -> Tensor:
        self._check()
        output = self._network(
            encoder_outputs=(self._states,),
            attention_mask=self._mask,
            decoder_input_ids=tokens,
            past_key_values=self._cache,
            use_cache=True,
        )
        self._cache = output.past_key_values
        return output.logits.float()

    def keep(self, rows: Tensor) -> None:
        self._cache.reorder_cache(rows)
        self._states, self._mask = self._states[rows], self._mask[rows]


class CausalPass(Pass):
    def __init__(self, network: Any, rows: list[list[int]], check: Callable[[], None]) -> None:
        super().__init__(network, check)
        ids, self._mask = self._padded(rows, "left")
        self.logits = self._read(ids, 1)[:, -1]

    def advance(self, tokens: Tensor) -> Tensor:
        self._mask = torch.cat([self._mask, torch.ones_like(tokens)], 1)
        return self._read(tokens, tokens.shape[1])

    def keep(self, rows: Tensor) -> None:
        self._cache.reorder_cache(rows)
        self._mask = self._mask[rows]

    def _read(self, tokens: Tensor, wanted: int) -> Tensor:
        self._check()
        output = self._network(
            input_ids=tokens,
            attention_mask=self._mask,
            position_ids=(self._mask.cumsum(1) - 1).clamp(min=0)[:, -tokens.shape[1] :],
            past_key_values=self._cache,
            use_cache=True,
            logits_to_keep=wanted,
        )
        self._cache = output.past_key_values
        return output.logits.float()


def _of_like_length(rows: list[list[int]], on_cpu: bool) -> Iterator[list[list[int]]]:
    """The decoder is cheap only in large batches, but the encoder pays for their padding.
    The rows come longest first."""
    group: list[list[int]] = []
    for row in rows:
        if on_cpu and group:
            width = len(group[0])
            if len(row) < 0.92 * width or (len(group) + 1) * width > _GROUP_TOKENS:
                yield group
                group = []
        group.append(row)
    yield group
