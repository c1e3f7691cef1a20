"""The archive of one's own account that X hands out, as a zip or unpacked into a folder.

Its files are scripts that each assign one JSON array. The author of the posts, and the whole texts
of the long ones, are in other files than the posts.
"""

import html
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import starmap
from pathlib import Path
from typing import Any

from ...processors.core.errors import UsageError
from ..archives.source import DamagedFileError, Meter, Source, source_of
from ..dates import parse_time
from ..options import ReadOptions
from ..refusals import NotPostsError, RefusalError, Unread
from ..values import dig
from .json_document import document_objects
from .jsonl import Found
from .objects import interpreted
from .text import decoded

SCRIPT = re.compile(
    r"\s*(window\.YTD\.(?P<kind>\w+)\.part\d+|Grailbird\.data\.tweets_\w+)\s*=\s*(?=\[|\Z)"
)

_KINDS = "tweet tweets deleted_tweet deleted_tweets community_tweet community_tweets".split()
_TWEET_FILE = re.compile(r"((deleted|community)[-_])?tweets?(-part\d+)?\.(js|csv)|\d{4}_\d\d\.js")
_MEDIA = re.compile(r"(^|/)data/\w*(direct_messages?|tweets?|profile|moments)\w*_media/")
_CLUTTER = re.compile(r"(.*/)?(assets/|(css|img|lib|js)/(?!tweets/)).*|.*\.(js|html)|.*README\.txt")

_ABOUT_ACCOUNT = re.compile(r"(.*/)?(account|user_details|note-tweet(-part\d+)?)\.js")
_ACCOUNT_ID = re.compile(rb'"(?:accountId|id)"\s*:\s*"(\d+)"')
_HANDLE = re.compile(rb'"(?:username|screen_name)"\s*:\s*"(\w+)"')
_CLIPPED = re.compile(r"((?:@\w+ )*)(.+?)…(\s*https://t\.co/\w+)*", re.S)
_LINKS_AND_SPACE = re.compile(r"https?://\S*|\s+")
_MAX_NOTE_CHARS, _MAX_ACCOUNTS = 100_000_000, 10_000
_ROOT = re.compile(r"(^|/)(data/|assets/|[^/]*$)")

_FOLDER_MARKS = ("data/account.js", "data/manifest.js", "data/js/user_details.js")
_MAX_FOLDER_DEPTH = 5


@dataclass
class Account:
    """What some files of an archive tell about its others."""

    # The account's id once that is known, and the archive's name until then.
    name: str = ""
    handle: str | None = None
    is_known: bool = False
    # The whole texts of long posts, by the second in which they were made.
    notes: dict[int, list[str]] = field(default_factory=lambda: defaultdict(list))
    note_chars: int = 0
    # Texts that end in an ellipsis and were given as they are.
    clipped: set[int] = field(default_factory=set)

    def learn(self, path: str, source: Source) -> bool:
        """Whether the file was about the account. If it was not, nothing of it has been read."""
        if not is_about_account(path):
            return False
        head = source.peek(4096)
        if note := re.match(rb"\W*window\.YTD\.note_tweet\.part\d+\s*=", head):
            source.read(note.end())
            self._learn_notes(document_objects(decoded(source, "utf-8")))
        elif re.match(rb"\W*(window\.YTD\.account\.|var user_details)", head):
            self.name = found[1].decode() if (found := _ACCOUNT_ID.search(head)) else self.name
            self.handle = found[1].decode() if (found := _HANDLE.search(head)) else None
        else:
            return False
        self.is_known = True
        return True

    def _learn_notes(self, objects: Iterable[Any]) -> None:
        try:
            for _, _, note in objects:
                if isinstance(note, RefusalError):
                    raise DamagedFileError(note.detail)
                text = dig(note, "noteTweet.core.text")
                second = _second(dig(note, "noteTweet.createdAt"))
                if isinstance(text, str) and second and self.note_chars < _MAX_NOTE_CHARS:
                    self.notes[second].append(text)
                    self.note_chars += len(text) + 200
        except DamagedFileError as error:
            raise UsageError(f"it is damaged, so long posts may be clipped ({error})") from None
        if any(second + step in self.notes for second in self.clipped for step in (-1, 0, 1)):
            raise UsageError("it came after the posts that it completes; give the zip as a file")

    def complete(self, tweet: Any) -> None:
        """A note does not name its post, so the two are matched by their time and their start."""
        text = dig(tweet, "full_text")
        parts = isinstance(text, str) and "…" in text and _CLIPPED.fullmatch(text[:2000])
        if not parts:
            return
        second = _second(tweet.get("created_at"))
        start = _LINKS_AND_SPACE.sub("", html.unescape(parts[2]))
        opening = parts[1].replace(" ", "") + start
        near = {note for step in (-1, 0, 1) for note in self.notes.get(second + step, ())[:20]}
        # The mentions that open a reply are not in its note.
        whole = [
            mentions + note
            for note in near
            for mentions in {parts[1][: found.end()] for found in re.finditer("^| ", parts[1])}
            if _LINKS_AND_SPACE.sub("", mentions + note).startswith(opening)
        ]
        if len(whole) == 1 and start:
            tweet["full_text"] = html.escape(whole[0], quote=False)
            tweet.pop("display_text_range", None)
        elif len(self.clipped) < 100_000:
            self.clipped.add(second)


