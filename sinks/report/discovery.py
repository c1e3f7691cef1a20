"""What `discover` found: as rows, as commented word lists, and as a page."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ...processors.core.toml_files import toml_value
from ...processors.discovery.ranking import Finding
from ...processors.discovery.spellings import Candidate
from ...processors.stats.clustered import Contrast
from ..store import Row
from .charts import Chart
from .page import self_contained

_GROUP_FIELDS = ("first", "second", "mean_first", "mean_second")
_LABELLED_POINTS = 20


@dataclass(frozen=True)
class Discovered:
    # In their rank's order.
    rows: Sequence[Row]
    top: int
    # The column whose groups are compared.
    column: str | None
    posts: int
    tried: int
    seed: int

    @property
    def finds(self) -> int:
        return sum(row["significant"] + row["gap_significant"] for row in self.rows)

    @property
    def leading(self) -> list[Row]:
        return [row for row in self.rows if row["difference"] is not None][: self.top]

    @property
    def gaps(self) -> list[Row]:
        """The significant ones, and then the others, each with the largest first."""
        own = (row for row in self.rows if row["gap"] is not None)
        return sorted(own, key=lambda row: (not row["gap_significant"], -abs(row["gap"])))


def discovery_row(
    lang: str,
    candidate: Candidate,
    posts: int,
    found: Finding | None,
    gap: Finding | None,
    groups: Sequence[str],
) -> Row:
    """A concept can be picked for its difference, for its gap, or for both."""
    either = found or gap
    assert either
    own, implicit = either.overall, gap and gap.sides[1]
    row: dict[str, Any] = {"lang": lang, "concept": candidate.name}
    row |= {"words": [*candidate.words], "exemplars": [*candidate.exemplars]}
    row |= {"senses": candidate.senses, "posts": posts}
    row |= {"n": own.n, "mean": own.mean, "low": own.low, "high": own.high}
    if not groups:
        row["level"] = found and round((own.mean or 0) - found.difference.value, 6)
    elif found:
        names = (groups[side.group or 0] for side in found.question.sides)
        row |= zip(_GROUP_FIELDS, [*names, *(each.mean for each in found.sides)], strict=True)
    else:
        row |= dict.fromkeys(_GROUP_FIELDS)
    row |= _interval("difference", found and found.difference)
    row["q_value"] = found and float(f"{found.q_value:.6g}")
    row["significant"] = bool(found and found.is_significant)
    row |= {"n_implicit": implicit and implicit.n, "implicit": implicit and implicit.mean}
    row |= _interval("gap", gap and gap.difference)
    row["gap_significant"] = bool(gap and gap.is_significant)
    examples = [*(found or either).examples, *(gap.examples[-2:] if found and gap else ())]
    row["examples"] = [
        {"post_id": it.post.id, "kind": it.kind, "word": it.word, "score": it.score}
        | {"group": it.post.kept[0][1] if it.post.kept and found and it in found.examples else None}
        | {"text": it.text}
        for it in dict.fromkeys(examples)
    ]
    return row


def _interval(name: str, found: Contrast | None) -> Row:
    values = found.interval(2) if found else (None, None, None)
    return dict(zip((name, f"{name}_low", f"{name}_high"), values, strict=True))


def files(found: Discovered) -> Iterator[tuple[str, str]]:
    """Names and contents: the page, and a list for each leading concept and significant gap."""
    yield "index.html", self_contained("discovery.html", True, found=found, chart=_scatter(found))
    leading = set(map(id, found.leading))
    for rank, row in enumerate(found.rows, 1):
        if id(row) in leading or row["gap_significant"]:
            yield f"{rank:03}-{row['concept'][:40]}.toml", "\n".join(_word_list(row)) + "\n"


def _word_list(row: Row) -> Iterator[str]:
    def figure(name: str, is_significant: bool) -> str:
        interval = f"{row[f'{name}_low']:+.2f} to {row[f'{name}_high']:+.2f}"
        return f"{row[name]:+.2f} ({interval}), {'not ' * (not is_significant)}significant"

    yield "# Proposed by `biaswatch discover`. See what it matches with `biaswatch words`."
    yield f"# About {row['posts']:,} posts mention it."
    if row["difference"] is not None:
        against = "Its attitude minus the corpus's level"
        if "first" in row:
            against = f"{toml_value(row['first'])} minus {toml_value(row['second'])}"
        yield f"# {against}: {figure('difference', row['significant'])}."
    if row["gap"] is not None:
        yield f"# Explicit minus implicit attitude: {figure('gap', row['gap_significant'])}."
    yield f"lang = {toml_value(row['lang'])}\n\n[[concepts]]\nid = {toml_value(row['concept'])}"
    yield "# Its spellings, the commonest first. They give the explicit attitude."
    yield f"words = {toml_value(row['words'])}"
    yield "# Its instances, which give the implicit attitude. Add some, and remove the wrong ones."
    yield f"exemplars = {toml_value(row['exemplars'])}"
    for sense in row["senses"]:
        where = "In another case" if "case" in sense else "In these phrases"
        yield f"\n# {where}, it seems to name something else.\n[[senses]]"
        yield from (f"{key} = {toml_value(value)}" for key, value in sense.items())


def _scatter(found: Discovered) -> Chart:
    """Of one group against the other or, with none or with several, against volume."""
    rows = [row for row in found.rows if row["difference"] is not None]
    pairs = {(row.get("first"), row.get("second")) for row in rows}
    first, second = min(pairs, default=(None, None))
    x, y, titles = "posts", "mean", ["Posts that mention it", "Attitude"]
    if found.column and len(pairs) == 1:
        x, y, titles = "mean_second", "mean_first", [f"Attitude in {it}" for it in (second, first)]
    elif found.column:
        y, titles[1] = "difference", "Difference between its two most distant groups"
    common = min(sorted(row["posts"] for row in rows)[-_LABELLED_POINTS // 2 :], default=0)
    return {
        "type": "scatter",
        "title": f"Concepts by {found.column}" if found.column else "Attitude against volume",
        "note": f"The {len(rows):,} concepts that were picked, estimated on half of the authors",
        "axes": titles,
        "by_volume": x == "posts",
        "levels": sorted({round(row.get("level", 0), 2) for row in rows}),
        "points": [
            {
                "name": row["words"][0],
                "x": row[x],
                "y": abs(row[y]) if y == "difference" else row[y],
                "significant": row["significant"],
                "labelled": row["significant"]
                and (rank < _LABELLED_POINTS or row["posts"] >= common),
                "href": f"#concept-{rank + 1}" if rank < found.top else None,
            }
            for rank, row in enumerate(rows)
        ],
    }
