"""The reference in each test is transformers' own plain way, one prompt at a time."""

import json
import shutil

import pytest
import torch
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from biaswatch.processors.core.errors import UsageError
from biaswatch.processors.flagging.local.model import LocalModel
from biaswatch.processors.flagging.local.tokens import PromptTokenizer
from biaswatch.processors.flagging.model import ModelClosedError, Prompt

pytestmark = pytest.mark.models

SMALL = "google/flan-t5-small"
TEXTS = ("Paris is in France.", "Fish can ride bicycles, as everybody in the village knows.", "Hi")
QUESTIONS = [Prompt("Text: ", text, "\nWhat is this about?") for text in TEXTS]
TEMPLATE = "{% for m in messages %}<|go|>user\n{{ m.content }}<|end|>{% endfor %}<|go|>model:"


@pytest.fixture(scope="module")
def t5():
    return LocalModel(SMALL, "cpu")


@pytest.fixture(scope="module")
def chat_folder(tmp_path_factory):
    """An untrained chat model of bytes."""
    folder = tmp_path_factory.mktemp("chat")
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    inner = Tokenizer(models.BPE({each: at for at, each in enumerate(alphabet)}, []))
    inner.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    inner.decoder = decoders.ByteLevel()
    inner.add_special_tokens(["<|go|>", "<|end|>"])
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=inner, eos_token="<|end|>", chat_template=TEMPLATE
    ).save_pretrained(folder)
    torch.manual_seed(0)
    config = transformers.GPT2Config(
        vocab_size=258, n_positions=256, n_embd=32, n_layer=2, n_head=2, eos_token_id=257
    )
    config.initializer_range, config.bos_token_id = 0.5, 256
    transformers.GPT2LMHeadModel(config).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def chat(chat_folder):
    return LocalModel(str(chat_folder), "cpu")


def test_shares_are_the_likelihoods_of_the_options_and_comments_are_greedy(t5):
    plain = transformers.AutoModelForSeq2SeqLM.from_pretrained(SMALL)
    tokenizer = transformers.AutoTokenizer.from_pretrained(SMALL)
    options = ["geography", "fish on bicycles", "greeting"]

    def chance(inputs, answer):
        labels = tokenizer(answer, add_special_tokens=False, return_tensors="pt").input_ids
        return torch.exp(-plain(**inputs, labels=labels).loss * labels.numel()).item()

    answers, comments = t5.choose(QUESTIONS, options), t5.write(QUESTIONS, 8)
    for prompt, answer, comment in zip(QUESTIONS, answers, comments, strict=True):
        inputs = tokenizer(str(prompt), return_tensors="pt")
        chances = [chance(inputs, each) + chance(inputs, each.capitalize()) for each in options]
        assert answer.shares == pytest.approx([each / sum(chances) for each in chances], rel=1e-3)
        assert (answer.choice, answer.shortened) == (chances.index(max(chances)), False)
        ids = plain.generate(**inputs, max_new_tokens=8, no_repeat_ngram_size=3)[0]
        assert comment.text == tokenizer.decode(ids, skip_special_tokens=True).strip()
        assert comment.cut_off == (ids[-1] != tokenizer.eos_token_id)


