"""The rules for ids, words, times and sources, on the shapes that collectors write."""

from datetime import UTC, date
from zoneinfo import ZoneInfo

import pytest

from biaswatch.processors.core.records import Post
from biaswatch.readers.posts import has_content_id
from biaswatch.readers.refusals import Reason, Skipped

from .samples import ID, ISO, LONG, MOMENT, OTHER_ID, V1, one, read, rows

UNIX = int(MOMENT.timestamp())


def row(header, cells, **options):
    (item,) = rows(f"{header}\n{cells}", **options)
    return item


@pytest.mark.parametrize(
    ("header", "wanted"),
    [
        ("post_id,comment_id,text", "b"),
        ("weibo_id,comment_id,comment_text", "b"),
        ("微博id,评论id,评论内容", "b"),
        ("note_id,comment_id,content", "b"),
        ("id,comment_id,comment_body", "b"),
        ("tweet_id,reply_id,reply_text", "b"),
        ("tweet_id,id,comment", "b"),
        ("post_id,likes,comment_text", None),
        ("微博id,点赞数,评论内容", None),
        ("post_id,comment_id,post_text", "a"),
        ("post_id,comment_count,text", "a"),
    ],
)
def test_a_comment_never_has_its_parents_id(header, wanted):
    post = row(header, "a,b,Roses")
    assert (None if has_content_id(post) else post.id) == wanted


def test_in_a_joined_table_the_text_chooses_the_other_columns():
    table = "post_id,text,date,comment_id,comment_text,comment_time", f"a,A,2020-01-01,b,B,{ISO}"
    assert row(*table) == Post("a", date(2020, 1, 1), "A")
    assert row(*table, columns={"text": "comment_text"}) == Post("b", MOMENT, "B")


@pytest.mark.parametrize(
    "header",
    [
        "item.id,item.created_at,item.user.screen_name,item.text,item.quoted.text",
        "weibo_id,weibo_date,weibo_user,weibo_text,weibo_repost",
        "post.id,post.created_at,post.author,post.text,post.likes",
        "data/id,data/date,data/author,data/content,id",
    ],
)
def test_columns_may_share_a_prefix(header):
    assert row(header, f"a,{ISO},ann,Roses,12") == Post("a", MOMENT, "Roses", None, "ann")


def test_two_prefixes_are_a_choice():
    assert "`text_column`" in row("q_id,q_text,a_id,a_text", "1,Why,2,Because").detail


@pytest.mark.parametrize(
    ("record", "text"),
    [
        ({"title": "Roses", "selftext": "Wasps"}, "Roses\n\nWasps"),
        ({"title": "Roses", "subreddit": "a"}, "Roses"),
        ({"title": "Roses", "selftext": None}, "Roses"),
        ({"author": "a", "title": "Roses", "score": 1, "link": "", "text": "[deleted]"}, "Roses"),
        ({"data": {"children": [{"data": {"title": "Roses", "selftext": ""}}]}}, "Roses"),
        ({"title": "Roses", "subreddit": "a", "body": "Wasps", "parent_id": "t3_a"}, "Wasps"),
        ({"title": "Dr", "text": "Wasps"}, "Wasps"),
        ({"id": 1, "from_id": "u", "date": ISO, "text": ["A ", {"text": "b"}]}, "A b"),
        ({"date_unixtime": UNIX, "text": str(["A ", {"type": "bold", "text": "b"}])}, "A b"),
        ({"chats": {"list": [{"id": 5, "messages": [{"text": "Roses"}]}]}}, "Roses"),
        ({"Account": "a", "Post Created": ISO, "Description": "Roses"}, "Roses"),
        ({"search": {ID: {"text": "Roses"}}}, "Roses"),
    ],
)
def test_where_the_words_are(record, text):
    assert one(record).text == text


@pytest.mark.parametrize(
    "record",
    [
        {"timestamp": UNIX, "data": [{"update_timestamp": 1}, {"post": "Roses"}]},
        {"comments_v2": [{"timestamp": UNIX, "data": [{"comment": {"comment": "Roses"}}]}]},
        {"media": [{"title": "Roses", "creation_timestamp": UNIX}]},
        {"sender_name": "Ann", "timestamp_ms": UNIX * 1000, "content": "Roses"},
        {"items": [{"etag": "a", "snippet": {"textOriginal": "Roses", "publishedAt": ISO}}]},
        {"id": 1, "source_platform": "tiktok.com", "data": {"desc": "Roses", "createTime": UNIX}},
        {"timestamp": 5, "data": {"text": "Roses", "date": ISO}},
    ],
)
def test_other_platforms(record):
    assert (one(record).text, one(record).created_at) == ("Roses", MOMENT)


def test_a_graphql_retweet_has_the_whole_of_its_original():
    original = {"note_tweet": {"note_tweet_results": {"result": {"text": LONG}}}}
    legacy = {"full_text": "RT @ann: Ros…", "created_at": V1["created_at"], "user_id_str": "8"}
    tweet = {"rest_id": ID, "legacy": legacy | {"retweeted_status_result": {"result": original}}}
    wanted = Post(ID, MOMENT, f"RT @ann: {LONG}", None, "8", "twitter", True)
    limited = {"__typename": "TweetWithVisibilityResults", "id": ID, "tweet": tweet}
    assert read(tweet | {"__import_meta": {}}, limited) == [wanted] * 2


