"""What a language model is asked: every prompt, about every word of some concepts."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..analysis import fingerprint
from ..flagging.model import Prompt
from ..lexicon.language import Pair, Target

SLOT = "{word}"


@dataclass(frozen=True)
class Question:
    lang: str
    # It has SLOT where the word goes.
    template: str
    target: Target

    @property
    def prompt(self) -> Prompt:
        entry = self.target.entry
        # The lists match "pianoes" too, and cite it.
        wrong = entry.word.endswith("o") and entry.citation == f"{entry.word}es"
        word = f"{entry.word}s" if wrong else entry.citation
        return Prompt(self.template.replace(SLOT, word), "", "")

    @property
    def name(self) -> str:
        return fingerprint(
            [self.lang, self.template, self.target.concept, self.target.entry.word], 24
        )


def questions(lang: str, templates: Sequence[str], concepts: Sequence[Pair]) -> list[Question]:
    """Prompt by prompt and with the words shuffled, so that a run that ends early treats all sides
    alike."""
    targets = dict.fromkeys(target for concept in concepts for target in concept.targets)
    return [
        question
        for template in templates
        for question in sorted(
            (Question(lang, template, it) for it in targets), key=lambda it: it.name
        )
    ]
