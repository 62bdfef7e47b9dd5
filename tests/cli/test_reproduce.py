import json


def test_a_table_on_synthetic_data_is_printed_and_written(in_process, tmp_path):
    result = in_process("reproduce", "table1", "--out", tmp_path, "--only", "SVD")
    assert result.returncode == 0, result.stderr
    assert "synthetic, since no files were given" in result.stdout
    assert (tmp_path / "table1.md").read_text() in result.stdout
    (row,) = json.loads((tmp_path / "table1.json").read_text())["rows"]
    assert row["settings"]["auxiliary_weighting"] == row["settings"]["target_weighting"] == "raw"
    assert f"{row['metrics']['correlation']['mean']:.3f} ±" in result.stdout


def test_bad_arguments_are_named(refusal, files, tmp_path):
    assert "choose from figure2" in refusal("reproduce", "table9", "--out", tmp_path)
    assert "give both" in refusal("reproduce", "--out", tmp_path, "--target", files.target)
    assert "cannot write" in refusal("reproduce", "figure3", "--out", files.target)
    both = ["--out", tmp_path, "--auxiliary", files.auxiliary, "--target", files.target]
    assert "table3 needs --labels" in refusal("reproduce", "table3", *both)
    assert "--labels needs" in refusal("reproduce", "--out", tmp_path, "--labels", files.target)
