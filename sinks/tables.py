"""Rows as CSV, JSON Lines or Parquet."""

import codecs
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from typing import Any, BinaryIO

import msgspec

from ..processors.core.batching import batches

Rows = Iterable[Mapping[str, Any]]

# The fields that hold numbers, so that a column's type does not depend on the rows at hand.
WHOLE_FIELDS = (
    "n n_left n_right n_first n_second sentence cap row authors seed permutations judged drawn "
    "periods n_labelled labels_needed"
).split()
REAL_FIELDS = (
    "negative neutral positive score weight weight_left weight_right mean_left mean_right bias "
    "low high before after difference p_value share raw noise corrected mean share_of_posts size "
    "returning_change after_at_detection corrected_low corrected_high corrected_p_value "
    "label_agreement label_coverage"
).split()
_FORMULA = re.compile(r"\s*[\t\r]|[\s\ufeff\u200b]*[-=+@＝＋－＠﹦﹢﹣﹫]")
_NEEDS_QUOTES = re.compile(r'[,;"\t\r\n]')
_GROUP_ROWS = 20_000


def refusal_record(file: str, member: str, line: int, reason: str) -> dict[str, Any]:
    return {"file": file, "member": member or None, "line": line, "reason": reason}


def write_rows(file: BinaryIO, rows: Rows, fields: Sequence[str], form: str, named: bool) -> None:
    rows = ({name: _plain(row[name]) for name in fields} for row in rows)
    if form == "jsonl":
        file.writelines(msgspec.json.encode(row) + b"\n" for row in rows)
    elif form == "csv":
        # Without the mark, Excel takes UTF-8 for the system's code page.
        file.write(codecs.BOM_UTF8 if named else b"")
        file.writelines(line.encode() for line in csv_lines(rows, fields))
    else:
        _write_parquet(file, rows, fields)


def csv_lines(rows: Rows, fields: Sequence[str]) -> Iterator[str]:
    yield ",".join(fields) + "\n"
    for row in rows:
        yield ",".join(_cell(row[field]) for field in fields) + "\n"


def _cell(value: object) -> str:
    """A spreadsheet would run text that starts like a formula, also where it splits a row at
    semicolons or tabs. The csv module cannot be told to quote those."""
    if isinstance(value, list):
        value = "; ".join(str(it.get("text", it)) if isinstance(it, dict) else it for it in value)
    if not isinstance(value, str):
        return "" if value is None else str(value)
    text = f"'{value}" if _FORMULA.match(value) else value
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _plain(value: Any) -> Any:
    """A time is ISO 8601 text in every format: no typed column holds both days and moments."""
    return msgspec.to_builtins(value) if isinstance(value, date) else value


def _write_parquet(file: BinaryIO, rows: Rows, fields: Sequence[str]) -> None:
    import pyarrow
    from pyarrow.parquet import ParquetWriter

    types: dict[str, Any] = dict.fromkeys(WHOLE_FIELDS, pyarrow.int64())
    types |= dict.fromkeys(REAL_FIELDS, pyarrow.float64())
    schema = pyarrow.schema([(name, types.get(name, pyarrow.string())) for name in fields])
    with ParquetWriter(file, schema, compression="zstd") as writer:
        for group in batches(rows, _GROUP_ROWS, _GROUP_ROWS, lambda _: 1):
            writer.write_table(pyarrow.Table.from_pylist(group, schema))
