"""The records that pass between the stages."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, fields
from datetime import date, datetime
from operator import attrgetter
from typing import Any, Literal

Kind = Literal["explicit", "implicit"]
Side = Literal["left", "right"]
KINDS: tuple[Kind, ...] = ("explicit", "implicit")
SIDES: tuple[Side, ...] = ("left", "right")

# The columns that the user keeps, each with a post's value, in the order of their names.
Kept = tuple[tuple[str, str], ...]
KEPT_PREFIX = "kept_"
# The kept column that names the language model whose text a post is. Its author is the prompt.
AUDITED = "audited_model"
# One that stands for a refusal or a failed call has no statements, and one of these too, as
# "LANG CONCEPT KIND".
REFUSED, FAILED = "refused", "failed"
# Tells the statements of a batch apart: the post's position, the analysis, the sentence, the word.
Place = tuple[int, str, int, str]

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
    # Set on a repost whose `text` is the reposter's own comment, as on Weibo: the words of others
    # that followed the comment, which may be none.
    passed_on: str | None = None
    # Set on a later version of the post with this id.
    edited_at: datetime | None = None
    # The ids of earlier versions, where an edit gets a new id.
    replaces: tuple[str, ...] = ()
    # The name that the author goes by, where `author` is an account's number.
    handle: str | None = field(default=None, compare=False)
    kept: Kept = ()

    def __reduce__(self) -> tuple[Any, ...]:
        """Every post is pickled for a worker, and a dataclass's default is far slower."""
        return Post, _POST_FIELDS(self)

    @property
    def whole_text(self) -> str:
        return self.text + (self.passed_on or "")

    @property
    def has_own_words(self) -> bool:
        return not self.repost or (self.passed_on is not None and bool(self.text))

    def in_language(self, lang: str | None) -> "Post":
        """A copy with this language, made three times as fast as by `dataclasses.replace`."""
        return Post(self.id, self.created_at, self.text, lang, *_POST_FIELDS(self)[4:])

    def as_record(self) -> dict[str, Any]:
        """The public form. The fields that few posts have are left out of the others."""
        record: dict[str, Any] = {
            "id": self.id,
            "created_at": self.created_at,
            "text": self.text,
            "lang": self.lang,
            "author": self.author,
            "source": self.source,
            "repost": self.repost,
        }
        if self.passed_on is not None:
            record["passed_on"] = self.passed_on
        if self.edited_at:
            record["edited_at"] = self.edited_at
        if self.replaces:
            record["replaces"] = self.replaces
        if self.kept:
            record["kept"] = dict(self.kept)
        return record


_POST_FIELDS = attrgetter(*(each.name for each in fields(Post)))


@dataclass(frozen=True, slots=True)
class Deletion:
    """The end of one post or, where there is no id, of all the posts by one author."""

    source: str
    id: str | None = None
    author: str | None = None
    # Limits an author's deletion to the copies whose `edited_at or created_at` is earlier.
    before: datetime | None = None

    def as_record(self) -> dict[str, Any]:
        if self.before:
            # Under a name of its own, so that no reader takes it for the end of an account.
            about = {"source": self.source, "author": self.author, "before": self.before}
            return {"record": "resync", **about}
        return {"record": "deletion", "source": self.source, "id": self.id, "author": self.author}


# The start of a gap's reason if its feed was connected. The alert on silent feeds looks for it.
NO_POSTS = "connected, but no posts came"


@dataclass(frozen=True, slots=True)
class Gap:
    """A time in which a live feed's posts were missed. It must not pass for a calm."""

    source: str
    started_at: datetime
    ended_at: datetime
    reason: str

    def as_record(self) -> dict[str, Any]:
        return {"record": "gap", **asdict(self)}


# What files, feeds and topics carry.
Event = Post | Deletion | Gap


@dataclass(frozen=True, slots=True)
class Statement:
    """A writer's attitude toward one target word, under one analysis."""

    post: Post
    sentence: int
    # The sentence, with those around it that the scorer read too.
    text: str
    lang: str
    # The first pair that has the concept, and its side there. A concept in no pair has "", right.
    pair: str
    side: Side
    concept: str
    kind: Kind
    word: str
    attribute: str | None
    score: float
    analysis: str

    def as_record(self) -> dict[str, Any]:
        """The public form, which leaves the author out."""
        return {
            "source": self.post.source,
            "post_id": self.post.id,
            "created_at": self.post.created_at,
            "lang": self.lang,
            "pair": self.pair or None,
            "concept": self.concept,
            "kind": self.kind,
            "word": self.word,
            "attribute": self.attribute,
            "sentence": self.sentence,
            "text": self.text,
            "score": self.score,
            "analysis": self.analysis,
        }


# The fields that a statement has in any output.
_OWN_FIELDS = {each.name for each in fields(Statement)} | set(
    "source post_id created_at author author_hash wording_hash weight cap row".split()
)


def kept_fields(kept: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Kept columns as fields beside a statement's own. One that has such a name gets a prefix."""
    return {KEPT_PREFIX * (name in _OWN_FIELDS) + name: value for name, value in kept}
