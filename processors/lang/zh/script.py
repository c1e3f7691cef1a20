"""Han characters, in a text of any language.

They are matched and scored in simplified script, so that both scripts give one result.
"""

import functools
import re

import opencc

from ...core.text import HAN

# Each call of the library costs as much as many letters, and it takes neither of these two kinds.
_HAN_RUN = re.compile(f"[{HAN}][^\0\ud800-\udfff]*")
# With no capitals to show it, a name is taken to run on until a function word or a sign.
REST_OF_NAME = re.compile(r"[^\W的是很了在有]{1,12}")


def simplified(text: str) -> str:
    # The Taiwan tables would also rewrite text that is simplified already, such as 什么.
    return text if text.isascii() else _HAN_RUN.sub(lambda m: _converter("t2s").convert(m[0]), text)


def traditional(text: str) -> str:
    return _converter("s2t").convert(text)


@functools.cache
def _converter(direction: str) -> opencc.OpenCC:
    return opencc.OpenCC(direction)
