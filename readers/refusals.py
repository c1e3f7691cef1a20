"""What a reader reports in place of a post."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from ..processors.core.errors import UsageError
from ..processors.core.records import Event

MAX_RECORD_CHARS = 16_000_000


class Reason(StrEnum):
    EMPTY = "empty"
    BAD_ENCODING = "bad_encoding"
    BAD_JSON = "bad_json"
    BAD_ROW = "bad_row"
    NO_TEXT = "no_text"
    BAD_FIELD = "bad_field"
    BAD_TIME = "bad_time"
    AMBIGUOUS_TIME = "ambiguous_time"
    RELATIVE_TIME = "relative_time"
    TOO_LARGE = "too_large"
    DAMAGED_FILE = "damaged_file"


class RefusalError(Exception):
    """One record cannot be read. The reader goes on with the next."""

    def __init__(self, reason: Reason, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason
        self.detail = detail

    def at(self, line: int) -> "Refused":
        return Refused(line, self.reason, self.detail)


class NotPostsError(UsageError):
    """A file is no data that was meant to be read: a README, a picture, a list of followers."""


class UnrecognisedError(UsageError):
    """No posts were found in a file. Whether that is a fault depends on its name."""


@dataclass(frozen=True, slots=True)
class Refused:
    line: int
    reason: Reason
    detail: str


@dataclass(frozen=True, slots=True)
class Skipped:
    """A record that is no post and no mistake: an empty row, the header again, a like."""


# What a reader makes of one record.
Item = Event | Refused | Skipped


class Unread(NamedTuple):
    """A record that is found but not yet read, so that another worker's can be passed over."""

    # Its length, where that is known.
    chars: int
    items: Iterable[Item]


def too_large() -> RefusalError:
    return RefusalError(Reason.TOO_LARGE, f"the record is over {MAX_RECORD_CHARS:,} characters")
