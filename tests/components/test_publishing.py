import shutil

import pytest

from implicitce import InputError
from implicitce.components import publishing
from implicitce.components.publishing import EXPORTS

from .stand_ins import publish, stand_in


@pytest.fixture
def make_export(tmp_path):
    return lambda name: stand_in(tmp_path / name, name)


def listing(out):
    return {kind: sorted(path.name for path in (out / kind).iterdir()) for kind in EXPORTS}


def test_pushes_in_one_second_get_rising_numbers_in_both_folders(
    tmp_path, make_export, monkeypatch
):
    monkeypatch.setattr(publishing.time, "time", lambda: 100.0)
    out, a, b = tmp_path / "out", make_export("a"), make_export("b")
    assert [publish(export, out) for export in (a, a, b, a)] == [100, 100, 101, 102]
    for kind in EXPORTS:
        assert listing(out)[kind] == ["100", "101", "102"]
        assert (out / kind / "102/saved_model.pb").read_text() == "a"
        assert (out / kind / "102/variables/variables.index").read_text() == kind


@pytest.mark.parametrize("lost", EXPORTS)
def test_a_lost_folder_brings_both_to_a_new_number(tmp_path, make_export, lost):
    out, export = tmp_path / "out", make_export("a")
    first = publish(export, out)
    shutil.rmtree(out / lost)
    second = publish(export, out)
    assert second > first
    assert {names[-1] for names in listing(out).values()} == {str(second)}


def test_a_copy_that_fails_shows_no_version_in_either_folder(tmp_path, make_export):
    out = tmp_path / "out"
    publish(make_export("a"), out)
    before, broken = listing(out), make_export("b")
    (broken / EXPORTS[-1] / "lost").symlink_to(tmp_path / "missing")
    with pytest.raises(InputError, match="no new version"):
        publish(broken, out)
    assert listing(out) == before


def test_what_a_killed_push_left_is_not_published(tmp_path, make_export):
    out = tmp_path / "out"
    (out / "serving/.staging/junk").mkdir(parents=True)
    version = publish(make_export("a"), out)
    assert listing(out)["serving"] == [str(version)]
    assert not (out / f"serving/{version}/junk").exists()
