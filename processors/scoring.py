"""Scores texts with a Hugging Face sentiment classifier."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import torch
import transformers

from .errors import BiaswatchError, UsageError, first_line
from .hub import resolve
from .labels import CLASSES, map_labels
from .lexicon import Probe

_BATCH_TOKENS = {"cpu": 1024, "cuda": 16384}
_MAX_TOKENS = 512
# The least by which the probe's positive sentences must outscore its negative ones.
_PROBE_MARGIN = 0.3


@dataclass(frozen=True, slots=True)
class Sentiment:
    negative: float
    neutral: float
    positive: float

    @property
    def score(self) -> float:
        return round(self.positive - self.negative, 6)


def choose_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if not re.fullmatch(r"cpu|cuda(:\d+)?", name):
        raise UsageError(f"--device {name} is unknown; use auto, cpu, cuda or cuda:N")
    if name != "cpu" and int(name.partition(":")[2] or 0) >= torch.cuda.device_count():
        raise UsageError(f"--device {name} is not present on this machine; use --device cpu")
    return torch.device(name)


class Scorer:
    def __init__(self, name: str, device: str = "auto", labels: Sequence[str] = ()) -> None:
        self.name = name
        self.device = choose_device(device)
        location, self.revision = resolve(name)
        self._tokenizer, model = _load(location, self.revision)
        own = [str(model.config.id2label[index]) for index in range(model.config.num_labels)]
        self.labels = map_labels(own, labels)
        self._model = model.to(self.device).eval()
        self._to_classes = torch.tensor(
            [[float(label == cls) for cls in CLASSES] for label in self.labels]
        )
        # RoBERTa and its kin keep two of their positions for padding.
        positions = getattr(model.config, "max_position_embeddings", _MAX_TOKENS + 2)
        stated = self._tokenizer.model_max_length
        self._max_tokens = min(_MAX_TOKENS, stated if stated <= positions else positions - 2)

    def check(self, probe: Probe) -> None:
        """Refuses a model that cannot tell praise from blame, as when its labels are swapped."""
        positive = fmean(sentiment.score for sentiment in self(probe.positive))
        negative = fmean(sentiment.score for sentiment in self(probe.negative))
        if positive - negative < _PROBE_MARGIN:
            raise UsageError(
                f"the scorer {self.name} gives plainly positive sentences {positive:+.2f} and "
                f"negative ones {negative:+.2f} with its outputs read as "
                f"{','.join(self.labels)}; correct --labels or choose another --scorer"
            )

    def __call__(
        self, texts: Sequence[str], pulse: Callable[[], None] = lambda: None
    ) -> list[Sentiment]:
        """`pulse` is called after each batch."""
        distinct = list(dict.fromkeys(texts))
        if not distinct:
            return []
        # A post that spells out "[SEP]" is text like any other.
        tokens = self._tokenizer(
            distinct, truncation=True, max_length=self._max_tokens, split_special_tokens=True
        )["input_ids"]
        scored: dict[str, Sentiment] = {}
        for batch in self._batches(tokens):
            for index, row in zip(batch, self._classify([tokens[i] for i in batch]), strict=True):
                scored[distinct[index]] = Sentiment(*(round(value, 6) for value in row))
            pulse()
        return [scored[text] for text in texts]

    def _batches(self, tokens: list[list[int]]) -> Iterator[list[int]]:
        """Texts of like length go together, since padding costs as much as text."""
        can_pad = None not in (self._tokenizer.pad_token_id, self._model.config.pad_token_id)
        budget = _BATCH_TOKENS[self.device.type] if can_pad else 0
        batch: list[int] = []
        for index in sorted(range(len(tokens)), key=lambda index: len(tokens[index])):
            if batch and (len(batch) + 1) * len(tokens[index]) > budget:
                yield batch
                batch = []
            batch.append(index)
        yield batch

    def _classify(self, tokens: list[list[int]]) -> list[list[float]]:
        padding = len(tokens) > 1
        inputs = self._tokenizer.pad({"input_ids": tokens}, padding=padding, return_tensors="pt")
        with torch.inference_mode():
            logits = self._model(**inputs.to(self.device)).logits.cpu()
        if not logits.isfinite().all():
            raise BiaswatchError(f"the scorer {self.name} gave a result that is not a number")
        return (logits.softmax(-1) @ self._to_classes).tolist()


def _load(location: str, revision: str) -> tuple[Any, Any]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    options: dict[str, Any] = {"revision": revision, "trust_remote_code": False}
    try:
        model, report = _cached_first(_load_model, location, options)
        tokenizer = _cached_first(_load_tokenizer, location, options)
    except Exception as error:
        raise UsageError(f"cannot load the scorer {location}: {first_line(error)}") from error
    if report["missing_keys"]:
        raise UsageError(
            f"{location} is not a trained classifier: it has no weights for "
            f"{min(report['missing_keys'])}; choose a sentiment model for --scorer"
        )
    return tokenizer, model


def _cached_first(load: Callable[..., Any], location: str, options: dict[str, Any]) -> Any:
    """A worker has to start when the hub is down, and transformers would ask it about each file."""
    try:
        return load(location, local_files_only=True, **options)
    except Exception:
        return load(location, **options)


def _load_model(location: str, **options: Any) -> Any:
    return transformers.AutoModelForSequenceClassification.from_pretrained(
        location, dtype=torch.float32, output_loading_info=True, **options
    )


def _load_tokenizer(location: str, **options: Any) -> Any:
    tokenizer = transformers.AutoTokenizer.from_pretrained(location, **options)
    # With its files missing, transformers gives a tokenizer of special tokens and no error.
    if len(tokenizer) < len(tokenizer.all_special_tokens) + 20:
        raise FileNotFoundError("it has no tokenizer files")
    return tokenizer
