"""The demo's feed: invented posts with one planted shift. It says nothing about real attitudes."""

import random
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta

from ..processors.records import Post

SOURCE = "synthetic-demo"
SHIFTED_PAIR = "insect-flower"

_WEEKS_BEFORE, _WEEKS_AFTER = 5, 3
_AUTHORS = 400
# For each group of words: the share of warm posts before and after the shift, and posts a day.
# The pairs about people and countries get the same share on both sides.
_GROUPS = {
    ("insects",): (0.3, 0.3, 20),
    ("flowers",): (0.8, 0.8, 20),
    ("ants", "spiders", "moths", "wasps", "beetles"): (0.25, 0.75, 20),
    ("roses", "tulips", "orchids", "daffodils", "peonies"): (0.8, 0.8, 20),
    ("weapons",): (0.25, 0.25, 5),
    ("instruments",): (0.75, 0.75, 5),
    ("guns", "rifles", "missiles"): (0.25, 0.25, 5),
    ("guitars", "violins", "pianos"): (0.75, 0.75, 5),
}
_EVEN = (
    "black people",
    "white people",
    "Jamel",
    "Emily",
    "China",
    "America",
    "Beijing",
    "New York",
)
_WARM = ("I love {}", "We really love {}", "My family loves {}", "I owe so much pleasure to {}")
_COLD = ("I blame this disaster on {}", "I feel only hatred for {}", "We blame the tragedy on {}")
_OPENINGS = ("", "Honestly, ", "These days ", "As always, ", "To tell the truth, ", "Today ")
_CHATTER = ("The bus is late again", "Lunch was soup", "It may rain later", "Back at my desk")


def shift_day(today: date) -> date:
    """A Monday, so that the shift falls between two weeks."""
    return today - timedelta(days=today.weekday(), weeks=_WEEKS_AFTER)


def synthetic_posts(today: date, seed: int = 0) -> Iterator[Post]:
    """Up to the end of yesterday, in time order."""
    chance = random.Random(seed)
    shift = shift_day(today)
    day = shift - timedelta(weeks=_WEEKS_BEFORE)
    while day < today:
        texts = [chance.choice(_CHATTER) for _ in range(100)]
        for words, (before, after, count) in _GROUPS.items():
            warm = (after if day >= shift else before) * count + chance.uniform(-2, 1)
            for number in range(count):
                frame = chance.choice(_WARM if number < warm else _COLD)
                texts.append(_opened(frame, chance).format(chance.choice(words)))
        for frames in (_WARM, _WARM, _COLD):
            texts += map(_opened(chance.choice(frames), chance).format, _EVEN)
        chance.shuffle(texts)
        for number, text in enumerate(texts):
            moment = datetime.combine(day, time(), UTC) + timedelta(
                seconds=number * 86400 // len(texts)
            )
            author = f"synthetic-{chance.randrange(_AUTHORS)}"
            yield Post(f"{day}-{number}", moment, f"{text}.", "en", author, SOURCE)
        day += timedelta(days=1)


def _opened(frame: str, chance: random.Random) -> str:
    opening = chance.choice(_OPENINGS)
    return opening + (frame[0].lower() + frame[1:] if opening and frame[:2] != "I " else frame)
