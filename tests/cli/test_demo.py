import json
import re

from implicitce.pipeline import settings

# The model is the demo's own. Only what it is compared with is cut short.
FEWER_RIVALS = ["baselines=popularity", "folds=4", "fits=1"]


def test_the_demo_serves_accounts_on_each_newcomers_topic(tmp_path, in_process, monkeypatch):
    load = settings.load_settings
    monkeypatch.setattr(settings, "load_settings", lambda _, own: load(None, own + FEWER_RIVALS))
    monkeypatch.chdir(tmp_path)
    result = in_process("demo")
    assert (result.returncode, result.stderr) == (0, "")
    assert "127.0.0.1" in result.stdout
    answers = result.stdout.split("A newcomer who visited ")[1:]
    assert len(answers) == 2
    for answer in answers:
        assert re.findall(r"@([a-z]+)_", answer).count(answer.partition("-")[0]) >= 4
        topic, percent = re.search(r"Topics: (\w+) (\d+)%", answer).groups()
        assert (topic, int(percent) > 60) == (answer.partition("-")[0], True)
    assert result.stdout.endswith("Report: runs/demo/report.html\n")
    out = tmp_path / "runs/demo"
    table = json.loads((out / "metrics.json").read_text())["topics"]["table"]
    assert len(table["positives"]) == 16
    for shown in (result.stdout, (out / "report.html").read_text()):
        assert f"Scored {table['users']} of the 3,600 labelled users" in shown
