import signal
import time

from .backlog import growth_under_backlog
from .cluster import Cluster
from .probe import HISTORY, LIVE
from .traffic import line


def test_a_spare_worker_stays_in_the_group_and_takes_over(kafka, clickhouse, tmp_path):
    with Cluster(kafka, clickhouse, tmp_path, partitions=1) as cluster:
        workers = [cluster.start() for _ in range(3)]
        cluster.wait_for_groups()
        for _ in range(10):
            cluster.traffic.wave()
        assert cluster.check() == {}
        members = cluster.members()
        time.sleep(cluster.times.worker.poll_interval + 1)
        assert cluster.members() == members
        spare = next(
            worker
            for worker in workers
            if worker.log.read_text().rpartition("consuming")[2].startswith(" partitions []")
            and not worker.is_leader()
        )
        cluster.workers = [spare]
        for worker in set(workers) - {spare}:
            worker.signal(signal.SIGTERM)
        cluster.traffic.wave()
        assert (cluster.check(), cluster.exits) == ({}, [])
        assert "error" not in spare.log.read_text()


def test_a_worker_with_other_settings_is_refused_before_it_takes_a_post(
    kafka, clickhouse, tmp_path
):
    with Cluster(kafka, clickhouse, tmp_path) as cluster:
        first = cluster.start()
        cluster.wait_for_groups()
        members = cluster.members()
        flags = ["--method", "paper", "--windows", "2h", "--timezone", "Asia/Shanghai"]
        flags += ["--min-statements", "9", "--store", f"{cluster.location}_other"]
        other = cluster.start(*flags, supervised=False)
        cluster.hold({first: LIVE})
        assert other.status() == 2
        last = other.log.read_text().splitlines()[-1]
        assert "in: analysis, min-statements, store, timezone, windows;" in last
        assert cluster.members() == members


def test_a_live_post_waits_for_one_step_of_history_at_most(kafka, clickhouse, tmp_path):
    with Cluster(kafka, clickhouse, tmp_path, partitions=1) as cluster:
        traffic, switches = cluster.traffic, cluster.start().switches
        switches.hold = HISTORY
        for _ in range(5):
            # Two of these do not fit into a step.
            padded = line(traffic.post(), padding="x" * 70_000)
            traffic.send(cluster.broker.history.topic, padded)
        cluster.wait(lambda: switches.held)
        traffic.send(cluster.broker.topic, line(traffic.post()))
        cluster.wait(lambda: switches.live_waits)
        switches.hold = LIVE
        cluster.wait(lambda: switches.held and switches.stepping == LIVE)
        assert cluster.lag(HISTORY) >= 4
        cluster.release()
        cluster.wait(lambda: not cluster.lag())


def test_a_backlog_of_large_records_takes_little_memory(kafka, clickhouse, tmp_path):
    with Cluster(kafka, clickhouse, tmp_path) as cluster:
        before, peak = growth_under_backlog(cluster, records=300, compression="zstd")
        assert peak - before < 150, "each topic holds 300 MB"
        assert (cluster.check(), cluster.exits) == ({}, [])
