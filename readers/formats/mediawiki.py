"""MediaWiki's XML dumps: the newest revision of each article, without its markup."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from xml.parsers import expat

from ...processors.core.errors import UsageError
from ...processors.core.records import Post
from ..archives.source import DamagedFileError, LimitError
from ..dates import parse_time
from ..options import ReadOptions
from ..posts import MAX_TEXT_CHARS
from ..refusals import (
    MAX_RECORD_CHARS,
    Item,
    Reason,
    RefusalError,
    Refused,
    Skipped,
    Unread,
    too_large,
)
from .text import UNDECODED

_START = re.compile(
    r"\s*(<\?xml[^>]*>\s*)?(<!--.{0,2000}?-->\s*)?<(!DOCTYPE )?mediawiki[\s>\[]", re.S
)
_DECLARATION = re.compile(r"<\?xml [^>\n]*>")
_REDIRECT = re.compile(r"\s*#\s*(REDIRECT|重定向|重新導向)", re.I)
# Stands for bytes that did not decode, at which the XML parser would stop.
_BAD = "\ufdd0"
_MAX_DEPTH = 20
_KEPT = frozenset("dbname base sitename namespace title ns id timestamp model text".split())


def is_mediawiki(start: str) -> bool:
    return bool(_START.match(start))


def read_mediawiki(texts: Iterable[str], options: ReadOptions) -> Iterator[Unread]:
    dump = _Dump()
    for text in texts:
        if "<!DOCTYPE" in text and not dump.site:
            raise UsageError("it has a DTD, which no MediaWiki dump has; entities are not expanded")
        error = dump.feed(UNDECODED.sub(_BAD, _DECLARATION.sub("", text)))
        for page in dump.pages:
            yield Unread(len(page.revision.get("text", "")), _items(page, options))
        dump.pages.clear()
        if error:
            detail = f"the XML is broken, and is not read from here on ({error})"
            yield Unread(0, [Refused(error.lineno, Reason.DAMAGED_FILE, detail)])
            return
    if len(dump.path) > 1:
        raise DamagedFileError("the XML ends too early")


@dataclass
class _Page:
    line: int
    site: dict[str, str]
    fields: dict[str, str] = field(default_factory=dict)
    revision: dict[str, str] = field(default_factory=dict)


class _Dump:
    def __init__(self) -> None:
        self.pages: list[_Page] = []
        self.path: list[str] = []
        self.site: dict[str, str] = {}
        self._page, self._revision = _Page(0, {}), {}
        self._text: list[str] = []
        self._size = self._unparsed = 0
        self._key = ""
        self._parser = parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self._data
        # Within an element of our own, a DTD is an error and dumps can follow one another.
        parser.Parse("<dumps>")

    def feed(self, text: str) -> expat.ExpatError | None:
        self._unparsed += len(text)
        if self._unparsed > MAX_RECORD_CHARS:
            raise LimitError(f"an XML tag is over the limit of {MAX_RECORD_CHARS:,} characters")
        try:
            self._parser.Parse(text.encode("utf-8", "replace"))
        except expat.ExpatError as error:
            return error
        return None

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self.path.append(tag)
        self._text, self._size, self._unparsed = [], 0, 0
        if len(self.path) > _MAX_DEPTH:
            raise LimitError(f"its XML is nested over the limit of {_MAX_DEPTH} levels")
        if tag == "mediawiki":
            self.site = {"lang": attributes.get("xml:lang", "")}
        elif tag == "page":
            self._page = _Page(self._parser.CurrentLineNumber, self.site)
        elif tag == "revision":
            self._revision = {}
        elif tag == "redirect":
            self._page.fields[tag] = ""
        elif tag == "namespace":
            self._key = attributes.get("key", "")

    def _data(self, text: str) -> None:
        if self._size <= MAX_RECORD_CHARS:
            self._text.append(text)
        self._size, self._unparsed = self._size + len(text), 0

    def _end(self, tag: str) -> None:
        self.path.pop()
        parent, page = self.path[-1] if self.path else "", self._page
        if tag == "page":
            self.pages.append(page)
        elif tag == "revision":
            if self._revision.get("timestamp", "") >= page.revision.get("timestamp", ""):
                page.revision = self._revision
        elif tag == "namespace" and len(self.site) < 1000:
            self.site[f"namespace {self._key}"[:30]] = "".join(self._text)[:200]
        elif tag in _KEPT:
            places = {"siteinfo": self.site, "page": page.fields, "revision": self._revision}
            places.get(parent, {})[tag] = "".join(self._text)


def _items(page: _Page, options: ReadOptions) -> Iterator[Item]:
    try:
        yield from _posts(page, options) or [Skipped()]
    except RefusalError as error:
        yield error.at(page.line)


def _posts(page: _Page, options: ReadOptions) -> list[Post]:
    site, fields, markup = page.site, page.fields, page.revision.get("text", "")
    spaces = {name for key, name in site.items() if key.startswith("namespace") and name}
    # The oldest dumps give a page's namespace only in its title.
    prefix, colon, _ = fields.get("title", "").partition(":")
    space = fields.get("ns", "1" if colon and prefix in spaces else "0").strip()
    is_wikitext = page.revision.get("model", "wikitext") == "wikitext"
    if space != "0" or "redirect" in fields or _REDIRECT.match(markup) or not is_wikitext:
        return []
    if len(markup) > MAX_RECORD_CHARS:
        raise too_large()
    if _BAD in markup:
        raise RefusalError(Reason.BAD_ENCODING, "the bytes are not valid text")
    if not (number := (fields.get("id") or fields.get("title", "")).strip()[:300]):
        raise RefusalError(Reason.BAD_FIELD, "the page has no id and no title")
    host = re.sub(r"^\w+://|/.*", "", site.get("base", "").strip())[:100]
    wiki = site.get("dbname", "").strip()[:100] or host or f"{site.get('lang', '')[:20]}wiki"
    when = parse_time(page.revision.get("timestamp"))
    lang = site.get("lang", "").partition("-")[0].lower()[:20] or None
    source = options.source or ("wikipedia" if "wikipedia" in host or not host else "mediawiki")
    hidden = [site.get(f"namespace {key}", "") for key in (6, 14)]
    return [
        Post(f"{wiki}:{number}" + (f":{part}" if part > 1 else ""), when, text, lang, None, source)
        for part, text in enumerate(_in_pieces(plain_text(markup, hidden), MAX_TEXT_CHARS), 1)
    ]


def _in_pieces(text: str, limit: int) -> Iterator[str]:
    """Cut at the ends of paragraphs, or else of sentences or words."""
    at = 0
    while at < len(text):
        end = at + limit
        if end < len(text):
            cuts = (text.rfind(mark, at + limit // 2, end) for mark in ("\n", "。", ". ", " "))
            end = next((cut + 1 for cut in cuts if cut >= 0), end)
        if piece := text[at:end].strip():
            yield piece
        at = end


# Removing the markup.

_HIDDEN_LINKS = "file image category 文件 檔案 档案 图像 圖像 图片 圖片 分类 分類".split()
_HIDDEN_TAGS = (
    "ref references gallery math chem ce score timeline imagemap graph syntaxhighlight source "
    "table templatedata templatestyles inputbox categorytree mapframe hiero includeonly".split()
)
_OPAQUE = re.compile(rf"<!--|<({'|'.join(_HIDDEN_TAGS)})(?=[\s/>])[^<>]{{0,1000}}>", re.I)
_BRACKET = re.compile(
    r"\{\{|\}\}|\[\[|\]\](?!\](?!\]))|^[ \t:]*+\{\||^[ \t]*+\|\}(?!\}(?!\}))", re.M
)
_OPENERS = {"}}": "{{", "]]": "[[", "|}": "{|"}
_OTHER_WIKI = re.compile(r"(?!mw|doi)([a-z]{2,3}(-[a-z]+)*|simple):[^|\]\n]*\]\]")
_CONVERSION = re.compile(r"-\{((?:[^{}]){0,2000})\}-")
_VARIANT = re.compile(r"(?:^|;)\s*(?:[^;:]*=>)?\s*(zh(?:-[a-z]+)?)\s*:([^;]*)", re.I)
_PREFERRED = ("zh-cn", "zh-hans", "zh-sg", "zh")
_NOISE = re.compile(r"'{2,5}|__[A-Z]+__|^[*#:;]+|^-{4,}", re.M)
_TAG = re.compile(r"</?[A-Za-z][A-Za-z0-9]{0,15}(\s[^<>\n]{0,500})?/?>")
_LEFT_EMPTY = re.compile(r" ?[(（][ ,;，；]{0,20}[)）]")
_MAX_UNCLOSED, _MAX_NESTED = 4, 40


def plain_text(markup: str, hidden_links: Sequence[str] = ()) -> str:
    """The prose of some wikitext.

    mwparserfromhell takes time that grows with the square of the number of unclosed brackets, and
    gives up on a whole table or template at one of them. So what is dropped whole is cut out
    first, in one pass, and the library gets the rest a line at a time.
    """
    names = "|".join(re.escape(name) for name in (*_HIDDEN_LINKS, *hidden_links) if name)
    text = _without_opaque(markup)
    text = _without_nested(text, re.compile(rf"[ _]*({names})[ _]*:", re.I))
    for _ in range(2):
        text = _CONVERSION.sub(_converted, text)
    text = _NOISE.sub("", re.sub(r"<br\b[^<>]{0,20}>", "\n", text, flags=re.I))
    lines = (" ".join(_LEFT_EMPTY.sub("", _stripped(line)).split()) for line in text.split("\n"))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


def _without_opaque(markup: str) -> str:
    """Comments, references, formulas and the like, whose content is no markup or no prose."""
    kept, at, never_closed = [], 0, set()
    while found := _OPAQUE.search(markup, at):
        kept.append(markup[at : found.start()])
        at, tag = found.end(), (found[1] or "").lower()
        if not found[0].endswith("/>") and tag not in never_closed:
            closing = re.compile(rf"</{tag}\s*>" if tag else r"-->|\Z", re.I).search(markup, at)
            at = closing.end() if closing else at
            never_closed |= set() if closing else {tag}
    return "".join([*kept, markup[at:]])


def _without_nested(text: str, hidden_link: re.Pattern[str]) -> str:
    """Templates, tables, and links to files, categories and other languages."""
    kept: list[str] = []
    # Each open bracket, where it is in `kept`, and whether its content goes.
    stack: list[tuple[str, int, bool]] = []
    at = 0
    for found in _BRACKET.finditer(text):
        kept.append(text[at : found.start()])
        at, mark = found.end(), found[0][-2:]
        if mark not in _OPENERS:
            start = text[at : at + 200]
            goes = mark != "[[" or bool(hidden_link.match(start) or _OTHER_WIKI.match(start))
            stack.append((mark, len(kept), goes))
            kept.append("")
            continue
        near = range(len(stack) - 1, max(len(stack) - _MAX_UNCLOSED, 0) - 1, -1)
        depth = next((n for n in near if stack[n][0] == _OPENERS[mark]), None)
        # A stray end of a link must not close the template that it is in.
        if depth is None or (mark == "]]" and depth < len(stack) - 1):
            continue
        _, place, goes = stack[depth]
        del stack[depth:]
        if goes:
            del kept[place:]
        elif depth < _MAX_NESTED:
            kept[place] = "[["
            kept.append("]]")
    # A table that is never closed runs to the end of the page, as MediaWiki shows it.
    table = next((place for mark, place, _ in stack if mark == "{|"), None)
    if table is None:
        return "".join([*kept, text[at:]])
    rest = "".join([*kept[table:], text[at:]]).split("\n")[1:]
    return "".join(kept[:table]) + "\n".join(
        r for r in rest if not r.lstrip().startswith(("|", "!"))
    )


def _converted(found: re.Match[str]) -> str:
    """One script's wording, of those that the Chinese Wikipedia gives for a phrase."""
    rule = found[1]
    if flagged := re.match(r"\s*([A-Z;\s-]*|zh[a-z;\s-]*)\|", rule):
        rule = rule[flagged.end() :]
        if "zh" not in flagged[1] and re.search("[HTDN-]", flagged[1]):
            return ""
    variants = {name.lower(): words.strip() for name, words in _VARIANT.findall(rule)}
    preferred = (variants[name] for name in _PREFERRED if name in variants)
    return next(preferred, next(iter(variants.values()), rule))


def _stripped(line: str) -> str:
    import mwparserfromhell

    # The content of the tags that are left is prose, and they may close on another line.
    line = _TAG.sub("", line)
    if not re.search(r"[\[&]|^=", line):
        return line
    line = re.sub(r"<(?=\w)", "&lt;", line).replace("[[:", "[[").replace("{{", "")
    words, start, depth = [], 0, 0
    for found in re.finditer(r"[\[\]]", line):
        depth = depth + 1 if found[0] == "[" else max(depth - 1, 0)
        if depth > 2 * _MAX_UNCLOSED:
            words.append(line[start : found.start()])
            start, depth = found.end(), depth - 1
    line = "".join([*words, line[start:]])
    try:
        line = mwparserfromhell.parse(line, skip_style_tags=True).strip_code()
        return re.sub(r"\[{2,}|\]{2,}", "", line)
    except (mwparserfromhell.parser.ParserError, RecursionError, ValueError):
        return re.sub(r"[\[\]]", "", line)
