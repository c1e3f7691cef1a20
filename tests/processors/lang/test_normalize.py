import pytest

from biaswatch.processors.core.method import PRESETS
from biaswatch.processors.lexicon.language import load_languages

NORMALIZERS = {each.code: each.normalizer for each in load_languages(PRESETS["guarded"])}


@pytest.mark.parametrize(
    ("lang", "written", "parsed"),
    [
        ("en", "I love #roses #garden #spring https://example.com/a", "I love roses"),
        ("en", "I love these beautiful #roses", "I love these beautiful roses"),
        ("en", "Today is beautiful #roses", "Today is beautiful"),
        ("en", "#Roses are   lovely", "roses are lovely"),
        ("en", "Visiting #NewYork_City today", "Visiting New York City today"),
        ("en", "#rose #love", ""),
        ("en", "@ann @rose_fan it’s good", "@user it's good"),
        ("en", "RT @ann: Ｒｏｓｅｓ rule", "Roses rule"),
        ("zh", "#每日一个小故事# 我愛#中國#", "我爱中国"),
        ("zh", "#玫瑰#很香http://t.cn/A1真的", "玫瑰很香 真的"),
        ("zh", "#玫瑰##喜欢#", ""),
        ("zh", "谢谢@小-明 的花", "谢谢@user 的花"),
    ],
)
def test_the_parser_gets_normalized_text(lang, written, parsed):
    assert NORMALIZERS[lang].without_trailing_tags(written) == parsed


@pytest.mark.parametrize(
    "label", [" O网页链接", "L园丁的微博视频", " 园丁的秒拍视频", " \u200b展开全文c"]
)
def test_weibos_labels_are_no_words_of_a_mention(label):
    assert NORMALIZERS["zh"].with_tags("我很喜欢郁金香" + label) == "我很喜欢郁金香"