class Accounts:
    """An archive may hold the folders of several accounts."""

    def __init__(self, archive: str) -> None:
        self._archive = archive
        self._known: dict[str, Account] = {}

    def of(self, path: str) -> Account:
        root = _ROOT.split(path, 1)[0]
        if root not in self._known:
            account = Account(root.rpartition("/")[2] or self._archive)
            if not path.endswith(".js") or len(self._known) >= _MAX_ACCOUNTS:
                return account
            self._known[root] = account
        return self._known[root]


def account_beside(path: Path) -> Account:
    account, folder = Account(), path.absolute().parent
    with suppress(OSError):
        old = (folder / "data/js/user_details.js", folder.parent / "user_details.js")
        for other in (folder / "account.js", *old, *sorted(folder.glob("note-tweet*.js"))):
            if is_about_account(other.name) and other.is_file():
                with other.open("rb") as file:
                    account.learn(other.name, source_of(file, Meter()))
    return account


def is_about_account(path: str) -> bool:
    return bool(_ABOUT_ACCOUNT.fullmatch(path))


def is_tweet_file(base: str) -> bool:
    return bool(_TWEET_FILE.fullmatch(base))


def is_clutter(path: str, in_archive: bool = True) -> bool:
    """Likes and direct messages have texts, but are no posts."""
    if _MEDIA.search(path):
        return True
    return in_archive and bool(_CLUTTER.fullmatch(path)) and not is_tweet_file(path.split("/")[-1])


def is_clutter_in_folder(path: Path) -> bool:
    with suppress(OSError):
        for root in path.absolute().parents[:_MAX_FOLDER_DEPTH]:
            if is_clutter(path.absolute().relative_to(root).as_posix()) and any(
                (root / mark).is_file() for mark in _FOLDER_MARKS
            ):
                return True
    return False


def read_script(
    kind: str | None, objects: Iterable[Found], account: Account, options: ReadOptions
) -> Iterator[Unread]:
    if kind and kind not in _KINDS:
        raise NotPostsError(f"it is the {kind} file of an X archive, which holds no posts")
    options = replace(options, file=account.name if account.is_known else options.file)

    def wrapped(line: int, chars: int, element: Any) -> Found:
        if not (kind and isinstance(element, dict)):
            return line, chars, element
        account.complete(element.get("tweet", element))
        return line, chars, {"ytd": kind, "element": element, "handle": account.handle}

    return interpreted(starmap(wrapped, objects), options)


def _second(value: Any) -> int:
    with suppress(RefusalError):
        if isinstance(value, str) and isinstance(when := parse_time(value), datetime):
            return int(when.timestamp())
    return 0
