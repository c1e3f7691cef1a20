import re
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from biaswatch.processors.core.errors import UsageError
from biaswatch.processors.core.records import Post
from biaswatch.readers.formats.mediawiki import plain_text
from biaswatch.readers.posts import MAX_TEXT_CHARS
from biaswatch.readers.refusals import Skipped

from ..packing import dump, items_of, page, read, story


def test_an_article_is_its_newest_revision_and_other_pages_are_skipped():
    others = page(2, "Talk", ns=1), page(3, "x", extra="<redirect/>"), page(4, "#重定向 [[玫瑰]]")
    data = dump(page(1, "Old", "New"), *others) + dump(page(1, "玫瑰"), wiki="zhwiki", lang="zh")
    old, new = (datetime(year, 3, 14, 15, 9, 26, tzinfo=UTC) for year in (2020, 2021))
    assert list(items_of(data)) == [
        Post("enwiki:1", new, "New", "en", source="wikipedia"),
        *[Skipped()] * 3,
        Post("zhwiki:1", old, "玫瑰", "zh", source="wikipedia"),
    ]


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("'''Roses''' are [[red (colour)|red]] [[flower]]s.", "Roses are red flowers."),
        ("{{Box|a={{b|c}}\n|d=[[e]]\n|}}Roses ({{IPA|r}}) grow.", "Roses grow."),
        ("Roses<ref name=a/> grow<REF>{{cite|''a}}</ref>.<!-- {{ -->", "Roses grow."),
        ("A\n{| class=x\n|-\n| ''cell\n{|\n| inner\n|}\n|}\nB", "A\n\nB"),
        ("[[File:a.jpg|thumb|A [[rose]] [https://a.example b]]]Roses[[Category:C]]", "Roses"),
        ("[[文件:a.jpg|缩略图|图]]玫瑰[[分類:花]][[en:Rose]]", "玫瑰"),
        (
            "== Uses ==\n* [https://a.example Oil] &amp; <i>tea</i><br/>x < y",
            "Uses\nOil & tea\nx < y",
        ),
        ("-{zh-hant:軟體; zh-hans:软件}-和-{花}--{H|zh-cn:甲;zh-tw:乙}-", "软件和花"),
        ("-{A|zh-tw:[[滑鼠]];zh-hk:鼠}-__NOTOC__<math>{{x}</math>", "滑鼠"),
    ],
)
def test_markup_is_removed(markup, text):
    assert plain_text(markup) == text


def test_a_long_article_is_read_whole_in_parts():
    paragraphs = [f"Paragraph {n} {'of words ' * 100}ends." for n in range(700)]
    posts = read(dump(page(1, "\n".join(paragraphs))))
    assert [post.id for post in posts] == ["enwiki:1", "enwiki:1:2", "enwiki:1:3"]
    assert "\n".join(post.text for post in posts).split("\n") == paragraphs
    assert all(len(post.text) <= MAX_TEXT_CHARS for post in posts)


def test_damage_gives_the_pages_before_it_and_a_bad_byte_costs_one():
    data = dump(page(1, "One"), page(2, "Tw?"), page(3, "Thrée"))
    assert story(data[:-30]) == story(data.replace("Thr", "\1")) == ["One", "Tw?", "damaged_file"]
    damaged = data.encode().replace(b"?", b"\xff")
    assert story(damaged, encoding="utf-8") == ["One", "bad_encoding", "Thrée"]


def test_a_dump_on_one_line_reads_the_same():
    data = dump(page(1, "Old", "Newer", "Newest"), page(2, "Two"))
    assert story(data.replace("\n", "")) == ["Newest", "Two"]


def test_entities_are_not_expanded():
    with pytest.raises(UsageError, match="DTD"):
        read('<!DOCTYPE mediawiki [<!ENTITY a "b">]>' + dump(page(1, "a")))


MARKS = ["{{", "}}", "[[", "]]", "[", "]", "\n{|", "\n|}", "|", "<ref>", "</ref>", "-{", "}-", "a"]


@given(st.lists(st.sampled_from([*MARKS, "\n", "=", "''", "File:", "<b", ">", "&#", "http://"])))
def test_no_markup_loses_the_prose_before_it(marks):
    assert plain_text("Roses grow.\n" + "".join(marks)).startswith("Roses grow.")


@pytest.mark.slow
def test_a_real_dump_leaves_next_to_no_markup(research_data):
    (path,) = (research_data / "formats" / "mediawiki-en").iterdir()
    posts = read(path.read_bytes())
    assert len(posts) == 106
    assert posts[0].text.startswith("Anarchism is a political philosophy")
    assert not [p.id for p in posts if re.search(r"\{\{|\[\[|<ref|thumb\||\{\||Category:", p.text)]
