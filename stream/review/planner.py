"""On the owner: picks statements, and orders the review of those that have no verdict yet."""

import time
from collections.abc import Callable, Mapping, Sequence
from datetime import tzinfo

from ...processors.analysis import Analysis
from ...sinks.connection import Connection
from ...sinks.verdicts.budget import routine_part
from ...sinks.verdicts.picks import due
from ...sinks.verdicts.sampling import Sampler
from ...sinks.verdicts.shift_picks import ShiftPicker
from .orders import MOST, Order

# An order that is not done is sent again, so a lost one only costs this time.
_REPEAT_SECONDS = 20


class Planner:
    def __init__(
        self,
        connection: Connection,
        analyses: Sequence[Analysis],
        zone: tzinfo,
        flagger: str,
        hourly: int,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._connection, self._flagger, self._clock = connection, flagger, clock
        self._analyses = [each.id for each in analyses]
        self._shifts = ShiftPicker(connection, analyses, zone)
        self._sampler = Sampler(connection, self._analyses, routine_part(hourly))
        self._last = Order(flagger, 0, [], [])

    def plan(self, clocks: Mapping[str, int]) -> Order | None:
        """`clocks` has each source's newest event time. Returns the order to send, if any."""
        now, last = self._clock(), self._last
        self._shifts.pick(now)
        self._sampler.draw(clocks, now)
        urgent, routine = due(self._connection, self._flagger, self._analyses, now, MOST)
        order = Order(self._flagger, int(now), urgent, routine)
        is_news = not ({*urgent} <= {*last.urgent} and {*routine} <= {*last.routine})
        if is_news or ((urgent or routine) and abs(now - last.asked_at) >= _REPEAT_SECONDS):
            self._last = order
            return order
        return None
