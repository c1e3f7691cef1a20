import pytest
from hypothesis import given
from hypothesis import strategies as st

from biaswatch.processors.core.records import Post
from biaswatch.processors.lang.identify import detect, with_language


@pytest.mark.parametrize(
    ("text", "lang"),
    [
        ("Spiders stink.", "en"),
        ("LOVE LATOYA", "en"),
        ("We ate at a place called 北京 and it was great", "en"),
        ("我愛中國", "zh"),
        ("我爱 New York https://example.com/a/long/english/path @someone", "zh"),
        ("今天の晚饭真好吃", "zh"),
        ("中国が大好きです", "ja"),
        ("중국 사랑해요", "ko"),
        ("China es un país terrible y no me gusta nada", "es"),
        ("Ich liebe Amerika und die USA sind super", "de"),
        ("I love roses 💗💓💗💓💗💓💗💓💗💓", "en"),
        ("Tulips 🌷🌷🌷🌷🌷🌷", "en"),
        ("China bad", "en"),
        ("Die wasps die", "en"),
        ("Die Rose ist rot", "de"),
        ("China ist super 😍😍😍", "de"),
        ("La rose est belle", "fr"),
        ("Las rosas son bonitas", "es"),
        ("Dat is wat we willen", "nl"),
        ("Я люблю розы и тюльпаны", "ru"),
        ("😍 123 https://example.com @ann", None),
    ],
)
def test_detection(text, lang):
    assert detect(text) == lang


def test_a_stated_language_is_kept_and_an_undetermined_one_is_not():
    langs = [with_language(Post("1", None, "我爱中国", lang)).lang for lang in ("ja", "und", None)]
    assert langs == ["ja", "zh", "zh"]


@given(st.text())
def test_detecting_again_changes_nothing(text):
    post = with_language(Post("1", None, text))
    assert with_language(post) == post
