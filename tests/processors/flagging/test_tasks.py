from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from biaswatch.processors.core.errors import UsageError
from biaswatch.processors.flagging.model import DEFAULT_MODEL, TRAINED
from biaswatch.processors.flagging.tasks import load_task, parse_comments, task_names

from .scripted import TASK

TUNED = TASK + "[tuned.small]\n"


def written(content, name="rude.toml"):
    Path(name).write_text(content, "utf-8")
    return load_task(name)


@pytest.mark.parametrize("name", ["news", "sexism", "gender", "misogyny", "misandry"])
def test_built_in_tasks_have_13_perspectives_and_a_calibration_for_their_wording(name):
    task = load_task(name)
    assert name in task_names()
    assert len(set(task.perspectives)) == 13
    tuning = task.tuned[DEFAULT_MODEL]
    assert tuning.wording == task.tuned[TRAINED].wording == task.wording
    if not tuning.chance:
        assert sorted(tuning.top) == list(range(1, 14))
        assert set(tuning.calibration) == {"none", "top-1", "top-2", "random-1", "random-2"}
    assert not tuning.selector or (task.folder / tuning.selector).is_file()


def test_news_has_two_biased_labels():
    task = load_task("news")
    assert (task.labels, task.biased) == (("informational", "lexical", "none"), (True, True, False))


def test_a_users_task_is_named_by_its_file():
    task = written("\ufeff" + TASK)
    assert (task.name, task.options, task.comments) == ("rude", ("yes", "no"), "top-1")


def test_the_example_in_the_docs_is_a_task():
    page = (Path(__file__).parents[3] / "docs/flagging.md").read_text("utf-8")
    blocks = [block.partition("```")[0] for block in page.split("```toml")[1:]]
    assert written("".join(blocks)).tuned


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("question = ", "not valid TOML"),
        ("", "key question: it is missing"),
        (TASK + "questoin = 1", "key questoin: there is no such key"),
        (TASK.replace("Is this post rude?", " "), "key question: it is empty"),
        (TASK.replace("true", '"yes"'), r"key labels\[0\].biased: expected bool"),
        (TASK.replace("true", "false"), "nothing would be flagged"),
        (TASK.replace("false", "true"), "every text would be flagged"),
        (TASK.replace('"no"', '"Yes"'), "each needs its own answer"),
        (TASK.replace("polite", "Undecided"), "kept for texts with no answer"),
        (TASK.partition("persp")[0] + 'perspectives = "sport"', "use gender, news, or a list"),
        (TASK + 'comments = "top-5"', "key comments: .* K from 1 to 4"),
        (TASK + "top = [0]", "key top: use numbers"),
        (TASK + 'within = "rude.toml"', "within a third"),
        (TASK + 'within = "racism"', "key within: there is no task"),
        (TUNED + "calibration.none = { threshold = 1.0 }", "small'.calibration.none.threshold"),
        (TUNED + "calibration.none = { threshold = nan }", "calibration.none.threshold"),
        (TUNED + "calibration.best = { threshold = 0.5 }", "no choice of comments"),
        (TUNED + "calibration.none = { threshold = 0.5, ties = [1] }", "one number for each"),
        (TUNED + 'questions = [{ text = "Q", answers = [["a"]] }]', "each label a list"),
        (TUNED + 'languages = ["English"]', "language codes"),
        (TUNED + 'wording = "00000000"', "measured with other questions"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_key(content, message):
    with pytest.raises(UsageError, match=f"^rude.toml.*{message}") as caught:
        written(content)
    assert "\n" not in str(caught.value)


def test_an_unknown_task_is_told_the_known_ones():
    with pytest.raises(UsageError, match="use gender, misandry, misogyny, news, sexism"):
        load_task("racism")
    with pytest.raises(UsageError, match="No such file"):
        load_task("racism.toml")


def test_any_damage_to_a_file_gives_a_task_or_a_usage_error():
    whole = TUNED + 'comments = "top-1"\ncalibration.none = { threshold = 0.4, slope = 2 }\n'

    @settings(max_examples=150)
    @given(st.integers(0, len(whole)), st.integers(0, 9), st.text('"=[]{},.\n 01a-', max_size=4))
    def check(at, cut, put):
        try:
            assert len(written(whole[:at] + put + whole[at + cut :]).labels) == 2
        except UsageError as error:
            assert str(error).startswith("rude.toml")

    check()


@given(st.from_regex(r"(none|top|random|Top)?-?[0-9²]{0,5}\s?", fullmatch=True))
def test_a_choice_of_comments_is_read_exactly_or_refused(choice):
    try:
        kind, count = parse_comments(choice, 13)
    except UsageError:
        assert choice not in ("none", "top-1", "random-13")
    else:
        assert choice == "none" or (1 <= count <= 13 and int(choice[len(kind) + 1 :]) == count)
