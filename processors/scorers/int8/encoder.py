"""The encoder in 8-bit integers: products in ONNX Runtime, and our kernels in between.

Texts lie end to end with no padding, and no step mixes two, so each gets just what it would alone.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnxruntime

from . import kernels

Arrays = Mapping[str, np.ndarray]


class Int8Encoder:
    def __init__(self, arrays: Arrays, depth: int) -> None:
        """`arrays` are those of `conversion.converted`."""
        self._norm, self._epsilon = arrays["norm"], float(arrays["epsilon"][0])
        parts = ("attend", "mix", "widen", "narrow")
        self._layers = [[_Linear(arrays, f"{n}.{p}") for p in parts] for n in range(depth)]

    def __call__(self, states: np.ndarray, ends: np.ndarray, is_target: np.ndarray) -> np.ndarray:
        """From the tokens' embeddings, which it overwrites, to each text's pooled features."""
        kernels.normalise(states, self._norm, self._epsilon)
        for attend, mix, widen, narrow in self._layers:
            mixed = np.empty((len(states), mix.width), np.float32)
            kernels.attend(*attend(states), ends, mixed)
            kernels.add_and_normalise(*mix(mixed), states, mix.norm, self._epsilon)
            narrowed = narrow(*widen(states), kernel=kernels.activate)
            kernels.add_and_normalise(*narrowed, states, narrow.norm, self._epsilon)
        kernels.pool(states, ends, is_target, means := np.zeros((len(ends), 2, states.shape[1])))
        return means.reshape(len(ends), -1)


class _Linear:
    def __init__(self, arrays: Arrays, name: str) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        # Each graph would otherwise keep memory of its own, cold by the time it runs again.
        options.enable_mem_pattern = options.enable_cpu_mem_arena = False
        options.log_severity_level = 3
        graph, providers = arrays[f"{name}.graph"].tobytes(), ["CPUExecutionProvider"]
        self._product = onnxruntime.InferenceSession(graph, options, providers)
        self._inputs, self._outputs = arrays[f"{name}.inputs"], arrays[f"{name}.outputs"]
        self.width, self.norm = self._inputs.shape[1], arrays.get(f"{name}.norm")

    def __call__(self, *given: np.ndarray, kernel: Any = kernels.quantise) -> tuple[Any, ...]:
        """Gives whole sums, and the scales by which the next kernel turns them into outputs."""
        whole = np.empty((len(given[0]), self.width), np.uint8)
        scales = np.empty((len(whole), 2), np.float32)
        kernel(*given, self._inputs, whole, scales)
        return self._product.run(["made"], {"given": whole})[0], scales, self._outputs
