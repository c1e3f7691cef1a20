"""Keeps posts apart whose ids a spreadsheet has rounded."""

import logging
import re
from dataclasses import replace

from cachetools import FIFOCache

from ...processors.core.errors import quoted
from ...processors.core.records import Deletion, Post
from ..posts import Draft, content_id, is_float_text
from ..refusals import Reason, RefusalError
from ..values import is_rounded

log = logging.getLogger(__name__)

_DIGITS_KEPT = 15
# Honest ids end in this many zeros between them in under one file in 100,000.
_ZEROS_THAT_CONVICT = 7
_REMEMBERED_IDS = 10_000
_POSTS_TO_TELL = 100
_ENDS_IN_ZEROS = re.compile(r"00(?<=\d{16})(?!\d)")


def may_be_rounded(record: object) -> bool:
    """Of a record's text or its object: whether a long number in it ends in zeros."""
    if isinstance(record, dict):
        record = str([it for key, it in record.items() if type(it) in (int, str) and "id" in key])
    return isinstance(record, str) and bool(_ENDS_IN_ZEROS.search(record))


class RoundedIds:
    """Excel turns all digits after the 15th into zeros, but honest ids end in zeros too.

    So an id is taken as damaged only once the file shows it: two different posts share the id, or
    its long ids have all ended in zeros for longer than chance allows.
    """

    def __init__(self, file: str) -> None:
        self._file = file
        self._zeros = 0
        self._seen_intact = False
        self._warned = False
        self._contents: FIFOCache[str, str] = FIFOCache(_REMEMBERED_IDS)
        self._posts = 0

    @property
    def in_doubt(self) -> bool:
        """Whether the file has rounded ids, or has shown too few to tell."""
        suspects = 2 * len(self._contents) >= min(self._posts, _REMEMBERED_IDS)
        return self._warned or suspects or self._posts < _POSTS_TO_TELL

    def checked(self, post: Post, draft: Draft) -> Post:
        self._posts += 1
        if self._seen_intact and post.id is draft.id and not post.id.endswith("00"):
            return post
        if not _is_long_number(post.id):
            if is_rounded(draft.id):
                self._warn(draft.id)
            return post
        if draft.id_is_exact:
            self._seen_intact = True
            return post
        if not self._is_suspect(post.id, draft):
            return post
        content = content_id(post.author, post.created_at, post.whole_text)
        earlier = self._contents.get(post.id)
        if earlier is None and not self._convicted():
            self._contents[post.id] = content
        elif earlier != content:
            self._warn(draft.id)
            return replace(post, id=content)
        return post

    def check(self, deletion: Deletion) -> None:
        """For a deletion from a table."""
        name = deletion.id or ""
        if _is_long_number(name) and self._ends_in_zeros(name) and self._convicted():
            detail = f"the deletion's id was rounded, so it may be another's: {quoted(name)}"
            raise RefusalError(Reason.BAD_FIELD, detail)

    def _is_suspect(self, post_id: str, draft: Draft) -> bool:
        if is_float_text(draft.id) and int(post_id) > 2**53 and float(post_id) == int(post_id):
            return True
        zeros = self._ends_in_zeros(post_id)
        # JavaScript keeps 17 digits. One zero says too little in a file that has intact ids.
        return post_id.endswith("00") or (zeros and not self._seen_intact)

    def _ends_in_zeros(self, post_id: str) -> bool:
        tail = post_id[_DIGITS_KEPT:]
        if tail.strip("0"):
            self._seen_intact = True
            return False
        self._zeros += len(tail) if post_id not in self._contents else 0
        return True

    def _convicted(self) -> bool:
        return not self._seen_intact and self._zeros >= _ZEROS_THAT_CONVICT

    def _warn(self, example: object) -> None:
        if not self._warned:
            self._warned = True
            log.warning(
                "%sids such as %s were rounded, as spreadsheets do; those posts get ids from "
                "their content, and will not match other copies or deletions",
                f"{quoted(self._file)}: " if self._file else "",
                quoted(example),
            )


def _is_long_number(name: str) -> bool:
    return _DIGITS_KEPT < len(name) <= 20 and name.isdecimal()
