import asyncio
import json
import re
from datetime import date
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import numpy as np
import pandas as pd
import pytest

from biaswatch import api
from biaswatch.processors.extraction import parser

from ..harness import ROOT

pytestmark = pytest.mark.models

VADER = {"scorer": "vader", "lang": "en"}
FLAGS = ("--scorer", "vader", "--lang", "en")
PETS = """
lang = "en"
left = { id = "cat", words = ["cat"], exemplars = ["EXEMPLAR"] }
right = { id = "dog", words = ["dog"], exemplars = ["poodle"] }
"""


def records(table):
    return table.astype(object).where(table.notna(), None).to_dict("records")


def posts():
    chance = np.random.default_rng(0)
    verbs, nouns = ["love", "hate", "really love"], ["flowers", "insects", "tulips", "spiders"]
    texts = [f"I {chance.choice(verbs)} these {chance.choice(nouns)}." for _ in range(120)]
    times = pd.Series(pd.date_range("2024-01-01", periods=120, freq="37min")).mask(
        lambda t: t.index == 5
    )
    users = pd.Series(chance.integers(1, 9, 120)).mask(lambda user: user == 8)
    return pd.DataFrame({"id": np.arange(120), "body": texts, "date": times, "user": users})


def test_the_numbers_are_those_of_the_commands(cli):
    (table := posts()).to_csv("posts.csv", index=False)
    zone = ("--timezone", "Asia/Shanghai")
    cli("backfill", "posts.csv", *FLAGS, *zone)
    found = api.extract(table, **VADER, timezone=zone[1])
    printed = cli("extract", "posts.csv", *FLAGS, *zone).lines
    assert records(found[list(printed[0])]) == printed and found.weight.min() < 1
    for by in (None, "day"):
        flags = (*FLAGS, *zone, "--format", "json", *(("--by", by) if by else ()))
        rows = json.loads(cli("bias", *flags).out)
        assert records(api.bias(found, by=by, timezone=zone[1])) == rows
        assert records(api.bias(table, by=by, **VADER, timezone=zone[1])) == rows
    cli("export", "-o", "export.csv", *FLAGS, *zone)
    as_text = api.bias(pd.read_csv("export.csv", dtype=str), by="day", timezone=zone[1])
    assert records(as_text) == rows
    printed = json.loads(cli("study", *FLAGS, *zone, "--format", "json").out)
    rows = records(api.study(found, timezone=zone[1]))
    for row, own in zip(rows, records(pd.json_normalize(printed)), strict=True):
        # A store orders the statements otherwise, and so draws other permutations.
        assert row.pop("difference.p_value") == pytest.approx(own["difference.p_value"], abs=0.02)
        assert row == {name: own.get(name) for name in row}
    scored = cli("score", *FLAGS, stdin=b"I love it\n\n").lines
    assert records(api.score(["I love it", np.nan], **VADER)) == scored


def test_the_options_are_those_of_the_commands(cli):
    table = posts().dropna()
    table["date"] = table.date.dt.strftime("%d/%m/%Y %H:%M")
    table.to_csv("posts.csv", index=False)
    flags = (*FLAGS, "--without-guards", "caps,hide-targets")
    cli("backfill", "posts.csv", *flags, "--date-order", "dmy")
    flags += ("--pair", "insect-flower", "--since", "2024-01-02", "--format", "json")
    options = VADER | {"date_order": "dmy", "pair": "insect-flower", "since": date(2024, 1, 2)}
    unguarded = options | {"without_guards": ("caps", "hide-targets")}
    rows = json.loads(cli("bias", *flags).out)
    assert records(api.bias(table, **unguarded)) == rows
    assert len(rows) == 2 and 0 < sum(row["n_left"] + row["n_right"] for row in rows) < len(table)
    assert api.bias(table, **options).bias.tolist() != [row["bias"] for row in rows]
    (printed,) = json.loads(cli("study", *flags, "--second-scorer", "biaswatch").out)
    (row,) = records(api.study(table, **unguarded, second_scorer={"en": "biaswatch"}))
    second = printed["second"]["figures"]["explicit"]["bias"]
    assert row["second.figures.explicit.bias"] == pytest.approx(second, abs=0.01)


def test_an_option_that_the_function_does_not_have_is_a_type_error():
    for function, name in ((api.score, "method"), (api.extract, "store"), (api.bias, "min_effect")):
        with pytest.raises(TypeError, match=name):
            function([], **{name: "x"})


def test_models_stay_loaded_and_word_lists_are_read_anew(caplog):
    def words(listed):
        Path("pets.toml").write_text(PETS.replace("EXEMPLAR", listed))
        return api.extract(["I love my tabby and my siamese."], wordlists="pets.toml", **VADER).word

    assert words("tabby").tolist() == ["tabby"]
    with caplog.at_level("INFO", "biaswatch"):
        caplog.clear()
        assert words("siamese").tolist() == ["siamese"]
    assert "measuring en" in caplog.text and "loading" not in caplog.text


