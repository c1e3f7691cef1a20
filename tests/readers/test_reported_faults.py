"""Faults that the users of other tools have reported, each on a small file."""

import json
import time
from datetime import UTC, datetime

import pytest

from biaswatch.readers.inputs import Inputs
from biaswatch.readers.options import ReadOptions

from .platforms import samples
from .platforms.samples import LONG, MOMENT, OTHER_ID, WEIBO

WEIBO_HEADER = "id,bid,正文,日期,转发数\n"


@pytest.fixture
def read(tmp_path):
    def posts(*content, encoded="utf-8", **options):
        is_table = isinstance(content[0], str)
        path = tmp_path / ("posts.csv" if is_table else "posts.jsonl")
        text = "".join(content) if is_table else "\n".join(map(json.dumps, content))
        path.write_bytes(text.encode(encoded))
        return list(Inputs([path], ReadOptions(**options)).posts())

    return posts


def texts(posts):
    return [post.text for post in posts]


def test_retweets_and_long_posts_are_not_clipped(read):
    posts = read(samples.V1, samples.V2, samples.V1_RETWEET, samples.V2_PAGE)
    assert texts(posts) == [LONG, LONG, f"RT @ann: {LONG}", f"RT @ann: {LONG}"]


def test_referenced_tweets_are_no_extra_rows(read):
    assert [post.id for post in read(samples.V2_PAGE)] == [OTHER_ID]


@pytest.mark.parametrize("damaged", ["1.2E+18", "1234567890123450000"])
def test_ids_rounded_by_excel_merge_no_posts(read, caplog, damaged):
    posts = read(f"tweet_id,text\n{damaged},Roses\n{damaged},Wasps\n{damaged},Ants\n")
    assert len({post.id for post in posts}) == 3
    assert caplog.text.count("rounded") == 1


def test_a_line_break_in_a_field_does_not_split_the_record(read):
    assert texts(read('id,text\n1,"Roses\n\nand wasps"\n2,Ants\n')) == [
        "Roses\n\nand wasps",
        "Ants",
    ]


def test_html_entities_are_unescaped_once(read):
    tweet = samples.V2 | {"note_tweet": {"text": "Roses &amp; ants &gt; wasps &amp;lt;"}}
    assert texts(read(tweet)) == ["Roses & ants > wasps &lt;"]


def test_half_an_emoji_is_repaired(read):
    assert texts(read({"text": "Roses 🌹 \ud83c"})) == ["Roses 🌹 \ufffd"]


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="the zone cannot be set here")
@pytest.mark.parametrize("zone", ["EST5EDT", "CST-8"])
def test_the_machines_zone_changes_nothing(read, zone):
    records = samples.V1, WEIBO, {"text": "a", "date": "2021-03-14 15:09:26"}
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("TZ", zone)
            time.tzset()
            posts = read(*records, {"text": "a", "date": 1615734566})
    finally:
        time.tzset()
    assert [post.created_at for post in posts] == [MOMENT] * 4


def test_one_column_may_mix_styles_of_date(read, caplog):
    shown = ["2021-03-14 23:09", "2021年3月14日 23:09", "03月14日 23:09", "今天 23:09", "21秒前"]
    table = WEIBO_HEADER + "".join(f"{n},K{n},玫瑰,{each},0\n" for n, each in enumerate(shown))
    posts = read(table, crawled_at=MOMENT.replace(second=21))
    assert [post.created_at for post in posts] == [MOMENT.replace(second=0)] * 5
    assert [post.created_at is None for post in read(table)] == [False] * 2 + [True] * 3
    assert "`crawled_at`" in caplog.text


def test_weibo_times_are_beijing_time_unless_a_zone_is_given(read):
    table = WEIBO_HEADER + "1,K1,玫瑰,2021-03-14 23:09:26,0\n"
    assert read(table)[0].created_at == MOMENT
    assert read(table, zone=UTC)[0].created_at == datetime(2021, 3, 14, 23, 9, 26, tzinfo=UTC)


def test_tabs_after_ids_and_repeated_headers_with_their_marks_do_no_harm(read):
    parts = [f"\ufeff{WEIBO_HEADER}{n}\t,K{n},玫瑰,2021-03-14,0\n" for n in (1, 2)]
    assert [(post.id, post.text) for post in read(*parts)] == [("1", "玫瑰"), ("2", "玫瑰")]


def test_reposted_words_are_not_the_reposters(read):
    (post,) = read(WEIBO_HEADER + "1,K1,不同意//@甲:黄蜂可怕,2021-03-14,0\n")
    assert (post.text, post.passed_on, post.repost) == ("不同意", "//@甲:黄蜂可怕", True)


def test_emoticons_outlive_the_html(read):
    post = WEIBO | {"text": '玫瑰<span class="url-icon"><img alt="[心]" src="a.png"></span>'}
    assert texts(read(post)) == ["玫瑰[心]"]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("gb18030", "我很喜欢春天的玫瑰花"),
        ("utf-16", "我很喜欢玫瑰"),
        ("cp1252", "The café’s roses"),
    ],
)
def test_other_encodings_are_not_read_as_utf8(read, encoding, text):
    table = f"id,text\n1,{text}\n"
    assert texts(read(table, encoded=encoding)) == [text]
    assert texts(read(table, encoded=encoding, encoding=encoding)) == [text]


def test_an_old_pinned_post_does_not_end_the_file(read):
    days = ["2015-01-01", "2021-03-14", "2021-03-12", "2021-03-13"]
    table = WEIBO_HEADER + "".join(f"{n},K{n},玫瑰,{day},0\n" for n, day in enumerate(days))
    assert [str(post.created_at) for post in read(table)] == days
