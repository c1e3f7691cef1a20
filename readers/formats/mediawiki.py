"""MediaWiki's XML dumps: the newest revision of each article, without its markup."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any
from xml.etree.ElementTree import Element, ParseError, XMLPullParser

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
from .text import UNDECODED, endless

_START = re.compile(
    r"\s*(<\?xml[^>]*>\s*)?(<!--.{0,2000}?-->\s*)?<(!DOCTYPE )?mediawiki[\s>\[]", re.S
)
_DECLARATION = re.compile(r"<\?xml [^>\n]*>")
_REDIRECT = re.compile(r"\s*#\s*(REDIRECT|重定向|重新導向)", re.I)
# Stands for bytes that did not decode, at which the XML parser would stop.
_BAD = "\ufdd0"
_MAX_DEPTH, _MAX_HELD_CHARS = 20, 2 * MAX_RECORD_CHARS


def is_mediawiki(start: str) -> bool:
    return bool(_START.match(start))


def read_mediawiki(texts: Iterable[str], options: ReadOptions) -> Iterator[Unread]:
    parser: Any = XMLPullParser(("start", "end"))
    # Within an element of our own, a DTD is an error and dumps can follow one another.
    parser.feed("<dumps>")
    path: list[Element] = []
    number, start, held = 1, 0, 0
    try:
        for piece in (piece for text in texts for piece in re.split("(?=<page>)", text)):
            if "<!DOCTYPE" in piece and len(path) < 2:
                raise UsageError("it has a DTD, which no MediaWiki dump has; entities are not read")
            if (held := held + len(piece)) > _MAX_HELD_CHARS:
                raise endless(_MAX_HELD_CHARS)
            start = number if piece.startswith("<page>") else start
            number += piece.count("\n")
            parser.feed(UNDECODED.sub(_BAD, _DECLARATION.sub("", piece)).encode())
            for event, element in parser.read_events():
                element.tag = element.tag.rpartition("}")[2]
                if event == "start":
                    path.append(element)
                    if len(path) > _MAX_DEPTH:
                        raise LimitError(f"its XML is nested over the limit of {_MAX_DEPTH} levels")
                elif path.pop().tag == "revision":
                    # The tree is built ahead of its events, so later revisions may be half read.
                    siblings = path[-1].findall("revision")
                    ended = siblings[: siblings.index(element) + 1]
                    for old in sorted(ended, key=lambda it: it.findtext("timestamp", ""))[:-1]:
                        path[-1].remove(old)
                    held = 0
                elif element.tag == "page" and len(path) > 1:
                    path[-1].remove(element)
                    size, held = len(element.findtext("revision/text", "")), 0
                    yield Unread(size, _items(element, path[1], start, options))
    except ParseError as error:
        detail = f"the XML is broken, and is not read from here on ({error})"
        yield Unread(0, [Refused(error.position[0], Reason.DAMAGED_FILE, detail)])
    else:
        if len(path) > 1:
            raise DamagedFileError("the XML ends too early")


def _items(page: Element, site: Element, line: int, options: ReadOptions) -> Iterator[Item]:
    try:
        yield from _posts(page, site, options) or [Skipped()]
    except RefusalError as error:
        yield error.at(line)


def _posts(page: Element, site: Element, options: ReadOptions) -> list[Post]:
    markup, title = page.findtext("revision/text", ""), page.findtext("title", "")
    spaces = {it.get("key"): it.text or "" for it in site.iterfind("siteinfo/namespaces/namespace")}
    # The oldest dumps give a page's namespace only in its title.
    prefix, colon, _ = title.partition(":")
    space = page.findtext("ns", "1" if colon and prefix and prefix in spaces.values() else "0")
    is_redirect = page.find("redirect") is not None or _REDIRECT.match(markup)
    is_wikitext = page.findtext("revision/model", "wikitext") == "wikitext"
    if space.strip() != "0" or is_redirect or not is_wikitext:
        return []
    if len(markup) > MAX_RECORD_CHARS:
        raise too_large()
    if _BAD in markup:
        raise RefusalError(Reason.BAD_ENCODING, "the bytes are not valid text")
    if not (number := (page.findtext("id") or title).strip()[:300]):
        raise RefusalError(Reason.BAD_FIELD, "the page has no id and no title")
    tag = site.get("{http://www.w3.org/XML/1998/namespace}lang", "")[:20]
    host = re.sub(r"^\w+://|/.*", "", site.findtext("siteinfo/base", "").strip())[:100]
    wiki = site.findtext("siteinfo/dbname", "").strip()[:100] or host or f"{tag}wiki"
    when, lang = parse_time(page.findtext("revision/timestamp")), tag.partition("-")[0].lower()
    source = options.source or ("wikipedia" if "wikipedia" in host or not host else "mediawiki")
    prose = plain_text(markup, [spaces.get("6", ""), spaces.get("14", "")])
    return [
        Post(f"{wiki}:{number}" + f":{part}" * (part > 1), when, text, lang or None, None, source)
        for part, text in enumerate(_in_pieces(prose, MAX_TEXT_CHARS), 1)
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
