import json
import subprocess
import sys

from implicitce.models.baselines.registry import BASELINES

QUICK = ("dimensions=16", "units=32", "epochs=3", "max_trials=1", "max_work=0", "trials=2")


def test_it_runs_every_baseline_without_tfx_and_spares_a_runs_report(tmp_path, files):
    (tmp_path / "serving").mkdir()
    without_tfx = "import sys; sys.modules['tfx'] = None; from implicitce.cli import main; main()"
    arguments = ["--auxiliary", files.auxiliary, "--target", files.target, "--out", tmp_path]
    arguments += [f"--set={assignment}" for assignment in QUICK]
    result = subprocess.run(
        [sys.executable, "-c", without_tfx, "compare", *arguments],
        capture_output=True,
        text=True,
        cwd=tmp_path,
    )
    assert (result.returncode, result.stderr) == (0, "")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["compare", "serving"]
    record = json.loads((tmp_path / "compare/metrics.json").read_text())
    page = (tmp_path / "compare/report.html").read_text()
    assert list(record["comparison"]["left_out"]) == ["repeat own items"]
    assert (len(record["comparison"]["rows"]), len(record["tuning"])) == (len(BASELINES) + 1, 2)
    for row in record["comparison"]["rows"][1:]:
        gain = f"{row['gain']['ndcg@10']['mean']:+.4f}"
        assert all(row["name"] in text and gain in text for text in (result.stdout, page))


def test_bad_input_is_refused_and_nothing_is_written(tmp_path, files, refusal):
    compare = ["compare", "--auxiliary", files.auxiliary, "--target", files.target, "--out"]
    assert "is a file" in refusal(*compare, files.target)
    assert "some of: popularity" in refusal(*compare, tmp_path / "out", "--set", "baselines=knn")
    no_validation = ["--set", "trials=2", "--set", "validation_share=0"]
    assert "needs validation users" in refusal(*compare, tmp_path / "out", *no_validation)
    assert not list(tmp_path.iterdir())
