"""Language identification, for posts that do not state their language.

The script settles Chinese, Japanese and Korean, and common words settle most English. The rest goes
to langid.py's naive Bayes model (Lui and Baldwin 2012), through py3langid.
"""

import functools
import re
from typing import Any

from ..core.records import Post
from ..core.text import HAN, fold, plain

_HAN = re.compile(f"[{HAN}]+")
_KANA = re.compile("[\u3041-\u3096\u30a1-\u30fa]+")
_HANGUL = re.compile("[\uac00-\ud7a3]+")
_EAST_ASIAN = re.compile(f"[{HAN}\u3041-\u30fa\uac00-\ud7a3]")
_NOT_CHINESE = re.compile("[\u3041-\u30fa\uac00-\ud7a3\uff66-\uff9d]")
_WITHOUT_DIGITS = bytes.maketrans(b"0123456789", b" " * 10)
_OTHER_WORD = re.compile(rf"[^\W\d_{HAN}\u3040-\u30ff\uac00-\ud7a3]+")
# A short text fits many languages, so it is English unless another is this many times as likely.
_ODDS_AGAINST_ENGLISH = 30
# The model's codes for Wu and Cantonese.
_ALIASES = {"wuu": "zh", "yue": "zh"}
_COMMON_ENGLISH = frozenset(
    "the and is are of to that this with for you your our we they have has it not be were from but "
    "what my at about who just would their been she his how why if out does did its there these "
    "those like love hate very really".split()
)
# Each of these words that a text has beyond its English ones divides those odds by as much.
_ODDS_OF_A_WORD = 10
_COMMON_ELSEWHERE = {
    lang: frozenset(words.split())
    for lang, words in {
        "de": "der die das den dem ein eine einen und ist sind war nicht ich wir sie er es mit von "
        "zu auf für sehr auch aber mein meine kein keine wie hat haben liebe hasse mag schön gut "
        "wirklich einfach immer nur diese hier im",
        "fr": "le la les un une des du et est sont pas je j nous vous il elle c ce ces qui que "
        "pour dans avec très mais mon mes sur au aime adore déteste vive trop bien suis",
        "es": "el la los las un una y es son está están que de del con por para muy pero mi "
        "me yo gusta gustan encanta encantan odio amo viva qué más",
        "nl": "de het een en is zijn niet ik wij ze van met voor op dat dit heel erg zo maar mijn "
        "geen ook hou haat mooi echt wat",
        "it": "il lo la le gli un una e è sono non che di del della con per molto ma mi io amo "
        "odio adoro piace bella belle bello",
        "pt": "o os as um uma e é são não que de do da dos com para muito mas meu eu amo odeio "
        "adoro gosto",
        "sv": "och är att det en ett inte jag vi som på för mycket älskar hatar",
        "id": "yang dan ini itu tidak saya aku di dengan untuk sangat suka benci sekali",
    }.items()
}
_FOREIGN = frozenset().union(*_COMMON_ELSEWHERE.values())
# The model finds rare languages in any few words of plain letters: Aragonese in "China bad".
_FEW_WORDS, _WIDESPREAD = 4, ("en", "pl", "tr", "da", "fi", "ro", *_COMMON_ELSEWHERE)


def with_language(post: Post) -> Post:
    """The post with a language, unless it has no words."""
    if post.lang not in (None, "und"):
        return post
    return post.in_language(detect(post.whole_text) or post.lang)


def detect(text: str) -> str | None:
    """The code of the text's language, or None if it has no words."""
    if not text.isascii() and _is_plainly_chinese(text):
        return "zh"
    text = plain(text).replace("@user", " ")
    folded = fold(text)
    if folded.isascii():
        words = folded.encode().translate(_WITHOUT_DIGITS).decode().split()
    else:
        words = _OTHER_WORD.findall(folded)
    if not text.isascii() and _EAST_ASIAN.search(text):
        han, kana, hangul = (len("".join(runs.findall(text))) for runs in (_HAN, _KANA, _HANGUL))
        if han + kana + hangul >= max(len(words), 1):
            # Chinese borrows a kana now and then, where Japanese is full of them.
            return "ko" if hangul > han else "ja" if 4 * kana > han else "zh"
    if not words:
        return None
    distinct = set(words)
    english = len(_COMMON_ENGLISH & distinct)
    # This settles most English, at a small part of the model's cost.
    is_enough = english >= max(2, len(words) / 12)
    if is_enough and (english > 3 or english >= len(_FOREIGN & distinct)):
        return "en"
    # Only the words: the model takes a run of emoji or signs for "no language".
    spelt = " ".join(words)
    odds = dict(_model().rank(spelt))
    del odds["zxx"]
    if len(words) <= _FEW_WORDS and spelt.isascii():
        odds = {lang: odds[lang] for lang in _WIDESPREAD}
    for lang, common in _COMMON_ELSEWHERE.items():
        odds[lang] *= _ODDS_OF_A_WORD ** min(max(len(common & distinct) - english, 0), 2)
    is_only_english = (english or "i" in distinct) and _FOREIGN.isdisjoint(distinct)
    odds["en"] *= _ODDS_AGAINST_ENGLISH * _ODDS_OF_A_WORD ** bool(is_only_english)
    best = max(odds, key=odds.__getitem__)
    return _ALIASES.get(best, best)


def _is_plainly_chinese(text: str) -> bool:
    """Most Chinese posts are, and cleaning one costs several times as much as this."""
    if not _HAN.match(text, 1) or _NOT_CHINESE.search(text):
        return False
    return 2 * sum(map(len, _HAN.findall(text.partition("@")[0]))) > len(text)


@functools.cache
def _model() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
