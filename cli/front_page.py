"""The report as the daemon serves it at `/`."""

from __future__ import annotations

import threading
import time
from typing import TYPE_CHECKING

from .settings import Settings

if TYPE_CHECKING:
    from ..sinks.metrics import Metrics
    from ..sinks.store import Store

_FRESH_SECONDS = 5
# However often it is asked for, the page takes at most a fifth of a core.
_REST_PER_SECOND = 4


class FrontPage:
    def __init__(self, settings: Settings, store: Store, metrics: Metrics) -> None:
        self._settings, self._store, self._metrics = settings, store, metrics
        self._turn = threading.Lock()
        self._made: dict[bool, tuple[float, str]] = {}

    def __call__(self, show_text: bool) -> str:
        with self._turn:
            stale_at, html = self._made.get(show_text, (0, ""))
            if (started := time.monotonic()) >= stale_at:
                html = self._render(show_text)
                rest = _REST_PER_SECOND * (time.monotonic() - started)
                self._made[show_text] = time.monotonic() + max(_FRESH_SECONDS, rest), html
            return html

    def _render(self, show_text: bool) -> str:
        from .report import page
        from .selection import held_by_monitor

        held = held_by_monitor(self._store, self._settings, self._metrics.analyses)
        windows = stored.windows if (stored := self._metrics.stored) else ()
        return page(
            self._store, self._settings, held, live=True, windows=windows, show_text=show_text
        )
