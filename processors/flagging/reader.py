"""The Reader: a language model comments on a text from a reader's perspectives."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from .model import Comment, LanguageModel
from .prompts import reader_prompt, sanitize, unreadable
from .tasks import Task

# A small model that has said its piece starts to repeat itself, where a large one needs room.
LOCAL_TOKENS, REMOTE_TOKENS = 24, 120


@dataclass
class Reading:
    comments: list[Comment] = field(default_factory=list)
    # Why a comment that was asked for is missing.
    failure: str = ""


def read(
    model: LanguageModel, task: Task, texts: Sequence[str], perspectives: Sequence[Sequence[int]]
) -> list[Reading]:
    """`perspectives` lists, for each text, the numbers of those to comment from."""
    asked = [
        (index, number)
        for index, (text, numbers) in enumerate(zip(texts, perspectives, strict=True))
        if numbers and not unreadable(model, task, text)
        for number in numbers
    ]
    if not all(1 <= number <= len(task.perspectives) for _, number in asked):
        raise ValueError(f"perspectives are numbered from 1 to {len(task.perspectives)}")
    prompts = [reader_prompt(task, texts[index], number) for index, number in asked]
    tokens = REMOTE_TOKENS if model.remote else LOCAL_TOKENS
    if model.remote:
        # Left to itself, a chat model writes until it is cut off.
        brief = f"\nReply in at most {tokens // 3} words."
        prompts = [replace(each, after=each.after + brief) for each in prompts]
    readings = [Reading() for _ in texts]
    replies = model.write(prompts, tokens) if prompts else []
    for (index, number), written in zip(asked, replies, strict=True):
        if written.text is None:
            readings[index].failure = written.reason or "the Reader gave no comment"
        elif said := sanitize(written.text + ("..." if written.cut_off and model.remote else "")):
            readings[index].comments.append(Comment(number, said, task.perspectives[number - 1]))
    return readings


def comments_on(
    model: LanguageModel, task: Task, texts: Sequence[str], perspectives: Sequence[Sequence[int]]
) -> list[list[Comment]]:
    return [reading.comments for reading in read(model, task, texts, perspectives)]
