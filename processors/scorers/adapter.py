"""What training changed in a base model, and the files of that model. Needs no torch.

A layer is stored as LoRA's two thin matrices or, where it was pruned, whole.
"""

import copy
import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors import safe_open

from ..core.errors import BiaswatchError, UsageError, first_line
from .hub import cached_first

SENTIMENT = Path(__file__).with_name("sentiment.safetensors")
ATTITUDE = Path(__file__).with_name("attitude.safetensors")


class Adapter:
    def __init__(self, path: Path) -> None:
        try:
            with safe_open(path, "numpy") as file:
                metadata = file.metadata()
                self.base: str = metadata["base"]
                self.base_revision: str = metadata["revision"]
                self.depth = int(metadata["depth"])
                # The most that it reads of a text.
                self.tokens = int(metadata.get("tokens", 128))
                self._weights = {k: file.get_tensor(k).astype(np.float32) for k in file.keys()}  # noqa: SIM118
                self.head = self._weights["head"]
        except Exception as error:
            raise UsageError(f"{path} is not an adapter: {first_line(error)}") from error
        # The adapter names the base's revision, so its digest stands for both.
        self.revision = hashlib.sha256(path.read_bytes()).hexdigest()[:40]

    def undone(self) -> "Adapter":
        """The base model as it was before training."""
        base = copy.copy(self)
        base._weights, base.revision = {}, self.base_revision
        return base

    def changes(self, base: Callable[[str], np.ndarray]) -> Iterator[tuple[str, np.ndarray]]:
        """The name and the value of each tensor that differs from the `base` model's."""
        for key, value in self._weights.items():
            if (layer := key.removesuffix(".lora_A")) != key:
                # In float64, so that the order in which a machine adds up leaves no trace.
                change = self._weights[f"{layer}.lora_B"].astype(float) @ value.astype(float)
                yield f"{layer}.weight", base(f"{layer}.weight") + change.astype(np.float32)
            elif key.endswith((".weight", ".bias")):
                yield key, value

    def calibration(self, layer: str) -> np.ndarray | None:
        """A pruned layer has its own."""
        return self._weights.get(f"{layer}.calibration")

    def base_file(self, name: str) -> str:
        with self.fetching():
            return cached_first(
                hf_hub_download, self.base, revision=self.base_revision, filename=name
            )

    @contextmanager
    def fetching(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            raise BiaswatchError(
                f"cannot fetch {self.base}, the base of the default scorer "
                f"({first_line(error)}); check the network, or copy it into the Hugging Face cache"
            ) from error
