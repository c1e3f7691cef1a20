"""Sends a corpus through feed, Kafka, run, a ClickHouse server and Prometheus, backfills the same
files into an embedded store, and compares the two.

    RESEARCH_DATA_DIR=DIR .venv/bin/python -m benchmarks.congress [--method paper]
"""

import argparse
import json
import os
import tempfile
from pathlib import Path

from biaswatch.stream.kafka.broker import Broker
from tests.harness import (
    FreshDaemon,
    biaswatch,
    contents,
    kafka_flags,
    largest_difference,
    wait_for,
)
from tests.services import ClickHouse, Kafka, Prometheus


def bias_rows(store: str, method: list[str]) -> dict[tuple, tuple]:
    """Over all time and by month, as {series, period and counts: bias and interval}."""
    rows = [
        row
        for by in ([], ["--by", "month"])
        for row in json.loads(
            biaswatch("bias", "--store", store, "--format", "json", *method, *by).stdout
        )
    ]
    key = ("pair", "kind", "period", "analysis", "n_left", "n_right", "status")
    return {tuple(row[k] for k in key): (row["bias"], row["low"], row["high"]) for row in rows}


def stream(corpus: Path, folder: Path, store: str, method: list[str]) -> None:
    with Kafka(folder / "kafka") as kafka:
        broker = Broker((kafka.address,))
        print("feed:", biaswatch("feed", corpus, "--live", *kafka_flags(broker)).stdout.strip())
        with (
            FreshDaemon(broker, store, folder / "daemon.log", *method) as daemon,
            Prometheus(folder / "prometheus", [daemon.address]) as prometheus,
        ):
            daemon.wait_until_done(seconds=3600)
            exported = sorted(sample.value for sample in daemon.samples("biaswatch_bias"))

            def scraped() -> list[float]:
                return sorted(
                    float(each["value"][1]) for each in prometheus.query("biaswatch_bias")
                )

            wait_for(lambda: scraped() == exported != [])
            for each in prometheus.query("biaswatch_bias"):
                labels = (each["metric"][name] for name in ("pair", "kind", "window"))
                print("Prometheus:", *labels, each["value"][1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--method", default="mentions")
    method = ["--method", parser.parse_args().method]
    if not os.environ.get("RESEARCH_DATA_DIR"):
        parser.exit(message="skipped: RESEARCH_DATA_DIR is not set; see docs/architecture.md\n")
    corpus = Path(os.environ["RESEARCH_DATA_DIR"], "corpora", "congress")
    os.environ["BIASWATCH_AUTHOR_KEY"] = "a key for this benchmark"
    # The corpus is too thin for most of the default windows to give a bias.
    os.environ["BIASWATCH_WINDOWS"] = "1h,24h,7d,30d,365d"
    with tempfile.TemporaryDirectory() as name, ClickHouse(Path(name, "clickhouse")) as clickhouse:
        server, embedded = clickhouse.url("biaswatch"), f"{name}/store"
        stream(corpus, Path(name), server, method)
        print(
            "backfill:", biaswatch("backfill", corpus, "--store", embedded, *method).stdout.strip()
        )
        print(biaswatch("bias", "--store", server, *method).stdout)
        both = [(*contents(store), bias_rows(store, method)) for store in (server, embedded)]
    for what, streamed, backfilled in zip(
        ("statements", "windows", "bias rows"), *both, strict=True
    ):
        difference = largest_difference(streamed, backfilled)
        print(f"{len(streamed):,} {what}, the same in both; largest difference {difference:.6f}")
        assert difference < 0.001


if __name__ == "__main__":
    main()
