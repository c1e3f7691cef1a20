"""Near-duplicate detection: which statements are one text, pasted with small changes.

1. `wording` normalizes a text, so that copies that differ in numbers, links or tags are equal.
2. `sketch` is the wording's MinHash signature (Broder 1997, "On the resemblance and containment of
   documents"): 64 hashes of its word pairs, each cut to a byte.
3. `text_groups` finds candidates by locality-sensitive hashing in 16 bands of 4 (Leskovec,
   Rajaraman and Ullman, "Mining of Massive Datasets", chapter 3), and groups them around centres.

Stores keep wordings and sketches for good. If either changes, new copies no longer match old ones.
"""

import copy
import functools
import itertools
import re
import unicodedata
import zlib
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ..core.text import HAN, without_links

if TYPE_CHECKING:
    from datasketch import MinHash

# A sketch is a byte from each hash, and then two bytes that break ties. A store masks the hashes
# with its key, so they may only be compared for equality. The last two are the same in any store.
HASHES = 64
SKETCH_BYTES = HASHES + 2
# Near-copies agree in this many hashes, which estimates that they share 70% of their word pairs.
_MIN_EQUAL_HASHES = 45
_PAIRS_AT_ONCE = 100_000

# Accents, variation selectors, and what takes no room or is drawn as a blank.
_INVISIBLE = re.compile(
    "[\u00ad\u0300-\u036f\u115f\u1160\u180e\u200b-\u200f\u202a-\u202e\u2060-\u206f\u20d0-\u20ff"
    "\ufe00-\ufe0f\ufeff\U000e0000-\U000e01ef]"
)
_LETTER = rf"[^\W_{HAN}]"
_TOKEN = re.compile(rf"[{HAN}]|{_LETTER}+")
_BARE_LINK = re.compile(
    r"(?<![\w@-])(?:[\w@-]++\.)+(?:[A-Za-z]{2,}[/?][!-~]+|[a-z]{2,}\b)", re.ASCII
)
# Chinese leaves no space after a handle or a tag in Latin letters.
_NAME = rf"(?:[A-Za-z0-9_-]++(?!{_LETTER})|[\w-]++)"
_HANDLE = re.compile(rf"(?:\bRT )?@{_NAME}")
_NUMBER = re.compile(rf"(?<!{_LETTER})(?={_LETTER}*?\d){_LETTER}++")
# Weibo closes its tags, and writes emoticons in brackets.
_TAG = (
    rf"(?>#[^#\s]{{1,40}}#(?![A-Za-z])|#[{HAN}][^#\n]{{0,40}}[{HAN}_]#|[#$]{_NAME}"
    r"|\[[^\[\]]{1,20}\]|【[^【】]{1,12}】|\([^()\s]{1,20}\))"
)
_TAGS = re.compile(rf"{_TAG}(?:(?:_|[^\w#$\[【(])*+{_TAG})*+")
_LABEL = re.compile(rf"\A[\W_]*+(?:{_LETTER}++|[{HAN}]{{1,4}}+)[ _]*+[:|]")
_GOES_ON = re.compile(r"[ ,_]*[^\W_]")
_VERB = re.compile(r"(?:['’]s| (?:is|are|was|were|has|have|will|and))\b")


def wording(text: str, target: str = "") -> str:
    """Equal for copies that differ in case, signs, numbers, links, handles or outlying tags."""
    text = without_links(_INVISIBLE.sub("", unicodedata.normalize("NFKD", text)))
    # An underscore is no word, and keeps whole a tag that held a number.
    bare = _NUMBER.sub("_", _HANDLE.sub(" ", _BARE_LINK.sub(" ", text)))
    untagged = _TAGS.sub(_if_in_sentence, bare)
    # Where tags are all that it says, they are its wording.
    said, name = _words(_LABEL.sub("", untagged)) or _words(bare), _letters(target)
    if name not in said.replace(" ", "") and name in _letters(text):
        # "#Ukraine, so brave" is no copy of "#Russia, so brave".
        tags = [tag for tag in re.findall(_TAG, bare) if name in _letters(tag)]
        return _words(f"{tags[0] if tags else target} {said}")
    return said or " ".join(text.casefold().split())


def _if_in_sentence(tags: re.Match[str]) -> str:
    """Tags that stand between words, or are the subject, are words themselves."""
    text, (start, end) = tags.string, tags.span()
    between = text[:start].rstrip(" _")[-1:].isalnum() and _GOES_ON.match(text, end)
    if _VERB.match(text, end):
        return tags[0] if between else tags[0].split()[-1]
    return tags[0] if between else " "


def _words(text: str) -> str:
    return " ".join(_TOKEN.findall(text.casefold()))


def _letters(text: str) -> str:
    return "".join(_TOKEN.findall(text.casefold()))


def sketch(worded: str) -> bytes:
    """The MinHash signature of a wording's word pairs. Each Han character counts as a word."""
    whole = worded.encode(errors="surrogatepass")
    # Its own `copy` checks the permutations anew, which takes longer than the hashing.
    (hashes := copy.copy(_empty_minhash())).clear()
    hashes.update_batch([*map(b" ".join, itertools.pairwise(whole.split()))] or [whole])
    # The low bytes alone would agree in all hashes at once, for one in 256 short texts.
    folded = np.bitwise_xor.reduce(hashes.hashvalues.view(np.uint8).reshape(HASHES, -1), axis=1)
    return folded.tobytes() + zlib.crc32(whole).to_bytes(4)[:2]


