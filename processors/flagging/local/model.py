"""A transformers model on this machine: sequence-to-sequence, or causal with a chat template."""

import math
import threading
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

import torch
import transformers
from transformers.activations import NewGELUActivation

from ...core.batching import threads
from ...scorers.batching import Batcher, Run
from ...scorers.devices import choose_device, to_device
from ...scorers.hub import Checkpoint, loading
from ..model import (
    DEFAULT_MODEL,
    DEFAULT_REVISION,
    Answer,
    Generation,
    LanguageModel,
    Prompt,
)
from .network import Network
from .tokens import Encoded, PromptTokenizer

# Raise it with any change to tokens or decoding that can change an answer.
_DECODING = 2
_MOST_TOKENS = 2048
# A chat model that gives the options less than this was about to refuse, or to think aloud.
_LEAST_CHANCE = 0.01


class LocalModel(LanguageModel):
    def __init__(self, name: str = DEFAULT_MODEL, device: str = "auto") -> None:
        self.name = name
        self.device = choose_device(device)
        pinned = f"{name}@{DEFAULT_REVISION}" if name == DEFAULT_MODEL else name
        torch.set_num_threads(threads())
        with loading(pinned, "language model", "model", "an instruction-tuned model") as checkpoint:
            tokenizer, network = _load(checkpoint, self.device)
        self.revision = checkpoint.revision
        self._network = Network(to_device(network, self.device), tokenizer.eos_token_id)
        config, chat = network.config.get_text_config(), not network.config.is_encoder_decoder
        most = min(getattr(config, "max_position_embeddings", _MOST_TOKENS), _MOST_TOKENS)
        self._tokens = PromptTokenizer(tokenizer, chat, min(tokenizer.model_max_length, most), most)
        self._least = math.log(_LEAST_CHANCE) if chat else -math.inf
        # A folder's revision does not cover its chat template.
        frame = f" {self._tokens.frame!r}" if chat else ""
        self.identity = f"local {_DECODING} {self.revision} {network.dtype}{frame}"
        self._choosing, self._writing = Batcher(self.device), Batcher(self.device)
        if self.device == "cpu":
            # Each step of a decoder reads all its weights, however few rows it has.
            self._choosing.budget, self._writing.budget = (1024, 4096) if chat else (4096, 8192)
        self._busy = threading.Lock()

    def write(self, prompts: Sequence[Prompt], most_tokens: int) -> list[Generation]:
        with self._busy:
            encoded = [self._tokens.prompt(each, most_tokens) for each in prompts]
            rows = _run(self._writing, encoded, lambda ids: self._network.write(ids, most_tokens))
            return [self._generation(row, each) for row, each in zip(rows, encoded, strict=True)]

    def choose(self, prompts: Sequence[Prompt], options: Sequence[str]) -> list[Answer]:
        with self._busy:
            spelled = self._tokens.options(options, self._network.ends[0])
            longest = max(len(ids) for each in spelled for ids in each)
            encoded = [self._tokens.prompt(each, longest) for each in prompts]
            rows = _run(
                self._choosing, encoded, lambda ids: self._network.likelihoods(ids, spelled)
            )
        return [_answer(row, each, self._least) for row, each in zip(rows, encoded, strict=True)]

    def close(self) -> None:
        self._network.closed.set()

    def _generation(self, row: list[int], encoded: Encoded) -> Generation:
        ids = list(takewhile(lambda token: token not in self._network.ends, row))
        text, cut_off = self._tokens.text(ids), 0 < len(ids) == len(row)
        reason = "" if text else encoded.reason or "the model wrote nothing"
        return Generation(text or None, reason, cut_off=cut_off)


def _run(batcher: Batcher, encoded: list[Encoded], run: Run) -> list[Any]:
    """An empty row for each prompt that cannot be read."""
    distinct = list(dict.fromkeys(tuple(each.ids) for each in encoded if each.ids))
    results: dict[tuple[int, ...], Any] = {(): []}
    for batch in batcher([list(ids) for ids in distinct], run):
        results |= {distinct[index]: row for index, row in batch.items()}
    return [results[tuple(each.ids)] for each in encoded]


def _load(checkpoint: Checkpoint, device: str) -> tuple[Any, Any]:
    """The tokenizer and the network."""
    config = checkpoint.load(transformers.AutoConfig.from_pretrained)
    tokenizer = checkpoint.tokenizer()
    if not tokenizer.is_fast:
        raise ValueError("it has no tokenizer.json")
    if config.is_encoder_decoder:
        # In float32 on any device, since T5 overflows in float16.
        network = checkpoint.model(transformers.AutoModelForSeq2SeqLM)
    elif tokenizer.chat_template:
        # A template that cannot take a lone user's turn fails here, and not later.
        tokenizer.apply_chat_template([{"role": "user", "content": "?"}], tokenize=False)
        # A large chat model fits a GPU only in its own format.
        dtype = "float32" if device == "cpu" else "auto"
        network = checkpoint.model(transformers.AutoModelForCausalLM, dtype=dtype)
    else:
        raise ValueError("it is neither sequence-to-sequence nor has it a chat template")
    for module in list(network.modules()):
        # The same formula, in one pass over the numbers instead of eight.
        if isinstance(getattr(module, "act", None), NewGELUActivation):
            module.act = torch.nn.GELU("tanh")
    return tokenizer, network


def _answer(row: list[float], encoded: Encoded, least: float) -> Answer:
    if not row or not all(map(math.isfinite, row)):
        return Answer(None, None, encoded.reason or "the model's arithmetic overflowed")
    logs = torch.tensor(row, dtype=torch.float64)
    if logs.logsumexp(0) < least:
        return Answer(None, None, "the model would not begin its reply with one of the answers")
    return Answer(tuple(logs.softmax(0).tolist()), row.index(max(row)), "", encoded.shortened)
