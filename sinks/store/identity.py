"""How posts, their versions and their authors are named in the store, and the key for it."""

import functools
import hashlib
import hmac
import logging
import os
import re
import secrets
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_data_path

from ...processors.core.errors import UsageError
from ...processors.core.periods import Precision, stamp
from ...processors.core.records import Post
from ...processors.core.text import fold
from ...processors.stats.bias import UNKNOWN_AUTHOR
from ...processors.stats.near_copies import HASHES, SKETCH_BYTES, sketch
from ..clickhouse.cluster import elect
from ..clickhouse.connection import Connection, literal, select, tables
from ..clickhouse.replicas import Replicas

log = logging.getLogger(__name__)

DELETED_RANK = (1 << 64) - 1
# In SQL, one copy of a statement.
STATEMENT = "cityHash64(source, analysis, post_id, copy_rank, sentence, concept, word)"
# One copy of a post, as one analysis measured it.
MEASURED_COPY = "cityHash64(source, analysis, post_id, copy_rank)"
# Above every precision of time, so that an edit outranks any copy of the original.
_EDITED = 3
_AT_URI = re.compile(r"at://(did:[^/]+/[^/]+)/([^/]+)")
# Such as 17, row_17 or 3-17. Weibo's base-62 ids and Mastodon's early HOST/ID only look so.
_ROW_NUMBER = re.compile(r"(?![A-Z][A-Za-z0-9]{8}$)[^\d/]{0,40}(?:\d{1,9}(?:[\W_]|$)){0,3}")
# How much of its text tells a timed post from others, with an author and with none.
_SIGNED_OPENING, _UNSIGNED_OPENING = 12, 60


class AuthorKey:
    def __init__(self, secret: str) -> None:
        self._secret = secret
        self._keyed = hmac.new(secret.encode(), digestmod=hashlib.sha256)
        self.fingerprint = f"{self.hash('fingerprint'):016x}"

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return AuthorKey, (self._secret,)

    def hash(self, *parts: str) -> int:
        """64 bits, and never 0, which stands for an unknown author."""
        # A copy takes a fraction of the time of a new one.
        mac = self._keyed.copy()
        mac.update("\0".join(parts).encode())
        return int.from_bytes(mac.digest()[:8]) or 1


class PostCopy(NamedTuple):
    """The columns that tell one copy of a post from every other in its source."""

    post_id: str
    variant: int
    copy_rank: int


def identify(key: AuthorKey, post: Post) -> PostCopy:
    return PostCopy(stored_id(key, post.id), variant(key, post), _copy_rank(key, post))


def holds_author(post_id: str) -> bool:
    return bool(_AT_URI.fullmatch(post_id))


def stored_id(key: AuthorKey, post_id: str) -> str:
    """A Bluesky id holds its author. Its record key goes first, since those sort by time."""
    uri = _AT_URI.fullmatch(post_id)
    return f"{uri[2]}/{key.hash('repository', uri[1]):016x}" if uri else post_id


