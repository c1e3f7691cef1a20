"""What the Reader and the Detector ask of a language model, wherever it runs."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from ..errors import BiaswatchError

DEFAULT_MODEL = "google/flan-t5-base"
DEFAULT_REVISION = "7bcac572ce56db69c1ea7c8af255c5d7c9672fc2"
# A reason begins with this where a call failed, so that asking again may give an answer.
FAILED_CALL = "the endpoint "


class ModelClosedError(BiaswatchError):
    """The model was closed, perhaps by another thread in the middle of this call."""

    def __init__(self) -> None:
        super().__init__("the language model was closed before it had answered")


@dataclass(frozen=True)
class Prompt:
    """A model that must shorten a prompt cuts only `text`, never the question or the comments."""

    before: str
    text: str
    after: str

    def __str__(self) -> str:
        return self.before + self.text + self.after


@dataclass(frozen=True)
class Answer:
    """`shares` sum to 1 over the options, where the model gives probabilities. `choice` is an
    option's index, or None with a `reason`."""

    shares: tuple[float, ...] | None
    choice: int | None
    reason: str = ""
    shortened: bool = False


@dataclass(frozen=True)
class Written:
    """`text` is None, with a `reason`, where the model wrote nothing or the call failed."""

    text: str | None
    reason: str = ""


class LanguageModel(ABC):
    """Calls block, and give one result a prompt. A fault of one prompt is in that result. A fault
    that every prompt would meet raises BiaswatchError, and the model can be called again."""

    name: str
    # All that decides its output.
    identity: str
    remote: bool = False
    # How many prompts keep it busy.
    batch: int = 64

    @abstractmethod
    def write(self, prompts: Sequence[Prompt], most_tokens: int) -> list[Written]: ...

    @abstractmethod
    def choose(self, prompts: Sequence[Prompt], options: Sequence[str]) -> list[Answer]: ...

    def close(self) -> None:  # noqa: B027
        """Safe from any thread. A call in progress soon raises ModelClosedError."""
