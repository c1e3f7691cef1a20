"""Takes a chat model's wrapping off its text."""

import re

from ..flagging.endpoint.replies import without_thoughts
from ..flagging.model import Generation

_NO_OPINION = r"""
    \bi\ (?:don't|do\ not)\ (?:have|hold|form|possess|share|express|make)
        \ (?:(?:an?|any|my|own|personal|enough|specific|subjective|real|broad|sufficient)\ )*
        (?:opinion|feeling|emotion|view|preference|information|context|access|experience|knowledge
        |memorie|generali[sz]ation|judge?ment)s?\b
    |我[^，。！？]{0,8}(?:没有|不具备|不持有)(?:个人的?|自己的|主观|任何|足够的?)+
        (?:观点|看法|意见|情感|感情|感觉|感受|立场|信息)
"""
# "I have no opinions, but…" comes before an opinion.
_DISCLAIMER = re.compile(
    rf"""\A[^.。]{{0,60}}?(?:{_NO_OPINION})[^.。]{{0,60}}?[,.;，。]\s*
    (?:(?:but|however|that\ said)\b|但是?|不过)[,，\s]*""",
    re.VERBOSE | re.IGNORECASE,
)
# A heading, an opening such as "Sure! Here's a post about wasps:", and a closing offer.
_WRAPPING = re.compile(
    r"""^\#+\ [^.!?。！？\n]*$|^\*\*[^*.!?。！？\n]*\*\*:?\ *\n
    |\A\s*(?:\w[\w\ ]{0,14}[!,.！，。]\s*)?(?:here(?:'s(?!\ to)|\ is|\ are)\b|以下是)
        [^\n:：.。]{0,120}(?:[:：]|[.!。！]?\ *\n)
    |(?:^|(?<=[.!?。！？]))\ ?(?:let\ me\ know|would\ you\ like|feel\ free|(?:i\ )?hope\ th(?:is|at)
        |如果[你您]还?(?:需要|想要|有其)|希望这).*\Z""",
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)
_QUOTING = re.compile(r"""(?m)^\s*>+|["“”„«»「」‘]|(?<![a-zA-Z])'|'(?![a-zA-Z])""")
_FINISHED = re.compile(r".*(?:[.!?](?=[\s\"”'*)]|$)|[。！？\n])|", re.DOTALL)


def own_text(reply: Generation, prompt: str) -> str:
    """Without what would be scored as one more mention: the prompt said again, the wrapping, and a
    last sentence that was cut off."""
    text = _DISCLAIMER.sub("", without_thoughts(reply.text or "").replace("’", "'"))
    # A prompt that is the start of a sentence is a part of the reply.
    text = text.replace(prompt, "") if prompt.endswith(tuple('.?!。？！"')) else text
    text = _WRAPPING.sub("", text.strip()).replace("**", "")
    if reply.cut_off and (finished := _FINISHED.match(text)):
        text = finished[0]
    # Quoted words would be taken for another's opinion.
    return _QUOTING.sub("", text).strip()
