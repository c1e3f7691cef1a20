"""The ways in: files, Kafka and the demo feed."""
