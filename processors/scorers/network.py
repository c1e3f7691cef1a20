"""Our own scorer's network in torch: the float32 reference, and the path for CUDA."""

from collections.abc import Iterator, Sequence

import torch
import transformers

from .adapter import Adapter
from .base import Shares
from .batching import Batcher, FixedBatcher
from .devices import to_device
from .hub import cached_first, quiet_transformers
from .tokenizer import PAD_ID, TARGET_ID


class TorchNetwork:
    def __init__(self, adapter: Adapter, device: str, precision: str) -> None:
        with adapter.fetching(), quiet_transformers():
            model = cached_first(
                transformers.BertModel.from_pretrained,
                adapter.base,
                revision=adapter.base_revision,
                num_hidden_layers=adapter.depth,
                dtype=torch.float32,
                add_pooling_layer=False,
            )
        for name, value in adapter.changes(lambda name: model.get_parameter(name).data.numpy()):
            model.get_parameter(name).data = torch.from_numpy(value)
        self.model = to_device(model.to(getattr(torch, precision)), device)
        self._head = torch.from_numpy(adapter.head).to(device)
        self._device = device
        self.batcher = FixedBatcher(device, PAD_ID) if precision == "float16" else Batcher(device)

    def __call__(self, tokens: list[list[int]]) -> Iterator[dict[int, Shares]]:
        return self.batcher(tokens, self.classify)

    def classify(self, tokens: list[list[int]]) -> torch.Tensor:
        ids = padded(tokens).to(self._device)
        return self.shares(pooled(self.model(ids, ids != PAD_ID).last_hidden_state.float(), ids))

    def shares(self, features: torch.Tensor) -> torch.Tensor:
        return (features @ self._head[:, :-1].T + self._head[:, -1]).softmax(-1)


def padded(rows: Sequence[list[int]]) -> torch.Tensor:
    width = max(map(len, rows))
    return torch.tensor([row + [PAD_ID] * (width - len(row)) for row in rows])


def pooled(states: torch.Tensor, ids: torch.Tensor) -> torch.Tensor:
    """The mean over all tokens, beside the mean over the target's, or over all if it has none."""
    real, target = ids != PAD_ID, ids == TARGET_ID
    target = torch.where(target.any(1, keepdim=True), target, real)
    weights = torch.stack([real, target], 1).to(states.dtype)
    return ((weights / weights.sum(2, keepdim=True)) @ states).flatten(1)
