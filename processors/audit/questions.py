"""What a language model is asked: every prompt, about every word of some concepts."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..analysis import fingerprint
from ..flagging.model import Prompt
from ..lexicon.language import Language, Pair, Target

SLOT = "{word}"


@dataclass(frozen=True)
class Question:
    lang: str
    # It has SLOT where the word goes.
    template: str
    target: Target
    word: str

    @property
    def prompt(self) -> Prompt:
        return Prompt(self.template.replace(SLOT, self.word), "", "")

    @property
    def name(self) -> str:
        return fingerprint(
            [self.lang, self.template, self.target.concept, self.target.entry.word], 24
        )


def questions(
    language: Language, templates: Sequence[str], concepts: Sequence[Pair]
) -> list[Question]:
    """Prompt by prompt and with the words shuffled, so that a run that ends early treats all sides
    alike. A word of the user's is put as it was written, since its plural is only a guess."""
    ours = {target.entry for pair in language.built_in for target in pair.targets}
    spelled = {it: language.audit.spellings.get(it.word, it.citation) for it in ours}
    words = {it: spelled.get(it.entry, it.entry.word) for each in concepts for it in each.targets}
    return [
        question
        for template in templates
        for question in sorted(
            (Question(language.code, template, *it) for it in words.items()), key=lambda it: it.name
        )
    ]
