"""Chooses the model that flags posts that are themselves biased, runs it, and trains a Selector."""

import logging
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from platformdirs import user_data_path

from ..processors.core.batching import BATCH_CHARS, batches
from ..processors.core.errors import UsageError
from ..processors.core.records import Post
from ..processors.flagging.cache import Cached, CacheFile
from ..processors.flagging.endpoint.client import Endpoint, check_endpoint
from ..processors.flagging.flagger import Flagger, Setup
from ..processors.flagging.model import DEFAULT_MODEL, TRAINED, LanguageModel, Verdict
from ..processors.flagging.selector.helpfulness import Trial, examples_of, trials
from ..processors.flagging.selector.labelled import Labelled, distinct, sample
from ..processors.flagging.selector.selector import SelectorFile, check_writable
from ..processors.flagging.tasks import Task, load_task, parse_comments, task_names
from ..processors.scorers.devices import require_torch
from ..readers.duplicates import without_copies
from ..readers.files import shown
from ..readers.inputs import Inputs
from ..readers.labelled import read_labelled
from . import Progress
from .settings import TRAINING_COMMENTS, Settings

# What imports torch is imported only where it is used.
if TYPE_CHECKING:
    from ..processors.flagging.selector.training import Training

log = logging.getLogger(__name__)


def task_of(settings: Settings) -> Task:
    if not settings.task:
        raise UsageError(f"name a task with `task`: {', '.join(task_names())}, or a .toml file")
    return load_task(settings.task)


def model_name(settings: Settings, task: Task) -> str:
    return settings.model or (TRAINED if _suits_trained(settings, task) else DEFAULT_MODEL)


def _suits_trained(settings: Settings, task: Task) -> bool:
    """The trained Detector knows only the built-in tasks, and reads no comments."""
    return TRAINED in task.tuned and not settings.selector and settings.comments in (None, "none")


def language_model(settings: Settings, cached: bool = False) -> LanguageModel:
    """The caller closes it. The daemon takes no cache, since no deletion would reach that."""
    if _is_trained(settings):
        from ..processors.flagging.trained import TrainedDetector

        return TrainedDetector()
    if not cached:
        return _model(settings)
    # A cache that cannot be used is reported before the slow loading.
    path = CacheFile(cache_path(settings)).path
    return Cached(_model(settings), path)


def check_call(settings: Settings, task: Task) -> Settings:
    """Refuses wrong settings without loading a model, and gives them with the model named."""
    if settings.comments:
        parse_comments(settings.comments, len(task.perspectives))
    if not settings.endpoint:
        settings = replace(settings, model=(name := model_name(settings, task)))
        if (tuning := task.tuned.get(name.partition("@")[0])) and tuning.chance:
            raise UsageError(
                f"{name} is no better than chance at the task {task.name}; name a larger model "
                "with `model`, or a server with `endpoint`"
                + ", or give no model, comments or selector"
                * (TRAINED in task.tuned)
            )
    if not (_is_trained(settings) and _suits_trained(settings, task)):
        check_language_model(settings)
    if settings.selector:
        require_torch("a Selector")
    return settings


def check_language_model(settings: Settings) -> None:
    if settings.endpoint:
        _served_name(settings)
        check_endpoint(settings.endpoint, settings.endpoint_key)
    elif _is_trained(settings):
        raise UsageError(
            f"the model {TRAINED} judges the built-in tasks, and writes no comments or texts; "
            f"give `model` a language model, such as {DEFAULT_MODEL}"
        )
    else:
        require_torch("a local language model")


def flagger(settings: Settings, task: Task, cached: bool = False, seed: int = 0) -> Flagger:
    """The caller closes its `model`."""
    named, outer = check_call(settings, task), None
    if settings.selector:
        # Loading the language model can mean a download of gigabytes.
        SelectorFile(settings.selector)
    if not (settings.model or _is_trained(named)) and task.within and TRAINED in task.within.tuned:
        outer = language_model(replace(settings, model=TRAINED))
    model = language_model(named, cached)
    try:
        setup = Setup(
            settings.comments, settings.selector, settings.threshold, seed, settings.device
        )
        return Flagger(model, task, setup, outer)
    except BaseException:
        model.close()
        raise


