"""Plain text with a line a post. Anything can be read that way, so all else is ruled out first."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from ...processors.core.errors import UsageError, quoted
from ..columns import layout_of
from ..options import ReadOptions
from ..refusals import UnrecognisedError
from .jsonl import Found
from .table import DELIMITERS, cells_of, no_header
from .text import fault_in

_WEIBO_SPIDER = (re.compile("(微博)?发布时间[:：]"), re.compile("点赞数[:：]|用户昵称[:：]"))
_JSON = re.compile(r"""(["'])\w+\1\s*:\s*(["'\[{\d]|null|true|false)|^[\[\]{},]+$""")
_TAGGED = re.compile(r"<[A-Za-z/][^<>]*>.*<[^<>]+>$|</?[A-Za-z][^<>]*>$")
_NO_WORDS = re.compile(r"""\w+://\S+|[!-~]*[\d_@/\\=][!-~]*|[\s!-@\[-`{-~]+""")
_LABEL = re.compile(r"[\w.#/()-]{0,30}( [\w.#/()-]{1,20}){0,2}(?<!\.)", re.ASCII)
_CHINESE_LABEL = re.compile(r"\w{1,5}")
_VALUE = re.compile(r"""["']?[-+]?[A-Za-z_]*\d[\w.:/ +-]{0,30}["']?""", re.ASCII)
_THOUSANDS = re.compile(r"(?<=[ $£€])\d{1,3}(,\d{3})+(?= |\.?$)")
_KEYED = re.compile(r"\d{5,}\W|\d{4}-\d\d-\d\d[ T]\d\d:\d\d")


class TableError(UsageError):
    """A table has no column of posts."""


def check_prose(filled: Sequence[str], options: ReadOptions) -> None:
    """`filled` are the first lines that are not blank."""
    lines = [line.strip("\r\n ")[:10_000] for line in filled]
    if all(any(map(mark.match, lines)) for mark in _WEIBO_SPIDER):
        raise UnrecognisedError("it is weiboSpider's .txt, which is not read; use its CSV or JSON")
    if _share(_JSON.search(line) for line in lines) >= 0.4:
        raise UnrecognisedError(
            f"it looks like JSON, but is not valid (it begins {quoted(lines[0])})"
        )
    if _share(_TAGGED.fullmatch(line.strip()) for line in lines) >= 0.5:
        raise UnrecognisedError("it is HTML or XML, and no MediaWiki dump")
    if _share(_NO_WORDS.fullmatch(line) and not re.search(r"[,;|]", line) for line in lines) > 0.5:
        raise UnrecognisedError(
            f"it is a list of ids, numbers or links (it begins {quoted(lines[0])}), and no text; "
            "a table needs a header and perhaps `text_column`"
        )
    if options.columns or _is_table(lines):
        raise TableError(no_header(lines[0], options))


def plain_objects(lines: Iterable[str]) -> Iterator[Found]:
    for number, line in enumerate(lines, 1):
        if not line.isspace():
            yield number, len(line), fault_in(line) or {"text": line}


def _share(findings: Iterable[object]) -> float:
    found = list(map(bool, findings))
    return sum(found) / max(len(found), 1)


def _is_table(lines: Sequence[str]) -> bool:
    if _share("\t" in line.strip() for line in lines) >= 0.6:
        return True
    if len(lines) > 1 and _share(map(_KEYED.match, lines[1:])) >= 0.8:
        return True
    return any(_is_delimited(lines, delimiter) for delimiter in DELIMITERS)


def _is_delimited(lines: Sequence[str], delimiter: str) -> bool:
    split = [(line, cells) for line in lines if len(cells := cells_of(line, delimiter)) > 1]
    if not split:
        return False
    (first, names), rows = split[0], [cells for _, cells in split[1:]]
    is_tight = f"{delimiter} " not in first and not _THOUSANDS.search(first)
    is_labels = all(_LABEL.fullmatch(name) or _CHINESE_LABEL.fullmatch(name) for name in names)
    if is_labels and any(layout_of(tuple(names)).keys.values()) and (is_tight or len(names) > 2):
        # A header, whose rows may have any number of lines.
        return lines.index(first) < 3 or len(split) >= 0.6 * len(lines)
    width, count = Counter(len(cells) for _, cells in split).most_common(1)[0]
    if len(split) < 0.6 * len(lines):
        return is_labels and is_tight and first.isascii() and first == lines[0] and count > 1
    if is_labels and is_tight and (first.isascii() or count == len(split) > 2):
        return True
    rows = rows or [names]
    # A column of numbers, or of words with no space after their delimiter.
    for column in {0, -1, *range(width if count >= 0.8 * len(split) else 0)}:
        cells = [row[column] for row in rows if column < len(row)]
        if (
            _share(_VALUE.fullmatch(cell) and (":" in cell or " " not in cell) for cell in cells)
            >= 0.8
        ):
            return True
    keyed = re.compile(rf"""["']?[!-~]{{1,30}}?{re.escape(delimiter)}[^ ]""")
    ending = re.compile(rf"{re.escape(delimiter)}[A-Za-z]+$")
    is_even = count >= 0.8 * len(lines) and count > 2
    return (is_even and delimiter == "|") or any(
        _share(find(line) for line, _ in split) >= 0.8 for find in (keyed.match, ending.search)
    )
