"""The network of our own scorer. Training and scoring share it."""

from collections.abc import Sequence

import torch
from tokenizers import Tokenizer

from ..views import model_text

BASE_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
PAD_ID = 1
_TARGET_ID = 1193


class Encoder:
    """From views to token ids."""

    def __init__(self, tokenizer_file: str, max_tokens: int) -> None:
        self._tokenizer = Tokenizer.from_file(tokenizer_file)
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        # A post that spells out "</s>" is text like any other.
        self._tokenizer.encode_special_tokens = True
        self._room = max_tokens - 2
        assert self._tokenizer.token_to_id("▁X") == _TARGET_ID

    def __call__(self, views: Sequence[str]) -> list[list[int]]:
        encoded = self._tokenizer.encode_batch_fast([model_text(view) for view in views])
        return [self._around_target(each.ids) for each in encoded]

    def _around_target(self, ids: list[int]) -> list[int]:
        first, *body, last = ids
        middle = body.index(_TARGET_ID) if _TARGET_ID in body else 0
        start = max(0, min(middle - self._room // 2, len(body) - self._room))
        return [first, *body[start : start + self._room], last]


def padded(rows: Sequence[list[int]]) -> torch.Tensor:
    width = max(map(len, rows))
    return torch.tensor([row + [PAD_ID] * (width - len(row)) for row in rows])


def pooled(states: torch.Tensor, ids: torch.Tensor) -> torch.Tensor:
    """The mean over all tokens, beside the mean over the target's, or over all if it has none."""
    real, target = ids != PAD_ID, ids == _TARGET_ID
    target = torch.where(target.any(1, keepdim=True), target, real)
    weights = torch.stack([real, target], 1).to(states.dtype)
    return ((weights / weights.sum(2, keepdim=True)) @ states).flatten(1)
