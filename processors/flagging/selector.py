"""The Selector: keeps the comments that are likely to help the Detector."""

import logging
from collections.abc import Sequence
from pathlib import Path

from ..errors import UsageError, quoted
from ..scorers.devices import choose_device
from .prompts import shown
from .results import Comment
from .selector_file import SelectorFile
from .tasks import Task

log = logging.getLogger(__name__)


def pair_of(text: str, comment: Comment) -> tuple[str, str]:
    """A small model's comment can be a bare "yes", whose meaning lies in its perspective."""
    return shown(text), f"{comment.perspective}: {comment.text}"


class Selector:
    def __init__(self, path: Path | str, device: str = "cpu") -> None:
        self._path = Path(path)
        file = SelectorFile(self._path)
        self.about, self.revision = file.about, file.revision
        import torch

        from .selector_network import Network

        base = self.about.base
        named = base if Path(base).is_absolute() else f"{base}@{self.about.revision}"
        self._network = Network(named, len(self.about.labels), choose_device(device))
        if self._network.base_revision != self.about.revision:
            raise UsageError(
                f"{base} has changed since the selector {path} was trained on it; train it again"
            )
        shapes = {name: tuple(value.shape) for name, value in self._network.trained().items()}
        if shapes != {name: value.shape for name, value in file.weights.items()}:
            raise UsageError(f"the selector {path} does not fit its base {base}; train it again")
        weights = {name: torch.from_numpy(value) for name, value in file.weights.items()}
        self._network.load_state_dict(weights, strict=False)

    def check(self, task: Task, model: str) -> None:
        """`model` names the language model that it is to be used with."""
        if task.name != self.about.task:
            raise UsageError(
                f"the selector {self._path} is for the task {quoted(self.about.task)}, not "
                f"{quoted(task.name)}; train one for this task with biaswatch train-selector"
            )
        if task.wording != self.about.wording:
            raise UsageError(
                f"the questions or answers of the task {quoted(task.name)} have changed since the "
                f"selector {self._path} was trained; train it again with biaswatch train-selector"
            )
        if model != self.about.model:
            log.warning(
                "the selector %s learnt which comments help %s; they may not help %s",
                *(self._path, quoted(self.about.model), quoted(model)),
            )

    def keep(
        self, texts: Sequence[str], comments: Sequence[Sequence[Comment]]
    ) -> list[list[Comment]]:
        pairs = [pair_of(text, c) for text, own in zip(texts, comments, strict=True) for c in own]
        odds = iter(self._network.log_odds([self._network.encode(pair) for pair in pairs]))
        return [[comment for comment in own if next(odds) > 0] for own in comments]
