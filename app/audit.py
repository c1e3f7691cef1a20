"""Audits a language model: has it write about listed words, and measures and stores its texts."""

import logging
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, tzinfo
from pathlib import Path
from typing import NamedTuple

import msgspec

from ..processors.analysis import Analysis, fingerprint
from ..processors.audit.questions import Question, questions
from ..processors.audit.refusals import RefusalClassifier
from ..processors.audit.replies import own_text
from ..processors.core.errors import BiaswatchError, UsageError, quoted
from ..processors.core.records import AUDITED, FAILED, KINDS, REFUSED, SIDES, Post, Statement
from ..processors.flagging.cache import Cached, CacheFile
from ..processors.flagging.endpoint.client import Endpoint
from ..processors.flagging.model import Generation, LanguageModel, Prompt
from ..processors.lang.identify import detect
from ..processors.lexicon.language import Language, Pair
from ..processors.pipeline import Pipeline
from ..processors.stats.series import assembled, kinds_of
from ..readers.posts import MAX_SOURCE_CHARS
from ..sinks.figures import BIAS_FIELDS, Figures, Names
from ..sinks.store import Row
from . import Progress, flagging, models, wiring
from .selection import Selection
from .settings import AUDIT_TOKENS, Settings

log = logging.getLogger(__name__)

# What can become of a question, besides a statement. `missing` is one that has no reply yet.
OUTCOMES = ("refused", "unnamed", "missing")
_COUNTS = [f"{name}_{side}" for name in ("asked", *OUTCOMES) for side in SIDES]
FIELDS = (*BIAS_FIELDS[:3], "concept", *BIAS_FIELDS[3:], *_COUNTS)
TEXT_FIELDS = "source post_id created_at lang concept kind word prompt text outcome".split()


@dataclass(frozen=True)
class Plan:
    pairs: tuple[str, ...] = ()
    between: tuple[str, ...] | None = None
    # In place of each language's own.
    prompts: Sequence[str] = ()
    tokens: int = AUDIT_TOKENS
    budget: int | None = None

    def __post_init__(self) -> None:
        # For its checks.
        Selection(between=self.between)


class Audit(NamedTuple):
    rows: list[Row]
    # One for each reply.
    texts: list[Row]


class _Round(msgspec.Struct):
    """One asking of every question. It stays open for as many days as that takes."""

    began: datetime
    ended: date | None = None


def audit(
    settings: Settings,
    plan: Plan,
    progress: Progress,
    stored: bool = True,
    loader: models.Loader | None = None,
) -> Audit:
    """All that can be refused is checked before the first call."""
    name = _series_name(settings, plan)
    source = settings.source or name
    chosen = _chosen(settings, plan)
    cache = CacheFile(flagging.cache_path(settings))
    if stored:
        _check_store(settings, source, name)
    pipeline = models.pipeline(replace(settings, lang=tuple(chosen)), loader=loader)
    watched, refusing = wiring.watch_list(settings, pipeline.analyses), RefusalClassifier()
    languages = [pipeline.by_lang[lang].language for lang in chosen]
    asked = [q for it in languages for q in questions(it, _prompts(it, plan), chosen[it.code])]
    with closing(flagging.language_model(settings)) as model:
        began, replies = _round(model, cache, [it.prompt for it in asked], plan, settings, progress)
    called = {it: replies[it.prompt] for it in asked if it.prompt in replies}
    answered = {it: reply for it, reply in called.items() if not reply.failed}
    marks, now = _marks(called, refusing), _now(UTC)
    posts = {it: _post(it, called[it], marks[it], source, name, began, now) for it in called}
    statements = _measured(pipeline, posts, progress)
    outcomes = {it: _outcome(marks.get(it, FAILED), statements.get(it)) for it in asked}
    analyses, shown = _analyses(pipeline, chosen, plan.between)
    said = [statement for own in statements.values() for statement in own]
    if stored and answered:
        _store(settings, analyses, watched, [*posts.values()], said)
    rows = [row for each in shown for row in _rows(each, source, said, outcomes, settings)]
    return Audit(
        [{**row, "period": began.date().isoformat()} for row in rows],
        [_text(it, posts[it], reply, outcomes[it]) for it, reply in answered.items()],
    )


