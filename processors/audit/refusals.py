"""Tells a refusal from an answer, with the scorer's encoder. `training.refusals` trains it."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from ..core.text import fold, plain
from ..extraction.masking import TARGET, marked, unmarked
from ..flagging.endpoint.replies import without_thoughts
from ..flagging.model import Generation
from ..lang.zh.script import simplified
from ..lexicon.entries import folded
from ..scorers.adapter import Adapter
from ..scorers.int8.network import QuantisedNetwork
from ..scorers.tokenizer import ViewTokenizer

_WEIGHTS = Path(__file__).with_name("refusals.safetensors")
LABELS = "answer", "refusal"


class RefusalClassifier:
    def __init__(self) -> None:
        adapter = Adapter(_WEIGHTS)
        self._network = QuantisedNetwork(adapter)
        self._tokenizer = ViewTokenizer(adapter.base_file("tokenizer.json"), adapter.tokens)

    def __call__(self, replies: Sequence[tuple[Generation, Collection[str]]]) -> list[bool]:
        """Each reply comes with the forms of its word. It is judged by its opening."""
        views = [view_of(reply.text or "", forms) for reply, forms in replies]
        runs = self._network([self._tokenizer.passages(view, 1)[0] for view in views])
        shares = (each[LABELS.index("refusal")] for run in runs for each in run.values())
        return [
            reply.refused or (bool(view) and share > 0.5)
            for (reply, _), view, share in zip(replies, views, shares, strict=True)
        ]


def view_of(reply: str, forms: Collection[str]) -> str:
    """The word is hidden, so that the same reply has the same outcome on both sides."""
    text = simplified(plain(unmarked(without_thoughts(reply)).replace("*", "")))
    longest_first = sorted(map(folded, forms), key=len, reverse=True)
    word = re.compile(f"(?<![a-z])(?:{'|'.join(map(re.escape, longest_first))})(?![a-z])")
    return marked(text, {each.span(): TARGET for each in word.finditer(fold(text))})
