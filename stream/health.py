"""Whether a worker is ready, and whether it is stuck. A live process proves neither."""

import time
from collections.abc import Callable

STALL_SECONDS = 300


class Health:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._problems: dict[str, str] = {"start": "starting"}
        self._excused_at = clock()

    def report(self, part: str, problem: str | None) -> bool:
        """Notes what is wrong with a part, or that nothing is. Returns whether that is news."""
        if problem is None:
            return self._problems.pop(part, None) is not None
        news = part not in self._problems
        self._problems[part] = problem
        return news

    def excuse(self) -> None:
        """The worker has made progress, has nothing to do, or is waiting on another service."""
        self._excused_at = self._clock()

    def not_ready(self) -> str | None:
        return "; ".join(self._problems.copy().values()) or self.stalled()

    def stalled(self) -> str | None:
        if "start" in self._problems or self._clock() - self._excused_at < STALL_SECONDS:
            return None
        return f"there is work, and none has been done for {STALL_SECONDS} s"
