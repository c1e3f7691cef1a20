"""Turns bytes into text, and text into lines.

Bytes that do not decode stay in the text as lone surrogates, so that only their record is lost.
"""

import codecs
import logging
import re
from collections.abc import Iterable, Iterator
from io import StringIO
from itertools import chain
from typing import Any

import chardet

from ...processors.core.errors import UsageError, first_line
from ..archives.source import CHUNK, LimitError, Source
from ..refusals import MAX_RECORD_CHARS, Reason, RefusalError, too_large
from ..values import repaired

log = logging.getLogger(__name__)

# A record that is too large is passed over, but not for ever.
MAX_SKIPPED_CHARS = 256_000_000
MAX_BLANK_LINES = 2_000_000
UNDECODED = re.compile("[\udc80-\udcff]")

# The detector always has an answer. Any other is too often wrong, and so has to be named.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("gb18030", "big5hkscs", "cp1252", "cp949", "euc_jis_2004"),
)
# An emoji's first surrogate, with its second or without, as Java and Python 2 write them.
_HALF_EMOJI = re.compile(rb"\xed\xa0[\xbc-\xbe](\xed[\xb0-\xbf][\x80-\xbf])?")


def decoded(source: Source, encoding: str | None) -> Iterator[str]:
    # ASCII is the same in every encoding that has no zero bytes, and says nothing about which.
    while not encoding and (ahead := source.peek(CHUNK)) and ahead.isascii() and 0 not in ahead:
        yield source.read().decode()
    if not encoding:
        options: Any = {"include_encodings": _ENCODINGS, "no_match_encoding": "utf-8"}
        found = chardet.detect(source.peek(4 * CHUNK), compat_names=False, **options)
        if not (encoding := found["encoding"] or "utf-8").startswith("utf"):
            log.warning(
                "a file that is not UTF-8 is read as %s; if that is wrong, save it as UTF-8 or "
                "name its `encoding`",
                encoding,
            )
    try:
        yield from codecs.iterdecode(source, encoding, "biaswatch")
    except UnicodeError as error:
        raise UsageError(f"it is not in {encoding}: {first_line(error)}") from None


def _keep_undecoded(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    if error.encoding == "utf-8" and (half := _HALF_EMOJI.match(error.object, error.start)):
        return repaired(half[0].decode("utf-8", "surrogatepass")), half.end()
    if error.reason == "illegal UTF-16 surrogate":
        return "\ufffd", error.end
    # The byte after a bad first byte can be the line's end.
    return "\udc80", error.end if error.encoding.startswith("utf") else error.start + 1


codecs.register_error("biaswatch", _keep_undecoded)


def split_lines(texts: Iterable[str]) -> Iterator[str]:
    """Lines that end in "\\n". Of one that is too long, only enough to refuse it is kept."""
    return chain.from_iterable(_blocks(texts))


def _blocks(texts: Iterable[str]) -> Iterator[Iterable[str]]:
    pending: list[str] = []
    end, size, blank = "", 0, 0
    for text in texts:
        end = end or line_end(text)
        if cut := text.rfind(end) + 1:
            yield lines_of("".join([*pending, text[:cut]]), end)
            pending, size = [], 0
        pending += [text[cut:]] if size <= MAX_RECORD_CHARS + 1 else []
        if (size := size + len(text) - cut) > MAX_SKIPPED_CHARS:
            raise endless(MAX_SKIPPED_CHARS)
        if (blank := blank + text.count(end) if text.isspace() else 0) > MAX_BLANK_LINES:
            raise LimitError(f"it has over the limit of {MAX_BLANK_LINES:,} blank lines in a row")
    yield lines_of("".join(pending), end)


def lines_of(text: str, end: str) -> Iterable[str]:
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace(end, "\n")
    # A byte-order mark shows up inside files that were joined with `cat`.
    return StringIO(text.lstrip("\ufeff").replace("\n\ufeff", "\n"))


def line_end(start: str) -> str:
    return "\r" if "\r" in start[:-1] and start.count("\r") > 2 * start.count("\n") else "\n"


def fault_in(record: str) -> RefusalError | None:
    """Why a record's text cannot be read, whatever its syntax."""
    if len(record) > MAX_RECORD_CHARS:
        return too_large()
    try:
        _ = record.isascii() or record.encode()
    except UnicodeEncodeError:
        detail = "the bytes are not valid text; name a file's `encoding`"
        return RefusalError(Reason.BAD_ENCODING, detail)
    return None


def endless(limit: int) -> LimitError:
    return LimitError(
        f"a record is over the limit of {MAX_RECORD_CHARS:,} characters, and has not ended after "
        f"{limit:,}"
    )