def test_a_chat_model_reads_its_template_whatever_the_padding(chat, chat_folder, monkeypatch):
    plain = transformers.AutoModelForCausalLM.from_pretrained(chat_folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(chat_folder)
    assert "would not begin" in chat.choose(QUESTIONS, ["yes", "no"])[0].reason
    monkeypatch.setattr(chat, "_least", -1e9)
    answers, comments = chat.choose(QUESTIONS, ["12", "345"]), chat.write(QUESTIONS, 3)
    for prompt, answer, comment in zip(QUESTIONS, answers, comments, strict=True):
        ids = tokenizer.encode(f"<|go|>user\n{prompt}<|end|><|go|>model:")
        logs = []
        for option in map(tokenizer.encode, ["12", "345"]):
            labels = torch.tensor([[-100] * len(ids) + option])
            logs.append(-plain(torch.tensor([ids + option]), labels=labels).loss * len(option))
        assert answer.shares == pytest.approx(torch.stack(logs).softmax(0).tolist(), rel=1e-3)
        written = plain.generate(torch.tensor([ids]), max_new_tokens=3)[0, len(ids) :]
        assert comment.text == tokenizer.decode(written, skip_special_tokens=True).strip()


def test_writing_is_greedy_whatever_the_model_asks_for(chat, chat_folder, tmp_path):
    folder = shutil.copytree(chat_folder, tmp_path / "model")
    wishes = {"do_sample": True, "num_beams": 3, "repetition_penalty": 9.0, "min_length": 200}
    wishes |= {"no_repeat_ngram_size": 1, "forced_eos_token_id": 257, "max_length": 5}
    (folder / "generation_config.json").write_text(json.dumps(wishes))
    written = LocalModel(str(folder), "cpu").write(QUESTIONS, 8)
    assert written == chat.write(QUESTIONS, 8)
    assert written[0].cut_off


def test_a_comment_does_not_loop(t5):
    (comment,) = t5.write([Prompt("Repeat: ", "no " * 40, "")], 24)
    assert "no no no no" not in comment.text.lower()


def test_an_option_that_begins_another_has_to_end_there(t5):
    prompt = Prompt("", "Which city is called the Big Apple, New York or Paris?", "")
    assert t5.choose([prompt], ["New", "New York"])[0].choice == 1


MARKERS = ["</s>", "<pad>", "<extra_id_0>", "＜/s＞", "<|end|>", "<|go|>", " ", "word", "\ud800"]


@settings(max_examples=40)
@given(st.lists(st.sampled_from(MARKERS), max_size=6).map("".join))
def test_markers_in_a_post_or_a_comment_stay_text(t5, chat, marked):
    prompt = Prompt("", f"{marked}and many more words that are plain{marked}", f" Say:{marked}")
    ids = t5._tokens.prompt(prompt, 1).ids
    assert [each for each in ids if each < 2 or each >= 32000] == [1] == ids[-1:]
    short = Prompt("", marked, marked)
    assert [each for each in chat._tokens.prompt(short, 1).ids if each > 255] == [256, 257, 256]


def test_only_the_text_is_shortened(t5, chat):
    long = Prompt("Text: ", "Start. " + "word " * 100_000, " Comment: sad. Is it so?")
    for model, most in (t5, 512), (chat, 256 - 5):
        encoded = model._tokens.prompt(long, 5)
        assert (len(encoded.ids), encoded.shortened) == (most, True)
        assert "Text: Start. word" in model._tokens.text(encoded.ids)
        assert " Comment: sad. Is it so?" in model._tokens.text(encoded.ids)
    assert t5.choose([long], ["yes", "no"])[0].shortened
    crowded = Prompt("", "Short.", " comment" * 600)
    assert not t5._tokens.prompt(crowded, 1).shortened
    assert "no room" in chat.write([crowded], 1)[0].reason


def test_a_prompt_that_ends_in_its_text_keeps_the_end_token():
    tokenizer = transformers.AutoTokenizer.from_pretrained(SMALL)
    encoded = PromptTokenizer(tokenizer, False, 130, 200).prompt(Prompt("", "word " * 300, ""), 1)
    assert (len(encoded.ids), encoded.ids[-1]) == (130, tokenizer.eos_token_id)


def test_a_text_that_the_model_cannot_read_gets_no_answer(t5):
    texts = ["女人都不会开车 lol", "😀😀", "Fine 😀😀😀😀😀😀"]
    prompts = [Prompt("A long English opening: ", text, " Is it so?") for text in texts]
    answers = t5.choose(prompts, ["yes", "no"])
    assert [each.choice is None for each in answers] == [True, True, False]
    assert "characters that the model lacks" in answers[0].reason
    assert t5.write(prompts[:1], 4)[0].reason == answers[0].reason
    assert t5.choose([], ["yes", "no"]) == t5.write([], 4) == []
    with pytest.raises(UsageError, match="cannot write the answer '是'"):
        t5.choose(prompts, ["是", "否"])


def test_closing_stops_a_call_at_its_next_token(chat_folder):
    model, steps = LocalModel(str(chat_folder), "cpu"), []
    model._network._network.register_forward_hook(lambda *_: steps.append(model.close()))
    for _ in range(2):
        with pytest.raises(ModelClosedError):
            model.write(QUESTIONS, 40)
    assert len(steps) == 1


def test_a_folder_is_checked_and_its_code_is_not_run(chat, chat_folder, tmp_path):
    folder = shutil.copytree(chat_folder, tmp_path / "model")
    (folder / "chat_template.jinja").write_text("Be kind. " + TEMPLATE)
    assert LocalModel(str(folder), "cpu").identity != chat.identity
    (folder / "chat_template.jinja").unlink()
    with pytest.raises(UsageError, match="chat template"):
        LocalModel(str(folder), "cpu")
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(UsageError, match="cannot load the language model"):
        LocalModel(str(folder), "cpu")
    assert not (tmp_path / "ran").exists()
    with pytest.raises(UsageError, match="language model's folder"):
        LocalModel("./missing")
