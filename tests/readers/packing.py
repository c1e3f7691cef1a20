"""Builds files in memory, and reads them as the product does."""

import bz2
import gzip
import io
import json
import lzma
import tarfile
import zipfile

import zstandard

from biaswatch.processors.core.errors import UsageError
from biaswatch.processors.core.records import Post
from biaswatch.readers.options import ReadOptions
from biaswatch.readers.parts import Closed, Opened, read_file
from biaswatch.readers.refusals import Refused, Skipped, Unread

PACKERS = [gzip.compress, bz2.compress, lzma.compress, zstandard.compress]


class Pipe(io.BytesIO):
    def seekable(self):
        return False

    def seek(self, *_):
        raise io.UnsupportedOperation("seek")


def as_bytes(data):
    return data.encode() if isinstance(data, str) else data


def found_in(data, name="-", named=True, piped=False, meter=None, **options):
    file = io.BufferedReader((Pipe if piped else io.BytesIO)(as_bytes(data)))
    return read_file(file, name, named, ReadOptions(**options), meter)


def entries_of(data, **how):
    for found in found_in(data, **how):
        yield from found.items if isinstance(found, Unread) else [found]


def items_of(data, **how):
    for entry in entries_of(data, **how):
        if not isinstance(entry, Opened | Closed):
            yield entry
        elif isinstance(entry, Closed) and entry.problem:
            raise UsageError(entry.problem)


def read(data, **how):
    return [item for item in items_of(data, **how) if not isinstance(item, Skipped)]


def outline(data, **how):
    return [(i.line, i.reason) if isinstance(i, Refused) else i.text for i in read(data, **how)]


def story(data, **how):
    """The texts, the reasons for refusals, and what became of each file that was not read."""
    told, member = [], ""
    for entry in entries_of(data, **how):
        if isinstance(entry, Post | Refused):
            told.append(entry.text if isinstance(entry, Post) else entry.reason)
        elif isinstance(entry, Opened):
            member = entry.member
        elif isinstance(entry, Closed) and entry.problem:
            assert "\n" not in entry.problem
            told.append(f"{'left out' if entry.is_left_out else 'failed'} {member}".strip())
    return told


def jsonl(*texts):
    return "".join(json.dumps({"text": text}) + "\n" for text in texts).encode()


def zipped(files, method=zipfile.ZIP_DEFLATED, streamed=False, zip64=False):
    file = Pipe() if streamed else io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for name, data in files.items():
            with archive.open(name, "w", force_zip64=zip64) as member:
                member.write(as_bytes(data))
    return file.getvalue()


def tarred(files, form=tarfile.PAX_FORMAT):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w", format=form) as archive:
        for name, data in files.items():
            info = tarfile.TarInfo(name)
            if data is None:
                info.type, info.linkname = tarfile.SYMTYPE, "elsewhere.jsonl"
            info.size = len(as_bytes(data or b""))
            archive.addfile(info, io.BytesIO(as_bytes(data or b"")))
    return file.getvalue()


def workbook(*sheets):
    from openpyxl import Workbook

    book = Workbook()
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet() if number else book.active
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def parquet(columns, **how):
    import pyarrow
    from pyarrow.parquet import write_table

    write_table(pyarrow.table(columns), file := io.BytesIO(), **how)
    return file.getvalue()


def dump(*pages, wiki="enwiki", lang="en"):
    return (
        f'<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/" xml:lang="{lang}">\n'
        f"<siteinfo><dbname>{wiki}</dbname></siteinfo>\n{''.join(pages)}</mediawiki>\n"
    )


def page(number, *texts, ns=0, extra=""):
    revisions = "".join(
        f"<revision><id>9{n}</id><timestamp>202{n}-03-14T15:09:26Z</timestamp><contributor><id>7"
        f"</id></contributor><text>{text.replace('&', '&amp;').replace('<', '&lt;')}</text>"
        "</revision>"
        for n, text in reversed(list(enumerate(texts)))
    )
    return f"<page><title>T</title><ns>{ns}</ns><id>{number}</id>{extra}{revisions}</page>\n"
