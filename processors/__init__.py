"""The method: from posts to scored statements to bias. Knows no Kafka and no ClickHouse."""
