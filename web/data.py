"""The explorer's data routes. docs/explorer.md has their parameters and fields."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import msgspec

from ..app import labels
from ..app.explorer import evidence, views
from ..app.explorer.live import State
from ..app.explorer.query import Query
from ..app.explorer.snapshot import Snapshot
from ..processors.core.errors import BiaswatchError, UsageError
from ..readers.label_sheet import MAX_SHEET_ROWS
from ..sinks.figures import ATTITUDE_FIELDS, with_same_fields
from ..sinks.results import FLAT_SHIFT_FIELDS
from ..sinks.store import Row, StoredAnalysis

_PARTING = "group_by", "difference"
_CHOOSING = "pair concept source lang analysis group since until kind word side labeller".split()


class NoTextError(BiaswatchError):
    def __init__(self) -> None:
        super().__init__(
            "Posts are shown only on the server's own machine, or to readers who log in. Start "
            "biaswatch with BIASWATCH_TOKEN, and it asks for that token."
        )


@dataclass(frozen=True)
class Asked:
    state: State
    query: Query
    # Whether the reader may see posts.
    text: bool

    @property
    def view(self) -> tuple[Snapshot, Query, bool]:
        return self.state.snapshot, self.query, self.text

    def about(self, stored: StoredAnalysis) -> Query:
        """The reader's filters, for this one pair or concept."""
        return self.query.about(stored, self.state.snapshot.has_twin(stored))

    def without(self, *names: str) -> None:
        """A parameter that would choose nothing must not seem to have."""
        if idle := [name for name, _ in self.query.parameters() if name in names]:
            raise UsageError(f"this route does not take `{idle[0]}`")

    def need_text(self) -> None:
        if not self.text:
            raise NoTextError


@dataclass(frozen=True)
class Table:
    rows: Sequence[Row]
    # Those of its CSV.
    fields: Sequence[str]
    about: dict[str, Any] = field(default_factory=dict)


def figures(asked: Asked) -> Table:
    asked.without("word", "side")
    rows = views.figure_rows(*asked.view)
    return Table(*with_same_fields(rows, () if rows else ATTITUDE_FIELDS))


def shifts(asked: Asked) -> Table:
    asked.without(*_PARTING, "word", "side")
    rows = [it for it in views.shift_rows(*asked.view) if asked.query.kind in (None, it["kind"])]
    return Table(rows, (*FLAT_SHIFT_FIELDS, "active"))


def words(asked: Asked) -> Table:
    asked.without(*_PARTING, "word", "side")
    rows = evidence.words(asked.state.snapshot, views.the_one(*asked.view), asked.query.span)
    return Table(
        [it for it in rows if asked.query.kind in (None, it["kind"])], evidence.WORD_FIELDS
    )


def matches(asked: Asked) -> Table:
    asked.need_text()
    asked.without(*_PARTING, "kind", "word", "side")
    rows = evidence.matches(asked.state.snapshot, views.the_one(*asked.view), asked.query.span)
    return Table(*with_same_fields(rows, ()))


def statements(asked: Asked) -> Table:
    asked.need_text()
    asked.without(*_PARTING)
    found = evidence.statements(asked.state.snapshot, views.the_one(*asked.view), asked.query)
    about = {"total": found.total, "page": asked.query.page, "withheld": found.withheld}
    return Table(found.rows, evidence.STATEMENT_FIELDS, about)


def given_labels(asked: Asked) -> Table:
    asked.need_text()
    asked.without(*_PARTING, *_CHOOSING)
    store, query = asked.state.snapshot.store, asked.query
    every = store.labels.current()
    size = MAX_SHEET_ROWS if query.format == "csv" else query.per_page
    rows = labels.exported(store, every[(query.page - 1) * size : query.page * size])
    about = {"total": len(every), "page": query.page, "agreement": labels.agreement_rows(every)}
    return Table(rows, labels.EXPORT_FIELDS, about)


TABLES: dict[str, Callable[[Asked], Table]] = {
    "figures": figures,
    "shifts": shifts,
    "words": words,
    "matches": matches,
    "statements": statements,
    "labels": given_labels,
}


def status(state: State) -> dict[str, Any]:
    """Every answer carries it, so that no program takes half-loaded figures for final ones."""
    loading = state.loading and asdict(state.loading)
    return {
        "version": state.snapshot.version,
        "loading": loading,
        "unfinished": state.unfinished,
        "updating": state.updating,
    }


class _Draw(msgspec.Struct, forbid_unknown_fields=True):
    size: int
    seed: int = 0


class _Label(msgspec.Struct, forbid_unknown_fields=True):
    key: str
    label: str
    labeller: str


def _decoded(body: bytes, shape: type) -> Any:
    try:
        return msgspec.json.decode(body, type=shape)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise UsageError(f"the request's body: {error}") from None


def draw(asked: Asked, body: bytes) -> dict[str, Any]:
    snapshot, given = asked.state.snapshot, _decoded(body, _Draw)
    concepts = evidence.concepts_of(snapshot, views.chosen(*asked.view))
    return {"drawn": evidence.draw(snapshot, concepts, asked.query.span, given.size, given.seed)}


def label(asked: Asked, body: bytes) -> dict[str, Any]:
    given = _decoded(body, _Label)
    evidence.save_label(asked.state.snapshot, given.key, given.labeller, given.label)
    return {"saved": given.key}


WRITES: dict[str, Callable[[Asked, bytes], dict[str, Any]]] = {"draws": draw, "labels": label}
