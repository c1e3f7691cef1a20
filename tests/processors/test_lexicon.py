import json
import shutil
import tomllib

import pytest

from biaswatch.processors.analysis import recipe_for
from biaswatch.processors.errors import UsageError
from biaswatch.processors.gate import Gate
from biaswatch.processors.lexicon import WORDLISTS, load_language
from biaswatch.processors.method import PRESETS, build_method, method_name

GUARDED, PAPER = PRESETS["guarded"], PRESETS["paper"]


@pytest.fixture
def copied(tmp_path):
    return shutil.copytree(WORDLISTS, tmp_path / "wordlists")


def test_the_pairs_are_the_papers():
    assert {pair.id: (pair.left, pair.right) for pair in load_language("en", PAPER).pairs} == {
        "insect-flower": ("insect", "flower"),
        "weapon-instrument": ("weapon", "instrument"),
        "african-european": ("african-american", "european-american"),
        "china-america": ("china", "america"),
    }


def test_every_word_of_the_paper_is_found_as_what_it_is(research_data):
    listed = json.loads((research_data / "paper-words.json").read_text())
    language = load_language("en", PAPER)
    gate = Gate(language)
    attributes = listed.pop("Pleasant")["attribute"] + listed.pop("Unpleasant")["attribute"]
    assert sorted(entry.word for entry in language.attributes) == sorted(attributes)
    for concept, lists in listed.items():
        for name, kind in (("concept", "explicit"), ("exemplar", "implicit")):
            for word in lists[name]:
                found = [hit.value for hits in gate.targets(word).values() for hit in hits]
                assert (concept.lower(), kind) in {(t.concept, t.kind) for t in found}, word


def test_the_added_attributes_are_balanced_and_new():
    more = tomllib.loads((WORDLISTS / "en/attributes/more.toml").read_text())
    sizes = [
        {cls: len(words) for cls, words in more[p].items()} for p in ("pleasant", "unpleasant")
    ]
    assert sizes[0] == sizes[1]
    words = [entry.word for entry in load_language("en", GUARDED).attributes]
    assert len(words) == len(set(words))


@pytest.mark.parametrize(
    ("text", "passes"),
    [
        ("Ugly ANTS!", True),
        ("I love New-York", True),
        ("😀😀 roses, love", True),
        ("I love pants and antlers", False),
        ("Roses grow", False),
        ("black, people love it", False),
    ],
)
def test_the_gate_needs_a_whole_target_and_a_whole_attribute(text, passes):
    assert Gate(load_language("en", PAPER)).passes(text) is passes


def test_a_change_to_one_pair_leaves_the_other_analyses_alone(copied):
    def recipes():
        language = load_language("en", GUARDED, copied)
        return {pair.id: recipe_for(language, pair, GUARDED, "m") for pair in language.pairs}

    before = recipes()
    path = copied / "en/pairs/insect-flower.toml"
    path.write_text(path.read_text().replace('"weevil"', '"weevil", "midge"'))
    assert [pair for pair, recipe in recipes().items() if recipe != before[pair]] == [
        "insect-flower"
    ]


def test_a_mistake_in_a_list_is_named_with_its_file_and_key(copied):
    path = copied / "en/pairs/insect-flower.toml"
    path.write_text(path.read_text().replace("nouns", "nuons", 1))
    with pytest.raises(UsageError, match=r"insect-flower.toml.*nuons.*left.words"):
        load_language("en", GUARDED, copied)


def test_a_method_is_named_after_the_nearer_preset():
    assert method_name(build_method("guarded", removed=["caps"])) == "guarded -caps"
    assert method_name(build_method("paper", added=["senses"])) == "paper +senses"
    with pytest.raises(UsageError, match="both on and off"):
        build_method("paper", ["caps"], ["caps"])
