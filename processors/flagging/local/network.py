"""A transformers network on batches of token ids: greedy writing, and the likelihood of answers."""

import threading
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import GenerationConfig, StoppingCriteria, StoppingCriteriaList
from transformers.modeling_outputs import BaseModelOutput

from ..model import ModelClosedError

_GROUP_TOKENS = 1024


class _UntilClosed(StoppingCriteria):
    def __init__(self, closed: threading.Event) -> None:
        self._closed = closed

    def __call__(self, input_ids: Tensor, scores: Any, **_: Any) -> Any:
        return torch.full_like(input_ids[:, 0], self._closed.is_set(), dtype=torch.bool)


class Network:
    def __init__(self, network: Any, end: int | None) -> None:
        """`end` is the tokenizer's end token, which the network's own list can lack."""
        self._network, self.closed = network, threading.Event()
        self._chat = not network.config.is_encoder_decoder
        stated = network.generation_config
        ends = stated.eos_token_id
        ends = [end, *(ends if isinstance(ends, list) else [ends])]
        self.ends = [each for each in ends if each is not None]
        # Replaced whole, since `generate` takes from it every setting that a call leaves open.
        network.generation_config = GenerationConfig(
            decoder_start_token_id=stated.decoder_start_token_id,
            eos_token_id=self.ends,
            pad_token_id=self.ends[0],
            # Greedy decoding falls into loops. But for a chat model the ban would count the
            # prompt, whose phrases it must be able to repeat.
            no_repeat_ngram_size=0 if self._chat else 3,
        )

    def write(self, rows: list[list[int]], most_tokens: int) -> Tensor:
        """Each row's new tokens. One that ends early is filled up with an end token."""
        inputs = self._inputs(rows)
        written = self._network.generate(
            **inputs,
            max_new_tokens=most_tokens,
            stopping_criteria=StoppingCriteriaList([_UntilClosed(self.closed)]),
        )
        self._check()
        return written[:, inputs["input_ids"].shape[1] if self._chat else 1 :]

    def likelihoods(self, rows: list[list[int]], options: list[list[tuple[int, ...]]]) -> Tensor:
        """The log of the chance that each row's answer begins with a spelling of each option."""
        inputs, logs = self._inputs(rows), dict[tuple[int, ...], Tensor]()
        spellings = sorted((ids for each in options for ids in each), key=len, reverse=True)
        for longest in spellings:
            if longest not in logs:
                # One pass also scores every spelling that branches off this one at its last token.
                steps = self._logits(inputs, longest[:-1]).float().log_softmax(-1)
                for ids in spellings:
                    if ids[:-1] == longest[: len(ids) - 1]:
                        logs[ids] = steps[:, range(len(ids)), list(ids)].sum(1)
        totals = [torch.stack([logs[ids] for ids in each]).logsumexp(0) for each in options]
        return torch.stack(totals, 1)

    def _logits(self, inputs: dict[str, Any], begun: tuple[int, ...]) -> Tensor:
        """Those at the start of the answer, and after each token that it has `begun` with."""
        self._check()
        mask = inputs["attention_mask"]
        start = [] if self._chat else [self._network.generation_config.decoder_start_token_id]
        fed = mask.new_tensor([*start, *begun]).repeat(len(mask), 1)
        if not self._chat:
            return self._network(**inputs, decoder_input_ids=fed, use_cache=False).logits
        mask = torch.cat([mask, torch.ones_like(fed)], 1)
        return self._network(
            input_ids=torch.cat([inputs["input_ids"], fed], 1),
            attention_mask=mask,
            position_ids=(mask.cumsum(1) - 1).clamp(min=0),
            use_cache=False,
            logits_to_keep=len(begun) + 1,
        ).logits[:, -len(begun) - 1 :]

    def _inputs(self, rows: list[list[int]]) -> dict[str, Any]:
        self._check()
        inputs = self._padded(rows)
        if self._chat:
            return inputs
        states: list[Tensor] = []
        for group in _of_like_length(rows, self._network.device.type == "cpu"):
            self._check()
            states += self._network.get_encoder()(**self._padded(group)).last_hidden_state
        encoded: Any = pad_sequence(states, True)
        return {
            "encoder_outputs": BaseModelOutput(encoded),
            "attention_mask": inputs["attention_mask"],
        }

    def _padded(self, rows: list[list[int]]) -> dict[str, Any]:
        side = "left" if self._chat else "right"
        ids = pad_sequence([torch.tensor(row) for row in rows], True, -1, side)
        ids = ids.to(self._network.device)
        # Any id will do as padding, since the mask hides it.
        return {"input_ids": ids.clamp(min=0), "attention_mask": (ids >= 0).long()}

    def _check(self) -> None:
        if self.closed.is_set():
            raise ModelClosedError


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
