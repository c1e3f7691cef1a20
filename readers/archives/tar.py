"""The files of a tar archive, in one pass.

`tarfile` takes a cut or a damaged header for the archive's end, and keeps every header that it has
read, so it is opened anew on each file.
"""

import tarfile
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

from .source import DamagedFileError, Member, Source, cut_short, unreadable_member

_BLOCK = tarfile.BLOCKSIZE
_MAX_HEADER_BYTES = 1 << 20


def is_tar(source: Source) -> bool:
    try:
        return tarfile.TarInfo.frombuf(source.peek(_BLOCK), "utf-8", "replace").size >= 0
    except (tarfile.HeaderError, ValueError):
        return source.peek(_BLOCK)[257:265] in (tarfile.POSIX_MAGIC, tarfile.GNU_MAGIC)


def tar_members(source: Source) -> Iterator[Member]:
    def read(size: int) -> bytes:
        if size > _MAX_HEADER_BYTES:
            raise tarfile.ReadError
        return source.exactly(size)

    rest: Any = SimpleNamespace(read=read, tell=lambda: 0)
    ended = lost = False
    while (ahead := source.peek(_BLOCK * 64)) or source.read():
        # Archives that were joined with `cat` go on after the first one's end.
        if zeros := (len(ahead) - len(ahead.lstrip(b"\0"))) // _BLOCK:
            ended = bool(source.exactly(zeros * _BLOCK))
            continue
        try:
            archive = tarfile.TarFile(fileobj=rest, encoding="utf-8", errors="replace")
        except (tarfile.TarError, ValueError, RecursionError):
            yield from () if lost else [unreadable_member()]
            lost = True
            continue
        ended = lost = False
        data = Source(source.take(archive.offset))
        if (info := archive.next()) and info.isreg():
            content = Source(data.take(info.size))
            if info.issparse():
                content = Source(())
                content.fault = DamagedFileError("it is stored as a sparse file; unpack it")
            yield info.name, content
        data.drain()
    if not (ended or lost):
        raise cut_short()
