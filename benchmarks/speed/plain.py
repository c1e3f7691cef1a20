"""What biaswatch is set against: decoding alone, spaCy on every post, and a transformers pipeline.

The last two take time in step with their input, so they are timed on a sample, without start-up.
"""

import csv
import json
import random
import re
from collections import deque
from collections.abc import Iterable
from typing import Any

from biaswatch.processors.extraction.parser import UNUSED_COMPONENTS, Parser
from biaswatch.processors.scorers.adapter import SENTIMENT, Adapter
from biaswatch.processors.scorers.hub import quiet_transformers
from biaswatch.readers.files import list_files, opened
from biaswatch.readers.parts import read_lines

from .corpora import Corpus, seconds_of


def decoding_seconds(corpus: Corpus) -> float:
    """Unpacking the files, and splitting them with the standard library's `csv` or `json`."""

    def decode() -> None:
        for file in list_files([corpus.path]):
            with opened(file.path) as stream:
                first = next(lines := read_lines(stream, None), "")
                delimiter = max(",|\t;", key=first.count)
                rows = csv.reader((it.replace("\r", " ") for it in lines), delimiter=delimiter)
                deque(map(json.loads, lines) if first.startswith("{") else rows, 0)

    return seconds_of(decode)


def parsing_seconds(corpus: Corpus, sample: int) -> tuple[float, float]:
    """With no NER: as spaCy comes, and with the matrix library that biaswatch gives it."""
    import spacy

    parser = Parser(f"{corpus.lang}_core_web_sm")
    posts = random.Random(0).sample(corpus.posts, min(sample, len(corpus.posts)))
    texts = [post.whole_text for post in posts]
    scale = sum(len(post.whole_text) for post in corpus.posts) / sum(map(len, texts))
    stock, tuned = (
        scale * seconds_of(lambda nlp=nlp: deque(nlp.pipe(texts, batch_size=128), 0))
        for nlp in (spacy.load(parser.location, exclude=UNUSED_COMPONENTS), parser.nlp)
    )
    return stock, tuned


def search_seconds(corpus: Corpus, words: Iterable[str]) -> float:
    pattern = re.compile("|".join(re.escape(word.lower()) for word in words))
    return seconds_of(lambda: [pattern.search(post.text.lower()) for post in corpus.posts])


def pipeline_on_base(device: str) -> Any:
    """The scorer's base model in float32. Its head is untrained, which changes no time."""
    import torch
    import transformers

    torch.set_num_threads(1)
    adapter = Adapter(SENTIMENT)
    with quiet_transformers():
        model = transformers.AutoModelForSequenceClassification.from_pretrained(
            adapter.base, revision=adapter.base_revision, num_labels=3, dtype=torch.float32
        )
        tokenizer = transformers.PreTrainedTokenizerFast(
            tokenizer_file=adapter.base_file("tokenizer.json"), pad_token="<pad>"
        )
        pipeline = transformers.pipeline(
            "text-classification", model, tokenizer=tokenizer, device=device
        )
    pipeline(["A first call sets things up."] * 4)
    return pipeline


def pipeline_seconds(pipeline: Any, texts: list[str]) -> float:
    """At its best: in batches of like length."""
    ordered = sorted(texts, key=len)
    return seconds_of(lambda: pipeline(ordered, batch_size=32, truncation=True, max_length=128))
