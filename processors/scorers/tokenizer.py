"""Our own scorer's tokenizer, for training and for scoring: a unigram model (Kudo 2018).

The libraries were measured on 40,000 English and Chinese posts. `tokenizers` gives the same ids,
but takes 295 MB in every worker against our 73 MB, and three times as long to load.
`sentencepiece` is smaller and faster than ours, but breaks ties in another way: 5 of the posts
got other ids, which would change their scores.
"""

import functools
import math
from array import array
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
from tokenizers import Tokenizer

from ..extraction.masking import model_text

BASE_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_FIRST_ID, PAD_ID, _LAST_ID = 0, 1, 2
TARGET_ID = 1193

# What SentencePiece takes off the lowest score, for a character that no piece holds.
_UNKNOWN_PENALTY = 10
_CACHED_WORDS, _CACHED_CHARS = 30_000, 16


class _Model(msgspec.Struct):
    unk_id: int
    vocab: list[tuple[str, float]]


class _Special(msgspec.Struct):
    content: str


class _TokenizerFile(msgspec.Struct):
    model: _Model
    added_tokens: list[_Special]
    normalizer: Any
    pre_tokenizer: Any


class Unigram:
    def __init__(self, tokenizer_file: str) -> None:
        file = msgspec.json.decode(Path(tokenizer_file).read_bytes(), type=_TokenizerFile)
        self.ids = {piece: number for number, (piece, _) in enumerate(file.model.vocab)}
        # A post that spells out "</s>" is text like any other.
        for special in file.added_tokens:
            self.ids.pop(special.content, None)
        self._scores = array("d", (score for _, score in file.model.vocab))
        # By a piece's first character. Chinese pieces are short.
        self._longest = {piece[0]: len(piece) for piece in sorted(self.ids, key=len)}
        self._unknown = file.model.unk_id
        self._unknown_score = min(self._scores) - _UNKNOWN_PENALTY
        steps = {"normalizer": file.normalizer, "pre_tokenizer": file.pre_tokenizer}
        empty = {"type": "Unigram", "vocab": [("<unk>", 0.0)]}
        self._cached_word = functools.lru_cache(_CACHED_WORDS)(self._word)
        self._steps: Any = Tokenizer.from_buffer(msgspec.json.encode({**steps, "model": empty}))

    def __call__(self, text: str) -> list[int]:
        ids: list[int] = []
        for word in text.split(" "):
            # Chinese has no spaces, and its long runs do not come again.
            ids += self._cached_word(word) if len(word) <= _CACHED_CHARS else self._word(word)
        return ids

    def _word(self, word: str) -> list[int]:
        normalized = self._steps.normalizer.normalize_str(word)
        pieces = self._steps.pre_tokenizer.pre_tokenize_str(normalized)
        return [number for piece, _ in pieces for number in self._viterbi(piece)]

    def _viterbi(self, word: str) -> list[int]:
        """The segmentation with the highest sum of scores. Of equal ones, the first stands."""
        best = [0.0] + [-math.inf] * len(word)
        # For each place, the start and the id of the piece that ends there on the best way.
        last = [(0, 0)] * len(best)
        for start in range(len(word)):
            last_end = min(start + self._longest.get(word[start], 1), len(word))
            for end in range(start + 1, last_end + 1):
                if (number := self.ids.get(word[start:end])) is not None:
                    total = best[start] + self._scores[number]
                elif end == start + 1:
                    number, total = self._unknown, best[start] + self._unknown_score
                else:
                    continue
                if total > best[end]:
                    best[end], last[end] = total, (start, number)
        ids, end = [], len(word)
        while end:
            end, number = last[end]
            # A run of unknown characters is one piece.
            if number != self._unknown or ids[-1:] != [number]:
                ids.append(number)
        return ids[::-1]


class ViewTokenizer:
    """From views to token ids."""

    def __init__(self, tokenizer_file: str, max_tokens: int) -> None:
        self._unigram = Unigram(tokenizer_file)
        self._room = max_tokens - 2
        assert self._unigram.ids["▁X"] == TARGET_ID

    def __call__(self, views: Sequence[str]) -> list[list[int]]:
        return [self._around_target(self._unigram(model_text(view))) for view in views]

    def as_written(self, texts: Sequence[str]) -> list[list[int]]:
        """For the base model, to which a capital shows a name."""
        return [self._around_target(self._unigram(text)) for text in texts]

    def passages(self, text: str, most: int) -> list[list[int]]:
        """A long text's first so many, each of which begins in the middle of the one before."""
        ids, step = self._unigram(model_text(text)), self._room // 2
        last = max(len(ids) - self._room, 0)
        starts = [*range(0, last, step), last][:most]
        return [[_FIRST_ID, *ids[start : start + self._room], _LAST_ID] for start in starts]

    def _around_target(self, ids: list[int]) -> list[int]:
        middle = ids.index(TARGET_ID) if TARGET_ID in ids else 0
        start = max(0, min(middle - self._room // 2, len(ids) - self._room))
        return [_FIRST_ID, *ids[start : start + self._room], _LAST_ID]
