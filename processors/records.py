"""The records that pass between the stages."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Any, Literal

Kind = Literal["explicit", "implicit"]
Side = Literal["left", "right"]
KINDS: tuple[Kind, ...] = ("explicit", "implicit")

# A moment in UTC, a calendar day with no time, or undated.
When = datetime | date | None


@dataclass(frozen=True, slots=True)
class Post:
    """One post, identified by its source and id."""

    id: str
    created_at: When
    text: str
    lang: str | None = None
    author: str | None = None
    source: str = "default"
    repost: bool = False


@dataclass(frozen=True, slots=True)
class Statement:
    """A sentence's attitude toward one target word, under one analysis."""

    post: Post
    sentence: int
    text: str
    lang: str
    pair: str
    side: Side
    concept: str
    kind: Kind
    word: str
    attribute: str
    score: float
    analysis: str

    def as_record(self) -> dict[str, Any]:
        """The public form, which leaves the author out."""
        return {
            "source": self.post.source,
            "post_id": self.post.id,
            "created_at": self.post.created_at,
            "lang": self.lang,
            "pair": self.pair,
            "concept": self.concept,
            "kind": self.kind,
            "word": self.word,
            "attribute": self.attribute,
            "sentence": self.sentence,
            "text": self.text,
            "score": self.score,
            "analysis": self.analysis,
        }
