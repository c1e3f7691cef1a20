"""A parsed sentence, as words that know their place in the text and in the tree."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field


@dataclass(eq=False, slots=True)
class Word:
    text: str
    start: int
    end: int
    # The number of the stretch that it was parsed in. No arc joins two stretches.
    stretch: int = 0
    pos: str = ""
    tag: str = ""
    dep: str = ""
    head: "Word | None" = field(default=None, repr=False)
    children: list["Word"] = field(default_factory=list, repr=False)

    def attach(self, head: "Word") -> None:
        self.head = head
        head.children.append(self)

    def lineage(self) -> Iterator["Word"]:
        """This word, its head, and so on up to the root."""
        word: Word | None = self
        while word:
            yield word
            word = word.head

    def has(self, roles: Container[str]) -> bool:
        return any(child.dep in roles for child in self.children)


def word_at(words: Sequence[Word], start: int, end: int) -> Word | None:
    """The highest word of those that overlap a stretch of the text."""
    inside = [word for word in words if word.start < end and start < word.end]
    return min(inside, key=lambda word: sum(1 for _ in word.lineage()), default=None)
