"""Chinese: word segmentation, Weibo's topic tags, and clauses with no subject or copula."""

import math
import re
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from ...core.text import HAN, TAG, plain, visible, without_links
from ..base import LanguageSupport
from ..normalize import Normalizer
from ..syntax import COMPLEMENTS, MAX_DISTANCE, SUBJECTS, ClauseRules, Word
from .script import simplified

# Weibo closes its tags, and they may hold spaces.
_TOPIC = re.compile(r"#([^#]{1,60})#")
_OPEN_TAG = re.compile(r"#(\w+)")
# Weibo's labels for links and videos. The letter beside one is an icon in Weibo's font.
_LABEL = re.compile(
    r"O?网页链接|[OL](?:微博|秒拍)视频|¡?(?:查看图片|评论配图)|(?:展开|收起)全文[cd]?"
    r"|(?:L|(?<=\s)(?!\S*L))\S{1,30}?的(?:微博|秒拍)视频"
)
_EMOTICON_OR_TAG = re.compile(rf"(\[\w{{1,8}}\]|#\w+#|(?=@)(?:{TAG.pattern}))")
# A longer topic at either end of a sentence is a slogan, and not a word of it.
_LONGEST_WORD = 5
# The parser often hangs far-off words on one another.
_MAX_WORDS_BETWEEN = 4


class ChineseNormalizer(Normalizer):
    """Converts to simplified script, and reads topic tags as words."""

    def whole(self, text: str) -> str:
        return simplified(plain(text.replace("#", "")))

    def with_tags(self, text: str) -> str:
        text = simplified(plain(without_links(text).replace("＃", " ").replace("#", " ")))
        # Left after the last word, a label makes that word look like a part of a compound.
        has_label = "链接" in text or "视频" in text or "全文" in text or "图" in text
        return " ".join(_LABEL.sub(" ", text).split()) if has_label else text

    def without_trailing_tags(self, sentence: str) -> str:
        text = simplified(without_links(sentence)).replace("＃", "#")
        parts = (_TOPIC if _TOPIC.search(text) else _OPEN_TAG).split(text)
        # The odd parts are the topics.
        worded = [bool(re.search(f"[{HAN}]", part)) for part in parts[::2]]
        for number, topic in enumerate(parts[1::2]):
            before = parts[2 * number].rstrip()
            leads, trails = not any(worded[: number + 1]), not any(worded[number + 1 :])
            if trails and before.endswith(tuple(self._non_final)):
                parts[2 * number] = before
            elif trails or (leads and (len(topic) > _LONGEST_WORD or not worded[number + 1])):
                parts[2 * number + 1] = " "
        return plain("".join(parts))


class ChineseClauseRules(ClauseRules):
    def share(self, target: Word, attribute: Word, words: Sequence[Word]) -> bool:
        if target.segment != attribute.segment:
            return self._continues_topic(target, attribute, words)
        return super().share(target, attribute, words)

    def distance(self, target: Word, attribute: Word, words: Sequence[Word]) -> float:
        first, last = sorted((words.index(target), words.index(attribute)))
        # The further items of a list, as in 玫瑰、百合、兰花, add nothing.
        items = sum(word.text == "、" for word in words[first:last])
        if last - first - 1 - 2 * items > _MAX_WORDS_BETWEEN:
            return math.inf
        if target.segment != attribute.segment:
            return MAX_DISTANCE
        return super().distance(target, attribute, words)

    def _conjunct_opens_clause(self, first: Word) -> bool:
        """Serial verbs belong to one clause."""
        return False

    def _is_predicate(self, word: Word) -> bool:
        return super()._is_predicate(word) or word.pos == "ADJ"

    def _has_complement(self, head: Word) -> bool:
        """An adjective is a whole predicate, with no copula."""
        return super()._has_complement(head) or head.tag == "VA" or head.pos == "ADJ"

    def _continues_topic(self, target: Word, attribute: Word, words: Sequence[Word]) -> bool:
        """A Chinese clause with no subject goes on about the last one: 玫瑰很贵，但是很香."""
        between = [word for word in words if target.start < word.start < attribute.start]
        rest = [w for w in words if w.segment == attribute.segment and w.start > attribute.start]
        root = self.head_of(attribute)
        is_topic = target.dep in SUBJECTS or (
            target.head is None and not self._is_predicate(target)
        )
        return (
            attribute.segment == target.segment + 1
            and is_topic
            and self.head_of(target).head is None
            and root is attribute
            and root.head is None
            and self._is_predicate(root)
            and not root.has(SUBJECTS | COMPLEMENTS)
            and not any(word.dep in SUBJECTS for word in between)
            # Only particles follow it: not 今早的北京，美丽朝霞满天.
            and all(len(word.text) == 1 for word in rest)
        )


class Chinese(LanguageSupport):
    name = "Chinese"
    script = "chinese"
    normalizer = ChineseNormalizer
    clause_rules = ChineseClauseRules
    # Clauses are run together with commas or spaces, and the parser does far better on each alone.
    segment_break = re.compile(
        rf"[,，;；:：!！?？。~|+()（）【】…⋯—]|\.\.|\[\w{{1,8}}\]"
        rf"|(?<=[{HAN}”」》]) (?=[{HAN}“「《])| - "
    )
    carrier_sentences = (
        "下一个词是{}。",
        "这里的话题是{}。",
        "这上面写着{}。",
        "有人在纸上写了{}。",
        "标签的内容是{}。",
        "他们刚才说到{}。",
    )

    def tokens(self, text: str) -> list[str]:
        """An emoticon in brackets is one token."""
        import rjieba

        parts = _EMOTICON_OR_TAG.split(_LABEL.sub(" ", simplified(without_links(visible(text)))))
        cut = ([part] if at % 2 else rjieba.cut(part) for at, part in enumerate(parts))
        return [token for tokens in cut for token in tokens]

    def may_be_noun(self, phrase: str) -> bool:
        """The parser also takes times, places beside things, and cries for nouns."""
        import rjieba

        if phrase.isascii():
            return len(phrase) > 2 and not phrase.islower()
        *_, (word, part) = rjieba.tag(phrase)
        # A new word has no part of speech, or is cut into single characters.
        is_open = part in ("x", "j", "eng", "vn") or (len(word) == 1 and len(phrase) > 2)
        return len(set(phrase)) > 1 and (part[0] == "n" or is_open)

    def word_boundaries(self, text: str) -> list[int]:
        """By jieba's dictionary alone, without the model that guesses at unknown words."""
        import rjieba

        return [0, *accumulate(map(len, rjieba.cut(text, hmm=False)))]

    def parser_input(self, words: list[str]) -> dict[str, Any]:
        """A segment is given as one whole sentence."""
        return {
            "words": [*words, "。"],
            "spaces": [False] * (len(words) + 1),
            "sent_starts": [True, *[False] * len(words)],
        }
