import json

import pytest

from ..packing import outline, read, story

CHINESE = ["我喜欢玫瑰", "今天天气不错，出去走走😀"]
WESTERN = ["Café", "don’t", "naïve £5", "Größe", "“oui”…", "ÉTÉ à Paris", "¿Qué tal?"]


def table(*texts):
    return "id,text\n" + "".join(f"{n},{text}\n" for n, text in enumerate(texts))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((text, "gb18030") for text in CHINESE),
        *((text, "cp1252") for text in WESTERN),
        *(("我們都很喜歡這裡的玫瑰花，因為它們非常漂亮。", name) for name in ("big5", "gbk")),
    ],
)
@pytest.mark.parametrize("before", [0, 40])
def test_an_encoding_is_found_from_a_few_words_however_late(text, encoding, before):
    texts = ["plain words " * 200 + "here"] * before + [text]
    assert outline(table(*texts).encode(encoding)) == texts


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_wide_encodings_need_no_mark(encoding):
    assert outline(table(*CHINESE).encode(encoding)) == CHINESE


def test_a_long_line_of_gb18030_is_not_cut_within_a_character():
    texts = [text * 9 for text in CHINESE] * 1000
    data = json.dumps([{"text": text} for text in texts], ensure_ascii=False)
    assert outline(data.encode("gb18030")) == texts


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Я люблю розы", "cp1251"),
        ("나는 장미를 좋아해요", "euc-kr"),
        ("私はバラが好きです", "shift-jis"),
        ("私はバラが好きです", "euc-jp"),
    ],
)
def test_another_encoding_is_refused_until_it_is_named(text, encoding):
    assert outline(table(text).encode(encoding)) == [(2, "bad_encoding")]
    assert "`encoding`" in read(table(text).encode(encoding))[0].detail
    assert outline(table(text).encode(encoding), encoding=encoding) == [text]


@pytest.mark.parametrize("good", ["玫瑰很美", "Café"])
@pytest.mark.parametrize("bad", [b"\xff\xfe", b"\xe7\x8e", b"\x81"])
def test_bad_bytes_in_utf8_cost_only_their_record(good, bad):
    data = table("cut ?", good, good).encode().replace(b"?", bad)
    assert outline(data) == [(2, "bad_encoding"), good, good]


def test_bad_bytes_in_gb18030_garble_nothing():
    data = table("玫瑰?", *CHINESE * 2).encode("gb18030").replace(b"?", b"\xb0")
    assert outline(data, encoding="gb18030") == [(2, "bad_encoding"), *CHINESE * 2]
    assert story(data) == ["bad_encoding"] * 5


def test_a_guess_is_never_silent(caplog):
    assert outline(table("Café").encode("cp1252")) == ["Café"]
    assert "read as cp1252" in caplog.text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be"])
def test_half_an_emoji_is_repaired_in_the_bytes_too(encoding):
    data = "id,text\n1,Roses \ud83d\n2,Lilies \ud83d\ude00\n".encode(encoding, "surrogatepass")
    assert outline(data) == ["Roses \ufffd", "Lilies 😀"]
