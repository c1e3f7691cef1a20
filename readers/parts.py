"""Takes a file through its layers of packing, and hands each file within to its format."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from io import BufferedReader
from pathlib import Path
from typing import NamedTuple

from ..processors.core.errors import UsageError, quoted
from .archives.source import DamagedFileError, LimitError, Member, Meter, Source, source_of
from .archives.unpacking import codec_of, is_tar, is_zip, open_zip, tar_members, unpack, zip_members
from .formats import x_archive
from .formats.detect import damaged, read_text
from .formats.file_types import FileName, check_not_binary, is_hidden, is_parquet
from .formats.objects import read_objects
from .formats.parquet import parquet_objects
from .formats.text import decoded, split_lines
from .formats.x_archive import Account, Accounts, is_about_account, is_clutter, is_tweet_file
from .formats.xlsx import is_workbook, read_sheets
from .options import ReadOptions
from .refusals import Item, NotPostsError, Unread, UnrecognisedError

_MAX_DEPTH = 8
# Empty members unpack to nothing, and still take time.
_MEMBER_BYTES = 8192


class Opened(NamedTuple):
    """The items that follow are from this file in an archive, or with "" from the file itself."""

    member: str


class Closed(NamedTuple):
    """The end of those items. `problem` says why it came early."""

    problem: str | None = None
    is_left_out: bool = False


Entry = Item | Opened | Closed


@dataclass(frozen=True)
class _Place:
    """Where a file lies within the file that the user gave."""

    member: str
    name: FileName
    depth: int
    meter: Meter
    account: Account
    options: ReadOptions

    def within(self, path: str) -> str:
        return "/".join(filter(None, (self.member, path)))


def read_file(
    file: BufferedReader, name: str, named: bool, options: ReadOptions, meter: Meter | None = None
) -> Iterator[Entry | Unread]:
    """`named` says that the user gave this file, and did not just give a folder that holds it."""
    account = Account()
    if isinstance(path := getattr(file, "name", None), str) and name != "-":
        if not named and x_archive.is_clutter_in_folder(Path(path)):
            return
        if is_tweet_file(name):
            account = x_archive.account_beside(Path(path))
    place = _Place("", FileName(name, named), 0, meter or Meter(), account, options)
    yield from _entries(source_of(file, place.meter), place)


def only_file(file: BufferedReader, meter: Meter) -> Source:
    """The bytes of a file that is plain, compressed, or alone in a zip."""
    source = source_of(file, meter)
    if is_zip(source):
        members = zip_members(open_zip(source.seekable("a zip", meter)), meter)
        files = {path: it for path, it in members if not (path.endswith("/") or is_hidden(path))}
        if len(files) != 1:
            raise UsageError(
                f"it holds {quoted([*files])}; give one table or file, and save a workbook as CSV"
            )
        (source,) = files.values()
    if codec := codec_of(source):
        source = Source(unpack(source, codec, meter))
    if is_zip(source) or is_tar(source) or is_parquet(source) or codec_of(source):
        raise UsageError("it is a tar archive, or is packed in another way; unpack it")
    return source


def read_lines(file: BufferedReader, encoding: str | None) -> Iterator[str]:
    check_not_binary(source := only_file(file, Meter()))
    return split_lines(decoded(source, encoding))


def _entries(source: Source, place: _Place, path: str = "") -> Iterator[Entry | Unread]:
    """`path` is the file's in the archive that holds it."""
    try:
        if not (place.account.learn(path, source) or is_clutter(path, place.account.is_known)):
            yield from _unpacked(source, place)
    except DamagedFileError as error:
        if not error.reported:
            yield from (Opened(place.member), damaged(error, 1), Closed())
    except (UsageError, MemoryError) as error:
        yield from (Opened(place.member), closed_by(error, place.name.must_be_read))


def _unpacked(source: Source, place: _Place) -> Iterator[Entry | Unread]:
    name, options = place.name, replace(place.options, file=place.name.stem)
    if name.is_never_posts:
        raise NotPostsError("it is not named as a file of posts")
    if place.depth > _MAX_DEPTH:
        raise LimitError(f"it is packed in over the limit of {_MAX_DEPTH} layers")
    if is_tar(source):
        yield from _members(tar_members(source, place.meter), place)
    elif codec := codec_of(source):
        inner = Source(unpack(source, codec, place.meter))
        yield from _unpacked(inner, replace(place, depth=place.depth + 1))
    elif is_zip(source):
        yield from _zip(source, place, options)
    elif is_parquet(source):
        rows = parquet_objects(source.seekable("a Parquet file", place.meter))
        yield from _enclosed(place.member, read_objects(rows, name, options), name)
    else:
        check_not_binary(source)
        text = decoded(source, options.encoding)
        yield from _enclosed(place.member, read_text(text, name, place.account, options), name)


def _zip(source: Source, place: _Place, options: ReadOptions) -> Iterator[Entry | Unread]:
    file = source.seekable("a zip or xlsx file", place.meter)
    if is_workbook((archive := open_zip(file)).infolist()):
        for title, items in read_sheets(file, options):
            yield from _enclosed(place.within(title), items, place.name)
    else:
        yield from _members(zip_members(archive, place.meter, is_about_account), place)


def _members(members: Iterable[Member], place: _Place) -> Iterator[Entry | Unread]:
    accounts = Accounts(place.name.stem)
    for path, source in members:
        place.meter.add(_MEMBER_BYTES)
        if is_hidden(path := path.removeprefix("./")) or path.endswith("/"):
            continue
        name, account = FileName(path.rpartition("/")[2], named=not path), accounts.of(path)
        inner = _Place(
            place.within(path), name, place.depth + 1, place.meter, account, place.options
        )
        yield from _entries(source, inner, path)


def _enclosed(
    member: str, items: Iterator[Item | Unread], name: FileName
) -> Iterator[Entry | Unread]:
    yield Opened(member)
    try:
        yield from items
        yield Closed()
    except (UsageError, MemoryError) as error:
        yield closed_by(error, name.must_be_read)


def closed_by(error: Exception, must_be_read: bool = True) -> Closed:
    """A file with no posts fails the run if its name promised some, and is left out otherwise."""
    if isinstance(error, MemoryError):
        return Closed("reading it needs more memory than there is")
    is_left_out = isinstance(
        error, NotPostsError if must_be_read else NotPostsError | UnrecognisedError
    )
    return Closed(str(getattr(error, "strerror", None) or error), is_left_out)
