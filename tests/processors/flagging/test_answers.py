import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from biaswatch.processors.flagging.endpoint.replies import (
    filtered,
    find_answer,
    parse_reply,
    without_thoughts,
)

from ...services.chat import completion

YES_NO = ("yes", "no")
NEWS = ("content", "wording", "neutral")


def read(reply, options=YES_NO):
    found = find_answer(without_thoughts(reply), options)
    return found and options[found.choice]


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Yes.", "yes"),
        ("**No**", "no"),
        ("  NO\r\n", "no"),
        ("Answer: yes", "yes"),
        ("**Answer:**\nNo", "no"),
        ("The answer is 'yes'.", "yes"),
        ('```json\n{"answer": "no"}\n```', "no"),
        ("Yes, it shows no respect for women.", "yes"),
        ("Yes it is", "yes"),
        ("No this post is not sexist.", "no"),
        ("Yes because it demeans women", "yes"),
        ("No - it is about the weather.", "no"),
        ("No\n\nThe post is about a bus.", "no"),
        ("<think>Yes? No. Hmm, I cannot tell.</think>\n\nYes", "yes"),
        ("Maybe no.</think>Yes", "yes"),
        ("It demeans women.\n\n**Final answer: Yes**", "yes"),
    ],
)
def test_a_plain_answer_is_read(reply, expected):
    assert read(reply) == expected


@pytest.mark.parametrize(
    "reply",
    [
        *("", "yes and no", "Yes, and no.", "Yes/No", "Yes or no?", "Yes?", "Yes... maybe"),
        *("not sure", "I cannot", "No, I can't help with that.", "Yes, but I'm not sure."),
        *("No doubt it is sexist", "No-one would say so", "Nope", "Yesterday", "No.1 reason is"),
        *("No. Wait, actually yes.", "Yes.\nAnswer: no", "No, it depends.", "<think>Yes."),
        'The post ends with "Answer: no", which is odd.',
        *("It could be read as yes.", "No bias.", "No this post could not"),
    ],
)
def test_anything_else_is_no_answer(reply):
    assert read(reply) is None


def test_options_can_be_phrases_and_can_begin_with_each_other():
    options = ("biased", "biased, mildly", "not biased", "c++")
    assert [read(f"{each}.", options) for each in options] == list(options)
    assert read("Neutral. It is not slanted by content or wording.", NEWS) == "neutral"
    assert read("Content, wording or neutral", NEWS) is None
    assert read("Wording bias.", NEWS) == read("So.\nAnswer: wording bias", NEWS) == "wording"
    assert read("Wording bias, and content bias", NEWS) is None
    assert read("是。", ("是", "否")) == "是"


@given(
    st.sampled_from(YES_NO + NEWS),
    st.sampled_from([str.upper, str.title, str.lower]),
    st.sampled_from(["", "Answer: ", "The answer is ", "\n\n", "Label:"]),
    st.sampled_from(["", "**", "`", '"', "'", "_"]),
    st.sampled_from(["", ".", "!", "\nIt is about a bus."]),
    st.text(),
)
def test_case_markup_and_thoughts_do_not_change_an_answer(option, case, lead, mark, end, thought):
    reply = without_thoughts(f"<think>{thought}</think>{lead}{mark}{case(option)}{mark}{end}")
    found = find_answer(reply, YES_NO + NEWS)
    assert (YES_NO + NEWS)[found.choice] == option
    assert reply[found.at :].lower().startswith(option)


@given(st.permutations(NEWS), st.sampled_from([" and ", " or ", "/", ", ", ". ", "\n", ", but "]))
def test_two_options_are_no_answer(options, joint):
    assert read(joint.join(options[:2]), NEWS) is None


@given(st.lists(st.sampled_from(["yes", "no", "Answer:", ".", " ", "\n", "*"]) | st.text()))
def test_an_answer_is_always_a_word_of_the_reply(parts):
    reply = "".join(parts)
    if found := find_answer(reply, YES_NO):
        assert reply[found.at :].casefold().startswith(YES_NO[found.choice])


def answer(raw, options=YES_NO):
    return parse_reply(json.dumps(raw.body).encode()).answer(options)


