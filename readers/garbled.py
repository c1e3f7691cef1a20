"""Restores a text that was escaped, or decoded wrongly, before it reached us.

Nearly every text is clean and has to stay as it is, so each repair first looks for a sign.
"""

import codecs
import json
import re
from contextlib import suppress

# The first two bytes of a character in UTF-8, as Latin-1 or Windows-1252 shows them. After those,
# the most common ones in Mac Roman, Windows-1251 and code page 437.
_AS_WESTERN = "\x80-\xbf" + bytes(range(0x80, 0xA0)).decode("cp1252", "ignore")
_MOJIBAKE = re.compile(
    f"[Â-ô‚√\uf8ffврΓ≡](?:(?<=[Â-ô])[{_AS_WESTERN}]|(?<=‚)[ÄÇù]|(?<=√)[©°†º∂§≥±≠∫ü]"
    "|(?<=\uf8ff)ü|(?<=в)Ђ|(?<=р)џ|(?<=Γ)Ç|(?<=≡)ƒ)"
)
# Four Chinese characters in UTF-8, which no text spells by chance in GBK. Chinese Excel reads a
# file that way, and ftfy does not know it.
_CHINESE_UTF8 = re.compile(rb"(?:[\xe4-\xe9][\x80-\xbf]{2}){4}")
_BYTES_LITERAL = re.compile(r"""b(['"])((?:\\(?:x[\da-f]{2}|[nrt\\'"])|(?!\1)[ -\[\]-~])*+)\1""")
# R prints a character that its locale lacks as <U+2019>, or byte by byte as <e2><80><99>.
_R_CHARACTER = re.compile(r"<U\+((?:000[\dA-F]|0010)?[\dA-F]{4})>")
_BYTE_RUN = re.compile(
    r"<[c-f][\da-f]>(?:<[89a-f][\da-f]>|<U\+00[89AB][\dA-F]>)+|(?:\\x[89a-f][\da-f]){2,}"
)
_CHARACTER = re.compile(r"\\u(?!00[01])([\da-fA-F]{4})|\\U(000[\da-fA-F]{5})")
_PATH_OR_COMMAND = re.compile(r"\b[A-Za-z]:\\|\\(?![nrt]|[uUx][\da-fA-F]{2})[A-Za-z]")
# Once before a small letter, it may be a path such as docs\notes. Between spaces, it is the topic.
_LINE_BREAK = re.compile(
    r"""[.!?,…] ?\\n(?!["'])|\\n(?:[^\sa-z"'`),.]|http)|[^\s\\]\\n |\w\\n\w+ [^\\]*\w\\n"""
)
# An encoding with no curly apostrophe leaves marks in its place, which hide the negation.
_AFTER_N = re.compile(r"[?\ufffdâ\\鈥窶](?<=[nN].)")
_LOST_APOSTROPHE = re.compile(
    r"\b((?:are|is|was|were|do|does|did|ca|wo|ai|could|should|would|have|has|had)n)"
    r"(?:(?:â?[?\ufffd]{1,3}|â|\\x92)t\b(?!=)|鈥檛|窶冲)",
    re.IGNORECASE,
)


def restored(text: str) -> str:
    if text.startswith(("b'", 'b"')) and (literal := _BYTES_LITERAL.fullmatch(text.rstrip())):
        text = (
            codecs.decode(literal[2], "unicode_escape").encode("latin-1").decode(errors="replace")
        )
    elif "\\" in text:
        text = _without_escapes(text)
    if "<" in text:
        text = _R_CHARACTER.sub(_character, _BYTE_RUN.sub(_decoded, text))
    if not text.isascii() and _MOJIBAKE.search(text):
        # It takes a tenth of a second to import.
        import ftfy

        text = ftfy.fix_encoding(text)
    if not text.isascii() and _CHINESE_UTF8.search(text.encode("gb18030", "ignore")):
        text = _from_gbk(text)
    if _AFTER_N.search(text):
        text = _LOST_APOSTROPHE.sub(r"\1’t", text)
    return text


def _from_gbk(text: str) -> str:
    # Windows shows the byte 0x80 as the euro sign.
    pieces = text.replace("\ufffd", "?").split("€")
    mended = b"\x80".join(it.encode("gb18030", "ignore") for it in pieces).decode(errors="replace")
    # Where only a part was garbled, this would ruin the rest.
    return mended if 5 * mended.count("\ufffd") <= len(mended) else text


def _without_escapes(text: str) -> str:
    if _PATH_OR_COMMAND.search(text):
        return text
    # A writer that escapes some characters, or some line breaks, escapes them all.
    has_characters = text.isascii() and bool(_CHARACTER.search(text) or _BYTE_RUN.search(text))
    has_breaks = "\n" not in text and (has_characters or bool(_LINE_BREAK.search(text)))
    if text[0] == text[-1] == '"' and (has_characters or has_breaks or '\\"' in text):
        with suppress(ValueError):
            return json.loads(text, strict=False)
    if has_characters:
        text = _CHARACTER.sub(_character, _BYTE_RUN.sub(_decoded, text)).replace('\\"', '"')
    return text.replace("\\r\\n", "\n").replace("\\n", "\n") if has_breaks else text


def _character(escape: re.Match[str]) -> str:
    return chr(int(escape[escape.lastindex or 1], 16))


def _decoded(run: re.Match[str]) -> str:
    try:
        return bytes.fromhex(re.sub(r"U\+00|[<>\\x]", "", run[0])).decode(errors="surrogatepass")
    except ValueError:
        return run[0]
