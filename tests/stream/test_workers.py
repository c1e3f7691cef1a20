import json
import os
import sys
from dataclasses import replace
from functools import partial
from unittest.mock import Mock

import psutil
import pytest

from biaswatch.app import models
from biaswatch.app.settings import load_settings
from biaswatch.processors.core.errors import BiaswatchError
from biaswatch.processors.core.records import Post
from biaswatch.readers.files import STDIN, InputFile
from biaswatch.readers.options import ReadOptions
from biaswatch.sinks.store import AuthorKey, RowMaker
from biaswatch.stream.backfill.steps import Task
from biaswatch.stream.backfill.workers import starting

from ..harness import wait_for

pytestmark = pytest.mark.models

TASK = Task(
    0, 0, InputFile(STDIN, True, None), ReadOptions(), 1, RowMaker(AuthorKey(""), "", True, None)
)


def build(flags, lent):
    return models.pipeline(load_settings(flags, {}), lent)


def scores(workers, *texts):
    """Each text is a part."""
    posts = (Post(str(number), None, text) for number, text in enumerate(texts))
    tasks = iter([replace(TASK, given=[post]) for post in posts])
    steps = workers.steps(lambda _: next(tasks, None), None)
    rows = (json.loads(row.row) for step in steps for row in step.rows.statements)
    return sorted((row["post_id"], row["word"], row["score"]) for row in rows)


def test_workers_with_a_lent_scorer_load_none_and_measure_the_same(mentions, monkeypatch):
    scorer = mentions.by_lang["en"].scorer
    texts = ("I love roses but hate wasps.", "Nothing here.", "We hate guns.", "I love tulips.")
    with starting(partial(build, {"device": "nowhere"}), 2, dict, {"en": scorer}) as ready:
        found = scores(workers := ready(), *texts)
        with monkeypatch.context() as patched:
            patched.setattr(scorer, "network", Mock(side_effect=RuntimeError("device lost")))
            with pytest.raises(BiaswatchError, match="device lost"):
                scores(workers, "On day 9431 I love tulips.")
    with starting(lambda _: mentions, 1, dict) as ready:
        assert found == scores(ready(), *texts)
    assert len(found) == 4


def noting(folder, with_torch, lent):
    """Leaves a file for each process that loads the models."""
    (folder / str(os.getpid())).touch()
    pipeline = build({"scorer": "vader", "lang": "en"}, lent)
    if with_torch:
        sys.modules["torch"] = Mock()
    return pipeline


@pytest.mark.skipif(sys.platform != "linux", reason="workers are forked only on Linux")
@pytest.mark.parametrize(("with_torch", "loads"), [(False, 1), (True, 2)])
def test_workers_load_the_models_once_where_they_can_be_forked(tmp_path, with_torch, loads):
    before, texts = set(psutil.Process().children(recursive=True)), ["I love the tulips."] * 500
    with starting(partial(noting, tmp_path, with_torch), 2, dict) as ready:
        workers = ready()
        assert len(scores(workers, *texts)) == len(texts)
        assert len(list(tmp_path.iterdir())) == loads
        new = set(psutil.Process().children(recursive=True)) - before
        (follower,) = [each for each in new if each.ppid() != os.getpid()]
        follower.kill()
        wait_for(lambda: follower.status() == psutil.STATUS_ZOMBIE)
        with pytest.raises(BiaswatchError, match="a worker process was killed"):
            scores(workers, *texts)
