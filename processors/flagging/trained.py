"""The default Detector: the scorer's encoder, trained with a head for each built-in task."""

from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from ..core.errors import UsageError
from ..scorers.adapter import Adapter
from ..scorers.int8.network import QuantisedNetwork
from ..scorers.tokenizer import ViewTokenizer
from .model import TRAINED, Answer, Generation, LanguageModel, Prompt
from .tasks import DATA, load_task

WEIGHTS = DATA / "detector.safetensors"
# Each task's rows, in the order of its labels.
HEADS = {
    "sexism": slice(0, 2),
    "gender": slice(2, 4),
    "misogyny": slice(4, 6),
    "misandry": slice(6, 8),
    "news": slice(8, 11),
}
_MOST_PASSAGES = 64


class TrainedDetector(LanguageModel):
    """It answers the built-in tasks' questions from the post alone, on a CPU and with no torch."""

    name, batch = TRAINED, 256

    def __init__(self) -> None:
        adapter = Adapter(WEIGHTS)
        self.identity = f"trained {adapter.revision}"
        self._network, self._head = QuantisedNetwork(adapter), adapter.head.astype(float)
        self._tokenizer = ViewTokenizer(adapter.base_file("tokenizer.json"), adapter.tokens)
        self._tasks = {task.question: task for task in map(load_task, HEADS)}

    def write(self, prompts: Sequence[Prompt], most_tokens: int) -> list[Generation]:
        raise UsageError(f"the model {TRAINED} writes no text; name a language model with `model`")

    def choose(self, prompts: Sequence[Prompt], options: Sequence[str]) -> list[Answer]:
        cut = [self._tokenizer.passages(each.text, _MOST_PASSAGES + 1) for each in prompts]
        read = [each[:_MOST_PASSAGES] for each in cut]
        features = self._network.features([ids for each in read for ids in each])
        means = np.concatenate([*features])[:, : self._head.shape[1] - 1]
        # A product of matrices would add up in an order that depends on their sizes.
        logits = (means[:, None] * self._head[:, :-1]).sum(2) + self._head[:, -1]
        by_post = np.split(logits, np.cumsum([*map(len, read)])[:-1])
        return [
            self._answer(prompt, options, own, len(passages) > _MOST_PASSAGES)
            for prompt, own, passages in zip(prompts, by_post, cut, strict=True)
        ]

    def _answer(
        self, prompt: Prompt, options: Sequence[str], logits: np.ndarray, shortened: bool
    ) -> Answer:
        """A long post is judged by its most biased passage."""
        task = self._tasks.get(prompt.after.rpartition("\n")[2])
        if not task or task.options != tuple(options):
            raise UsageError(
                f"the model {TRAINED} knows only the built-in tasks; name another with `model`"
            )
        outer = task.within or task
        worst = (softmax(logits[:, HEADS[outer.name]], axis=1) @ outer.biased).argmax()
        shares = softmax(logits[worst, HEADS[task.name]])
        return Answer(tuple(shares.tolist()), int(shares.argmax()), shortened=shortened)
