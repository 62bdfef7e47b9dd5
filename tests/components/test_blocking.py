"""On SavedModels that hold only the files that a blocklist touches."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from implicitce import InputError
from implicitce.components import staging
from implicitce.components.blocked_ids import STORED
from implicitce.components.blocking import change_blocklist, listed_ids
from implicitce.components.publishing import EXPORTS, newest_versions
from implicitce.interactions.lists import read_items
from implicitce.models.blocklist import GRAPH_ASSET
from implicitce.models.store import WEIGHTS_FOLDER, versions

from .stand_ins import publish, stand_in


@pytest.fixture
def make_export(tmp_path):
    return lambda items, **options: stand_in(tmp_path / items, items, items, **options)


@pytest.fixture
def out(tmp_path, make_export):
    publish(make_export("abc"), tmp_path / "out")
    return tmp_path / "out"


def blocked(out):
    """What both exports block, under one number."""
    found = set()
    for version in newest_versions(out).values():
        ids = pd.read_parquet(version / WEIGHTS_FOLDER / "items.parquet").id
        found.add((version.name, "".join(ids[np.fromfile(version / GRAPH_ASSET, bool)])))
    ((_, items),) = found
    return items


def contents(root):
    return {file: file.read_bytes() for file in root.glob("*/serving*/**/*") if file.is_file()}


def test_each_edit_links_a_new_version_and_alters_no_other(out):
    for edit, ids, expected in [
        ("add", "az", "a"),
        ("add", "b", "ab"),
        ("remove", "a", "b"),
        ("replace", "c", "c"),
        ("replace", "", ""),
    ]:
        before, previous = contents(out.parent), newest_versions(out)
        outcome = change_blocklist(out, edit, set(ids))
        assert (blocked(out), outcome.is_new) == (expected, True)
        assert outcome.unknown == outcome.listed - set("abc")
        assert before.items() < contents(out.parent).items()
        for name, version in newest_versions(out).items():
            assert (version / "saved_model.pb").samefile(previous[name] / "saved_model.pb")
        assert not change_blocklist(out, edit, set(ids)).is_new
        assert publish(out.parent / "abc", out) == outcome.version


def test_a_later_model_gets_the_list_and_its_artifact_does_not(out, make_export):
    change_blocklist(out, "add", {"a", "z"})
    later = make_export("zya")
    version = publish(later, out)
    assert (blocked(out), publish(later, out)) == ("za", version)
    assert (later / "serving" / GRAPH_ASSET).read_bytes() == bytes(3)


def test_files_are_copied_where_links_fail(out, monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(os, "link", refuse)
    change_blocklist(out, "add", {"b"})
    assert blocked(out) == "b"


def test_simultaneous_edits_all_count(out):
    with ThreadPoolExecutor(3) as pool:
        outcomes = list(pool.map(lambda item: change_blocklist(out, "add", {item}), "abc"))
    assert (blocked(out), len({outcome.version for outcome in outcomes})) == ("abc", 3)


def test_after_a_failed_push_or_a_rollback_the_stored_list_is_applied(out, monkeypatch):
    def fail(_):
        raise OSError("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(staging, "flush_tree", fail)
        with pytest.raises(InputError, match=r"no new version .*No space"):
            change_blocklist(out, "add", {"a"})
    assert [len(list((out / name).iterdir())) for name in EXPORTS] == [1, 1]
    for lost in (EXPORTS, EXPORTS[1:]):
        assert change_blocklist(out, "add", set()).is_new
        for name in lost:
            shutil.rmtree(versions(out / name)[-1])
    change_blocklist(out, "add", set())
    assert blocked(out) == "a"


@pytest.mark.parametrize("content", [None, "", '["a"', "[7]"])
def test_a_lost_or_damaged_list_unblocks_nothing(out, make_export, content):
    change_blocklist(out, "add", {"a"})
    (out / STORED).unlink()
    if content is not None:
        (out / STORED).write_text(content)
    with pytest.raises(InputError, match="restore it"):
        publish(make_export("ab"), out)
    with pytest.raises(InputError, match="restore it"):
        change_blocklist(out, "add", {"b"})
    assert blocked(out) == "a"
    change_blocklist(out, "replace", {"b"})
    assert blocked(out) == "b"


def test_an_export_that_cannot_block_leaves_the_list_to_the_next_run(out, make_export):
    old = publish(make_export("ab", can_block=False), out)
    with pytest.raises(InputError, match=r"NOT in effect.*rerun `implicitce run`"):
        change_blocklist(out, "add", {"a"})
    assert (listed_ids(out), versions(out / "serving")[-1].name) == (["a"], str(old))
    publish(make_export("ba"), out)
    assert blocked(out) == "a"


@pytest.mark.parametrize("item", [" a", "7.0"])
def test_a_near_miss_is_refused(out, make_export, item):
    publish(make_export("a7"), out)
    with pytest.raises(InputError, match="must match exactly"):
        change_blocklist(out, "add", {item})
    assert listed_ids(out) == []


def test_two_models_never_get_one_number(out, make_export):
    publish(make_export("ab"), out)
    shutil.rmtree(versions(out / "serving_scann")[-1])
    with pytest.raises(InputError, match="not one model"):
        change_blocklist(out, "add", {"a"})


def test_ids_are_read_as_they_are_written(tmp_path):
    (tmp_path / "ids.csv").write_bytes('\ufeffItem_ID\r\n007\r\n\r\nNA\r\n"a,é"\r\n007'.encode())
    assert read_items(tmp_path / "ids.csv") == {"007", "NA", "a,é"}
    pd.DataFrame({"item_id": [7, 2**62]}).to_parquet(tmp_path / "ids.parquet")
    assert read_items(tmp_path / "ids.parquet") == {"7", str(2**62)}
