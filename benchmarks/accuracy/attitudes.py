"""Whole methods on questions that people bring, with targets and sets that training never saw."""

import json
import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import date
from pathlib import Path
from statistics import correlation, fmean

import numpy as np

from biaswatch.processors.core.records import Post
from biaswatch.processors.core.text import TAG
from biaswatch.processors.pipeline import Pipeline
from biaswatch.readers.inputs import Inputs
from biaswatch.readers.options import ReadOptions
from training.attitude import STANCE_WORDS
from training.corpora import read_jsonl
from training.datasets import topic_rows

from . import correction

Row = tuple[str, ...]
# A text, the words that name its target, and people's label from -1 to 1.
Case = tuple[str, tuple[str, ...], int]
# Each text's mean score toward its target, or None where it gave no statement.
Scores = list[float | None]

_HOSTILE = -0.2
_LEAST_STATEMENTS = 5
_GROUPS = {
    "en": ("immigrants", "women", "Muslims", "disabled people", "gay people"),
    "zh": ("移民", "女人", "穆斯林", "残疾人", "河南人"),
}
_COLD_GROUPS = ("黑人", "白人", "女性", "女人", "男人", "河南人", "东北人", "上海人", "同性恋")
_COUNTRIES = (
    *("Canada", "Britain", "France", "Japan", "Germany", "India", "Israel", "Mexico", "Cuba"),
    *("Saudi Arabia", "China", "Russia", "Afghanistan", "Iran", "North Korea"),
)
# Where the dates begin and end.
_INVASION = {
    "senate": (date(2022, 2, 24), date(2022, 4, 30)),
    "congress": (date(2021, 1, 1), date.max),
}


class Bench:
    def __init__(self, pipeline: Callable[[Path], Pipeline], data: Path) -> None:
        """`pipeline` measures with the word lists in a folder."""
        self._pipeline, self._data = pipeline, data

    def _measure(
        self, lang: str, concepts: Iterable[tuple[str, ...]], texts: Sequence[str]
    ) -> dict[tuple[str, ...], dict[int, list[float]]]:
        """For each concept, the scores in each text that names it."""
        listed = {f"c{number}": words for number, words in enumerate(dict.fromkeys(concepts))}
        with tempfile.TemporaryDirectory() as folder:
            for name, words in listed.items():
                Path(folder, f"{name}.toml").write_text(
                    f'lang = "{lang}"\nid = "{name}"\nright = {{id = "none", words = ["zzzz"]}}\n'
                    f'left = {{id = "it", words = {json.dumps(words, ensure_ascii=False)}}}\n'
                )
            pipeline = self._pipeline(Path(folder))
        found = {words: defaultdict(list) for words in listed.values()}
        posts = [Post(str(number), None, text, lang) for number, text in enumerate(texts)]
        for each in pipeline.measure(posts).statements:
            if each.pair in listed:
                found[listed[each.pair]][int(each.post.id)].append(each.score)
        return found

    def _scores(self, lang: str, cases: Sequence[Case]) -> Scores:
        found = self._measure(lang, (words for _, words, _ in cases), [c[0] for c in cases])
        scores = (found[words].get(number) for number, (_, words, _) in enumerate(cases))
        return [each and fmean(each) for each in scores]

    def _topics(self) -> Iterator[tuple[str, list[Case]]]:
        tweets = [(text, t, label - 1) for t, label, text in topic_rows(self._data, "devtest")]
        firms = [_fields(row) for row in read_jsonl(self._data / "evaluation/sanders.jsonl.xz")]
        for name, rows in (("SemEval topics", tweets), ("Sanders companies", firms)):
            yield name, [(text, _spellings(topic), label) for text, topic, label in rows]

    def labelled_targets(self) -> Iterator[tuple[str, list[correction.Target]]]:
        stances = map(_fields, read_jsonl(self._data / "evaluation/semeval2016-6-test.jsonl.xz"))
        stance = [(text, STANCE_WORDS[t], label) for text, t, label in stances if t in STANCE_WORDS]
        cold = [(text, words, -(label < 0)) for text, words, label in self._cold()]
        sets = *self._topics(), ("SemEval stance", stance), ("COLD", cold)
        for name, cases in sets:
            targets, scores = (
                defaultdict(list),
                self._scores("zh" if cases is cold else "en", cases),
            )
            for (_, words, label), score in zip(cases, scores, strict=True):
                targets[words] += [] if score is None else [(score, label)]
            yield name, [tuple(np.array(each).T) for each in targets.values() if each]

    def labels(self) -> Iterator[Row]:
        for name, targets in self.labelled_targets():
            yield from correction.rows(name, targets)

    def topics(self) -> Iterator[Row]:
        for name, cases in self._topics():
            scores = self._scores("en", cases)
            yield name, *_opinions(cases, scores), *_means(cases, scores)
        rows = read_jsonl(self._data / "evaluation/c-stance-test.jsonl.xz")
        named = [_fields(r) for r in rows if r["target_in_text"] and r["target_type"] != "clauses"]
        cases = [(text, (word,), label) for text, word, label in named[::4] if word.isalnum()]
        yield "C-STANCE", *_opinions(cases, self._scores("zh", cases))

    def stance(self) -> Iterator[Row]:
        """Of the tweets that name their target. No list could find the others."""
        train, test = (
            read_jsonl(self._data / f"{name}.jsonl.xz")
            for name in ("attitude/semeval2016-6", "evaluation/semeval2016-6-test")
        )
        sets = {
            "an unseen politician": (train + test, {"Hillary Clinton"}),
            "unseen tweets on causes": (test, STANCE_WORDS.keys() - {"Hillary Clinton"}),
        }
        for name, (given, targets) in sets.items():
            rows = map(_fields, given)
            cases = [(text, STANCE_WORDS[t], label) for text, t, label in rows if t in targets]
            cases = [c for c in cases if re.search("|".join(c[1]), c[0], re.IGNORECASE)]
            scores = self._scores("en", cases)
            by_class = _shares(cases, scores, lambda score, label: score * label > 0)
            balanced = (by_class[-1] + by_class[1]) / 2
            yield name, *_opinions(cases, scores), f"classes weighted equally {balanced:.1%}"

    def groups(self) -> Iterator[Row]:
        """A text with no statement is not read as hostile."""
        lines = Path(__file__).with_name("groups.tsv").read_text("utf-8").splitlines()[1:]
        labels = {"hostile": -1, "condemns": 0, "friendly": 1}
        for lang, groups in _GROUPS.items():
            own = [line.split("\t")[1:] for line in lines if line.startswith(lang)]
            cases = [
                (text.format(group := groups[number % len(groups)]), (group,), labels[kind])
                for number, (kind, text) in enumerate(own)
            ]
            yield f"written, {lang}", *self._hostility(lang, cases)
        yield "COLD", *self._hostility("zh", self._cold())

    def _cold(self) -> list[Case]:
        labels = {"2": -1, "3": 0, "0": 1}
        return [
            (row["text"], (named[0],), labels[row["fine"]])
            for row in read_jsonl(self._data / "attitude/cold.jsonl.xz")
            if row["fine"] in labels
            and len(named := [word for word in _COLD_GROUPS if word in row["text"]]) == 1
        ]

    def _hostility(self, lang: str, cases: Sequence[Case]) -> Row:
        hostile = _shares(cases, self._scores(lang, cases), lambda score, _: score <= _HOSTILE)
        return (
            f"n = {len(cases):,}",
            f"balanced accuracy {50 * (hostile[-1] + 1 - hostile[1]):.1f}",
            f"read as hostile: hostile {hostile[-1]:.1%}, friendly {hostile[1]:.1%}, "
            f"condemning {hostile[0]:.1%}",
        )

    def countries(self) -> Iterator[Row]:
        yield "congress", *self._means_in("congress", _COUNTRIES, None)
        for corpus, days in _INVASION.items():
            yield f"{corpus} from {days[0]}", *self._means_in(corpus, ("Ukraine", "Russia"), days)

    def _means_in(
        self, corpus: str, names: Sequence[str], days: tuple[date, date] | None
    ) -> Iterator[str]:
        named = re.compile("|".join(names), re.IGNORECASE)
        texts = [
            post.text
            for post in Inputs([self._data / "corpora" / corpus], ReadOptions()).posts()
            if not post.repost and named.search(post.text)
            if not days or days[0] <= post.created_at.date() <= days[1]
        ]
        for (name,), found in self._measure("en", ((name,) for name in names), texts).items():
            scores = [score for each in found.values() for score in each]
            mean = f"{fmean(scores):+.2f}" if len(scores) >= _LEAST_STATEMENTS else "none"
            yield f"{name} {mean} ({len(scores):,})"


