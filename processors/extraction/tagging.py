"""Runs a spaCy model, and spares it the last step wherever the outcome is known.

That step maps tags to parts of speech with 179 patterns in English, and takes a third of the time.
Nearly all of them look at one token's tag, role and lower case, so each outcome is remembered.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

if TYPE_CHECKING:
    from spacy.language import Language as Nlp
    from spacy.tokens import Doc

# A token's part of speech, tag and role.
Labels = tuple[str, str, str]

_RULER = "attribute_ruler"
_BATCH = 128
_SET, _KEYED = {"POS", "TAG", "DEP"}, {"POS", "TAG", "DEP", "IS_SPACE"}


class _Ruler:
    def __init__(self, ruler: Any) -> None:
        from spacy.matcher import Matcher

        self._ruler = ruler
        self._known: dict[tuple[object, ...], Labels] = {}
        # The words that a pattern names, and the patterns that depend on more than the key.
        self._named: set[str] = set()
        self._others = Matcher(ruler.vocab)
        for rule in ruler.patterns:
            for pattern in rule["patterns"] if _SET & {*map(str.upper, rule["attrs"])} else ():
                if (words := _words_of(pattern)) is None:
                    self._others.add("other", [pattern])
                self._named.update(words or ())

    def __call__(self, doc: Doc) -> list[Labels]:
        if len(self._others) and self._others(doc, allow_missing=True):
            return labels_of(self._ruler(doc))
        keys = [(t.tag, t.dep, t.pos, t.is_space, t.lower_ in self._named and t.lower) for t in doc]
        if not all(key in self._known for key in keys):
            self._known.update(zip(keys, labels_of(self._ruler(doc)), strict=True))
        return [self._known[key] for key in keys]


_rulers: WeakKeyDictionary[Nlp, _Ruler] = WeakKeyDictionary()


def tagged(nlp: Nlp, docs: Iterable[Doc]) -> Iterator[tuple[Doc, list[Labels]]]:
    """Only the heads are to be taken from the documents themselves."""
    if nlp.pipe_names[-1] != _RULER:
        return ((doc, labels_of(doc)) for doc in nlp.pipe(docs, batch_size=_BATCH))
    if nlp not in _rulers:
        _rulers[nlp] = _Ruler(nlp.get_pipe(_RULER))
    return ((doc, _rulers[nlp](doc)) for doc in nlp.pipe(docs, batch_size=_BATCH, disable=[_RULER]))


def labels_of(doc: Doc) -> list[Labels]:
    return [(token.pos_, token.tag_, token.dep_) for token in doc]


def _words_of(pattern: list[dict[str, Any]]) -> list[str] | None:
    """None unless a token's key settles whether the pattern matches."""
    if len(pattern) > 1 or not pattern[0].keys() <= {*_KEYED, "LOWER"}:
        return None
    lower = pattern[0].get("LOWER", {"IN": []})
    return [lower] if isinstance(lower, str) else lower["IN"] if lower.keys() == {"IN"} else None
