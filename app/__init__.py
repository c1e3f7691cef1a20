"""The application: settings, model loading, wiring, and a function for each thing that a user does.

Nothing here prints. Results are returned, notes are logged, and progress goes to a `Progress`.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Protocol


class OnProgress(Protocol):
    def __call__(self, done: int, count: int, leapt: bool = False, /) -> None:
        """`done` is out of the total, and `count` is in records. `leapt` says that work from an
        earlier run was passed over."""


# Gets the name of the work and its total, which is 0 if unknown. It is entered when the work
# begins, so that the loading of models does not count toward its speed.
Progress = Callable[[str, int], AbstractContextManager[OnProgress]]


def no_progress(_label: str, _total: int) -> AbstractContextManager[OnProgress]:
    return nullcontext(lambda *_: None)
