"""The exemplar lists that an analysis was made with."""

from collections.abc import Mapping, Sequence

from ..analysis import Recipe, recipe_for
from ..lexicon.language import Language
from ..method import Method
from ..records import Side

Exemplars = Mapping[Side, Sequence[str]]


def method_of(recipe: Recipe) -> Method:
    return frozenset(recipe.guards)


def listed_exemplars(recipe: Recipe, language: Language | None) -> Exemplars | None:
    """None unless the lists at hand are those that the statements were found with."""
    pair = next((p for p in language.pairs if p.id == recipe.pair), None) if language else None
    if not (language and pair):
        return None
    if recipe_for(language, pair, method_of(recipe), "").words != recipe.words:
        return None
    listed = [target for target in pair.targets if target.kind == "implicit"]
    return {side: [t.entry.word for t in listed if t.side == side] for side in ("left", "right")}
