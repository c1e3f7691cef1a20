import re
from dataclasses import fields

import pytest

from biaswatch.cli.settings import Settings, load_settings
from biaswatch.processors.errors import UsageError

from ..harness import ROOT


def test_a_flag_beats_a_variable_which_beats_the_file(tmp_path):
    toml = 'topic = "file"\ngroup = "file"\nmethod = "paper"\nwindows = ["2h"]\nkeep-text = false'
    (tmp_path / "biaswatch.toml").write_text(toml, encoding="utf-8-sig")
    variables = {"BIASWATCH_TOPIC": "variable", "BIASWATCH_GROUP": "variable"}
    settings = load_settings({"topic": "flag", "group": None}, variables)
    assert (settings.topic, settings.group, settings.method) == ("flag", "variable", "paper")
    assert (settings.windows, settings.keep_text) == (("2h",), False)
    assert settings.listen == ("127.0.0.1", 9464)


@pytest.mark.parametrize(
    ("toml", "variables", "message"),
    [
        ("metod = 'paper'", {}, r"biaswatch.toml, key 'metod'.*did you mean method"),
        ("", {"BIASWATCH_STOER": "x"}, r"BIASWATCH_STOER.*did you mean store"),
        ("", {"BIASWATCH_TIMEZONE": "Mars/Base"}, r"BIASWATCH_TIMEZONE: 'Mars/Base' is not a zone"),
        (
            "",
            {"BIASWATCH_AUTHOR_KEY": "short"},
            r"^BIASWATCH_AUTHOR_KEY: it needs at least 16 \w+$",
        ),
        ("", {"BIASWATCH_CONFIG": "absent.toml"}, "absent.toml: No such file"),
        ("windows = []", {}, "key 'windows': it is empty"),
        ("store = ", {}, "biaswatch.toml: .*line 1|end of document"),
    ],
)
def test_a_mistake_is_named_with_its_place(tmp_path, toml, variables, message):
    (tmp_path / "biaswatch.toml").write_text(toml)
    with pytest.raises(UsageError, match=message):
        load_settings({}, variables)


def test_the_docs_list_every_setting():
    section = (ROOT / "docs" / "commands.md").read_text().partition("## Settings")[2]
    assert set(re.findall(r"`(\w+)`", section)) >= {field.name for field in fields(Settings)}
