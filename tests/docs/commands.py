"""`implicitce` lines, in this process, so that TensorFlow is imported once."""

import sys
from unittest import mock

import pytest
import typer

from implicitce.cli import app, main
from implicitce.pipeline.settings import Like2VecRunSettings, RunSettings, load_as

QUICK_MODEL = ("dimensions=16", "units=32", "epochs=3", "baselines=popularity")
QUICK = {
    "run": (*QUICK_MODEL, "topics.embeddings=none", "topics.folds=4"),
    "compare": QUICK_MODEL,
    "topics": ("embeddings=svd", "folds=4", "fits=1"),
}
NEEDS_HOURS_OR_A_CLUSTER = {"reproduce", "worker", "submit", "--runner"}
WRITES_TO_THE_USERS_SHELL = {"--install-completion", "--show-completion"}


class _ReachedTheGraph(BaseException):
    """Not an `Exception`, which the command would report as a crash."""


def call(arguments):
    """Quick settings go before the page's own, which therefore win."""
    name, *rest = arguments
    quick = [f"--set={setting}" for setting in QUICK.get(name, ())]
    with (
        mock.patch.object(sys, "argv", ["implicitce", name, *quick, *rest]),
        pytest.raises(SystemExit) as stopped,
    ):
        main()
    assert not stopped.value.code, f"exit status {stopped.value.code}"


def call_up_to_the_graph(arguments):
    """A pipeline checks its settings, its input and its folder; any other command runs in full."""
    with mock.patch("implicitce.pipeline.local.run_graph", side_effect=_ReachedTheGraph):
        try:
            call(arguments)
        except _ReachedTheGraph:
            return


def can_run(arguments):
    return not {*arguments} & (NEEDS_HOURS_OR_A_CLUSTER | WRITES_TO_THE_USERS_SHELL)


def parse(arguments):
    """Hold a line against the command's options and settings, and do nothing."""
    command, name, rest = typer.main.get_command(app), "implicitce", list(arguments)
    while hasattr(command, "commands"):
        name = rest.pop(0)
        if name.startswith("-"):  # parsing such an option would carry it out
            assert any(name in option.opts for option in command.params), f"no option {name}"
            return
        assert name in command.commands, f"no command {name}"
        command = command.commands[name]
    given = command.make_context(name, rest).params
    kind = Like2VecRunSettings if "like2vec" in (name, given.get("model")) else RunSettings
    load_as(kind, None, given.get("assignments") or ())
