"""How long the help pages take."""

import subprocess
import sys
from functools import partial

import typer
from page import NO_VERDICT, VERDICT, Bar, table
from timing import in_turns, seconds_of
from workspace import PROGRAM, Workspace

from implicitce.cli import app

HELP, BAR, ROUNDS = "`implicitce --help`", Bar(0.3, "s", is_ceiling=True), 5


def measure(work: Workspace) -> str:
    commands = {HELP: [PROGRAM, "--help"]}
    for name, command in typer.main.get_command(app).commands.items():
        if not command.hidden:
            commands[f"`implicitce {name} --help`"] = [PROGRAM, name, "--help"]
    commands["Python alone"] = [sys.executable, "-c", ""]
    run = partial(subprocess.run, stdout=subprocess.DEVNULL, check=True)
    jobs = {name: partial(seconds_of, partial(run, line)) for name, line in commands.items()}
    rows = [
        [name, f"{seconds:.2f} s", *(BAR.cells(seconds) if name == HELP else NO_VERDICT)]
        for name, seconds in in_turns(jobs, work.scaled(ROUNDS)).items()
    ]
    return table(["Command", "Time", *VERDICT], rows)
