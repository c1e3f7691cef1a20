"""Measures posts, or takes statements that were scored before: by `extract`, or in an export."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC
from itertools import compress
from numbers import Real
from pathlib import Path
from typing import Any

import msgspec

from ..app import models
from ..app.settings import Settings
from ..processors.analysis import Analysis, Recipe
from ..processors.core.batching import batches
from ..processors.core.errors import UsageError, quoted
from ..processors.core.method import Guard
from ..processors.core.records import AUDITED, KINDS, SIDES, Post, Statement, kept_fields
from ..processors.lang import BUILT_IN
from ..processors.lexicon.language import Language
from ..readers.dates import parse_time
from ..readers.kept import ValueLimit, check_columns, checked_kept
from ..readers.refusals import RefusalError
from ..readers.values import name_of
from ..sinks.store import counted_in_memory, searched_in_memory
from .options import LOADER
from .posts import EMPTY, events_of, rows_of

log = logging.getLogger(__name__)

ATTRS_KEY = "biaswatch"
_MARKS = {"pair", "kind", "score"}
_NAMES = ("source", "post_id", "lang", "concept", "word", "analysis")
_NEEDED = {*_MARKS, *_NAMES, "attribute", "created_at", "sentence", "text", "side", "cap"}


class About(msgspec.Struct):
    """What measured a source. It travels in a frame's `attrs`."""

    source: str
    analysis: Analysis
    wordlists: list[str]
    # These settings as they were given, since no analysis holds them.
    parser: dict[str, str] | None = None
    labels: dict[str, tuple[str, ...]] = {}
    concept: tuple[tuple[str, ...], ...] = ()
    keep: tuple[str, ...] = ()

    @property
    def recipe(self) -> Recipe:
        return self.analysis.recipe

    def language(self) -> Language | None:
        paths = [*map(Path, self.wordlists)]
        if not all(map(Path.exists, paths)):
            return None
        return models.language_finder(paths, self.concept)(self.recipe)


@dataclass
class Found:
    statements: list[Statement] = field(default_factory=list)
    # For each statement, the position of its row.
    positions: list[int] = field(default_factory=list)
    caps: dict[str, int | None] = field(default_factory=dict)
    about: list[About] = field(default_factory=list)
    # For statements from an export, whose text may be gone.
    wordings: dict[int, str] = field(default_factory=dict)
    # All that were searched, where the statements were found in this call.
    posts: list[Post] = field(default_factory=list)


def statements_in(data: Any, settings: Settings) -> Found:
    """Posts are measured, and statements are taken as they are."""
    rows = rows_of(data)
    first = rows[0] if rows else dict.fromkeys(getattr(data, "columns", ()))
    if not (isinstance(first, dict) and first.keys() >= _MARKS):
        return measure(rows, settings)
    about = msgspec.convert(getattr(data, "attrs", {}).get(ATTRS_KEY, []), list[About])
    found = Found(about=about, caps={each.analysis.id: each.recipe.cap for each in about})
    keep = {*settings.keep, *(name for each in about for name in each.keep)}
    keep |= first.keys() & {AUDITED}
    # The field of each kept column.
    fields = kept_fields((name, name) for name in sorted(keep))
    check_columns((it for it, name in fields.items() if name in settings.keep), first)
    for position, row in enumerate(rows):
        try:
            _add(found, row, fields)
        except (RefusalError, TypeError, ValueError) as error:
            raise UsageError(f"row {position}: {error}") from None
    _check_options(found, settings)
    return found


def measure(rows: list[Any], settings: Settings) -> Found:
    """The statements that a store would count in the same posts."""
    events, limit = list(events_of(rows, settings.read_options)), ValueLimit()
    pipeline, first = models.pipeline(settings, loader=LOADER), dict[Post, int]()
    for position, post in events:
        if isinstance(post, Post):
            limit.check(post)
            first.setdefault(post, position)
    measured: list[tuple[int, Statement]] = []
    langs: set[tuple[str, str | None]] = set()
    for batch in batches(first, 2000, 500_000, lambda post: len(post.whole_text)):
        result = pipeline.measure(batch)
        places = {id(done): first[post] for post, done in zip(batch, result.posts, strict=True)}
        measured += ((places[id(each.post)], each) for each in pipeline.by_pair(result.statements))
        langs |= {(post.source, post.lang) for post in result.posts}
    left = {lang for _, lang in langs} & BUILT_IN.keys() - pipeline.by_lang.keys()
    if left and settings.lang:
        log.warning("posts in %s are left unmeasured", ", ".join(sorted(map(str, left))))
    counts = counted_in_memory([each for _, each in measured], [event for _, event in events])
    kept = list(compress(measured, counts))
    by_lang, lists = pipeline.by_lang, [str(p.expanduser().resolve()) for p in settings.wordlists]
    shown = {(source, lang if lang in by_lang else next(iter(by_lang))) for source, lang in langs}
    given = settings.parser, settings.labels, settings.concept, settings.keep
    return Found(
        [statement for _, statement in kept],
        [position for position, _ in kept],
        {analysis.id: analysis.recipe.cap for analysis in pipeline.analyses},
        [
            About(source, analysis, lists, *given)
            for source, lang in sorted(shown)
            for analysis in by_lang[lang].analyses
        ],
        posts=searched_in_memory([event for _, event in events]),
    )


