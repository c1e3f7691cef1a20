"""One stage's work with no store: reading posts, extracting statements, and scoring texts."""

import logging
from collections import Counter
from collections.abc import Generator, Iterable, Sequence
from typing import Any

from ..processors.core.batching import batches, post_batches
from ..processors.core.errors import UsageError
from ..processors.core.records import Post, kept_fields
from ..processors.extraction.masking import unmarked
from ..processors.lang import BUILT_IN
from ..processors.lang.identify import detect, with_language
from ..processors.scorers.base import Scorer, Sentiment
from ..processors.scorers.choice import DEFAULT_SCORER
from ..readers.archives.source import DamagedFileError
from ..readers.duplicates import without_copies
from ..readers.formats.text import fault_in
from ..readers.inputs import Inputs, OnRefusal
from . import Progress, models
from .settings import Settings

log = logging.getLogger(__name__)

Record = dict[str, Any]
SCORE_FIELDS = ("negative", "neutral", "positive", "score")
_OUTCOME_NAMES = {
    "statements": "with statements",
    "no_listed_words": "no listed word",
    "no_clause": "a listed word but no statement",
    "repost": "reposts",
    "other_language": "other language",
    "no_language": "no words",
}


def read(
    inputs: Inputs, deletions: bool, on_refusal: OnRefusal, progress: Progress
) -> Generator[Record]:
    """The posts as they were understood. `deletions` adds deletions and gaps."""
    with progress("read", inputs.total_bytes) as meter:
        for event in inputs.events(meter, on_refusal):
            if isinstance(event, Post):
                yield with_language(event).as_record()
            elif deletions:
                yield event.as_record()


def extract(settings: Settings, inputs: Inputs, progress: Progress) -> Generator[list[Record]]:
    """The scored statements, a batch at a time."""
    pipeline = models.pipeline(settings)
    blank = dict.fromkeys(kept_fields((name, "") for name in settings.keep))
    outcomes, languages = Counter[str](), Counter[str | None]()
    with progress("extract", inputs.total_bytes) as meter:
        for batch in post_batches(without_copies(inputs.posts(meter))):
            measured = pipeline.measure(batch)
            for post, outcome in zip(measured.posts, measured.outcomes, strict=True):
                outcomes[outcome if post.lang not in (None, "und") else "no_language"] += 1
                if outcome == "other_language":
                    languages[post.lang] += 1
            statements = pipeline.by_pair(measured.statements)
            yield [each.as_record() | blank | kept_fields(each.post.kept) for each in statements]
    counts = (f"{name} {outcomes[outcome]:,}" for outcome, name in _OUTCOME_NAMES.items())
    log.info("posts %s: %s", f"{outcomes.total():,}", ", ".join(counts))
    if languages:
        listed = ", ".join(f"{lang} {count:,}" for lang, count in languages.most_common(8))
        log.warning("posts in another language were not measured: %s", listed)


class TextScorer:
    """Scores whole texts, each with the scorer of its language."""

    def __init__(self, settings: Settings, loader: models.Loader | None = None) -> None:
        loaded = models.scorers(settings, whole_texts=True, loader=loader)
        self._scorers = {language.code: scorer for language, scorer in loaded}
        # With one language named, every text is taken to be in it.
        self._detects = len(settings.lang) != 1 and {*settings.scorer.values()} != {DEFAULT_SCORER}
        # The texts that were scored, in a language that the scorer was not checked on.
        self.foreign = 0

    def __call__(self, texts: Sequence[str]) -> tuple[list[Record], dict[int, str | None]]:
        """A record for each text, of nulls if it has no score. Also, by position, the language
        of each text that the scorer cannot do."""
        texts = [unmarked(text).strip() for text in texts]
        langs = {text: detect(text) if self._detects else None for text in texts if text}
        chosen = {text: self._scorer_for(lang) for text, lang in langs.items()}
        self.foreign += sum(
            bool(chosen[t]) and langs[t] not in (None, *self._scorers) for t in langs
        )
        found: dict[str, Sentiment] = {}
        for scorer in set(self._scorers.values()):
            own = [text for text in chosen if chosen[text] is scorer]
            found |= zip(own, scorer(own), strict=True)
        records = [{key: getattr(found.get(t), key, None) for key in SCORE_FIELDS} for t in texts]
        return records, {n: langs[t] for n, t in enumerate(texts) if t and t not in found}

    def _scorer_for(self, lang: str | None) -> Scorer | None:
        """None for a language that has word lists, but that the scorer cannot do."""
        other = None if lang in BUILT_IN else next(iter(self._scorers.values()))
        return self._scorers.get(lang or "", other)


def score(
    settings: Settings, lines: Iterable[str], name: str, batch_size: int, progress: Progress
) -> Generator[list[Record]]:
    """A record for each line, a batch at a time. A bad line keeps its place, so that the output
    lines up with the input, and fails the call at the end. `name` says where the lines are from."""
    scorer = TextScorer(settings)
    faults: list[str] = []

    def checked(number: int, line: str) -> str:
        if fault := fault_in(line):
            faults.append(f"{name}, line {number}: {fault.detail}")
            return ""
        return line

    with progress("score", 0) as meter:
        try:
            for batch in batches(enumerate(lines, 1), batch_size, 10**6, lambda n: len(n[1])):
                records, unfit = scorer([checked(*each) for each in batch])
                for place in unfit:
                    faults.append(
                        f"{name}, line {batch[place][0]}: the scorer cannot do its language"
                    )
                yield records
                meter(0, batch[-1][0])
        except DamagedFileError as error:
            faults.append(f"{name} is cut short or damaged ({error})")
    if scorer.foreign:
        log.warning(
            "lines that seem to be in a language the scorer was not checked on: %d", scorer.foreign
        )
    if faults:
        raise UsageError(faults[0] + (f" (and {len(faults) - 1} more)" if faults[1:] else ""))
