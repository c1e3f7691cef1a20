"""Where results go: the ClickHouse store and the Prometheus metrics."""