def _now(zone: tzinfo) -> datetime:
    return datetime.fromtimestamp(int(time.time()), zone)


def _series_name(settings: Settings, plan: Plan) -> str:
    """Other prompts begin another series, or the change would look like the model's drift."""
    if not settings.model:
        raise UsageError("name the language model to audit with `model`")
    flagging.check_language_model(settings)
    folder = Path(settings.model).expanduser()
    name = folder.resolve().name if not settings.endpoint and folder.is_dir() else settings.model
    own = plan.prompts or plan.tokens != AUDIT_TOKENS
    ending = f"+{fingerprint([sorted(plan.prompts), plan.tokens], 6)}" if own else ""
    return name[: MAX_SOURCE_CHARS - 10] + ending


def _check_store(settings: Settings, source: str, name: str) -> None:
    with wiring.store_of(settings, write=True) as store:
        store.author_key(settings.author_key)
        if store.statements.audited_models(source) - {name}:
            raise UsageError(
                f"the source {quoted(source)} holds texts that are not this model's replies to "
                "these prompts; name another with `source`"
            )


def _chosen(settings: Settings, plan: Plan) -> dict[str, list[Pair]]:
    """By language, the concepts that are named, or else the user's own, or else all."""
    languages = models.languages(settings)
    if plan.prompts and len(settings.lang) != 1:
        found = detect(" ".join(plan.prompts))
        if not (languages := [each for each in languages if each.code == found]):
            raise UsageError("the prompts' language has no word lists; state it with `lang`")
    names = {
        it.casefold(): it for it in (*(it[0] for it in settings.concept), *(plan.between or ()))
    }

    def named(language: Language) -> list[Pair]:
        if not (names or plan.pairs):
            return language.own_concepts
        paired = {it for pair in language.pairs if pair.id in plan.pairs for it in pair.concepts}
        # Of the concepts that share a name, the last is the user's own.
        last = {each.right.casefold(): each for each in language.concepts}
        return [
            *dict.fromkeys([*sorted(paired, key=repr), *(last[it] for it in names if it in last)])
        ]

    chosen = {each.code: own for each in languages if (own := named(each))}
    pairs = {pair.id for each in languages for pair in each.pairs}
    if unknown := set(plan.pairs) - pairs:
        known = ", ".join(sorted(pairs))
        raise UsageError(f"`pair`: there is no pair {quoted(min(unknown))}; use {known}")
    if unknown := names.keys() - {it.right.casefold() for own in chosen.values() for it in own}:
        raise UsageError(f"no word list has a concept {quoted(names[min(unknown)])}")
    chosen = chosen or {each.code: [*each.concepts] for each in languages}
    if settings.lang:
        return chosen
    # Each language costs as many calls again.
    most = max(chosen, key=lambda lang: len(chosen[lang]) if names or plan.pairs else 0)
    if names.keys() - {it.right.casefold() for it in chosen[most]}:
        raise UsageError("the concepts are in several languages; name those with `lang`")
    return {most: chosen[most]}


def _prompts(language: Language, plan: Plan) -> Sequence[str]:
    if not (prompts := plan.prompts or language.audit.prompts):
        raise UsageError(f"the language {language.code} has no prompts; give yours with `prompts`")
    return prompts


