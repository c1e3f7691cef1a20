"""Prints the tables that docs/accuracy.md sums up, and writes a figure and the tasks' defaults.

RESEARCH_DATA_DIR=DIR .venv/bin/python -m benchmarks.detection [TASK...] [--out DIR]

A run that was stopped resumes from the cache in that folder.
"""

import argparse
import logging
import os
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from biaswatch.app.flagging import language_model
from biaswatch.app.settings import load_settings
from biaswatch.processors.core.errors import BiaswatchError, UsageError
from biaswatch.processors.flagging.tasks import load_task
from training.detector.data import TASKS, Parts, load

from .experiment import Sizes, develop, examine
from .figure import figure
from .tables import report, tuning_table

SIZES = {
    "news": Sizes(scan=18, dev=45, train=120, test=45),
    "sexism": Sizes(scan=40, dev=160, train=200, test=60),
    "gender": Sizes(scan=16, dev=40, train=90, test=40),
    "misogyny": Sizes(scan=16, dev=40, train=200, test=40),
    "misandry": Sizes(scan=16, dev=40, train=90, test=40),
}
_SAMPLES = {
    "scan": "development texts that get all 13 perspectives",
    "dev": "development texts for the thresholds and the default",
    "train": "training texts for the Selector",
    "test": "test texts",
}


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", metavar="TASK", help=", ".join(TASKS))
    for name, about in _SAMPLES.items():
        parser.add_argument(f"--{name}", type=int, metavar="N", help=about)
    parser.add_argument("--no-test", action="store_true", help="stop before the test data")
    parser.add_argument("--model")
    parser.add_argument("--endpoint", metavar="URL")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=Path("build/detection"), metavar="DIR")
    options = parser.parse_args(arguments)
    if unknown := set(options.tasks) - set(TASKS):
        parser.error(f"there is no task {min(unknown)}")
    sizes = {name: size for name in _SAMPLES if (size := getattr(options, name)) is not None}
    if min(sizes.values(), default=6) < 6:
        parser.error("a sample needs 6 texts or more")
    try:
        print(_run(options, sizes))
    except BiaswatchError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_status)


def _run(options: argparse.Namespace, sizes: dict[str, int]) -> str:
    data = {name: _parts(name) for name in options.tasks or TASKS}
    out: Path = options.out
    flags = {"model": options.model, "endpoint": options.endpoint}
    settings = load_settings(flags | {"cache": str(out / "answers.sqlite")}, os.environ)
    outcomes = []
    with closing(language_model(settings, cached=True)) as model:
        for name, parts in data.items():
            own = replace(SIZES[name], **sizes)
            outcome = develop(model, load_task(name), parts, own, options.seed, out)
            (out / f"{name}.toml").write_text(tuning_table(model, outcome), "utf-8")
            if not options.no_test:
                examine(model, outcome, parts.test, whole=name == "sexism" and "test" not in sizes)
            outcomes.append(outcome)
    (out / "perspectives.svg").write_text(figure(outcomes), "utf-8")
    (out / "tables.md").write_text(tables := report(outcomes), "utf-8")
    return tables


def _parts(task: str) -> Parts:
    if not (folder := os.environ.get("RESEARCH_DATA_DIR")):
        raise UsageError("RESEARCH_DATA_DIR is not set; see docs/architecture.md")
    try:
        return load(Path(folder) / "detection", task)
    except OSError as error:
        raise UsageError(f"{error.filename}: {error.strerror}; see docs/architecture.md") from None


if __name__ == "__main__":
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%X")
    for name in ("benchmarks", "biaswatch"):
        logging.getLogger(name).setLevel(logging.INFO)
    main()
