"""The scorer beside ONNX Runtime's own quantisation, and what its number format does to bias."""

import json
import os
import random
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from biaswatch.app import models
from biaswatch.app.settings import load_settings
from biaswatch.processors.core.method import PRESETS
from biaswatch.processors.scorers.choice import DEFAULT_SCORER, load_scorer
from tests.harness import biaswatch, contents

from .corpora import CORES, Corpus, on_cores, seconds_of

_POSTS_SEARCHED, _VIEWS = 20_000, 600


def speed(corpus: Corpus, folder: Path, device: str) -> Iterator[tuple[str, str]]:
    """The default method's network on the same tokens, with each one's distance from float32."""
    pipeline = models.pipeline(load_settings({"lang": corpus.lang, "device": device}, {}))
    extractor = pipeline.by_lang[corpus.lang].extractor
    posts = random.Random(0).sample(corpus.posts, min(_POSTS_SEARCHED, len(corpus.posts)))
    gated = [sentence for post in posts for sentence in extractor.gate(post.text)]
    parsed = zip(gated, extractor.parse(gated), strict=True)
    views = [*dict.fromkeys(found.view for each in parsed for found in extractor.findings(*each))]
    with on_cores(CORES[:1]), patch.dict(os.environ, OMP_NUM_THREADS="1"):
        ours, exact = (
            load_scorer(DEFAULT_SCORER, *how, attitude=True)
            for how in ((device,), ("cpu", (), "float32"))
        )
        tokens = ours.tokenizer(views[:_VIEWS])
        wanted = _scores(exact.network(tokens))
        rivals = {"our kernels": ours.network, "stock ONNX Runtime": _stock(exact.network, folder)}
        for name, network in rivals.items():
            errors = abs(_scores(network(tokens)) - wanted)
            seconds = seconds_of(lambda network=network: list(network(tokens)))
            yield (
                f"the scorer, {name}",
                f"{len(tokens) / seconds:,.0f} statements/s; {errors.mean():.3f} from float32 on "
                f"average, and {errors.max():.2f} at most",
            )


def _scores(batches: Iterator[dict]) -> np.ndarray:
    shares = sorted(item for batch in batches for item in batch.items())
    return np.array([positive - negative for _, (negative, _, positive) in shares])


def _stock(network: Any, folder: Path) -> Callable[[list[list[int]]], Iterator[dict]]:
    """It gets one text at a time, since a batch would share its scales."""
    import onnxruntime
    import torch
    from onnxruntime.quantization import quantize_dynamic

    from biaswatch.processors.scorers.network import pooled

    class Layers(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.encoder = network.model.encoder

        def forward(self, states: torch.Tensor) -> torch.Tensor:
            return self.encoder(states)[0]

    path, options = folder / "stock.onnx", onnxruntime.SessionOptions()
    options.intra_op_num_threads, embed = 1, network.model.embeddings.requires_grad_(False)
    with warnings.catch_warnings(action="ignore"):
        how = {"input_names": ["states"], "dynamic_axes": {"states": [1]}, "dynamo": False}
        torch.onnx.export(Layers().eval(), (embed(torch.ones(1, 9, dtype=int)),), path, **how)
    quantize_dynamic(path, path, per_channel=True, reduce_range=True)
    session = onnxruntime.InferenceSession(path, options)

    def run(tokens: list[list[int]]) -> Iterator[dict]:
        for index, ids in enumerate(torch.tensor([each]) for each in tokens):
            (states,) = session.run(None, {"states": embed(ids).numpy()})
            yield {index: network.shares(pooled(torch.from_numpy(states), ids))[0].tolist()}

    return run


def fidelity(corpus: Corpus, folder: Path, device: str) -> Iterator[tuple[str, str]]:
    for method in PRESETS:
        scores, biases = [], []
        for precision in ("auto", "float32"):
            store = str(folder / f"{corpus.lang}-{method}-{precision}")
            flags = "--store", store, "--method", method
            biaswatch("backfill", corpus.path, *flags, "--device", device, "--precision", precision)
            scores.append(contents(store)[0])
            rows = json.loads(biaswatch("bias", *flags, "--format", "json").stdout)
            biases.append([row["bias"] for row in rows if row["bias"] is not None])
        assert scores[0].keys() == scores[1].keys()
        errors = np.abs([scores[0][key][0] - scores[1][key][0] for key in scores[0]])
        yield (
            f"{method}: difference from float32",
            f"bias at most {np.abs(np.subtract(*biases)).max():.4f} in {len(biases[0])} series; "
            f"a score {errors.mean():.4f} on average, and at most {errors.max():.3f}",
        )