def test_nested_comments_are_posts_of_their_threads_source():
    reply = {"comment_id": "c2", "post_id": "p", "comment_text": "Ants"}
    comments = [{"post_id": "p", "text": "Wasps", "replies": {"data": [reply]}}, "So true"]
    post = {"id": "p", "text": "Roses", "source": "forum"}
    for thread in (post | {"comments": comments}, {"post": post, "comments": comments}):
        posts = read(thread)
        assert [it.text for it in posts] == ["Roses", "Wasps", "Ants", "So true"]
        assert (len({it.id for it in posts}), {it.source for it in posts}) == (4, {"forum"})
    _, comment = read(
        {"微博正文": "玫瑰", "comments": [{"text": "好", "date": "2021-03-14 23:09:26"}]}
    )
    assert (comment.source, comment.created_at) == ("weibo", MOMENT)


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("id,date", f"{ID},2021-03-14 03:09:26"),
        ("id,date", f"{ID},2021-03-13 22:09"),
        ("id,date", f"{ID},2021-03-14 20:39:26 IST"),
        ("id,date", f"{ID},2021-03-14 16:09:26 Mitteleuropäische Zeit"),
        ("tweet_id,date", f"{ID},########"),
        ("id,date", "1,2021-03-14 20:39:26 India Standard Time"),
        ("id,date", "1,2021-03-14 23:09:26 中国标准时间"),
        ("id,date", "1,3:09:26 PM · 14 Mar 2021"),
        ("timestamp,unix_timestamp", f"2021-03-14 16:09:26,{UNIX}"),
        ("created_at,date", f"2021-03-14 09:09:26 CST,{ISO}"),
        ("created_at,timestamp", f"2021-03-14 15:09:26,{UNIX + 5000}"),
        ("created_at,timestamp", f"{ISO},{UNIX + 3600}"),
        ("created_at,date_utc", "2021-03-14 16:09:26,2021-03-14 15:09:26"),
        ("created_at,date", f"#VALUE!,{ISO}"),
    ],
)
def test_the_surest_time_wins(header, cells):
    assert row(f"{header},text", f"{cells},Roses").created_at == MOMENT


def test_an_ambiguous_zone_leaves_the_day_unless_it_is_named(caplog):
    record = {"text": "Roses", "date": "2021-03-14 20:39:26 IST"}
    assert one(record, zone=ZoneInfo("Asia/Kolkata")).created_at == MOMENT
    assert not caplog.text
    assert one(record, zone=UTC).created_at == MOMENT.date()
    assert "`timezone`" in caplog.text


def test_a_cell_with_no_date_costs_only_the_date(caplog):
    cells = ["########", "#VALUE!", "0000-00-00 00:00:00", "-", "0", "unknown", "2 years ago"]
    posts = read(*({"text": "Roses", "date": cell} for cell in cells))
    assert [post.created_at for post in posts] == [None] * len(cells)
    assert caplog.text.count("undated") == 1


def test_day_and_month_are_settled_only_by_evidence():
    tweet = {"id": OTHER_ID, "text": "Roses"}
    assert one(tweet | {"date": "14/03/21"}).created_at == MOMENT
    assert one(tweet | {"date": "03/04/2021"}).reason is Reason.AMBIGUOUS_TIME
    assert one(tweet | {"date": "25/04/2021"}, date_order="mdy").reason is Reason.AMBIGUOUS_TIME


@pytest.mark.parametrize(
    ("header", "value", "source", "warns"),
    [
        ("text,retweet_count,likes", "campaign", "campaign", True),
        ("正文,日期,点赞数", "知乎", "知乎", True),
        ("text,retweet_count,likes", "TweetDeck", "twitter", False),
        ("text,retweet_count,likes", "", "twitter", False),
        ("text,retweet_count,favorite_count", "My bot", "twitter", True),
        ("text,attitudes_count,likes", "iPhone客户端", "weibo", False),
    ],
)
def test_a_source_column_is_never_silently_overruled(header, value, source, warns, caplog):
    assert row(f"{header},source", f"Roses,,,{value}").source == source
    assert ("column 'source'" in caplog.text) == warns


def test_what_is_no_id_no_author_and_no_post():
    assert row("status_id,user_id,text", f"x{ID},x7,Roses") == Post(ID, None, "Roses", None, "7")
    assert row("id,user,text", "x1,x7,Roses") == Post("x1", None, "Roses", None, "x7")
    assert row("author,text", "/u/[deleted],Roses").author is None
    assert one({"id": 1, "date_unixtime": UNIX, "action": "pin_message", "text": ""}) == Skipped()
    assert row("id,date,text", "1,NA,NA") == Skipped()
    assert row("id,date,text", f"1,{ISO},") == Post("1", MOMENT, "")
