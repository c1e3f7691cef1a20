"""Runs our own scorer on a CPU: from token ids, through the 8-bit encoder, to class shares."""

import hashlib
import logging
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_cache_path
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load

from ...core.batching import batches, threads
from ...core.errors import BiaswatchError, first_line
from ..adapter import Adapter
from ..base import Shares
from ..tokenizer import TARGET_ID
from .encoder import Int8Encoder

log = logging.getLogger(__name__)

CALIBRATION = Path(__file__).with_name("calibration.safetensors")

# A change to any of these files calls for a new conversion.
_CONVERSION_INPUTS = (CALIBRATION.name, "../adapter.py", "conversion.py")
# With fewer, the time goes into fetching the weights. More overflow the processor's cache.
_TOKENS_A_RUN = 512
_ROWS_A_READ, _ROWS_KEPT = 256, 10_000


class QuantisedNetwork:
    def __init__(self, adapter: Adapter) -> None:
        self._base_path = adapter.base_file("model.safetensors")
        with _open_weights(self._base_path) as base:
            token_type = base.get_tensor("embeddings.token_type_embeddings.weight")[0]
            self._positions = base.get_tensor("embeddings.position_embeddings.weight") + token_type
            arrays = load(_cached_conversion(adapter, base))
        self._head = adapter.head.astype(float)
        self._encoder = Int8Encoder(arrays, adapter.depth)
        self._threads, self._rows = threads(), dict[int, np.ndarray]()

    def __call__(self, tokens: list[list[int]]) -> Iterator[dict[int, Shares]]:
        done = 0
        for features in self.features(tokens):
            # A product of matrices would add up in an order that depends on their sizes.
            logits = (features[:, None] * self._head[:, :-1]).sum(2) + self._head[:, -1]
            odds = np.exp(logits - logits.max(1, keepdims=True))
            yield dict(enumerate((odds / odds.sum(1, keepdims=True)).tolist(), done))
            done += len(features)

    def features(self, tokens: list[list[int]]) -> Iterator[np.ndarray]:
        """Each text's mean state beside its target's, some texts at a time."""
        runs = list(batches(tokens, _TOKENS_A_RUN, _TOKENS_A_RUN, len))
        rows = self._rows if len(self._rows) < _ROWS_KEPT else {}
        self._rows = rows = rows | word_embeddings(self._base_path, {*chain(*tokens)} - rows.keys())
        run = partial(self._run, rows)
        # A pool that outlived the call would have no threads in a forked child.
        pool = ThreadPoolExecutor(self._threads)
        try:
            yield from (pool.map if self._threads > 1 else map)(run, runs)
        finally:
            pool.shutdown(cancel_futures=True)

    def _run(self, embeddings: dict[int, np.ndarray], texts: list[list[int]]) -> np.ndarray:
        ids, lengths = [*chain(*texts)], [len(each) for each in texts]
        states = np.concatenate([embeddings[token] for token in ids]).reshape(len(ids), -1)
        states += np.concatenate([self._positions[:length] for length in lengths])
        return self._encoder(states, np.cumsum(lengths), np.equal(ids, TARGET_ID))


def word_embeddings(path: str, ids: set[int]) -> dict[int, np.ndarray]:
    """The table is four fifths of the model, so a worker reads only the rows that it needs.

    The library maps the file, and the pages around each row count toward the worker's memory
    until it is closed. So it is opened anew for every few rows.
    """
    ordered, rows = sorted(ids), {}
    for start in range(0, len(ordered), _ROWS_A_READ):
        with _open_weights(path) as base:
            table = base.get_slice("embeddings.word_embeddings.weight")
            rows |= {token: table[token] for token in ordered[start : start + _ROWS_A_READ]}
    return rows


@contextmanager
def _open_weights(path: str) -> Iterator[Any]:
    try:
        with safe_open(path, "numpy") as file:
            yield file
    except FileNotFoundError as error:
        raise BiaswatchError(f"{path} was removed; start again to fetch it anew") from error
    except SafetensorError as error:
        raise BiaswatchError(
            f"{Path(path).resolve()} is damaged ({first_line(error)}); delete it to fetch it anew"
        ) from error


def _cached_conversion(adapter: Adapter, base: Any) -> bytes:
    """A cache that is damaged, or cannot be written, only costs time."""
    inputs = b"".join((CALIBRATION.parent / each).read_bytes() for each in _CONVERSION_INPUTS)
    key = _digest(adapter.revision.encode() + inputs)
    folder = user_cache_path("biaswatch") / "scorers"
    with suppress(OSError):
        for path in folder.glob(f"{key}-*.safetensors"):
            if path.stem.endswith(_digest(content := path.read_bytes())):
                return content
    # The library that writes graphs takes a second to import.
    from .conversion import converted

    content = converted(adapter, base, CALIBRATION)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            Path(scratch, "draft").write_bytes(content)
            Path(scratch, "draft").replace(folder / f"{key}-{_digest(content)}.safetensors")
    except OSError as error:
        log.info("cannot cache the converted scorer in %s: %s", folder, error.strerror)
    return content


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