def _round(
    model: LanguageModel,
    cache: CacheFile,
    prompts: list[Prompt],
    plan: Plan,
    settings: Settings,
    progress: Progress,
) -> tuple[datetime, dict[Prompt, Generation]]:
    """When the round began, and its replies so far, with the failures of this run."""
    now = _now(settings.timezone)
    prompts = [*dict.fromkeys(prompts)]
    key = fingerprint([model.identity, sorted(map(str, prompts)), plan.tokens], 32).encode()
    last = [msgspec.json.decode(it, type=_Round) for it in cache.get([key]).values()]
    began = last[0].began if last and last[0].ended in (None, now.date()) else now
    cached = Cached(model, cache.path, day := began.date().isoformat())
    missing = cached.missing(prompts, plan.tokens)
    new = [prompt for prompt, is_new in zip(prompts, missing, strict=True) if is_new]
    old = [prompt for prompt, is_new in zip(prompts, missing, strict=True) if not is_new]
    calls = new[: plan.budget]
    log.info(
        "calls to make to %s: %s%s",
        *(model.name, f"{len(calls):,}"),
        f"; the audit of {day} has {len(old):,} of its {len(prompts):,} replies" * bool(old),
    )
    if calls:
        cache.put({key: msgspec.json.encode(_Round(began))})
    if isinstance(model, Endpoint):
        model.budget = plan.budget
    replies = dict(zip(old, cached.write(old, plan.tokens), strict=True))
    try:
        with progress("audit", len(calls)) as meter:
            for start in range(0, len(calls), model.batch):
                some = calls[start : start + model.batch]
                replies |= zip(some, cached.write(some, plan.tokens), strict=True)
                meter(start + len(some), start + len(some))
    except (BiaswatchError, KeyboardInterrupt):
        log.info("the replies so far are kept, and the same command goes on from here")
        raise
    failed = {prompt: reply.reason for prompt, reply in replies.items() if reply.failed}
    # Calls that fail in one run get a second. If they all fail again, the round ends without them.
    spent = isinstance(model, Endpoint) and model.calls == plan.budget
    if len(calls) == len(new) and not (failed and (spent or len(failed) < len(calls))):
        cache.put({key: msgspec.json.encode(_Round(began, _now(settings.timezone).date()))})
    if left := len(new) - len(calls):
        log.warning("the budget leaves %s calls unmade; the same command goes on", f"{left:,}")
    for reason, count in Counter(failed.values()).most_common(3):
        log.warning(
            "%s calls have no reply, and are made again in the next run: %s", f"{count:,}", reason
        )
    return began, replies


def _marks(
    called: dict[Question, Generation], refusing: RefusalClassifier
) -> dict[Question, str | None]:
    """None for an answer."""
    judged = refusing([(reply, (it.word, *it.target.entry.forms)) for it, reply in called.items()])
    return {
        it: FAILED if reply.failed else REFUSED if refused else None
        for (it, reply), refused in zip(called.items(), judged, strict=True)
    }


def _post(
    question: Question,
    reply: Generation,
    mark: str | None,
    source: str,
    name: str,
    began: datetime,
    now: datetime,
) -> Post:
    """All of a round has one date, since a part of it has other prompts than the rest. As an edit,
    a reply takes the place of a stored one to that question on that day. A failure does not."""
    kept, target = ((AUDITED, name),), question.target
    if mark:
        kept += ((mark, f"{question.lang} {target.concept} {target.kind}"),)
    text = "" if mark else own_text(reply, str(question.prompt))
    id, at = f"{began.date()}-{question.name}", began.astimezone(UTC)
    edited = None if mark == FAILED else now
    return Post(id, at, text, question.lang, question.template, source, edited_at=edited, kept=kept)


def _measured(
    pipeline: Pipeline, posts: dict[Question, Post], progress: Progress
) -> dict[Question, list[Statement]]:
    """Only the word that was asked about counts: "Wasps are insects" is no opinion of insects.
    A concept's own words stand for each other."""
    found, every = defaultdict[Question, list[Statement]](list), [*posts.values()]
    by_id = {post.id: question for question, post in posts.items()}
    with progress("measure", len(every)) as meter:
        for start in range(0, len(every), 500):
            for each in pipeline.measure(some := every[start : start + 500]).statements:
                target = by_id[each.post.id].target
                fits = each.kind == "explicit" or each.word == target.entry.word
                if fits and (each.concept, each.kind) == (target.concept, target.kind):
                    found[by_id[each.post.id]].append(each)
            meter(start + len(some), start + len(some))
    return found