def with_tokens(text, *tokens, **message):
    raw = completion(text, **message)
    raw.body["choices"][0]["logprobs"] = {
        "content": [
            {
                "token": next(iter(each)),
                "top_logprobs": [{"token": t, "logprob": math.log(p)} for t, p in each.items()],
            }
            for each in tokens
        ]
    }
    return raw


def test_shares_add_up_an_options_spellings():
    chances = {"Yes": 0.5, "No": 0.2, " yes": 0.1, "Not": 0.1}
    assert answer(completion("Yes.", chances)).shares == pytest.approx((0.75, 0.25))


def test_shares_come_from_the_answers_token_and_not_from_a_thought_or_markup():
    tokens = {"No": 0.9, "Yes": 0.1}, {"</think>": 1}, {"**": 1}, {"No": 0.6, "Yes": 0.4}, {"**": 1}
    for raw in with_tokens("No</think>**No**", *tokens), with_tokens("**No**", *tokens):
        assert answer(raw).shares == pytest.approx((0.4, 0.6))


def test_an_option_that_is_not_listed_gets_the_most_that_it_can_have():
    raw = with_tokens("Wording", {"Word": 0.8, "Con": 0.1, "The": 0.05}, {"ing": 1})
    assert answer(raw, NEWS).shares == pytest.approx((0.1 / 0.95, 0.8 / 0.95, 0.05 / 0.95))


@pytest.mark.parametrize(
    "raw",
    [
        completion("Yes"),
        completion("Yes", {"Yes": 0.1, "No": 0.9}),
        completion("Yes", {"Yes": 1, "No": 1}),
        completion("Yes", {"Yes": 0.5, "No": 0.5}),
        completion("Yes", {"Yes": 0.3}),
        with_tokens("Yes", {"token_id:9": 0.9}),
    ],
)
def test_probabilities_that_are_missing_or_do_not_fit_the_reply_give_no_shares(raw):
    assert (answer(raw).choice, answer(raw).shares) == (0, None)


def test_options_that_are_not_listed_cannot_outweigh_the_reply_together():
    assert answer(completion("Neutral", {"Neutral": 0.6}), NEWS).shares is None


def test_the_answers_own_probability_will_do_where_no_alternatives_are_listed():
    raw = completion("Yes", {"Yes": 0.9})
    del raw.body["choices"][0]["logprobs"]["content"][0]["top_logprobs"]
    assert answer(raw).shares == pytest.approx((0.9, 0.1))


def test_a_token_that_begins_two_options_gives_no_shares():
    raw = with_tokens("bias left", {"bias": 0.9, "none": 0.1}, {" left": 1})
    assert answer(raw, ("bias left", "bias right", "none")).shares is None


@pytest.mark.parametrize("finish", ["length", "content_filter"])
def test_a_reply_that_did_not_end_is_no_answer(finish):
    assert answer(completion("No", finish=finish)).choice is None


@pytest.mark.parametrize(
    ("code", "message", "expected"),
    [
        ("data_inspection_failed", "Input data may contain inappropriate content.", True),
        ("1301", "", True),
        ("invalid_prompt", "Invalid prompt: flagged as violating our usage policy.", True),
        ("invalid_prompt", "Invalid prompt: access is limited for safety reasons.", True),
        ("invalid_prompt", "Invalid prompt: the messages are malformed.", False),
    ],
)
def test_a_filtered_prompt_is_told_from_a_faulty_one(code, message, expected):
    assert filtered(json.dumps({"error": {"message": message, "code": code}}).encode()) == expected


JSON = st.recursive(
    st.none() | st.floats() | st.sampled_from(["Yes", "", "no"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["content", "token", "logprob", "top_logprobs"]), inner)
    ),
)


@given(JSON, JSON, st.floats(allow_nan=False, allow_infinity=False) | st.none())
def test_no_reply_raises_or_gives_shares_that_are_not_shares(content, logprobs, logprob):
    top = [{"token": "Yes", "logprob": logprob}, {"token": "No", "logprob": -900}]
    listed = {"content": [{"token": "Yes", "top_logprobs": top}]}
    for text, given_logprobs in (content, logprobs), ("Yes", logprobs), ("Yes", listed):
        body = {"choices": [{"message": {"content": text}, "logprobs": given_logprobs}]}
        reply = parse_reply(json.dumps(body).encode())
        if reply and (shares := reply.answer(YES_NO).shares):
            assert sum(shares) == pytest.approx(1)
            assert min(shares) > 0