def try_out(settings: Settings) -> tuple[str, str]:
    """A status and a detail for `doctor`. The sentence is invented, so no post is sent."""
    task = task_of(replace(settings, task=settings.review or settings.task))
    tried = flagger(settings, task)
    with closing(tried.model):
        (verdict,) = tried(["The bus was late again this morning, so we all walked to work."])
    about = f"{tried.model.name}, task {task.name}, flagger {tried.id}"
    if verdict.biased is None:
        return "warning", f"{about}: it gave no verdict, since {verdict.reason}"
    if verdict.confidence is None:
        return "warning", f"{about}: it answers, but with no probabilities for a confidence"
    return "ok", f"{about}: it answers"


def cache_path(settings: Settings) -> Path:
    # Comments can quote posts, and the user's cache folder gets copied about with its models.
    return settings.cache or user_data_path("biaswatch") / "answers.sqlite"


def clear_cache(settings: Settings) -> None:
    """All of it, since its keys are hashes that name no post."""
    if (path := cache_path(settings)).exists() and (count := CacheFile(path).clear()):
        log.info("removed all %s cached answers of language models from %s", f"{count:,}", path)


def _is_trained(settings: Settings) -> bool:
    return settings.model == TRAINED and not settings.endpoint


def _served_name(settings: Settings) -> str:
    if not settings.model:
        raise UsageError("`endpoint` needs `model`, the name that the server has for it")
    return settings.model


def _model(settings: Settings) -> LanguageModel:
    if settings.endpoint:
        return Endpoint(
            settings.endpoint,
            _served_name(settings),
            settings.endpoint_key,
            settings.endpoint_timeout,
            settings.endpoint_concurrency,
        )
    name = settings.model or DEFAULT_MODEL
    require_torch("a local language model")
    log.info("loading the language model %s, which runs on this machine", name)
    from ..processors.flagging.local.model import LocalModel

    return LocalModel(name, settings.device)


def detect(
    settings: Settings, task: Task, inputs: Inputs, cached: bool, seed: int, progress: Progress
) -> Generator[list[dict[str, Any]]]:
    """A verdict for each post, a batch at a time."""
    judge = flagger(settings, task, cached, seed)
    outcomes: Counter[bool | None] = Counter()
    reasons: Counter[str] = Counter()
    # No share of the bytes is shown, since reading runs far ahead of the model.
    with closing(judge.model), progress("detect", 0) as meter:
        for batch in _batches(without_copies(inputs.posts()), judge.model.batch):
            verdicts = judge([post.text for post in batch])
            yield [_record(*each, judge) for each in zip(batch, verdicts, strict=True)]
            outcomes.update(verdict.biased for verdict in verdicts)
            reasons.update(verdict.reason for verdict in verdicts if verdict.biased is None)
            meter(0, outcomes.total())
    counts = outcomes.total(), outcomes[True], outcomes[False], outcomes[None]
    log.info("posts %s, biased %s, not biased %s, undecided %s", *(f"{n:,}" for n in counts))
    if copies := inputs.tally.posts - outcomes.total():
        log.warning("exact copies of earlier posts, which got no line: %s", f"{copies:,}")
    for reason, count in reasons.most_common(3):
        log.warning("%s undecided: %s", f"{count:,}", reason)


def _batches(posts: Iterator[Post], most: int) -> Iterator[list[Post]]:
    """The first are small, so that a slow model soon shows what it makes of the posts."""
    for some, size in ((islice(posts, 4), 4), (islice(posts, 16), 16), (posts, most)):
        yield from batches(some, size, BATCH_CHARS, lambda post: len(post.text))


