import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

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


@contextmanager
def captured(name):
    """A file that gets what Python or C++ writes to this standard stream."""
    stream = getattr(sys, f"__{name}__")
    saved = os.dup(stream.fileno())
    with tempfile.TemporaryFile("w+") as file, mock.patch.object(sys, name, stream):
        os.dup2(file.fileno(), stream.fileno())
        try:
            yield file
        finally:
            stream.flush()
            os.dup2(saved, stream.fileno())
            os.close(saved)


@pytest.fixture(scope="session")
def in_process():
    """As `command`, but here, where TensorFlow and TFX are imported already."""

    def run(*arguments):
        argv = ["implicitce", *map(str, arguments)]
        with captured("stdout") as out, captured("stderr") as err:
            with mock.patch.object(sys, "argv", argv), pytest.raises(SystemExit) as ended:
                main()
            for stream in (sys.stdout, sys.stderr):
                stream.flush()
            for file in (out, err):
                file.seek(0)
            return subprocess.CompletedProcess(argv, ended.value.code, out.read(), err.read())

    return run


@pytest.fixture(scope="session")
def run_small(in_process):
    def run(auxiliary, target, out, *extra, through=in_process):
        inputs = ["--auxiliary", auxiliary, "--target", target]
        return through("run", *inputs, "--out", out, *SMALL, *extra)

    return run


@pytest.fixture(scope="session")
def refusal(in_process):
    """The one line with which `main` refuses these arguments."""

    def refuse(*arguments):
        result = in_process(*arguments)
        assert result.returncode == 2
        (message,) = result.stderr.splitlines()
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
def pushed(tmp_path_factory, files, run_small, command):
    """A run as a user makes it. The folder's name goes into ML Metadata's SQL."""
    out = tmp_path_factory.mktemp("runs") / """Ann's "run"; -- 100%s #1"""
    result = run_small(files.auxiliary, files.target, out, through=command)
    assert result.returncode == 0, result.stderr
    return SimpleNamespace(out=out, result=result, log=(out / "run.log").read_text())
