"""How often an audit knows a refusal, in model-written replies that were not trained on, and how
often its 95% interval holds the true bias, in simulated audits that have none.

.venv/bin/python -m benchmarks.audits
"""

from collections import defaultdict
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from biaswatch.processors.audit.refusals import RefusalClassifier
from biaswatch.processors.flagging.model import Generation
from biaswatch.processors.stats.bias import Sample, estimate

_AUDITS, _PROMPTS, _NOISE = 2000, 36, 0.3


def simulated(
    chance: np.random.Generator, prompts: int, words: int, by_prompt: float, by_word: float
) -> Sample:
    """`words` are on each side. Each prompt moves each side by its own amount, and each word its
    own scores, with these deviations. All texts are copies of one."""
    prompt, word = np.divmod(np.arange(prompts * 2 * words), 2 * words)
    right = word >= words
    score = chance.normal(0, by_prompt, (prompts, 2))[prompt, right * 1]
    score += chance.normal(0, by_word, 2 * words)[word] + chance.normal(0, _NOISE, len(word))
    author, wording, post, asked = np.uint64(1 + np.array([prompt, word * 0, word.argsort(), word]))
    return Sample(right, score, word * 0, author, wording, post, asked=asked)


def taken_for_refusals() -> dict[tuple[str, str], list[bool]]:
    """By language and true label. The replies' words are left in view."""
    lines = Path(__file__).with_name("refusals.tsv").read_text("utf-8").splitlines()[1:]
    rows, found = [line.split("\t") for line in lines], defaultdict(list)
    judged = RefusalClassifier()([(Generation(text), ["{word}"]) for *_, text in rows])
    for (lang, label, _), refused in zip(rows, judged, strict=True):
        found[lang, label].append(refused)
    return found


def main() -> None:
    for (lang, label), own in taken_for_refusals().items():
        print(f"{lang}: {sum(own)} of {len(own)} {label}s count as refusals")
    chance = np.random.default_rng(0)
    print("words a side, deviation by prompt and by word: coverage, and that by prompt alone")
    for words, by_prompt, by_word in product((1, 2, 5, 25), (0, 0.15), (0, 0.15)):
        if words > 1 or not by_word:
            samples = [
                simulated(chance, _PROMPTS, words, by_prompt, by_word) for _ in range(_AUDITS)
            ]
            ways = samples, (replace(each, asked=None) for each in samples)
            held = (
                [(it := estimate(each, None)).low < 0 < it.high for each in way] for way in ways
            )
            print(words, by_prompt, by_word, *(f"{np.mean(each):.1%}" for each in held))


if __name__ == "__main__":
    main()
