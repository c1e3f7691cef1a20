"""The quick paths against float32, and against themselves in other company."""

import functools
import os
import random
import subprocess
import sys

import numpy as np
import onnx
import pytest
import torch
from safetensors.numpy import save_file

from biaswatch.processors.core.errors import BiaswatchError
from biaswatch.processors.scorers.adapter import ATTITUDE, SENTIMENT
from biaswatch.processors.scorers.batching import Batcher, FixedBatcher
from biaswatch.processors.scorers.choice import DEFAULT_SCORER
from biaswatch.processors.scorers.int8 import conversion
from biaswatch.processors.scorers.int8.network import word_embeddings
from biaswatch.processors.scorers.lora import LoraScorer
from biaswatch.processors.scorers.tokenizer import PAD_ID
from training.datasets import written

from ...harness import ROOT, biaswatch

pytestmark = pytest.mark.models

VIEWS = random.Random(0).sample(sorted({each.view for each in written()}), 150)
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")


def scores(scorer, views):
    scorer.cache.clear()
    return np.array([each.score for each in scorer(views)])


def largest_effect_of_company(scorer, views):
    alone = np.concatenate([scores(scorer, [view]) for view in views])
    among_others = scores(scorer, ["word " * 300, *reversed(views), ""])[-2:0:-1]
    return abs(alone - among_others).max()


@pytest.fixture(scope="module", params=[ATTITUDE, SENTIMENT], ids=lambda path: path.stem)
def load(request):
    return functools.partial(LoraScorer, DEFAULT_SCORER, path=request.param)


@pytest.fixture(scope="module")
def scorer(load):
    return load("cpu")


@pytest.fixture(scope="module")
def exact(load):
    return scores(load("cpu", "float32"), VIEWS)


def test_8_bit_scores_are_close_to_float32_and_lean_neither_way(scorer, exact):
    errors = scores(scorer, VIEWS) - exact
    assert scorer.precision == "int8"
    assert 0 < abs(errors).mean() < 0.01
    assert abs(errors.mean()) < 0.003


def test_an_8_bit_score_does_not_depend_on_its_batch(scorer):
    assert largest_effect_of_company(scorer, VIEWS[:60]) == 0


def test_no_pair_of_products_can_overflow_a_processor_without_vnni():
    """It adds each two in 16 bits."""
    weights = {"a.weight": np.float32([[9, 9], [-9, -9]]), "a.bias": np.zeros(2)}
    graph = conversion._linear(weights, ["a"], np.float32([[0, 0], [1, 1]]))["graph"]
    (rounded,) = onnx.load_from_string(graph.tobytes()).graph.initializer
    assert 30_000 < 255 * abs(onnx.numpy_helper.to_array(rounded).astype(int).sum(0)).max() < 2**15


def test_the_fixed_shapes_of_half_precision_keep_each_score_with_its_text(load, exact):
    """The padding and filling of the CUDA path, in float32."""
    scorer = load("cpu", "float32")
    scorer.network.batcher = FixedBatcher("cpu", PAD_ID)
    assert scores(scorer, ["word " * 40, *VIEWS[:40]])[1:] == pytest.approx(exact[:40], abs=1e-4)


@needs_cuda
@pytest.mark.parametrize(("precision", "most"), [("auto", 0.02), ("float32", 0.001)])
def test_cuda_is_close_to_the_cpu_whatever_the_batch(load, exact, precision, most):
    scorer = load("cuda", precision)
    assert abs(scores(scorer, VIEWS) - exact).max() < most
    assert largest_effect_of_company(scorer, VIEWS) <= 0.001


@needs_cuda
def test_workers_that_share_a_gpu_store_what_one_does(tmp_path):
    rows = []
    for workers in (1, 2):
        flags = ["--store", tmp_path / str(workers), "--device", "cuda"]
        biaswatch("backfill", ROOT / "docs/worked-example.csv", "--workers", workers, *flags)
        rows.append(biaswatch("bias", *flags[:2]).stdout)
    assert rows[0] == rows[1]


