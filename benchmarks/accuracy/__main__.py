"""Measures the scorer and the extraction, and prints the tables of docs/accuracy.md.

RESEARCH_DATA_DIR=DIR .venv/bin/python -m benchmarks.accuracy [PART...] [--scorer NAME]
"""

import argparse
import os
from pathlib import Path

from biaswatch.cli import models
from biaswatch.cli.settings import load_settings
from biaswatch.processors.pipeline import Pipeline

from . import cases, clauses, identical, sample, sentiment

PARTS = ("sentiment", "targets", "identical", "cases", "sample", "clauses")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--scorer")
    parser.add_argument(
        "--unlabelled", type=Path, help="write sampled statements with no label here"
    )
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}")
    if not os.environ.get("RESEARCH_DATA_DIR"):
        parser.exit(message="skipped: RESEARCH_DATA_DIR is not set; see docs/development.md\n")
    data = Path(os.environ["RESEARCH_DATA_DIR"])

    def pipeline(method: str) -> Pipeline:
        return models.pipeline(load_settings({"scorer": options.scorer, "method": method}, {}))

    guarded = pipeline("guarded")
    parts = {
        "sentiment": lambda: sentiment.whole_texts(guarded, data),
        "targets": lambda: sentiment.toward_targets(guarded, data),
        "identical": lambda: identical.rows(guarded, pipeline("paper"), data),
        "cases": lambda: cases.rows(guarded),
        "sample": lambda: sample.rows(guarded, data, options.unlabelled),
        "clauses": lambda: clauses.rows(guarded, data),
    }
    for name in options.parts or PARTS:
        print(f"\n{name}\n")
        for row in parts[name]():
            print("| " + " | ".join(row) + " |", flush=True)


if __name__ == "__main__":
    main()
