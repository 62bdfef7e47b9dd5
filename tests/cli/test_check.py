import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from implicitce.cli import app


def check(*arguments):
    result = CliRunner().invoke(app, ["check", *map(str, arguments)], catch_exceptions=False)
    return result.exit_code, result.stdout


def survey(*arguments):
    status, printed = check(*arguments, "--json")
    return status, json.loads(printed)


def test_its_figures_are_those_of_the_files(files, tmp_path):
    visits, follows = (pd.read_csv(path, dtype=str) for path in (files.auxiliary, files.target))
    follows = follows[~follows.user_id.isin(follows.user_id.unique()[:100])]
    follows.drop(columns="weight").to_parquet(tmp_path / "follows.parquet")
    (tmp_path / "names.csv").write_text(f"item_id,name\n{follows.item_id.iloc[0]},First\n")
    (tmp_path / "topics.csv").write_text(f"user,label\n{visits.user_id[0]},jazz\nnobody,jazz\n")
    given = ["--auxiliary", files.auxiliary, "--target", tmp_path / "follows.parquet"]
    given += ["--item-names", tmp_path / "names.csv", "--labels", tmp_path / "topics.csv"]
    status, found = survey(*given)
    assert (status, found["warnings"], found["obstacle"]) == (0, [], None)
    for side, rows in (("auxiliary", visits), ("target", follows)):
        one, users, items = found["inputs"][side], rows.user_id.nunique(), rows.item_id.nunique()
        assert (one["rows"], one["users"], one["items"]) == (len(rows), users, items)
        assert one["density"] == pytest.approx(len(rows) / users / items)
        assert one["longest_history"] == rows.user_id.value_counts().max()
    overlap = found["overlap"]
    assert (overlap["both"], overlap["auxiliary_only"], overlap["target_only"]) == (1100, 100, 0)
    assert sum(overlap["split"][part] for part in ("training", "validation", "test")) == 1100
    assert found["labels"] == {"users": 2, "users_in_data": 1, "topics": {"jazz": 2}}
    assert found["named_items"] == {"auxiliary": 0, "target": 1}
    text = check(*given)[1]
    for part in ("1,100 in both domains", "each row counts 1", "minutes", "Nothing looks wrong"):
        assert part in text


@pytest.mark.parametrize(
    ("rows", "warning"),
    [
        ("ann,a,1\nAnn ,a,1\n", "'Ann ' and 'ann'"),
        ("ann,caf\u00e9,1\nann,cafe\u0301,1\n", r"'cafe\u0301' and 'caf\xe9'"),
        ("NULL,a,1\n", "'NULL' looks like a missing value"),
        ("1.23457E+18,a,1\n", "went through a float"),
        ("ann,a,1700000000\n", "more like a time"),
        ("ann,a,1\nbob,a,0\n", "only weights of 0"),
        ("".join(f"u{n},a,1\nbot,{n},1\n" for n in range(300)), "'bot' has 300 items"),
        ("ann,a,1", "the last line has no end"),
    ],
    ids=range(8),
)
def test_what_looks_wrong_in_one_file(tmp_path, rows, warning):
    (tmp_path / "a.csv").write_text("user,item,count\n" + rows)
    status, found = survey("--auxiliary", tmp_path / "a.csv")
    assert status == 0
    assert [warning in one for one in found["warnings"]] == [True]


def test_users_who_never_meet_are_explained_before_the_refusal(tmp_path):
    (tmp_path / "a.csv").write_text("user,item\n007,a\n8,a\n")
    (tmp_path / "t.csv").write_text("user,item\n7,b\n9,b\n")
    status, found = survey("--auxiliary", tmp_path / "a.csv", "--target", tmp_path / "t.csv")
    assert status == 2
    assert "no user has interactions in both" in found["obstacle"]
    assert "'007' and '7'" in found["warnings"][0]


def test_a_copy_of_one_file_on_both_sides_is_a_leak(files, tmp_path):
    (tmp_path / "copy.csv").write_bytes(files.target.read_bytes())
    _, found = survey("--auxiliary", tmp_path / "copy.csv", "--target", files.target)
    assert "100% of the target pairs are also auxiliary" in found["warnings"][0]


def test_dblps_dated_rows_cut_at_2013_give_its_target(real_data):
    _, cut = survey("--interactions", real_data / "dblp/timed.csv.gz", "--set", "cut=2013")
    _, whole = survey("--target", real_data / "dblp/target.csv.gz")
    for figure in ("pairs", "users", "items", "weights", "some_items"):
        assert cut["inputs"]["target"][figure] == whole["inputs"]["target"][figure]


def test_the_shell_completes_commands_and_options():
    def completed(line):
        words = {"COMP_WORDS": line, "COMP_CWORD": str(len(line.split()) - 1)}
        told = os.environ | words | {"_IMPLICITCE_COMPLETE": "complete_bash"}
        program = Path(sys.executable).with_name("implicitce")
        return subprocess.run(program, env=told, capture_output=True, text=True).stdout.split()

    assert completed("implicitce che") == ["check"]
    assert completed("implicitce run --aux") == ["--auxiliary"]