def test_a_batch_that_runs_out_of_memory_is_split_and_later_ones_stay_small():
    sizes = []

    def run(rows):
        sizes.append(len(rows))
        if len(rows) > 10:
            raise torch.OutOfMemoryError
        return torch.tensor(rows)

    tokens = [[number, 0, 0] for number in range(100)]
    found = {key: row for batch in Batcher("cuda")(tokens, run) for key, row in batch.items()}
    assert found == dict(enumerate(tokens))
    assert sizes[:5] == [100, 50, 25, 12, 6]
    assert max(sizes[4:]) == 6


def test_filled_batches_shrink_by_their_size_and_not_by_their_texts():
    batcher = FixedBatcher("cuda", PAD_ID)

    def run(rows):
        if batcher.budget > 3000:
            raise torch.OutOfMemoryError
        return torch.tensor(rows)

    assert list(batcher([[7] * 32], run)) == [{0: [7] * 32}]
    assert batcher.budget == 2048


def test_no_memory_for_one_text_is_an_error_with_a_remedy():
    def run(_):
        raise torch.OutOfMemoryError

    with pytest.raises(BiaswatchError, match="`device` cpu"):
        list(Batcher("cuda")([[1], [2]], run))


def test_a_text_that_comes_again_is_not_scored_again(scorer):
    first, beats = scorer(VIEWS[:3]), []
    assert scorer(VIEWS[2::-1], lambda: beats.append(1)) == first[::-1]
    assert not beats


def test_a_cached_damaged_or_unwritable_conversion_changes_no_score(tmp_path, monkeypatch):
    def score(cache):
        home = os.environ.get("XDG_CACHE_HOME", os.path.expanduser("~/.cache"))  # noqa: PTH111
        models = {"HF_HOME": os.environ.get("HF_HOME", f"{home}/huggingface")}
        env = os.environ | models | {"XDG_CACHE_HOME": str(cache)}
        return biaswatch("score", "--device", "cpu", input="Not bad at all.", env=env).stdout

    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    first = score(tmp_path)
    # ONNX Runtime would keep a device's id here, for its reports to Microsoft.
    assert [path.name for path in tmp_path.iterdir()] == ["biaswatch"]
    cached = max(tmp_path.rglob("*.safetensors"), key=lambda path: path.stat().st_size)
    whole = cached.read_bytes()
    cached.write_bytes(whole[:-5000] + bytes(5000))
    assert score(tmp_path) == first
    assert cached.read_bytes() == whole
    assert score(cached) == first


def test_embeddings_are_the_rows_of_the_file_and_a_cut_or_removed_file_is_named(tmp_path):
    table, path = np.arange(4000, dtype=np.float32).reshape(-1, 4), tmp_path / "model.safetensors"
    save_file({"embeddings.word_embeddings.weight": table}, path)
    rows = word_embeddings(str(path), set(range(0, 1000, 3)))
    assert np.array_equal([rows[token] for token in range(0, 1000, 3)], table[::3])
    for damaged in (path.read_bytes()[:-1], b"", b"not a model at all"):
        path.write_bytes(damaged)
        with pytest.raises(BiaswatchError, match=r"model\.safetensors is damaged"):
            word_embeddings(str(path), {0})
    path.unlink()
    with pytest.raises(BiaswatchError, match="was removed"):
        word_embeddings(str(path), {0})


def test_the_default_path_on_a_cpu_imports_no_torch():
    script = """
import sys
from biaswatch.app import models, settings
from biaswatch.processors.core.records import Post
pipeline = models.pipeline(settings.load_settings({"device": "cpu"}, {}))
assert pipeline.measure([Post("1", None, "I love roses.")]).statements
assert not {"torch", "transformers"} & sys.modules.keys()
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
