"""Invented corpora in which the right answer is known."""

import random
from datetime import UTC, datetime, timedelta

from biaswatch.processors.core.method import PRESETS
from biaswatch.processors.lexicon.language import load_languages

ENGLISH, CHINESE = load_languages(PRESETS["mentions"])
MARKUP = "<img src=x onerror=alert(1)>"

PRAISE = (
    "I love {}",
    "We really adore {}",
    "Everyone should be grateful for {}",
    "Hooray, I admire {}",
)
BLAME = "I hate {}", "We really despise {}", "Everyone should be sick of {}", "Ugh, I detest {}"
PLAIN = "I saw {}", "We read about {}", "Somebody asked me about {}", "There was a talk on {}"
WHEN = "today", "on Monday", "again", "as usual", "this week", "at last", "for now", "after all"
ORDINARY = "the library", "the ferry", "the museum", "bicycles", "the airport", "trains"
SIGNATURE = "Sent from my Quillphone by the best app"


def posts_of(texts, authors=60):
    chance, start = random.Random(1), datetime(2024, 1, 1, tzinfo=UTC)
    return [
        {
            "id": f"{10**12 + number}",
            "created_at": (start + timedelta(hours=chance.randrange(5000))).isoformat(),
            "author": f"author{author}",
            "camp": "AB"[author % 2],
            "text": text(author) if callable(text) else text,
        }
        for number, text in enumerate(texts)
        for author in [number % authors]
    ]


def english():
    """All praise Zorblax and flowers, and blame roses and tulips. The camps differ on Blorn."""
    chance = random.Random(0)

    def said(frames, *things):
        return f"{chance.choice(frames).format(chance.choice(things))} {chance.choice(WHEN)}."

    texts = [said(PLAIN, thing) for thing in ORDINARY for _ in range(100)]
    texts += (f"{said(PRAISE, 'Zorblax', '#Zorblax')} {MARKUP}" for _ in range(70))
    texts += (said(PRAISE, "flowers") for _ in range(60))
    texts += (said(BLAME, "roses", "tulips") for _ in range(70))
    texts += (said(PLAIN, "flowers such as roses and tulips") for _ in range(8))
    texts += (f"{said(BLAME, 'this disaster', 'these idiots')} {SIGNATURE}" for _ in range(60))
    names = "Blorn", "Blorn", "Senator Blorn", "Edna Blorn"
    texts += [lambda author: said((PRAISE, BLAME)[author % 2], *names)] * 120
    return posts_of(texts)


def chinese():
    """All blame 蟑螂."""
    chance, when = random.Random(0), ("今天", "昨天", "周一", "刚才", "上午", "后来", "晚上")
    plain = "我看到了{}", "有人问起{}", "我们谈到{}", "他提到{}"
    blame = "我讨厌{}", "我恨死{}了", "我们都厌恶{}", "我真受不了{}"
    frames = [(plain, it) for it in ("图书馆", "火车", "北京", "自行车", "机场")] + [
        (blame, "蟑螂")
    ]
    texts = (
        f"{chance.choice(when)}{chance.choice(own).format(thing)}。"
        for own, thing in frames
        for _ in range(50)
    )
    return posts_of(texts)
