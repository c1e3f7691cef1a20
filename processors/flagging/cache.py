"""Keeps a language model's answers on disk, so that a run that was stopped can resume."""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from pathlib import Path
from typing import TypeVar

import msgspec

from .cache_file import CacheFile
from .model import Answer, LanguageModel, Prompt, Written

_Result = TypeVar("_Result", Answer, Written)


class Cached(LanguageModel):
    """Only answers are kept. A prompt that got none is asked again in the next run."""

    def __init__(self, model: LanguageModel, path: Path) -> None:
        self.model = model
        self.name, self.identity = model.name, model.identity
        self.remote, self.batch = model.remote, model.batch
        self._file = CacheFile(path)

    def write(self, prompts: Sequence[Prompt], most_tokens: int) -> list[Written]:
        return self._through(
            prompts, most_tokens, Written, lambda some: self.model.write(some, most_tokens)
        )

    def choose(self, prompts: Sequence[Prompt], options: Sequence[str]) -> list[Answer]:
        return self._through(
            prompts, list(options), Answer, lambda some: self.model.choose(some, options)
        )

    def close(self) -> None:
        self.model.close()

    def _through(
        self,
        prompts: Sequence[Prompt],
        request: object,
        kind: type[_Result],
        ask: Callable[[list[Prompt]], list[_Result]],
    ) -> list[_Result]:
        keys = [self._key(request, prompt) for prompt in prompts]
        distinct = dict(zip(keys, prompts, strict=True))
        try:
            found = {
                key: msgspec.json.decode(value, type=kind)
                for key, value in self._file.get(distinct).items()
            }
        except (ValueError, TypeError) as error:
            raise self._file.damaged("an entry cannot be read") from error
        # By length, so that the model's batches need little padding.
        missing = sorted(distinct.keys() - found, key=lambda key: (len(str(distinct[key])), key))
        for start in range(0, len(missing), self.batch):
            some = missing[start : start + self.batch]
            arrivals = _singly if self.remote else _together
            for new in arrivals(ask, {key: distinct[key] for key in some}):
                self._file.put({k: msgspec.json.encode(v) for k, v in new.items() if _answered(v)})
                found |= new
        return [found[key] for key in keys]

    def _key(self, request: object, prompt: Prompt) -> bytes:
        parts = [self.identity, request, prompt.before, prompt.text, prompt.after]
        return hashlib.sha256(json.dumps(parts).encode()).digest()


def _together(
    ask: Callable[[list[Prompt]], list[_Result]], prompts: dict[bytes, Prompt]
) -> Iterator[dict[bytes, _Result]]:
    yield dict(zip(prompts, ask(list(prompts.values())), strict=True))


def _singly(
    ask: Callable[[list[Prompt]], list[_Result]], prompts: dict[bytes, Prompt]
) -> Iterator[dict[bytes, _Result]]:
    """A server's answers are paid for, so none waits for a prompt that hangs or fails."""
    pool = ThreadPoolExecutor(len(prompts))
    try:
        keys = {pool.submit(ask, [prompt]): key for key, prompt in prompts.items()}
        waiting = set(keys)
        while waiting:
            done, waiting = wait(waiting, return_when=FIRST_COMPLETED)
            yield {keys[call]: call.result()[0] for call in done if not call.exception()}
            for call in done:
                call.result()
    finally:
        # The calls in progress end when the model is closed.
        pool.shutdown(wait=False, cancel_futures=True)


def _answered(result: Answer | Written) -> bool:
    return (result.choice if isinstance(result, Answer) else result.text) is not None
