"""What a file's name and its first bytes say about whether it holds posts."""

import re
from dataclasses import dataclass
from functools import cached_property

from ...processors.core.errors import UsageError
from ..archives.source import Source
from ..refusals import UnrecognisedError

_PACKED = re.compile(r"(\.(gz|gzip|bz2|xz|zst|zstd))+$")
TABLES = frozenset("csv tsv tab psv".split())
JSON = frozenset("json jsonl ndjson".split())
_DATA = TABLES | JSON | frozenset("xlsx xlsm xlsb xls ods parquet pq zip tar tgz 7z rar".split())
_NEVER = frozenset(
    "md rst html htm css py r sh ipynb yml yaml toml ini cfg pdf doc docx pptx jpg jpeg png gif "
    "webp svg ico mp3 mp4 mov ttf woff woff2 eot".split()
)
_ABOUT = re.compile(
    r"(.*[^a-z])?(read_?me|licen[cs]es?)([^a-z].*)?|.*说明.*|copying|copyright|notice|changelog|"
    r"changes|authors|citation|codebook|requirements|robots|.*(md5|sha\d+|check)sums?"
)
_SIDE = re.compile(
    r"users?|user_id_list|followers|following|manifest|metadata|config|package(-lock)?|"
    r"datapackage|dataset_infos?|schema|actor|likes|bookmarks|notes?|about|info|todo|logs?|"
    r"description|keywords?|query|queries|stop_?words"
)

# These may well hold posts, so they are not left out.
_UNREAD_ARCHIVES = {
    rb"7z\xbc\xaf\x27\x1c": "a 7z archive; unpack it, or pipe `7z x -so` into -",
    rb"Rar!\x1a\x07": "a RAR archive; unpack it",
    rb"\x04\x22\x4d\x18": "packed with LZ4; pipe `lz4 -dc` into -",
    rb"\x1f\x9d|LZIP\x01": "packed with compress or lzip; unpack it",
}
_OTHER_BINARIES = {
    rb"\xd0\xcf\x11\xe0": "an old .xls or an encrypted workbook; save it as xlsx or CSV",
    rb"SQLite format 3\0": "an SQLite database; export its posts as CSV",
    rb"ARROW1\0": "an Arrow file; save it as Parquet",
    rb"%PDF-\d": "a PDF file",
    rb"\{\\rtf1": "an RTF file; save it as plain text",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|\0\0..ftyp": "a picture or a video",
}


@dataclass(frozen=True)
class FileName:
    base: str
    # The user gave this file, and not just a folder or an archive that holds it.
    named: bool

    @cached_property
    def stem(self) -> str:
        return self.base.partition(".")[0]

    @cached_property
    def suffix(self) -> str:
        _, dot, suffix = _PACKED.sub("", self.base.lower()).rpartition(".")
        return suffix if dot else ""

    @property
    def is_never_posts(self) -> bool:
        about = self.suffix not in _DATA and _ABOUT.fullmatch(self.stem.lower())
        return not self.named and (self.suffix in _NEVER or bool(about))

    @property
    def must_be_read(self) -> bool:
        return self.named or (self.suffix in _DATA and not self.is_side_file)

    @property
    def may_be_prose(self) -> bool:
        found = self.suffix == "txt" and not self.is_side_file
        return self.suffix not in _DATA and (self.named or found)

    @property
    def is_side_file(self) -> bool:
        stem = self.stem.lower()
        return bool(_SIDE.fullmatch(stem) or _ABOUT.fullmatch(stem))


def is_hidden(path: str) -> bool:
    """Of a path in an archive: what macOS, Office and version control leave behind."""
    return bool(re.search(r"(^|/)(__MACOSX/|~\$|\.(?!\.?/))", path))


def is_parquet(source: Source) -> bool:
    return bool(re.match(rb"PAR[1E][^\t\n\r -~]", source.peek(5)))


def check_not_binary(source: Source) -> None:
    head = source.peek(16)
    for kinds, error in ((_UNREAD_ARCHIVES, UsageError), (_OTHER_BINARIES, UnrecognisedError)):
        for mark, kind in kinds.items():
            if re.match(mark, head, re.S):
                raise error(f"it is {kind}")
