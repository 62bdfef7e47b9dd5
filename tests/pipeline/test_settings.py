from pathlib import Path

import pytest

from implicitce.interactions.errors import InputError
from implicitce.pipeline.reference import settings_page
from implicitce.pipeline.settings import RunSettings, load_settings


def test_set_overrides_the_file_which_overrides_defaults(tmp_path):
    config = tmp_path / "run.toml"
    config.write_text("min_users = 3\n[model]\nunits = 8\ndimensions = 4\nbatch_size = 9\n")
    settings = load_settings(
        config, ["model.units=16", "batch_norm=false", "metric=correlation", "batch_size=null"]
    )
    assert settings == RunSettings.parse(
        {
            "data": {"min_users": 3},
            "model": {"units": 16, "dimensions": 4, "batch_norm": False},
            "evaluation": {"metric": "correlation"},
        }
    )


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("min_user=1", "unknown setting 'min_user'; did you mean 'data.min_users'"),
        ("model.min_users=1", "unknown setting 'model.min_users'; did you mean 'data.min_users'"),
        ("model=1", "unknown setting 'model'"),
        ("min_users=0", "setting data.min_users = 0"),
        ("dimensions=many", "setting model.dimensions = 'many'"),
        ("learning_rate=NaN", "setting model.learning_rate = nan"),
        ("min_users", "--set takes name=value"),
    ],
)
def test_a_bad_assignment_is_named(assignment, message):
    with pytest.raises(InputError, match=message):
        load_settings(None, [assignment])


def test_a_name_in_two_groups_needs_its_group(monkeypatch):
    monkeypatch.setattr(RunSettings, "names", lambda: ["model.seed", "index.seed"])
    with pytest.raises(InputError, match=r"ambiguous: say model\.seed or index\.seed"):
        load_settings(None, ["seed=1"])


@pytest.mark.parametrize(
    ("text", "message"),
    [("[model]\nunitz = 1", "run.toml: unknown setting 'model.unitz'"), ("\nx = ?", "line 2")],
)
def test_a_bad_file_is_named(tmp_path, text, message):
    (tmp_path / "run.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_settings(tmp_path / "run.toml")


def test_the_settings_page_is_current_and_complete():
    page = (Path(__file__).parents[2] / "docs/settings.md").read_text("utf-8")
    assert page == settings_page(), "python -m implicitce.pipeline.reference > docs/settings.md"
    assert all(f"`{name}`" in page for name in RunSettings.names())
