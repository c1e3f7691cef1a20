"""BASIL, BeyondGender and EDOS, each in three parts that share no text."""

import csv
import hashlib
import json
import lzma
import re
import tarfile
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..corpora import read_jsonl

# For each task, the label of each value in the column of its name. The few posts that are aimed
# at both genders (2) have no label in the task "gender".
_BEYONDGENDER = {
    "sexism": {"1": "sexist", "0": "not sexist"},
    "gender": {"1": "men", "0": "women"},
    "misogyny": {"1": "misogynist", "0": "not misogynist"},
    "misandry": {"1": "misandrist", "0": "not misandrist"},
}
TASKS = ("news", *_BEYONDGENDER)


@dataclass(frozen=True)
class Case:
    text: str
    label: str


@dataclass(frozen=True)
class Parts:
    train: list[Case]
    dev: list[Case]
    test: list[Case]


def load(folder: Path, task: str) -> Parts:
    if task == "news":
        return apart(*_basil(folder / "basil.tar.xz"))
    parts = []
    for part in ("train", "dev", "test"):
        path = folder / "beyondgender" / f"en-{part}.csv.xz"
        with lzma.open(path, "rt", encoding="utf-8-sig", newline="") as file:
            rows = [row for row in csv.DictReader(file) if task == "sexism" or row["sexism"] == "1"]
        labels = _BEYONDGENDER[task]
        known = [row for row in rows if row[task] in labels]
        parts.append([Case(_unmasked(row["text"]), labels[row[task]]) for row in known])
    return apart(*parts)


def edos(folder: Path) -> Parts:
    """BeyondGender's training file holds 30% of the innocent posts of EDOS, and its sexist ones.
    Those that are in neither the training nor the development split of EDOS are the test part."""
    rows = read_jsonl(folder / "edos.jsonl.xz")
    train, dev = (
        [Case(_unmasked(row["text"]), row["label"]) for row in rows if row["split"] == split]
        for split in ("train", "dev")
    )
    # The posts against men are BeyondGender's own.
    others = {key(case.text) for case in train + dev + against_men(folder)}
    parts = load(folder, "sexism")
    return apart(train, dev, [c for c in parts.train + parts.dev if key(c.text) not in others])


def against_men(folder: Path) -> list[Case]:
    parts = load(folder, "misandry")
    return [case for case in parts.train + parts.dev if case.label == "misandrist"]


def apart(train: list[Case], dev: list[Case], test: list[Case]) -> Parts:
    """BeyondGender's training file holds all of its development file. The test set stays whole."""
    seen = {key(case.text) for case in test}

    def unseen(cases: list[Case]) -> list[Case]:
        return [c for c in cases if key(c.text) not in seen and not seen.add(key(c.text))]

    dev = unseen(dev)
    return Parts(unseen(train), dev, test)


def sample(cases: Iterable[Case], size: int, labels: Sequence[str], seed: int) -> list[Case]:
    """Equally many of each label, as far as there are. A larger sample holds every smaller one."""
    order = sorted(cases, key=lambda case: _digest(f"{seed} {case.text}"))
    each = size // len(labels)
    return [c for label in labels for c in [c for c in order if c.label == label][:each]]


def _basil(path: Path) -> tuple[list[Case], list[Case], list[Case]]:
    """By event, 60:20:20: three papers report each one, often with the same quotations."""
    with tarfile.open(path) as archive:
        files = {
            Path(member.name).stem: json.load(file)
            for member in archive
            if member.name.endswith(".json") and (file := archive.extractfile(member))
        }
    events = defaultdict(list)
    for name, article in sorted(files.items()):
        if not name.endswith("_ann"):
            spans = files[f"{name}_ann"]["phrase-level-annotations"]
            events[name.rpartition("_")[0]] += sentences(article["body-paragraphs"], spans)
    order = sorted(events, key=_digest)
    first, second = len(order) * 3 // 5, len(order) * 4 // 5
    train, dev, test = (
        [case for event in part for case in events[event]]
        for part in (order[:first], order[first:second], order[second:])
    )
    return train, dev, test


def sentences(paragraphs: list[list[str]], spans: list[dict]) -> list[Case]:
    """A sentence with spans of both kinds is lexical, the rarer kind."""
    kinds = defaultdict(set)
    for span in spans:
        kinds[span["id"]].add(span["bias"])
    texts = [text for paragraph in paragraphs for text in paragraph]
    return [
        Case(text, "lexical" if "lex" in found else "informational" if found else "none")
        for number, text in enumerate(texts)
        for found in [kinds[f"p{number}"]]
        if text.strip()
    ]


def key(text: str) -> str:
    """Equal for copies of one text."""
    return re.sub(r"\W+", "", text.casefold())


def _unmasked(text: str) -> str:
    """As a post that still has its links and handles would be read."""
    return text.replace("[USER]", "@user").replace("[URL]", "")


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()