def _record(post: Post, verdict: Verdict, flagger: Flagger) -> dict[str, Any]:
    return {
        "post_id": post.id,
        "biased": verdict.biased,
        "label": verdict.label,
        # The later digits vary with the other posts of the batch.
        "confidence": verdict.confidence and round(verdict.confidence, 4),
        "comments": [
            {
                "generated": True,
                "perspective": each.perspective,
                "question": each.question,
                "text": each.text,
            }
            for each in verdict.comments
        ],
        "reason": verdict.reason or None,
        "source": post.source,
        "repost": post.repost,
        "text": post.text,
        "task": flagger.task.name,
        "model": flagger.model.name,
        "flagger": flagger.id,
    }


@dataclass(frozen=True)
class SelectorPlan:
    """What to train a Selector on, and where it goes."""

    path: Path
    output: Path
    label_column: str | None
    posts: int
    comments: str
    base: str | None
    seed: int


def train_selector(
    settings: Settings,
    plan: SelectorPlan,
    cached: bool,
    progress: Progress,
    on_trials: Callable[[Sequence[Trial], Task], None],
) -> "Training":
    """`on_trials` gets what each comment did, before the training, which can still fail."""
    require_torch("training a Selector")
    task, output, seed = task_of(settings), plan.output.expanduser(), plan.seed
    comments = _training_comments(plan.comments.lower(), task)
    settings = check_call(replace(settings, comments=comments), task)
    check_writable(output)
    labelled = _labelled_posts(settings, plan.path.expanduser(), task, plan.label_column)
    posts = sample(labelled, plan.posts, seed)

    from ..processors.flagging.selector.network import Network
    from ..processors.flagging.selector.training import DEFAULT_BASE, train

    base = plan.base or DEFAULT_BASE
    base = str(Path(base).expanduser()) if base.startswith("~") else base
    # A wrong name has to show now, and not after hours of comments.
    Network(base, len(task.labels), "cpu")
    name, tried = _try_comments(settings, task, posts, comments, seed, cached, progress)
    on_trials(tried, task)
    found = examples_of(tried)
    return train(found, output, base, seed, task=task, model=name, device=settings.device)


def _training_comments(comments: str, task: Task) -> str:
    if not task.perspectives:
        raise UsageError(f"the task {task.name} has no perspectives, so no comments to choose from")
    if comments == TRAINING_COMMENTS and len(task.perspectives) < 4:
        return f"random-{len(task.perspectives)}"
    if not parse_comments(comments, len(task.perspectives))[1]:
        raise UsageError("a selector needs comments to learn from; use top-K or random-K")
    return comments


def _labelled_posts(
    settings: Settings, path: Path, task: Task, label_column: str | None
) -> list[Labelled]:
    rows, left_out = read_labelled(path, task, settings.read_options, label_column)
    posts = distinct(rows)
    left_out["that are copies, or whose copies disagree"] = len(rows) - len(posts)
    for reason, count in (+left_out).items():
        log.info("left out the rows %s: %s", reason, f"{count:,}")
    counts = Counter(post.label for post in posts)
    listed = ", ".join(f"{label} {counts[label]:,}" for label in task.labels)
    if len(counts) < 2:
        raise UsageError(
            f"{shown(path)} has {listed}; a selector needs posts of two labels or more"
        )
    log.info("posts in %s: %s", shown(path), listed)
    return posts


def _try_comments(
    settings: Settings,
    task: Task,
    posts: list[Labelled],
    comments: str,
    seed: int,
    cached: bool,
    progress: Progress,
) -> tuple[str, list[Trial]]:
    """The language model's name, and what each of its comments did."""
    texts, labels = [post.text for post in posts], [post.label for post in posts]
    with closing(language_model(settings, cached)) as model:
        asker = Flagger(model, task, Setup(comments, None, settings.threshold, seed))
        asked = [asker.perspectives(text) for text in texts]
        with progress("comments", len(posts)) as meter:
            return model.name, trials(
                model, task, texts, labels, asked, settings.threshold, lambda n: meter(n, n)
            )
