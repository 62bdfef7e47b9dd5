import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pyarrow.csv
import pytest

from implicitce.cli import main

SMALL = [
    f"--set={one}" for one in ("dimensions=16", "units=32", "epochs=3", "baselines=popularity")
]


@pytest.fixture(scope="session")
def command():
    """The installed command, in a process of its own."""

    def run(*arguments, **options):
        program = Path(sys.executable).with_name("implicitce")
        return subprocess.run([program, *arguments], capture_output=True, text=True, **options)

    return run


@pytest.fixture(scope="session")
def run_small(command):
    def run(auxiliary, target, out):
        return command("run", "--auxiliary", auxiliary, "--target", target, "--out", out, *SMALL)

    return run


@pytest.fixture
def refusal(monkeypatch, capsys):
    """The one line with which `main` refuses these arguments."""

    def refuse(*arguments):
        monkeypatch.setattr(sys, "argv", ["implicitce", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        assert stopped.value.code == 2
        (message,) = capsys.readouterr().err.splitlines()
        return message

    return refuse


@pytest.fixture(scope="session")
def files(tmp_path_factory, synthetic):
    folder = tmp_path_factory.mktemp("files")
    files = SimpleNamespace(auxiliary=folder / "visits.csv", target=folder / "follows.csv")
    pyarrow.csv.write_csv(synthetic.auxiliary.to_table(), files.auxiliary)
    pyarrow.csv.write_csv(synthetic.target.to_table(), files.target)
    return files


@pytest.fixture(scope="session")
def pushed(tmp_path_factory, files, run_small):
    out = tmp_path_factory.mktemp("runs") / "a run"
    result = run_small(files.auxiliary, files.target, out)
    assert result.returncode == 0, result.stderr
    return SimpleNamespace(out=out, result=result)
