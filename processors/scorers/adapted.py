"""Our own scorer: a multilingual encoder from the hub, with the adapter in this package."""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import hf_hub_download
from safetensors import safe_open

from ..errors import BiaswatchError, UsageError, first_line
from .base import Scorer, Shares
from .devices import BATCH_TOKENS, choose_device, in_batches
from .hub import cached_first
from .network import PAD_ID, Encoder, padded, pooled

ADAPTER = Path(__file__).with_name("adapter.safetensors")

_MAX_TOKENS = 128


class Adapted(Scorer):
    aimed = True

    def __init__(self, name: str, device: str = "auto", adapter: Path = ADAPTER) -> None:
        self.name = name
        self._device = choose_device(device)
        self.device = str(self._device)
        about, weights = _read(adapter)
        # The adapter names the base's revision, so its digest stands for both.
        self.revision = hashlib.sha256(adapter.read_bytes()).hexdigest()[:40]
        options = {"revision": about["revision"]}
        try:
            tokenizer = cached_first(hf_hub_download, about["base"], options | _TOKENIZER)
            options |= {"num_hidden_layers": int(about["depth"])}
            model = cached_first(_load_base, about["base"], options)
        except Exception as error:
            raise BiaswatchError(
                f"cannot fetch {about['base']}, the base of the default scorer "
                f"({first_line(error)}); check the network, or copy it into the Hugging Face cache"
            ) from error
        self._encoder = Encoder(tokenizer, _MAX_TOKENS)
        for key in weights:
            if key.endswith(".lora_A"):
                layer = key.removesuffix(".lora_A")
                model.get_submodule(layer).weight.data += weights[f"{layer}.lora_B"] @ weights[key]
        self._model = model.to(self._device).eval()
        self._head = weights["head"].to(self._device)

    def _batches(self, views: list[str]) -> Iterator[dict[int, Shares]]:
        return in_batches(self._encoder(views), BATCH_TOKENS[self._device.type], self._classify)

    def _classify(self, tokens: list[list[int]]) -> torch.Tensor:
        ids = padded(tokens).to(self._device)
        features = pooled(self._model(ids, ids != PAD_ID).last_hidden_state, ids)
        return (features @ self._head[:, :-1].T + self._head[:, -1]).softmax(-1)


_TOKENIZER = {"filename": "tokenizer.json"}


def _read(adapter: Path) -> tuple[dict[str, Any], dict[str, torch.Tensor]]:
    try:
        with safe_open(adapter, "pt") as file:
            about = {key: file.metadata()[key] for key in ("base", "revision", "depth")}
            return about, {key: file.get_tensor(key).float() for key in file.keys()}  # noqa: SIM118
    except Exception as error:
        raise UsageError(f"{adapter} is not an adapter: {first_line(error)}") from error


def _load_base(name: str, **options: Any) -> Any:
    return transformers.BertModel.from_pretrained(
        name, dtype=torch.float32, add_pooling_layer=False, **options
    )
