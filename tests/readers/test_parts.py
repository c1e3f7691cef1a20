"""Workers share a file in parts, which together must be just what one pass gives."""

import gzip
import json
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from biaswatch.readers import inputs
from biaswatch.readers.files import InputFile
from biaswatch.readers.inputs import Closed, Reading
from biaswatch.readers.options import ReadOptions

from .packing import jsonl, parquet, tarred, zipped

TEXTS = [f"Post {number}" for number in range(150)]
TABLE = "id,text\n" + "".join(f'{n},"{text}\nand more"\n' for n, text in enumerate(TEXTS))
# Only the whole file shows that a spreadsheet has rounded these ids.
ROUNDED = "id,text\n" + "".join(f"15033878345{n // 2:04}0000,{it}\n" for n, it in enumerate(TEXTS))
# A rounded export was joined to an intact one.
INTACT = "id,text\n" + "".join(f"15033878345{n:04}1234,{it}\n" for n, it in enumerate(TEXTS))
JOINED = INTACT + "".join(f"15033878346{n % 90:04}0000,{it}\n" for n, it in enumerate(TEXTS))
FILES = {
    "both.csv": JOINED.encode(),
    "lines.jsonl": jsonl(*TEXTS) + b"not json\n" + jsonl(*TEXTS),
    "joined.csv": (TABLE + '7,"stray\n' + "text,id,user\nOther columns,1,ann\n" + TABLE).encode(),
    "rounded.csv": ROUNDED.encode(),
    "array.json": json.dumps([{"text": text} for text in TEXTS], indent=1).encode(),
    "cut.jsonl.gz": gzip.compress(jsonl(*TEXTS))[:-30],
    "rows.parquet": parquet({"text": TEXTS}),
    "many.tar": tarred(
        {"a.csv": TABLE, "odd.csv": "a,b\n1,2\n", "z.zip": zipped({"b.csv": TABLE})}
    ),
}


@pytest.fixture(scope="module", params=FILES)
def file(request, tmp_path_factory):
    (path := tmp_path_factory.mktemp("parts") / request.param).write_bytes(FILES[request.param])
    return InputFile(path, True, path.stat().st_size)


@given(size=st.integers(1, 80), rng=st.randoms(use_true_random=True))
def test_any_sharing_out_of_the_parts_gives_the_entries_of_one_pass(file, size, rng):
    workers, found, number = [Reading(file, ReadOptions()) for _ in range(3)], [], 0
    with patch.object(inputs, "PART_RECORDS", size):
        while not any(each.has_ended for each in workers):
            found += rng.choice(workers).part(number)
            number += 1
    assert found == list(Reading(file, ReadOptions()).entries())
    assert len(found) > 100


def test_a_part_that_is_no_longer_there_is_a_fault(tmp_path):
    (path := tmp_path / "a.jsonl").write_bytes(jsonl("One"))
    *_, last = Reading(InputFile(path, True, 1), ReadOptions()).part(1)
    assert last == Closed("it changed while it was being read")
