"""The forms of the rule of which statements count agree: Python's, SQL's and the view's."""

import itertools
from collections import Counter
from dataclasses import replace
from datetime import UTC, timedelta

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from biaswatch.processors.core.records import Deletion
from biaswatch.sinks.clickhouse.connection import select
from biaswatch.sinks.store import Writer, counted_in_memory

from ..samples import ANALYSIS, NOON, explicit, statement

pytestmark = pytest.mark.slow

TWEETS = [f"151281838512558491{n}" for n in range(3)]
# Posts that differ can share a row number.
IDS = st.sampled_from([*TWEETS, "1", "2"])
AUTHORS = st.sampled_from(["ann", "bo"])
TIMES = st.integers(0, 3).map(lambda hours: NOON + timedelta(hours=hours))
COPIES = st.fixed_dictionaries(
    {
        "id": IDS,
        "when": TIMES | st.sampled_from([None, NOON.date()]),
        "author": AUTHORS | st.none(),
        "edited_at": st.none() | TIMES,
        "replaces": st.sampled_from([(), (), (), (TWEETS[0],)]),
    }
)
# Each copy has a number of statements. An edit with none still ends the earlier copies.
POSTS = st.lists(st.tuples(COPIES, st.sampled_from([1, 2, 0])), min_size=4, max_size=10)
NOTICES = st.lists(
    st.fixed_dictionaries({"author": AUTHORS})
    | st.fixed_dictionaries({"id": IDS})
    | st.fixed_dictionaries({"author": AUTHORS, "before": TIMES}),
    min_size=1,
    max_size=3,
)
SOURCES = (f"source-{n}" for n in itertools.count())
on_one_store = settings(
    max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture]
)


def made(source, copies):
    """The posts and their statements. Each statement has a score of its own."""
    posts, statements = [], []
    for number, (copy, count) in enumerate(copies):
        # Texts of one length would be ranked by a keyed hash.
        fields = copy | {"source": source, "side": "left", "text": "a" * (number + 1)}
        first = statement(score=number / 16, **fields)
        posts.append(first.post)
        statements += (replace(first, sentence=n, score=first.score + n / 32) for n in range(count))
    return posts, statements


def in_sql(store, source):
    return Counter(explicit(store, source).sample.score.tolist())


@on_one_store
@given(POSTS, NOTICES, st.booleans())
def test_reports_windows_and_the_view_count_the_same_rows(store, copies, notices, everywhere):
    source, writer = next(SOURCES), Writer(store, [ANALYSIS])
    # As when every deletion comes between the writer's check and its insert.
    store.deletions.drop_deleted = lambda held: [it.row for it in held]
    # An author who is barred everywhere must not reach the later examples.
    named = {None: None, "ann": f"ann of {source}", "bo": f"bo of {source}"}
    writer.write(*made(source, [(it | {"author": named[it["author"]]}, n) for it, n in copies]))
    for notice in notices:
        where = "" if everywhere and "author" in notice else source
        writer.write_notices([Deletion(where, **notice | {"author": named[notice.get("author")]})])

    reader = store.windows.reader()
    reader.begin([source])
    read = reader.read(reader.survey({source: 0}, [ANALYSIS.id]).values(), UTC)
    in_python = Counter(it for kinds in read for it in kinds["explicit"].sample.score.tolist())
    sql = f"SELECT score FROM counted_statements WHERE source = '{source}'"
    in_view = Counter(score for (score,) in select(store.connection, sql))
    assert in_python == in_sql(store, source) == in_view


@on_one_store
@given(POSTS, NOTICES, st.booleans())
def test_the_same_events_count_alike_with_no_store(store, copies, notices, notices_first):
    source, writer = next(SOURCES), Writer(store, [ANALYSIS])
    # A platform's id has one author and one time. Only such accounts are sent anew.
    own = {id: {"author": "ann", "when": NOON + timedelta(hours=n)} for n, id in enumerate(TWEETS)}
    copies = [(it | own.get(it["id"], {"author": "bo"}), count) for it, count in copies]
    notices = [it | {"author": "ann"} if "before" in it else it for it in notices]
    posts, statements = made(source, copies)
    deletions = [Deletion(source, **each) for each in notices]
    steps = [lambda: writer.write(posts, statements), lambda: writer.write_notices(deletions)]
    for step in reversed(steps) if notices_first else steps:
        step()
    store.deletions.apply_resyncs()

    kept = itertools.compress(statements, counted_in_memory(statements, [*posts, *deletions]))
    assert Counter(each.score for each in kept) == in_sql(store, source)


def test_with_no_store_copies_of_the_same_rank_count_once():
    copies = [statement(TWEETS[0], "left", 0.5, handle=name) for name in ("ann", "Ann")]
    assert counted_in_memory(copies, [each.post for each in copies]) == [True, False]
