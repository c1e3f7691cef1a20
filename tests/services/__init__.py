"""Real Kafka, ClickHouse and Prometheus servers, fetched on first use and run on loopback."""

from .clickhouse import GUARDED_PASSWORD, GUARDED_USER, ClickHouse
from .errors import StartFailed, Unavailable
from .kafka import Kafka
from .ports import free_port
from .prometheus import Prometheus, promtool

__all__ = [
    "GUARDED_PASSWORD",
    "GUARDED_USER",
    "ClickHouse",
    "Kafka",
    "Prometheus",
    "StartFailed",
    "Unavailable",
    "free_port",
    "promtool",
]
