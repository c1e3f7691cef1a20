"""Converts the encoder's weights for 8-bit products, each with a small ONNX graph of its own.

An exporter's quantiser gives a whole batch one scale, which moves scores by 0.04 on average. Here
each token has its own. Before that, each channel is centred and divided by a calibrated factor,
and the weights make up for both, so that a few loud channels do not use up the range.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file, save

from ..adapter import Adapter

Arrays = dict[str, np.ndarray]

# Weights get 7 bits. With 8, the quickest product of an x86 processor without VNNI would overflow.
_LARGEST = 63
# The linear layers that share an input are one product. The first names their calibration.
_PRODUCTS = {
    "attend": ("attention.self.query", "attention.self.key", "attention.self.value"),
    "mix": ("attention.output.dense",),
    "widen": ("intermediate.dense",),
    "narrow": ("output.dense",),
}


def converted(adapter: Adapter, base: Any, calibration_file: Path) -> bytes:
    """A safetensors file, in which the graphs are arrays of bytes. `base` is an open one."""
    needed = [name for name in base.offset_keys() if "encoder." in name or "Norm" in name]
    weights = {name: base.get_tensor(name) for name in needed}
    weights |= adapter.changes(base.get_tensor)
    config = json.loads(Path(adapter.base_file("config.json")).read_bytes())
    shared, width = (
        load_file(calibration_file),
        config["hidden_size"] // config["num_attention_heads"],
    )
    # Attention divides its scores by this.
    weights |= {name: each / width**0.5 for name, each in weights.items() if ".query." in name}
    arrays = {
        "epsilon": np.array([config["layer_norm_eps"]]),
        "norm": _norm(weights, "embeddings"),
    }
    for number in range(adapter.depth):
        layer = f"encoder.layer.{number}"
        arrays[f"{number}.mix.norm"] = _norm(weights, f"{layer}.attention.output")
        arrays[f"{number}.narrow.norm"] = _norm(weights, f"{layer}.output")
        for product, parts in _PRODUCTS.items():
            names = [f"{layer}.{part}" for part in parts]
            own = adapter.calibration(names[0])
            calibration = shared[names[0]] if own is None else own
            for key, array in _linear(weights, names, calibration).items():
                arrays[f"{number}.{product}.{key}"] = array
    return save(arrays)


def _norm(weights: Arrays, name: str) -> np.ndarray:
    return np.stack([weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias")])


def _linear(weights: Arrays, names: Sequence[str], calibration: np.ndarray) -> Arrays:
    mean, factor = calibration
    weight = np.concatenate([weights[f"{name}.weight"] for name in names]).astype(float)
    bias = np.concatenate([weights[f"{name}.bias"] for name in names]) + weight @ mean
    scaled = weight.T * factor[:, None]
    steps = np.abs(scaled).max(0) / _LARGEST + 1e-12
    rounded = np.rint(scaled / steps)
    return {
        "graph": _product(rounded.astype(np.int8)),
        "inputs": np.stack([mean, 1 / factor]),
        "outputs": np.stack([steps, rounded.sum(0) * steps, bias]).astype(np.float32),
    }


def _product(weights: np.ndarray) -> np.ndarray:
    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["given", "weights"], ["made"])],
        "product",
        [helper.make_tensor_value_info("given", TensorProto.UINT8, ["tokens", len(weights)])],
        [helper.make_tensor_value_info("made", TensorProto.INT32, None)],
        [numpy_helper.from_array(np.ascontiguousarray(weights), "weights")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    return np.frombuffer(model.SerializeToString(), np.uint8)
