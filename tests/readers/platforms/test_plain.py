from dataclasses import replace
from datetime import date, datetime, time

import pytest

from biaswatch.processors.core.records import Post
from biaswatch.readers.refusals import Reason, Refused

from .samples import CLIPPED, ID, ISO, MOMENT, STATUS, V1, V2, one, read, rows

RECORDS = [{"id": 1, "text": "One", "date": ISO}, {"id": 2, "text": "Two", "date": ISO}]
POSTS = [Post("1", MOMENT, "One"), Post("2", MOMENT, "Two")]


@pytest.mark.parametrize(
    "record",
    [
        {"posts": RECORDS, "users": [{"id": 7, "name": "Ann"}]},
        {"message": "success", "data": RECORDS},
        {"message": "success", "data": {"list": RECORDS}},
        {"anything": RECORDS},
        {"hits": {"hits": [{"_id": "x", "_source": record} for record in RECORDS]}},
        {key: [record[key] for record in RECORDS] for key in RECORDS[0]},
        {key: {"0": RECORDS[0][key], "1": RECORDS[1][key]} for key in RECORDS[0]},
        {"0": RECORDS[0], "1": RECORDS[1]},
        {"columns": list(RECORDS[0]), "index": [0, 1], "data": [[*r.values()] for r in RECORDS]},
        {"schema": {"fields": [{"name": "text"}]}, "data": RECORDS},
    ],
)
def test_posts_are_found_within_a_wrapper(record):
    assert read(record) == POSTS


def test_a_bad_element_costs_only_itself():
    first, second, third = read({"data": [5, RECORDS[0], {"id": 3}]})
    assert (first.reason, second, third.reason) == (Reason.BAD_JSON, POSTS[0], Reason.NO_TEXT)


def test_a_posts_context_is_not_more_posts():
    assert one(RECORDS[0] | {"comments": ["c1", {"id": 3}, 4], "data": RECORDS}) == POSTS[0]
    assert isinstance(one({"text": None, "comments": RECORDS}), Refused)
    assert isinstance(one({"id_str": "7", "screen_name": "ann", "status": V1}), Refused)


def test_a_choice_of_lists_or_columns_is_left_to_the_user():
    both = {"posts": RECORDS, "comments": RECORDS[:1]}
    assert "`text_column`" in one(both).detail
    assert read(both, columns={"text": "comments.text"}) == POSTS[:1]
    assert "`text_column`" in one({"review": "One", "comment": "Two"}).detail
    assert "`text_column`" in one({"username": "ann", "tweets": "512"}).detail
    assert one({"review": "One", "comment": "Two"}, columns={"text": "comment"}).text == "Two"


@pytest.mark.parametrize("header", ["Comment,Post Date,Author Name", "内容,时间,作者"])
def test_everyday_names(header):
    (post,) = rows(f"{header}\nHello,{ISO},ann")
    assert (post.text, post.created_at, post.author) == ("Hello", MOMENT, "ann")


def test_a_dotted_name_leads_into_nested_values():
    record = {"doc": {"words": "Hi", "key": 4, "meta": {"at": ISO, "by": "ann"}}}
    columns = {"text": "doc.words", "id": "doc.key"}
    columns |= {"created_at": "doc.meta.at", "author": "doc.meta.by"}
    assert one(record, columns=columns) == Post("4", MOMENT, "Hi", None, "ann")


def test_named_columns_win_over_a_platforms():
    named = one(V1, columns={"text": "user.description", "author": "user.screen_name"})
    assert named == replace(one(V1), text="Gardener", author="ann")
    assert one({"data": [V2]}, columns={"text": "data.text"}).text == CLIPPED
    assert one(STATUS, columns={"author": "account.id"}).author == "7"


def test_typed_cells_are_read_as_their_text_would_be():
    day = datetime.combine(date(2021, 3, 14), time())
    record = {"id": 1.0, "text": "One", "date": day, "time": time(15, 9, 26), "user": float("nan")}
    assert one(record) == POSTS[0]
    assert one({"text": "One", "date": day.date()}).created_at == day.date()


def test_a_serial_number_is_a_date_only_in_a_column_of_dates():
    assert one({"text": "a", "date": "44269.63155093"}).created_at == MOMENT
    assert one({"text": "a", "date": 44269}).created_at == MOMENT.date()
    assert one({"text": "a", "created_at": "44269"}).created_at == MOMENT.replace(
        hour=0, minute=0, second=0
    )
    assert one({"text": "a", "time": 44269.63}).created_at is None
    assert one({"text": "a", "date": 12345}).created_at is None


@pytest.mark.parametrize(
    ("header", "value", "when"),
    [
        ("tweet id,text", f"'{ID}'", MOMENT),
        ("id,tweet", ID, MOMENT),
        ("id,text", ID, None),
        ("id,微博正文", ID, None),
        ("tweet_id,text", "4614000000000123", None),
        ("tweet_id,text", "1467810369", None),
        ("tweet_id,text", "9" * 19, None),
        ("tweet_id,text", "1.37E+18", None),
    ],
)
def test_only_a_tweets_id_gives_a_time(header, value, when):
    assert rows(f"{header}\n{value},Hello")[0].created_at == when


@pytest.mark.parametrize(
    "extra", [{"verb": "likes", "object": "roses"}, {"account": "ann", "visibility": "private"}]
)
def test_a_column_or_two_with_a_platforms_names_hide_no_post(extra):
    assert one({"id": 1, "content": "One", "date": ISO} | extra) == POSTS[0]


def test_an_unknown_envelope_is_opened_or_refused_but_never_skipped():
    assert one({"payload": RECORDS[0]}) == POSTS[0]
    assert isinstance(one({"event": "posted", "payload": RECORDS[0]}), Refused)