@functools.cache
def _empty_minhash() -> "MinHash":
    # It is slow to import, and commands that only read a store make no sketches.
    from datasketch import MinHash

    return MinHash(HASHES, seed=1, hashfunc=zlib.crc32, scheme="affine32")


def text_groups(
    wordings: NDArray[np.uint64], sketches: NDArray[np.uint8], day: NDArray[np.int64]
) -> NDArray[np.uint64]:
    """A hash for each statement's text, equal for near-copies. A sketch of zeros is near nothing.

    Each day is grouped by itself, so that a weight depends on no other day. A day's groups then
    take the hashes of earlier ones, so that a later day changes none.
    """
    rows = np.flatnonzero(sketches.any(axis=1))
    if len(rows) < 2:
        return wordings
    text = daily_groups(wordings[rows], day[rows])
    _, first, count = np.unique(text, return_index=True, return_counts=True)
    # From here on there is one entry for each day and wording, in the order of the days.
    name, signatures, days = wordings[rows[first]], sketches[rows[first]], day[rows[first]]
    tiebreak = signatures[:, -2].astype(int) * 256 + signatures[:, -1]
    neighbours = np.sum(
        [np.bincount(head)[head] - 1 for head in _bucket_heads(signatures, days)], axis=0
    )
    # The most pasted go first, and then those that the most others resemble.
    order = np.lexsort((tiebreak, -neighbours, -count, days))
    centre = _star_centres(signatures, days, order[neighbours[order] > 0])
    size = np.bincount(centre, count, len(centre))
    order = order[centre[order] == order]
    order = order[np.lexsort((-size[order], days[order]))]
    if days[0] != days[-1]:
        name[order] = _link_days(name[order], signatures[order], days[order])
    groups = wordings.copy()
    groups[rows] = name[centre[text]]
    return groups


def may_have_copies(sketches: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """Those that share a bucket with another. In any subset, the rest are groups of their own."""
    found, place = np.zeros(len(sketches), bool), np.arange(len(sketches))
    for band in np.ascontiguousarray(sketches[:, :HASHES]).view(np.int32).T:
        ranked = np.sort(band.astype(np.int64) << 32 | place)
        same = np.flatnonzero(np.diff(ranked >> 32) == 0)
        found[ranked[same] & 0xFFFFFFFF] = found[ranked[same + 1] & 0xFFFFFFFF] = True
    return found


def daily_groups(hashes: NDArray, day: NDArray[np.int64]) -> NDArray[np.intp]:
    """Numbers each day's hashes apart, in the order of the days."""
    _, group = np.unique(hashes, return_inverse=True)
    return np.unique(day * len(hashes) + group, return_inverse=True)[1]


def _link_days(name: NDArray, signatures: NDArray, days: NDArray) -> NDArray[np.uint64]:
    """Gives each day's groups the hash of the earliest group that they resemble."""
    _, first, text = np.unique(name, return_index=True, return_inverse=True)
    centre = _star_centres(signatures[first], np.zeros(len(first), int), np.argsort(first))
    shared = name[first[centre[text]]]
    # Groups that their own day keeps apart stay apart: the second gets the hash plus 1, and so on.
    clash = daily_groups(shared, days)
    order = np.argsort(clash, kind="stable")
    shared[order] += (np.arange(len(order)) - clash[order].searchsorted(clash[order])).astype("u8")
    return shared


def _star_centres(signatures: NDArray, scope: NDArray, order: NDArray) -> NDArray[np.intp]:
    """Star clustering: in this order, a text joins a centre that it is like, or becomes one.

    Likeness is never passed on, since stock phrases would chain into a single text.
    """
    centre = np.arange(len(signatures))
    while (size := len(order)) > 1:
        own = signatures[order]
        heads = _bucket_heads(own, scope[order])
        band, text = np.nonzero(heads != np.arange(size))
        if not len(text):
            break
        pairs = np.sort(text * size + heads[band, text])
        text, head = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], size)
        parts = (slice(at, at + _PAIRS_AT_ONCE) for at in range(0, len(text), _PAIRS_AT_ONCE))
        agree = [(own[text[p], :HASHES] == own[head[p], :HASHES]).sum(axis=1) for p in parts]
        alike = np.concatenate(agree) >= _MIN_EQUAL_HASHES
        text, head = text[alike], head[alike]
        waiting = np.bincount(text, minlength=size) > 0
        text, head = text[~waiting[head]], head[~waiting[head]]
        joined, earliest = np.unique(text, return_index=True)
        centre[order[joined]], waiting[joined] = order[head[earliest]], False
        order = order[waiting]
    return centre


def _bucket_heads(signatures: NDArray, scope: NDArray) -> NDArray[np.int64]:
    """The LSH buckets: for each band and text, the first text of its scope with the same band.

    Only these are compared, so a flood takes no quadratic time. A scope's texts lie together.
    """
    place = np.arange(len(signatures))
    bands = np.ascontiguousarray(signatures[:, :HASHES]).view(np.int32).T
    ranked = np.sort(bands.astype(np.int64, order="C") << 32 | place)
    text, bucket = ranked & 0xFFFFFFFF, ranked >> 32
    opens, scopes = np.ones(ranked.shape, bool), scope[text]
    opens[:, 1:] = (bucket[:, 1:] != bucket[:, :-1]) | (scopes[:, 1:] != scopes[:, :-1])
    band = np.arange(len(bands))[:, None]
    ranked[band, text] = text[band, np.maximum.accumulate(opens * place, axis=1)]
    return ranked
