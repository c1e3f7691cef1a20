import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from biaswatch.readers.garbled import restored
from biaswatch.readers.values import repaired

from .platforms.samples import one

TEXTS = [
    "I don’t like wasps 😠",
    "Roses aren’t lovely\nat all",
    "Die Rosen sind schön",
    "我爱玫瑰。",
]


def in_r(text):
    return "".join(it if it.isascii() else f"<U+{ord(it):0{4 if it < '𐀀' else 8}X}>" for it in text)


def in_bytes(form):
    return lambda text: "".join(chr(b) if b < 128 else form(b) for b in text.encode())


LOSSLESS = [
    lambda text: str(text.encode()),
    json.dumps,
    lambda text: json.dumps(text)[1:-1],
    in_r,
    in_bytes(lambda byte: f"<{byte:x}>"),
    in_bytes(lambda byte: f"<{byte:x}>" if byte > 0xBF else f"<U+00{byte:X}>"),
    in_bytes(lambda byte: f"\\x{byte:x}"),
]
MISREAD = [
    lambda text: text.encode().decode("latin-1"),
    lambda text: text.encode().decode("latin-1").encode().decode("latin-1"),
    in_bytes(lambda byte: bytes([byte]).decode("cp1252", "ignore") or chr(byte)),
]


@pytest.mark.parametrize("garble", LOSSLESS + MISREAD)
def test_garbled_text_is_restored(garble):
    assert [one({"text": garble(text)}).text for text in TEXTS] == TEXTS


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("Roses aren‚Äôt lovely", "Roses aren’t lovely"),
        ("Roses arenвЂ™t lovely", "Roses aren’t lovely"),
        ("Roses aren?t, and don\ufffdt", "Roses aren’t, and don’t"),
        ("Wasps <ed><U+00A0><U+00BD><ed><U+00B8><U+00A0>", "Wasps 😠"),
        ("Wasps <U+D83D><U+DE20>", "Wasps 😠"),
        ("b'Roses &amp; ants'", "Roses & ants"),
        ("Good morning\\r\\nRoses are out", "Good morning\nRoses are out"),
        ("早上好\\n玫瑰开了", "早上好\n玫瑰开了"),
        ("good morning.\\nroses are out", "good morning.\nroses are out"),
        ('"Roses are \\"lovely\\""', 'Roses are "lovely"'),
    ],
)
def test_other_kinds_of_damage(written, meant):
    assert one({"text": written}).text == meant


def test_clean_text_stays_as_it_is():
    clean = [
        *TEXTS,
        *(
            "“Roses” — ﬁne…",
            "玫瑰，很美！（真的）",
            "IRMÃ É LINDA",
            "“Café”, « déjà » été…",
            "√2 ≡ Pre√®",
        ),
        *(r"See C:\new\Notes", r"\\server\new", r"docs\notes", r"type \n here", r"\nabla \times"),
        *(r"¯\_(ツ)_/¯ \o/", '"Roses are lovely"', "b'day of Ann's kids'", "<3 <de> <U+110000>"),
    ]
    assert [one({"text": text}).text for text in clean] == clean


@settings(max_examples=60)
@given(st.text("ab .,'\"\n“”’…—éüßñ玫瑰，。！😠рвΓ"), st.sampled_from(LOSSLESS[:5]))
def test_any_text_is_left_alone_and_comes_back_from_its_escapes(text, garble):
    assert restored(text) == text
    assert repaired(restored(garble(f"{text}’"))) == f"{text}’"


def test_a_repair_leaves_the_id_that_a_store_holds():
    assert one({"text": "Roses arenâ€™t beautiful"}).id == "sha256:68cd4e4b583b998eb58a0efed68d2a28"


def test_chinese_that_was_read_as_gbk_is_restored_unless_most_of_it_is_intact():
    garbled = "蟑螂太恶心了".encode().decode("gb18030")
    assert restored(garbled) == "蟑螂太恶心了"
    mixed = f"{garbled} 这座城市的玫瑰开得真好，大家都很喜欢。"
    assert restored(mixed) == mixed
