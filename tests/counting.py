"""Counts the rows that ClickHouse reads for this process. Unlike a time, no load changes that."""

from contextlib import ExitStack
from unittest.mock import patch

from chdb.session import Session
from clickhouse_driver import Client


class RowsRead(ExitStack):
    rows = queries = 0

    def __enter__(self):
        execute, query = Client.execute, Session.query

        def on_server(client, *given, **options):
            result = execute(client, *given, **options)
            self._add(client.last_query.progress.rows)
            return result

        def embedded(session, *given, **options):
            result = query(session, *given, **options)
            self._add(result.storage_rows_read())
            return result

        self.enter_context(patch.object(Client, "execute", on_server))
        self.enter_context(patch.object(Session, "query", embedded))
        return self

    def _add(self, rows):
        self.rows += rows
        self.queries += 1
