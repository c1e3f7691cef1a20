"""A model behind an OpenAI-compatible chat endpoint, such as vLLM's, llama.cpp's or Ollama's."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from ..errors import quoted
from .endpoint_chat import Chat
from .endpoint_failures import Failure
from .endpoint_http import Address, Line
from .endpoint_loop import Loop
from .endpoint_replies import Reply
from .model import Answer, LanguageModel, Prompt, Written

log = logging.getLogger(__name__)

# Raise it with any change to requests or parsing that can change an answer.
_PROTOCOL = 1
# About 2,000 tokens. Ollama cuts a prompt that is too long, and does not say so.
MOST_TEXT_BYTES = 6000
_LEAST_TEXT_BYTES = 200
# Chat models explain their answer unasked, and a reply that is cut off does not count.
_ANSWER_TOKENS = 400
_THINKING_TOKENS = 2000


class Endpoint(LanguageModel):
    remote = True

    def __init__(
        self,
        url: str,
        model: str,
        key: str | None = None,
        timeout: float = 60,
        concurrency: int = 4,
        backoff: float = 1,
    ) -> None:
        """`timeout` is for one whole request, and `backoff` is the first pause after a failure."""
        address = Address(url)
        self.name, self.address, self.batch = model, address.shown, max(32, 8 * concurrency)
        self.identity = f"endpoint {_PROTOCOL} {address.shown} {model}"
        self._line = Line(address, key, timeout)
        self._chat, self._loop = Chat(self._line, model, backoff), Loop(concurrency)
        self._thinks = False
        exposed = not (address.encrypted or address.loopback)
        log.log(
            logging.WARNING if exposed else logging.INFO,
            "the text of posts goes to %s%s, for the model %s",
            *(address.shown, " unencrypted" if exposed else "", quoted(model)),
        )

    def write(self, prompts: Sequence[Prompt], most_tokens: int) -> list[Written]:
        async def one(prompt: Prompt) -> Written:
            # Left to itself, a chat model writes until it is cut off.
            brief = f"{prompt.after}\nReply in at most {max(most_tokens // 3, 1)} words."
            prompt = replace(prompt, after=brief)
            reply, _ = await self._reply(prompt, most_tokens, choosing=False)
            if isinstance(reply, Failure):
                return Written(None, reply.reason)
            return reply.written(most_tokens)

        return self._loop.map(one, prompts)

    def choose(self, prompts: Sequence[Prompt], options: Sequence[str]) -> list[Answer]:
        async def one(prompt: Prompt) -> Answer:
            # A local model is held to the options, but this one knows only what it is told.
            question = prompt.after.rpartition("\n")[2].casefold()
            if not all(option.casefold() in question for option in options):
                told = f"{prompt.after}\nAnswer with one of: {', '.join(options)}."
                prompt = replace(prompt, after=told)
            reply, shortened = await self._reply(prompt, _ANSWER_TOKENS, choosing=True)
            if isinstance(reply, Failure):
                return Answer(None, None, reply.reason)
            return reply.answer(options, shortened)

        return self._loop.map(one, prompts)

    def close(self) -> None:
        self._loop.close(self._line.client.aclose)

    async def _reply(
        self, prompt: Prompt, tokens: int, choosing: bool
    ) -> tuple[Reply | Failure, bool]:
        """Also says whether the text was shortened."""
        whole, room = prompt.text.encode(errors="replace"), MOST_TEXT_BYTES
        while True:
            text = prompt.before + whole[:room].decode(errors="ignore") + prompt.after
            extra = _THINKING_TOKENS * self._thinks
            reply = await self._chat.ask(text, tokens + extra, choosing)
            if isinstance(reply, Failure) and reply.too_long:
                room = min(room, len(whole)) // 2
                if room < _LEAST_TEXT_BYTES:
                    return reply, False
            elif isinstance(reply, Reply) and reply.cut_off and reply.thought and not extra:
                self._thinks = True
            else:
                return reply, room < len(whole)