def _add(found: Found, row: dict[str, Any], kept_as: Mapping[str, str]) -> None:
    row = {
        key: None if value is EMPTY or value == "" else value for key, value in dict(row).items()
    }
    column = "author_hash" if "author_hash" in row else "author"
    if missing := (_NEEDED | {column}) - row.keys():
        raise ValueError(
            f"these statements lack {', '.join(sorted(missing))}; give the posts, or the whole "
            "result of this module's extract or of `biaswatch export`"
        )
    # A table that is read as text, to keep its ids whole, has its numbers as text too.
    score = _number(row["score"])
    checks = {
        "score": isinstance(score, Real) and abs(float(score)) <= 1,
        "kind": row["kind"] in KINDS,
        "side": row["side"] in SIDES or not row["pair"],
        "text": isinstance(row["text"], str) or bool(row.get("wording_hash")),
        "cap": row["cap"] is None or float(row["cap"]) >= 1,
    } | {name: row[name] is not None for name in _NAMES}
    if wrong := [name for name, fits in checks.items() if not fits]:
        raise ValueError(f"a statement's {wrong[0]} cannot be {quoted(row[wrong[0]])}")
    names = {name: str(row[name]) for name in _NAMES}
    author = row[column] if isinstance(row[column], str) else name_of(row[column], "author")
    when, text = parse_time(row["created_at"], UTC), str(row["text"] or "")
    kept = checked_kept({name: row.get(field) for field, name in kept_as.items()})
    post = Post(names.pop("post_id"), when, text, None, author, names.pop("source"), kept=kept)
    names["pair"] = str(row["pair"] or "")
    cap = None if row["cap"] is None else int(float(row["cap"]))
    if found.caps.setdefault(names["analysis"], cap) != cap:
        raise ValueError("its cap differs from that of its analysis")
    if row.get("wording_hash"):
        found.wordings[len(found.statements)] = str(row["wording_hash"])
    # It only has to tell apart the posts that share an id.
    found.positions.append(hash(row.get("row")))
    side, kind, sentence = row["side"] or "right", row["kind"], int(row["sentence"])
    values: dict[str, Any] = {**names, "score": float(score), "attribute": row["attribute"]}
    found.statements.append(Statement(post, sentence, text, side=side, kind=kind, **values))


def _number(value: Any) -> Any:
    with suppress(ValueError):
        return float(value) if isinstance(value, str) else value
    return value


def _check_options(found: Found, settings: Settings) -> None:
    """An option that cannot take effect must not seem to."""
    method, about = models.method(settings), found.about
    # An export tells of its method only whether it has caps, and nothing of its models.
    is_known = bool(about) or not found.statements
    same_method = all((cap is not None) == (Guard.CAPS in method) for cap in found.caps.values())
    same_method &= all(frozenset(each.recipe.guards) == method for each in about)
    fits = {
        "method": same_method,
        "with_guards": same_method and is_known,
        "without_guards": same_method and is_known,
        "scorer": is_known
        and all(a.recipe.scorer == models.name_of_scorer(settings, a.recipe.lang) for a in about),
        "labels": is_known and all(each.labels == settings.labels for each in about),
        "parser": is_known and all(each.parser == settings.parser for each in about),
        "lang": all(each.lang in settings.lang for each in found.statements),
        "source": all(each.post.source == settings.source for each in found.statements),
    }
    for name in sorted(settings.given & fits.keys()):
        if not fits[name]:
            raise UsageError(
                f"these statements are scored already, and `{name}` cannot change them; leave it "
                "out, or give the posts"
            )
