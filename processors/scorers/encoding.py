"""The tokens of our own scorer. Training and scoring share them."""

from collections.abc import Sequence

from ..views import model_text
from .unigram import Unigram

BASE_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_FIRST_ID, PAD_ID, _LAST_ID = 0, 1, 2
TARGET_ID = 1193


class Encoder:
    """From views to token ids."""

    def __init__(self, tokenizer_file: str, max_tokens: int) -> None:
        self._pieces = Unigram(tokenizer_file)
        self._room = max_tokens - 2
        assert self._pieces.ids["▁X"] == TARGET_ID

    def __call__(self, views: Sequence[str]) -> list[list[int]]:
        return [self._around_target(self._pieces(model_text(view))) for view in views]

    def _around_target(self, ids: list[int]) -> list[int]:
        middle = ids.index(TARGET_ID) if TARGET_ID in ids else 0
        start = max(0, min(middle - self._room // 2, len(ids) - self._room))
        return [_FIRST_ID, *ids[start : start + self._room], _LAST_ID]
