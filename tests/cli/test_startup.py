"""What a command has imported by the time it ends."""

import os
import subprocess
import sys

import pytest
import typer

from implicitce.cli import app

TENSORFLOW = {"apache_beam", "keras", "tensorflow", "tfx"}
SLOW_FOR_HELP = TENSORFLOW | {"numpy", "pyarrow", "rich"}
SCRIPT = """
import sys
from implicitce.cli import main

for line in sys.argv[1:]:
    sys.argv[1:] = line.split()
    try:
        main()
    except SystemExit as stop:
        print("status", stop.code)
print(*sys.modules)
"""


def after(lines, folder):
    """Each command line's exit status, and the modules that all of them loaded."""
    command = [sys.executable, "-c", SCRIPT, *lines]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    *output, modules = done.stdout.splitlines()
    statuses = [int(line.split()[1]) for line in output if line.startswith("status ")]
    return statuses, set(modules.split())


def test_the_list_of_commands_loads_no_large_library(tmp_path):
    statuses, modules = after(["--help"], tmp_path)
    assert statuses == [0]
    assert not modules & {*SLOW_FOR_HELP, "pydantic"}


def test_a_commands_help_loads_only_the_pydantic_that_typer_parses_with(tmp_path):
    names = [*typer.main.get_command(app).commands, "kubeflow compile", "kubeflow submit"]
    statuses, modules = after([f"{name} --help" for name in names], tmp_path)
    assert statuses == [0] * len(names)
    assert not modules & SLOW_FOR_HELP


@pytest.mark.parametrize(
    "lines",
    [
        [
            "run --auxiliary bad.csv --target bad.csv --out out",
            "compare --auxiliary bad.csv --target bad.csv",
            "like2vec --interactions bad.csv --out out",
            "recommend --model absent --auxiliary bad.csv --out best.csv",
            "embed --model absent --items --out items.csv",
            "topics --model absent --auxiliary bad.csv --labels bad.csv",
            "block --out absent item",
            "rollback --out absent",
        ],
        [
            "run --auxiliary bad.csv --target bad.csv --out out --set epochs=-1",
            "compare --auxiliary bad.csv --target bad.csv --set nothing=1",
            "like2vec --interactions bad.csv --out out --set nothing=1",
            "kubeflow compile spec.yaml --image image --set nothing=1",
            "serve --port none",
        ],
    ],
    ids=["input", "settings"],
)
def test_refusals_need_no_tensorflow(lines, tmp_path):
    (tmp_path / "bad.csv").write_text("not,the,header\n")
    statuses, modules = after(lines, tmp_path)
    assert statuses == [2] * len(lines)
    assert not modules & TENSORFLOW


NOISY_IMPORT = f"""
import os, sys
from implicitce.cli import main

def speak_and_stop(event, arguments):
    if event == "import" and arguments[0] in {TENSORFLOW}:
        os.write(2, b"Unable to register cuFFT factory")
        os._exit(42)

sys.addaudithook(speak_and_stop)
main()
"""


@pytest.mark.parametrize(
    "line",
    [
        "embed --model MODEL --items --out items.csv",
        "embed --model MODEL --auxiliary VISITS --out users.csv",
        "topics --model MODEL --auxiliary VISITS --labels labels.csv",
        "like2vec --interactions VISITS --out out",
        "demo",
    ],
)
def test_what_tensorflow_says_on_import_stays_off_the_terminal(line, tmp_path, pushed, files):
    """For the commands that are otherwise tested in a process that has imported it."""
    (tmp_path / "labels.csv").write_text("user_id,topic\nuser0001,jazz\n")
    paths = {"MODEL": pushed.out, "VISITS": files.auxiliary}
    command = [sys.executable, "-c", NOISY_IMPORT, *(paths.get(one, one) for one in line.split())]
    options = {"cwd": tmp_path, "env": os.environ | {"TMPDIR": str(tmp_path)}}
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert (done.returncode, done.stderr) == (42, "")