def variant(key: AuthorKey, post: Post) -> int:
    """Tells apart posts whose id is only a counter, which any other file may use too.

    It is 0 for a platform's id, and for an edit, whose id has to name one post.
    """
    is_long_number = len(post.id) > 9 and post.id.isdecimal()
    if post.edited_at or is_long_number or not _ROW_NUMBER.fullmatch(post.id):
        return 0
    seconds, precision = stamp(post.created_at)
    text = "".join(fold(post.whole_text).split())
    # A time of day vouches for a copy that is clipped. Spreadsheets drop the seconds.
    if precision == Precision.SECOND:
        text = text[: _SIGNED_OPENING if post.author else _UNSIGNED_OPENING]
    return key.hash("variant", str(seconds // 60), post.author or "", text)


def post_hash(key: AuthorKey, source: str, post_id: str, variant: int = 0) -> int:
    """`post_id` is as the store has it."""
    return key.hash("post", source, post_id, *[str(variant)] * bool(variant))


@functools.lru_cache(maxsize=1024)
def author_hash(key: AuthorKey, author: str | None) -> int:
    return key.hash("author", author) if author else UNKNOWN_AUTHOR


def handle_hash(key: AuthorKey, name: str) -> int:
    return author_hash(key, name.removeprefix("@").casefold())


def _copy_rank(key: AuthorKey, post: Post) -> int:
    """Orders a post's copies: the last edited, then the better dated, the later, the longer."""
    seconds, precision = stamp(post.edited_at or post.created_at)
    kind = _EDITED if post.edited_at else precision
    text = post.whole_text
    tiebreak = key.hash("copy", text, post.author or "") >> 46
    return kind << 62 | seconds << 30 | min(len(text), 4095) << 18 | tiebreak


def edit_rank(seconds: int) -> int:
    """The lowest rank of any copy of an edit at that time, however its text was read."""
    return _EDITED << 62 | seconds << 30


def time_of(rank: int) -> int:
    """When the copy was written or last edited."""
    return rank >> 30 & 0xFFFFFFFF


def wording_hash(key: AuthorKey, wording: str) -> int:
    """It equals none of a statement with no sketch, whose weight a new copy must not change."""
    return key.hash("sketched wording", wording)


def masked_sketch(key: AuthorKey, wording: str) -> str:
    """Hashes that were equal stay so, and cannot be compared with those of a guessed text."""
    return (int.from_bytes(sketch(wording)) ^ _pad(key)).to_bytes(SKETCH_BYTES).hex()


@functools.lru_cache(maxsize=1)
def _pad(key: AuthorKey) -> int:
    pad = b"".join(key.hash("sketch", str(part)).to_bytes(8) for part in range(HASHES // 8))
    return int.from_bytes(pad.ljust(SKETCH_BYTES, b"\0"))


def server_key_folder() -> Path:
    """Where the keys of stores on servers are kept. An embedded store's key lies in its folder."""
    return user_data_path("biaswatch")


def agree_on_key(connection: Connection, given: str | None, folder: Path) -> AuthorKey:
    """The store's key: the one given, or else one that is kept in `folder`, made on first use."""
    expected = _fingerprint(connection, lambda: AuthorKey(given) if given else _new_key(folder))
    path = _path(folder, expected)
    secret = given or (path.read_text("utf-8").strip() if path.exists() else "")
    if (key := AuthorKey(secret)).fingerprint != expected:
        raise UsageError(
            "this store's authors are hashed with a key that this process does not have; set "
            f"BIASWATCH_AUTHOR_KEY to the first writer's key, or copy its {path.name} to {folder}"
        )
    return key


def _fingerprint(connection: Connection, offer: Callable[[], AuthorKey]) -> str:
    if not isinstance(connection, Replicas):
        return _winner(connection, offer)
    # A view does not reach a replica that is added later, so a replicated table keeps the result.
    sql = "SELECT DISTINCT fingerprint FROM agreed_key"
    if not connection.columns(sql):
        connection.insert("agreed_key", [{"fingerprint": _winner(connection, offer)}])
    (fingerprint,), *others = select(connection, sql)
    if others:
        raise UsageError(
            "this store's table agreed_key names several author keys, so it was filled with more "
            "than one; make the store again with a single BIASWATCH_AUTHOR_KEY"
        )
    return fingerprint


def _winner(connection: Connection, offer: Callable[[], AuthorKey]) -> str:
    """Creating a view is atomic, so of several workers that start together exactly one wins."""
    if "author_key" not in tables(connection):
        query = f"SELECT {literal(offer().fingerprint)} AS fingerprint"
        if isinstance(connection, Replicas):
            elect(connection, "author_key", query)
        else:
            connection.execute(f"CREATE VIEW IF NOT EXISTS author_key AS {query}")
    ((fingerprint,),) = select(connection, "SELECT fingerprint FROM author_key")
    return fingerprint


def _path(folder: Path, fingerprint: str) -> Path:
    return folder / f"author-{fingerprint}.key"


def _new_key(folder: Path) -> AuthorKey:
    secret = secrets.token_hex(32)
    key = AuthorKey(secret)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = _path(folder, key.fingerprint)
    path.touch(mode=0o600)
    with path.open("w") as file:
        file.write(secret + "\n")
        file.flush()
        os.fsync(file.fileno())
    if folder == server_key_folder():
        log.info("made the store's author key, %s; every writer to this store needs it", path)
    return key
