"""Records that have lost most of their fields are still read as their platform's."""

from datetime import UTC, date, datetime

import pytest

from biaswatch.processors.core.records import Deletion

from .samples import ISO, MOMENT, one, read, rows

BEIJING = "2021-03-14 23:09:26"


@pytest.mark.parametrize(
    "record",
    [
        {"id": 1, "正文": "玫瑰很美", "日期": BEIJING},
        {"正文": "玫瑰很美", "发布时间": BEIJING},
        {"id": 1, "bid": "K6abc00Fi", "text": "玫瑰很美", "created_at": BEIJING},
        {"id": 1, "text": "玫瑰很美", "created_at": BEIJING, "retweet": {"id": 2}},
        {"user": {"id": 7}, "weibo": [{"id": 1, "text": "玫瑰很美", "created_at": BEIJING}]},
        {"weibo": [{"id": "K6", "content": "玫瑰很美", "publish_time": BEIJING}]},
    ],
)
def test_weibo(record):
    post = one(record)
    assert (post.source, post.created_at, post.text) == ("weibo", MOMENT, "玫瑰很美")


@pytest.mark.parametrize(
    "record",
    [
        {"id": 1, "text": "Roses", "created_at": ISO, "source": '<a href="x">An app</a>'},
        {"id": 1, "text": "Roses", "created_at": ISO, "source": "Twitter for iPhone"},
        {"id": 1, "content": "Roses", "date": ISO, "_type": "snscrape.modules.twitter.Tweet"},
        {"data": [{"id": "1", "text": "Roses", "created_at": ISO, "author_id": "7"}]},
        {"id": "tag:search.twitter.com,2005:1", "body": "Roses", "postedTime": ISO},
        {"target": "4", "ids": "1", "date": ISO, "flag": "NO_QUERY", "text": "Roses"},
    ],
)
def test_twitter(record):
    post = one(record)
    assert (post.source, post.id, post.created_at, post.text) == ("twitter", "1", MOMENT, "Roses")


def test_a_retweet_is_completed():
    record = {"id": 1, "text": "RT @ann: Ros…", "retweeted_status": {"full_text": "Roses"}}
    assert one(record).text == "RT @ann: Roses"


def test_a_retweet_column_is_a_flag_only_where_that_is_known():
    row = {"tweet_id": "1", "content": "Roses", "retweet": "1"}
    assert (one(row).repost, one(row | {"external_author_id": "7"}).repost) == (False, True)


def test_other_tables_stay_as_they_are():
    post = one({"id": 1, "text": "Sold //@ann: see", "bid": "A5", "date": "2021-03-14 15:09:26"})
    assert (post.source, post.created_at, post.repost) == ("default", MOMENT, False)


def test_a_forward_is_cut_in_any_chinese_text():
    post = one({"label": 1, "review": "同意//@甲:黄蜂可怕"})
    assert (post.text, post.passed_on, post.repost) == ("同意", "//@甲:黄蜂可怕", True)
    assert not one({"text": "看 https://@a:1/b 很好"}).repost


def test_twint_never_ignores_its_zone():
    zones = "".join(f"2021-01-14,10:00:00,{zone},Roses\n" for zone in ("-500", "EST", "CST"))
    *posts, unclear = rows("date,time,timezone,tweet\n" + zones)
    assert [post.created_at for post in posts] == [datetime(2021, 1, 14, 15, tzinfo=UTC)] * 2
    assert unclear.created_at == date(2021, 1, 14)


def test_a_unix_time_is_not_joined_to_a_time_of_day():
    stamp = f"{MOMENT.timestamp():.0f}000"
    assert one({"created_at": stamp, "time": "16:09:26", "text": "Roses"}).created_at == MOMENT


def test_mastodon():
    bare = {"id": "1", "content": "<p>Roses</p>", "account": {"username": "ann"}}
    placed = {"id": "2", "content": "<p>Lilies</p>", "uri": "https://a.example/users/b/statuses/2"}
    *posts, deleted = read(bare, placed, {"event": "delete", "payload": "1"})
    assert [(post.id, post.text) for post in posts] == [("1", "Roses"), ("a.example/2", "Lilies")]
    assert deleted == Deletion("mastodon", "1")
