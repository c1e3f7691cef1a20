"""Apache Kafka, as one node that is both broker and controller."""

import subprocess
from pathlib import Path

from .errors import StartFailed, tail
from .java import java_home
from .kafka_jars import jars
from .ports import HOST, free_port
from .service import START_SECONDS, Service

CLUSTER_ID = "Ymlhc3dhdGNoLXRlc3RzIQ"

# Paths are relative to the working folder, which spares escaping them.
PROPERTIES = """\
process.roles=broker,controller
node.id=1
listeners=PLAINTEXT://{broker},CONTROLLER://{controller}
advertised.listeners=PLAINTEXT://{broker},CONTROLLER://{controller}
controller.listener.names=CONTROLLER
controller.quorum.voters=1@{controller}
log.dirs=kafka-data
auto.create.topics.enable=false
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
offsets.topic.num.partitions=2
offsets.topic.replication.factor=1
transaction.state.log.num.partitions=2
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
share.coordinator.state.topic.replication.factor=1
share.coordinator.state.topic.min.isr=1
log.cleaner.dedupe.buffer.size=8388608
"""

JVM_OPTIONS = [
    "-Xmx512m",
    # A short-lived broker on few cores gains more from a quick start than from peak speed.
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",
    "-Djava.net.preferIPv4Stack=true",
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-Dorg.slf4j.simpleLogger.dateTimeFormat=HH:mm:ss.SSS",
    # A Kafka release logs through Log4j instead, which by default prints only errors.
    "-Dlog4j2.level=INFO",
]


class Kafka(Service):
    def __init__(self, folder: Path, port: int | None = None) -> None:
        super().__init__(folder, port)
        self.address = f"{HOST}:{self.port}"
        self._controller = f"{HOST}:{free_port()}"

    @staticmethod
    def fetch() -> list[str | Path]:
        """Return the command that runs one of Kafka's classes."""
        return [java_home() / "bin" / "java", *JVM_OPTIONS, "-cp", jars() / "*"]

    def _launch(self) -> None:
        java = self.fetch()
        config = self.folder / "kafka.properties"
        config.write_text(PROPERTIES.format(broker=self.address, controller=self._controller))
        if not (self.folder / "kafka-data" / "meta.properties").exists():
            self._format(java, config)
        self._spawn([*java, "kafka.Kafka", config])

    def _format(self, java: list[str | Path], config: Path) -> None:
        done = subprocess.run(
            [*java, "kafka.tools.StorageTool", "format", "-t", CLUSTER_ID, "-c", config],
            cwd=self.folder,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=START_SECONDS,
        )
        if done.returncode:
            output = tail(done.stdout + done.stderr)
            raise StartFailed(f"Kafka could not format its storage:\n{output}")

    def _is_ready(self) -> bool:
        # Logged once the broker is unfenced and serving. Probing with a client instead would
        # fill the test's own log with connection errors.
        return "Kafka Server started" in self._output()
