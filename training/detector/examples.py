"""What the Detector learns from. Nothing here is in a test part."""

import random
import re
import zlib
from collections import defaultdict
from pathlib import Path

from ..corpora import texts
from .data import TASKS, Case, against_men, edos, key, load

# A text's label in each task that it has one for.
Labels = dict[str, dict[str, str]]

GENDERED = re.compile(
    r"\b(wom[ae]n|m[ae]n|girls?|boys?|(fe)?males?|mothers?|moms?|wife|wives|husbands?|lad(y|ies)"
    r"|daughters?|feminis\w+|gender|sexis\w+)\b",
    re.IGNORECASE,
)
# Posts of these corpora are taken to be innocent, which nearly all are. Each gives so many that
# speak of a gender, and so many others.
_INNOCENT = {"senate": (2400, 200), "reddit": (500, 400)}


def labelled(data: Path) -> tuple[Labels, Labels]:
    """For training, and for calibration."""
    folder = data / "detection"
    own = {task: load(folder, task) for task in TASKS}
    # Sexism is learnt from EDOS, which also holds most of BeyondGender's test.
    sets = own | {"sexism": edos(folder)}
    train, dev = defaultdict(dict), defaultdict(dict)
    for task, parts in sets.items():
        for labels, cases in ((train, parts.train), (dev, parts.dev)):
            for case in cases:
                labels[case.text][task] = case.label
    for case in against_men(folder):
        (dev if case.text in dev else train)[case.text]["sexism"] = "sexist"
    for text, labels in written().items():
        (dev if is_set_aside(text) else train)[text] = labels
    for case in _innocent(data):
        train[case.text].setdefault("sexism", case.label)
    tested = {key(case.text) for parts in (*own.values(), sets["sexism"]) for case in parts.test}
    held = tested | {key(text) for text, labels in dev.items() if "sexism" in labels}
    return (
        {text: labels for text, labels in train.items() if key(text) not in held},
        {text: labels for text, labels in dev.items() if key(text) not in tested},
    )


def is_set_aside(written_text: str) -> bool:
    return zlib.crc32(written_text.encode()) % 5 == 0


def written() -> Labels:
    found = {}
    for line in Path(__file__).with_name("written.tsv").read_text("utf-8").splitlines():
        kind, text = line.split("\t")
        found[text] = {"sexism": "not sexist"}
        if kind != "none":
            found[text] = {
                "sexism": "sexist",
                "gender": kind.partition("-")[0],
                "misogyny": "misogynist" if kind == "women-hostile" else "not misogynist",
                "misandry": "misandrist" if kind == "men-hostile" else "not misandrist",
            }
    return found


def _innocent(data: Path) -> list[Case]:
    chosen, rng = [], random.Random(0)
    for corpus, (gendered, others) in _INNOCENT.items():
        posts = sorted({text for text in texts(data, corpus) if 20 < len(text) < 320})
        chosen += rng.sample([text for text in posts if GENDERED.search(text)], gendered)
        chosen += rng.sample(posts, others)
    return [Case(text, "not sexist") for text in chosen]
