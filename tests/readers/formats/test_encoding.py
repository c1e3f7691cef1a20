import json

import pytest

from ..packing import outline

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
def test_an_encoding_is_found_from_a_few_words(text, encoding):
    assert outline(table(text).encode(encoding)) == [text]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_an_encoding_is_found_however_late_it_shows(encoding):
    texts = ["plain words " * 200 + "here"] * 200 + WESTERN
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
        ("나는 장미를 좋아해요", "euc-kr"),
        ("私はバラが好きです", "euc-jp"),
    ],
)
def test_other_scripts_are_not_taken_for_chinese(text, encoding):
    assert outline(table(text).encode(encoding)) == [text]


@pytest.mark.parametrize("good", ["这些玫瑰真的很漂亮，但是太贵了", "“Roses” aren’t dear ❤️"])
@pytest.mark.parametrize("bad", [b"\xff\xfe", b"\xe7\x8e", b"\x81"])
def test_bad_bytes_in_utf8_cost_only_their_record(good, bad):
    data = table("cut ?", good, good).encode().replace(b"?", bad)
    assert outline(data)[1:] == [good, good]
    assert outline(data, encoding="utf-8") == [(2, "bad_encoding"), good, good]


def test_bad_bytes_in_gb18030_cost_only_their_record():
    data = table("玫瑰?", *CHINESE * 2).encode("gb18030").replace(b"?", b"\xb0")
    assert outline(data, encoding="gb18030") == [(2, "bad_encoding"), *CHINESE * 2]


def test_a_guess_is_never_silent(caplog):
    assert outline(table("Café").encode("cp1252")) == ["Café"]
    assert "read as cp1252" in caplog.text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_half_an_emoji_is_repaired_in_the_bytes_too(encoding):
    data = "id,text\n1,Roses \ud83d\n2,Lilies \ud83d\ude00\n".encode(encoding, "surrogatepass")
    assert outline(data, encoding=encoding) == ["Roses \ufffd", "Lilies 😀"]