def test_equal_texts_are_two_posts_unless_they_share_an_id():
    text = "I love these roses."
    assert api.extract([text, "", text], **VADER).row.tolist() == [0, 2]
    assert len(api.extract([{"id": np.int64(1), "text": text}] * 2, **VADER)) == 1
    deleted = [{"id": 1, "text": text}, {"record": "deletion", "id": 1}]
    assert api.extract(deleted, **VADER).empty


def test_a_deletion_up_to_a_time_spares_what_was_made_or_edited_from_then_on():
    post = {"text": "I love these roses.", "author": "ann", "created_at": "2024-01-01T10:00:00Z"}
    end = {"record": "resync", "author": "ann", "before": "2024-01-02T10:00:00Z"}
    rows = [post | {"id": 1}, post | {"id": 2, "edited_at": end["before"]}, end]
    rows.append(post | {"id": 3, "created_at": end["before"]})
    assert api.extract(rows, **VADER).row.tolist() == [1, 3]


def test_an_index_of_times_dates_the_posts():
    table = pd.DataFrame({"text": ["I love these roses."]}, pd.to_datetime(["2024-01-01 10:00"]))
    for data in (table, table.text):
        assert api.extract(data, **VADER).created_at.tolist() == ["2024-01-01T10:00:00Z"]
    assert api.score(table.text, **VADER).index.equals(table.index)


def test_values_from_a_database_are_understood():
    rows = [None, {"id": UUID(int=1), "user": Decimal(2**63 + 1), "text": "I love these roses."}]
    (found,) = records(api.extract(rows, **VADER))
    assert (found["post_id"], found["author"]) == (str(UUID(int=1)), str(2**63 + 1))


def test_statements_keep_their_method():
    found = api.extract(["I love the flowers."] * 6, method="paper", **VADER)
    assert api.bias(found).weight_right.max() == 6
    for options in ({"method": "guarded"}, {"with_guards": "senses"}, {"parser": "en_core_web_md"}):
        with pytest.raises(ValueError, match="scored already"):
            api.bias(found, **{"method": "paper"} | options)


def test_a_planted_shift_is_found_in_statements(caplog):
    chance, seed = np.random.default_rng(1), api.extract(["I love these flowers."], **VADER)
    table = seed.loc[[0] * 4800].reset_index(drop=True)
    day, right = table.index // 80, table.index % 2 == 1
    table["created_at"] = (pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D")).date
    table["post_id"] = table["text"] = table["author"] = table.index.astype(str)
    table["side"] = np.where(right, "right", "left")
    table["score"] = chance.uniform(-0.4, 0.4, 4800) + 0.5 * (right & (day >= 45))
    (shift,) = records(api.shifts(table, pair="insect-flower"))
    assert (shift["kind"], shift["started_at"]) == ("explicit", "2024-02-15")
    assert caplog.text.endswith("Judged: default en insect-flower (explicit)\n")


@pytest.mark.parametrize(
    ("data", "options", "fault"),
    [
        ("I love roses", {}, "give a list"),
        (["fine", 7], {}, "row 1"),
        ([{"text": "a", "user": 1.2e18}], {}, "row 0: the author"),
        ([{"text": "a"}], {"author_column": "who"}, "no column 'who'"),
        ([], {"method": "other"}, "^`method`:"),
        ([], {"with_guards": ["caps", "other"]}, "^`with_guards`: 'other' is not one of"),
        ([], {"since": "soon"}, "^`since`: 'soon' is not a day"),
        (["I love roses."], {"pair": "cat-dog"}, "no pair 'cat-dog'; it has african-european"),
        ([{"text": "a", "date": "03/04/2021"}], {}, "row 0: .*`date_order`"),
    ],
)
def test_bad_input_is_a_value_error_that_names_its_place(data, options, fault):
    with pytest.raises(ValueError, match=fault):
        api.bias(data, **VADER, **options)


def test_no_posts_give_no_rows_and_the_usual_columns():
    for function in (api.extract, api.bias, api.study, api.shifts):
        table = function([], **VADER)
        assert table.empty and "analysis" in table
    assert api.bias(api.extract([], **VADER), **VADER).empty


def test_a_parser_is_fetched_inside_a_running_event_loop(monkeypatch, tmp_path):
    async def download(_, folder):
        (folder / "site-packages/a/b").mkdir(parents=True)
        (folder / "site-packages/a/b/config.cfg").touch()

    async def cell():
        return parser._fetched("xx_model")

    monkeypatch.setattr(parser, "_download", download)
    monkeypatch.setattr(parser, "user_cache_path", lambda *_, **__: tmp_path)
    assert (asyncio.run(cell()) / "config.cfg").exists()


def test_the_example_in_the_docs_runs_whatever_the_settings_around_it(monkeypatch):
    Path("biaswatch.toml").write_text("nonsense")
    monkeypatch.setenv("BIASWATCH_METHOD", "nonsense")
    names = {}
    exec(re.findall("```python\n(.*?)```", (ROOT / "docs/results.md").read_text(), re.S)[0], names)
    assert names["flowers"].bias.iloc[0] > 0.5
    assert [path.name for path in Path().iterdir()] == ["biaswatch.toml"]