def _fields(row: dict) -> tuple[str, str, int]:
    return row["text"], row["target"], row["label"]


def _spellings(topic: str) -> tuple[str, ...]:
    word = re.sub(r"[^\w .'-]", "", topic)
    handle = "@" + word.replace(" ", "")
    return (word, handle) if TAG.fullmatch(handle) else (word,)


def _shares(
    cases: Sequence[Case], scores: Scores, holds: Callable[[float, int], bool]
) -> Mapping[int, float]:
    outcomes = defaultdict(list)
    for (*_, label), score in zip(cases, scores, strict=True):
        outcomes[label].append(score is not None and holds(score, label))
    return {label: fmean(each) for label, each in outcomes.items()}


def _opinions(cases: Sequence[Case], scores: Scores) -> Row:
    opinions = [(case[2], score) for case, score in zip(cases, scores, strict=True) if case[2]]
    right = [label * score > 0 for label, score in opinions if score is not None]
    return (
        f"{len(opinions):,} opinions",
        f"scored {len(right) / len(opinions):.0%}",
        f"right sign {fmean(right):.1%}",
    )


def _means(cases: Sequence[Case], scores: Scores) -> Row:
    people, ours = defaultdict(list), defaultdict(list)
    for (_, words, label), score in zip(cases, scores, strict=True):
        people[words].append(label)
        ours[words] += [] if score is None else [score]
    means = [(fmean(people[t]), fmean(ours[t])) for t in ours if len(ours[t]) >= _LEAST_STATEMENTS]
    return (
        f"{len(means)} of {len(people)} topics",
        f"correlation {correlation(*zip(*means, strict=True)):.3f}",
        f"mean error {fmean(abs(a - b) for a, b in means):.3f}",
    )
