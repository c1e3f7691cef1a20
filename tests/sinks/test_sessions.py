"""The threads of one process use the store side by side."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from biaswatch.sinks.connection import StoreError, select
from biaswatch.sinks.store import Store

from ..harness import wait_for
from .samples import explicit_rows, ten, write


def test_a_long_query_holds_up_no_other(store):
    running = "SELECT 1 FROM system.processes WHERE query LIKE 'SELECT sleep%'"
    with ThreadPoolExecutor() as pool:
        seen = pool.submit(wait_for, lambda: store.connection.columns(running), 60, 0.01)
        while not seen.done():
            store.connection.columns("SELECT sleep(0.2)")
        assert seen.result()


def test_each_of_many_threads_gets_its_own_answers(store):
    write(store, ten())

    def work(number):
        rows = [{"source": str(number), "author_hash": 2**63 + each} for each in range(number + 1)]
        store.connection.insert("forgotten_authors", rows)
        sql = f"SELECT max(author_hash) FROM forgotten_authors WHERE source = '{number}'"
        return select(store.connection, sql)

    with ThreadPoolExecutor(12) as pool:
        assert list(pool.map(work, range(36))) == [[(2**63 + n,)] for n in range(36)]
    assert explicit_rows(store)[0]["bias"] == 0.6


def test_a_closed_folder_is_not_opened_again_behind_its_lock(tmp_path):
    with Store.open(str(tmp_path / "store"), write=True) as store:
        pass
    with pytest.raises(StoreError, match="closed"):
        store.measured()
