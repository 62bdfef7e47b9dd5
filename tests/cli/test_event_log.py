"""One raw log with its own column names, from `run` to the files that its model writes."""

import csv
import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from implicitce import ImplicitCE, Input
from implicitce.cli import app

FORMULA = '=HYPERLINK("http://example.com")'
SETTINGS = """
[input]
user_column = "Besucher"
item_column = "Seite"
domain_column = "Bereich"
target_domain = "app"
cut = 2024-06-01
half_life_days = 60

[model]
dimensions = 16
units = 32
epochs = 2

[evaluation]
baselines = "popularity"
"""


def invoke(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


@pytest.fixture(scope="module")
def run(tmp_path_factory, synthetic, command):
    folder, rng = tmp_path_factory.mktemp("log"), np.random.default_rng(0)
    parts = []
    for read, domain, month in ((synthetic.auxiliary, "web", 3), (synthetic.target, "app", 7)):
        rows = read.to_table().to_pandas()
        days = pd.Series(rng.integers(1, 29, len(rows))).astype(str)
        parts.append(rows.assign(weight=days + f".{month}.2024", Bereich=domain, device="phone"))
    late = parts[0].assign(weight="30.7.2024", item_id="late.example")
    log = pd.concat([*parts, late])
    log["item_id"] = log.item_id.replace(parts[1].item_id.mode()[0], FORMULA)
    log.columns = ["Besucher", "Seite", "Date", "Bereich", "device"]
    log.to_csv(folder / "log.csv", sep=";", index=False, encoding="utf-8-sig")
    names = pd.DataFrame({"item_id": [FORMULA], "name": ["<b>Favourite</b>"]})
    names.to_csv(folder / "names.csv", index=False)
    (folder / "run.toml").write_text(SETTINGS)
    given = ["--interactions", folder / "log.csv", "--item-names", folder / "names.csv"]
    done = command(
        "run", *given, "--config", folder / "run.toml", "--out", folder / "run", "--json"
    )
    assert done.returncode == 0, done.stderr
    return SimpleNamespace(
        folder=folder, out=folder / "run", log=log, answer=json.loads(done.stdout)
    )


def test_the_model_knows_each_side_of_the_cut_and_the_report_shows_names(run):
    model = ImplicitCE.load(run.out)
    assert set(model.catalogue.ids) <= set(run.log.Seite[run.log.Bereich == "app"])
    assert "late.example" not in model.scorer.input_ids
    assert run.answer["status"] == "pushed"
    assert (run.out / "serving" / str(run.answer["version"])).is_dir()
    assert run.answer["metrics"] == json.loads((run.out / "metrics.json").read_text())
    page = (run.out / "report.html").read_text()
    assert "&lt;b&gt;Favourite&lt;/b&gt;" in page
    assert "HYPERLINK" not in page


def test_later_commands_read_as_the_run_did_and_write_no_formula(run):
    # Newcomers come after the cut.
    new = run.log[run.log.Besucher.isin(run.log.Besucher.unique()[:20])]
    new = new.assign(Date=new.Date.str.replace("2024", "2025"))
    new.to_parquet(run.folder / "new.parquet")
    asked = ["recommend", "--model", run.out, "--auxiliary", run.folder / "new.parquet", "-k", 999]
    invoke(*asked, "--item-names", run.folder / "names.csv", "--out", run.folder / "top.csv")
    with (run.folder / "top.csv").open(newline="") as file:
        written = list(csv.DictReader(file))
    columns = {"user_column": "Besucher", "item_column": "Seite"}
    history = Input(new[new.Bereich == "web"], half_life_days=60, **columns)
    expected = ImplicitCE.load(run.out).recommend(history, k=999)
    assert [float(row["score"]) for row in written] == pytest.approx(list(expected.score), abs=1e-5)
    named = {(row["item_id"], row["name"]) for row in written if row["name"]}
    assert named == {(f"'{FORMULA}", "<b>Favourite</b>")}
    invoke(*asked, "--exclude", run.folder / "top.csv", "--out", run.folder / "rest.parquet")
    assert pd.read_parquet(run.folder / "rest.parquet").empty


def test_block_and_rollback_answer_scripts(run):
    blocked = json.loads(invoke("block", "--out", run.out, FORMULA, "--json"))
    assert (blocked["added"], blocked["is_new"]) == ([FORMULA], True)
    assert json.loads(invoke("block", "--out", run.out, "--list", "--json")) == {
        "listed": [FORMULA]
    }
    versions = json.loads(invoke("rollback", "--out", run.out, "--list", "--json"))["versions"]
    assert [one["version"] for one in versions] == [blocked["version"], run.answer["version"]]
    assert versions[0]["provenance"]["settings"]["input"]["cut"] == "2024-06-01"
