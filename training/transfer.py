"""The views on which a student learns to score as its teacher does. They need no labels."""

import random
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from ahocorasick_rs import AhoCorasick, MatchKind

from biaswatch.processors.core.text import HAN
from biaswatch.processors.extraction.masking import TARGET

from . import attitude, datasets
from .corpora import read_jsonl, texts

# How many unlabelled mentions each corpus gives, at most.
_MENTIONS = {
    **{"senate": 14_000, "congress": 14_000, "reddit": 20_000, "crisis": 2_000, "edos": 8_000},
    **{"mt-csd": 5_000, "semeval2016-6": 3_000, "p-stance": 3_000, "covid19-stance": 800},
    **{"weibo": 16_000, "cold": 20_000, "c-stance": 6_000, "nlpcc2016": 2_000},
    **{"semeval": 36_000, "dong": 4_000, "smp-general": 4_000, "nlpcc": 5_000},
}
_ALTERED, _VIEWS = 40_000, 220_000
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{2,}(?: [A-Z][a-z]+)?|@\w+")
_PIECE = re.compile(f"[{HAN}]{{1,2}}|[^{HAN} ]+ ?| ")


def views(data: Path, rng: random.Random) -> list[str]:
    """The teacher's own examples, altered copies of the written ones, and new mentions."""
    own, _ = attitude.training_and_development(data)
    found = [each.view for examples in own.values() for each in examples]
    found += (each.view for _, each in attitude.mixture(own, 200_000, rng))
    written = [each.view for each in own["counterfactuals"] + own["written"]]
    found += (_altered(written, rng) for _ in range(_ALTERED))
    found = [*dict.fromkeys([*found, *_unlabelled(data, rng)])]
    return rng.sample(found, len(found))[:_VIEWS]


def _altered(written: list[str], rng: random.Random) -> str:
    """A sentence with a few words dropped, or taken from one of its near twins."""
    at = rng.randrange(len(written))
    own, other = (_PIECE.findall(written[at - back]) for back in (0, rng.randrange(1, 40)))
    for _ in range(rng.randint(1, 2)):
        start, taken = rng.randrange(len(own)), rng.randrange(len(other))
        if TARGET not in "".join(own[start : start + 2]) and len(own) > 3:
            own[start : start + rng.randint(0, 2)] = other[taken : taken + rng.randint(0, 3)]
    return "".join(own)


def _unlabelled(data: Path, rng: random.Random) -> Iterator[str]:
    """A target is a name, or a word that is one in our labels. The rarer ones are preferred."""
    listed = {text[a:b].lower() for text, spans in attitude.labelled(data) for a, b, _ in spans}
    padded = (word if re.search(f"[{HAN}]", word) else f" {word} " for word in sorted(listed))
    finder = AhoCorasick(list(padded), MatchKind.LeftmostLongest)
    sentiment, _ = datasets.training_and_development(data)
    barred, taken = datasets.evaluated(data), Counter()
    barred |= {datasets.key_of(row["text"]) for row in _also_evaluated(data)}
    for corpus, count in _MENTIONS.items():
        given = [each.view for each in sentiment.get(corpus, ())] or list(texts(data, corpus))
        pool, made = rng.sample(given, len(given)) * 2, 0
        for text in (each[:600].replace(TARGET, "it") for each in pool):
            if made == count:
                break
            spaced = f" {re.sub(r'[.,!?:;]', ' ', text.lower())} "
            words = [*map(str.strip, finder.find_matches_as_strings(spaced)), *_NAME.findall(text)]
            if not words or (key := datasets.key_of(text)) in barred or attitude.UNSEEN.search(key):
                continue
            (word,) = rng.choices(words, [(1 + taken[each]) ** -0.5 for each in words])
            if found := list(attitude.views(text, [word]).values()):
                taken[word] += 1
                made += 1
                yield rng.choice(found)


def _also_evaluated(data: Path) -> Iterator[dict]:
    yield from read_jsonl(data / "evaluation/sanders.jsonl.xz")
    yield from (row for row in read_jsonl(data / "attitude/cold.jsonl.xz") if row["fine"])
