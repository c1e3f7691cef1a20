"""A store as the release of format 5 filled it. format_5.json has its input, rows and figures."""

import json
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest

from biaswatch.sinks.clickhouse import migrate as migration
from biaswatch.sinks.store import Store
from biaswatch.sinks.store import store as store_module
from biaswatch.sinks.store.identity import agree_on_key, author_hash

from ..harness import contents

pytestmark = pytest.mark.models

RELEASED = Path(__file__).with_name("format_5.json").read_text()
KEY = "the key of a store of format 5"


def fill_as_released(location, folder, monkeypatch, **opening):
    released = json.loads(RELEASED.replace("FOLDER", str(folder.resolve())))
    (steps := folder / "steps").mkdir()
    for path in migration.MIGRATIONS.glob("000[1-5]_*.sql"):
        shutil.copy(path, steps)
    with monkeypatch.context() as patch:
        for name in ("migrate", "mend"):
            step = getattr(migration, name)
            patch.setattr(store_module, name, lambda connection, step=step: step(connection, steps))
        with Store.open(location, write=True, **opening) as store:
            agree_on_key(store.connection, KEY, folder)
            for table, rows in released["tables"].items():
                store.connection.insert(table, rows)
    return released


@pytest.fixture
def released(location, tmp_path, monkeypatch):
    released = fill_as_released(location, tmp_path, monkeypatch)
    for name, text in released["files"].items():
        Path(name).write_text(text)
    settings = {"STORE": location, "AUTHOR_KEY": KEY, "SCORER": "vader", "LANG": "en"}
    for name, value in (settings | {"METHOD": "guarded"}).items():
        monkeypatch.setenv(f"BIASWATCH_{name}", value)
    return released


def figures(cli):
    return json.loads(cli("bias", "--format", "json", "--pair", "insect-flower").out)


def test_it_opens_with_its_weights_and_intervals_which_reading_a_file_again_keeps(cli, released):
    assert figures(cli) == released["bias"]
    assert "already" not in cli("backfill", "tweets.csv").err
    assert json.loads(cli("runs", "last").out)["scored"] == 0
    assert figures(cli) == released["bias"]


def test_running_its_backfill_again_brings_back_the_posts_that_it_merged(cli, released, location):
    def rows():
        return [key for key in contents(location)[0] if key[0] == "default"]

    assert len(rows()) == 2
    cli("backfill", *released["files"])
    assert len(rows()) == 4
    assert "3 of 3 files were already" in cli("backfill", *released["files"]).err


def test_its_files_can_be_corrected(cli, released, location):
    before = len(contents(location)[0])
    lines = released["files"]["tweets.csv"].replace(", call 555-0134", "").splitlines()
    Path("tweets.csv").write_text("\n".join(lines[:-1]))
    assert "2 statements in 2 posts" in cli("backfill", "tweets.csv").err
    assert len(after := contents(location)[0]) == before - 1
    assert "555-0134" not in repr(after)


def test_a_clipped_copy_of_one_of_its_posts_with_a_short_id_counts_once(cli, released, location):
    row = json.loads(RELEASED)["tables"]["statements"][-1] | {"source": "short", "post_id": "7"}
    with Store.open(location, write=True) as store:
        key = agree_on_key(store.connection, KEY, Path())
        store.connection.insert("statements", [row | {"author_hash": author_hash(key, "ann")}])
        claim = {"post_hash": key.hash("post", "short", "7"), "statements": 1}
        store.connection.insert("post_index", [released["tables"]["post_index"][0] | claim])
    when = datetime.fromtimestamp(row["created_at"], UTC).isoformat()
    Path("b.csv").write_text(f"id,created_at,author,text\n7,{when},ann,{row['text']} and so on\n")
    cli("backfill", "b.csv", "--source", "short")
    assert len([key for key in contents(location)[0] if key[0] == "short"]) == 1


def test_a_new_concept_or_column_leaves_its_figures_as_they_were(cli, released):
    cli("backfill", "tweets.csv", "--concept", "wonderful", "--keep", "user_id")
    before, after = (
        [it | {"groups_disagree": None} for it in each if it["source"] == "twitter"]
        for each in (released["bias"], figures(cli))
    )
    assert before == after != []


@pytest.mark.parametrize("listed", [True, False])
def test_a_new_concept_loses_none_of_its_posts_whose_ids_are_row_numbers(
    cli, released, location, listed
):
    with Store.open(location, write=True) as store:
        store.purge.erase_statements(["source = 'default' AND toMonth(created_at) = 2"])
        files = (each.checkpoint for each in store.checkpoints.stored())
        units = [f"unit = {each.unit}" for each in files if each.path.endswith("feb.csv")]
        store.purge.erase_rows("post_index", units)
    # With this list, the run no longer measures the stored pair.
    Path("other.toml").write_text(
        'id = "insect-flower"\nleft = { id = "a", words = ["ant"] }\n'
        'right = { id = "b", words = ["bee"] }'
    )
    before = contents(location)[0].keys()
    cli("backfill", "jan.csv", "--concept", "cat", *["--wordlists", "other.toml"] * (not listed))
    assert len(contents(location)[0]) == len(before)
