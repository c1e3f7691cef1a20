"""Weibo: its API, weibo-crawler, weiboSpider, and corpora that keep only the text."""

import re
from collections.abc import Sequence
from datetime import timedelta, timezone
from functools import partial

from ..columns import Layout
from ..options import ReadOptions
from ..posts import Draft
from ..values import Record, name_of, number_of, unescaped
from . import plain
from .markup import text_of

_BEIJING = timezone(timedelta(hours=8), "CST")
HAN = re.compile("[\u4e00-\u9fa5]")

_BREAK = re.compile(r"<br ?/?>")
_TAG = re.compile(r"<(?:a|span|img)\s{1,3}[\w-]+=")
_CHAIN = re.compile(r"(?<!http:)(?<!https:)//\s{0,3}@")
_NAMED_CHAIN = re.compile(_CHAIN.pattern + r"[\w-]{1,30} ?[:：]")
# What the clients fill in when a user forwards a post without a word.
_NO_COMMENT = re.compile(r"(?:转发微博|轉發微博|转发微薄|快转微博|Repost|Repost Weibo)[。.]?")
# weiboSpider writes a forward and the post that it quotes into one cell.
_SPIDER_LABEL = re.compile(r"转发理由[:：]\s*")
_SPIDER_QUOTE = re.compile(r"(?:原始用户|转发内容)[:：]")
_BASE62 = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

_OLD_HEADER = ("id", "正文")
_POST_ID = re.compile(r"\d{16}|\d[.,]\d+E\+15")


def read(record: Record, layout: Layout, options: ReadOptions) -> Draft:
    draft = plain.read(record, layout, options, zone=_BEIJING)
    draft.clean, draft.split = _without_markup, partial(_own_words, forward=draft.repost)
    if "author" not in layout.paths and (
        "weibo_account" in layout.maps or options.file.isdecimal()
    ):
        draft.author = plain.file_author(options)
    if (post_id := name_of(draft.id, "id")) and post_id.endswith("0"):
        # `bid` spells the id in base 62. Its last four letters are the id's last seven digits.
        bid = str(record.get(layout.by_name.get("bid", "")) or "").strip()
        draft.id_is_exact = bool(bid) and post_id.endswith(f"{number_of(bid[-4:], _BASE62):07}")
    return draft


def read_unmarked(record: Record, layout: Layout, options: ReadOptions) -> Draft:
    """A record of no known platform. Corpora of Weibo's posts often keep nothing but the text."""
    draft = plain.read(record, layout, options)
    text = draft.text
    could_be = isinstance(text, str) and not text.isascii() and "//" in text
    if could_be and _NAMED_CHAIN.search(text) and HAN.search(text):
        draft.split = partial(_own_words, forward=True)
    return draft


def wider_names(names: tuple[str, ...], cells: Sequence[str]) -> tuple[str, ...] | None:
    """The columns of a row that begins with an account's id and name, which the header lacks.

    weibo-crawler appends to its files, and for a time wrote rows wider than their header.
    """
    if names[:2] != _OLD_HEADER or not 3 < len(cells) <= len(names) + 2:
        return None
    account, _, post = (cell.strip() for cell in cells[:3])
    return ("uid", "用户昵称", *names) if account.isdecimal() and _POST_ID.fullmatch(post) else None


def _without_markup(text: str) -> str:
    if "<" not in text:
        return unescaped(text)
    # Most collectors remove the HTML, and then "<" is the author's own.
    return text_of(text) if _TAG.search(text) else unescaped(_BREAK.sub("\n", text))


def _own_words(text: str, forward: bool) -> tuple[str, str | None]:
    """The author's words and, in a forward, the rest."""
    if label := _SPIDER_LABEL.match(text):
        text, forward = _SPIDER_QUOTE.split(text[label.end() :], maxsplit=1)[0].rstrip(), True
    elif forward and "转发内容" in text:
        text = _SPIDER_QUOTE.split(text, maxsplit=1)[0].rstrip()
    chain = _CHAIN.search(text) if "//" in text else None
    own = text[: chain.start()].rstrip() if chain else text
    if _NO_COMMENT.fullmatch(own.rstrip("\u200b ")):
        return "", text
    return (own, text[len(own) :]) if forward or chain else (text, None)