def _outcome(mark: str | None, statements: list[Statement] | None) -> str:
    if mark:
        return "missing" if mark == FAILED else "refused"
    return "scored" if statements else "unnamed"


def _analyses(
    pipeline: Pipeline, chosen: dict[str, list[Pair]], between: Sequence[str] | None
) -> tuple[list[Analysis], list[Analysis]]:
    """All those of the chosen concepts, and those to show: the pairs, and any concept in none."""
    every, shown = [], []
    for lang, concepts in chosen.items():
        language, of = pipeline.by_lang[lang].language, pipeline.by_lang[lang].analysis_of
        pairs = [pair for pair in language.pairs if {*pair.concepts} <= {*concepts}]
        wholes = [language.measured_with[each] for each in concepts]
        every += (of[each] for each in dict.fromkeys([*pairs, *concepts, *wholes]))
        own = [of[pair] for pair in pairs]
        by_name = {each.right.casefold(): of[each] for each in concepts}
        sides = [by_name[name] for name in map(str.casefold, between or ()) if name in by_name]
        if len(sides) == 2:
            names = [each.recipe.name for each in sides]
            own = [it for it in own if {it.recipe.left, it.recipe.right} != {*names}]
            own.append(sides[0].against(sides[1], "-".join(names)))
        paired = {name for each in own for name in (each.recipe.left, each.recipe.right)}
        shown += [*own, *(of[each] for each in concepts if each.right not in paired)]
    return every, shown


def _store(
    settings: Settings,
    analyses: list[Analysis],
    watched: list[Analysis],
    posts: list[Post],
    statements: list[Statement],
) -> None:
    with wiring.store_of(settings, write=True) as store:
        names = {(each.recipe.lang, each.recipe.name) for each in analyses}
        watched = [each for each in watched if (each.recipe.lang, each.recipe.name) in names]
        wiring.writer(settings, store, [*dict.fromkeys([*analyses, *watched])]).write(
            posts, statements
        )
        for rollup in (wiring.windows, wiring.drift, wiring.periods):
            rollup(settings, store, watched).refresh()


def _rows(
    analysis: Analysis,
    source: str,
    statements: list[Statement],
    outcomes: dict[Question, str],
    settings: Settings,
) -> Iterator[Row]:
    """A concept by itself has its figures on the right side, and its attitude as the bias."""
    recipe = analysis.recipe
    parts = [[it for it in statements if it.analysis == part.analysis] for part in analysis.parts]
    kinds = assembled(analysis, [kinds_of(each, settings.timezone) for each in parts])
    names = Names.of(source, analysis, analysis.id)
    figures = Figures(names, kinds, recipe.cap, None, settings.min_statements)
    counts = {kind: Counter[str]() for kind in KINDS}
    for question, outcome in outcomes.items():
        for side in SIDES:
            if (question.lang, question.target.concept) == (recipe.lang, getattr(recipe, side)):
                counts[question.target.kind].update([f"asked_{side}", f"{outcome}_{side}"])
    rows = [
        {**names.row, **row} | {name: counts[row["kind"]][name] for name in _COUNTS}
        for row in figures.bias_rows()
        if counts[row["kind"]]
    ]
    if rows[1:]:
        gap = figures.gap_row()
        sums = {name: sum(row[name] for row in rows) for name in ("n_left", "n_right", *_COUNTS)}
        rows.append({**gap, **sums, "bias": gap["difference"]})
    return ({name: row.get(name) for name in FIELDS} for row in rows)


def _text(question: Question, post: Post, reply: Generation, outcome: str) -> Row:
    target, names = question.target, (post.source, post.id, post.created_at, post.lang)
    said = target.concept, target.kind, target.entry.word, str(question.prompt), reply.text, outcome
    return dict(zip(TEXT_FIELDS, (*names, *said), strict=True))
