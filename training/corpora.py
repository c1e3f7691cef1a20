"""The texts of the public corpora, exactly as their files give them.

Our labels name a text by its hash, so these must not follow changes in the product's readers.
"""

import csv
import hashlib
import io
import json
import lzma
from collections.abc import Iterator
from pathlib import Path

# The files of each corpus, the column with the text, and the delimiter of a table.
CORPORA = {
    "senate": ("corpora/senate/*", "text", None),
    "congress": ("corpora/congress/*", "text", "|"),
    "reddit": ("corpora/reddit/*", "text", None),
    "crisis": ("corpora/crisis/*", " tweet", ","),
    "edos": ("detection/edos.*", "text", None),
    "mt-csd": ("attitude/mt-csd.*", "text", None),
    "semeval2016-6": ("attitude/semeval2016-6.*", "text", None),
    "p-stance": ("attitude/p-stance.*", "text", None),
    "covid19-stance": ("attitude/covid19-stance.*", "text", None),
    "weibo": ("corpora/weibo/*", "正文", ","),
    "cold": ("attitude/cold.*", "text", None),
    "c-stance": ("attitude/c-stance.*", "text", None),
    "nlpcc2016": ("attitude/nlpcc2016.*", "text", None),
}


def read_text(path: Path) -> str:
    data = path.read_bytes()
    return (lzma.decompress(data) if path.suffix == ".xz" else data).decode("utf-8-sig")


def read_jsonl(path: Path) -> list[dict]:
    return [json.loads(line) for line in read_text(path).split("\n") if line.strip()]


def texts(data: Path, corpus: str) -> Iterator[str]:
    pattern, column, delimiter = CORPORA[corpus]
    for path in sorted(data.glob(pattern)):
        if delimiter:
            rows = csv.DictReader(io.StringIO(read_text(path), newline=""), delimiter=delimiter)
        else:
            rows = read_jsonl(path)
        yield from (row[column] for row in rows if row.get(column))


def text_hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:12]
