import re


def test_the_demo_serves_accounts_on_each_newcomers_topic(tmp_path, command):
    result = command("demo", cwd=tmp_path)
    assert (result.returncode, result.stderr) == (0, "")
    assert "127.0.0.1" in result.stdout
    answers = result.stdout.split("A newcomer who visited ")[1:]
    assert len(answers) == 2
    for answer in answers:
        assert re.findall(r"@([a-z]+)_", answer).count(answer.partition("-")[0]) >= 4
    assert result.stdout.endswith("Report: runs/demo/report.html\n")
    assert (tmp_path / "runs/demo/report.html").is_file()
