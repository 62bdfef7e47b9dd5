import io
import os

import pytest
from rich.console import Console

from implicitce.cli.terminal import Crash, logging_to, progress_bar


def test_native_output_goes_to_the_log_and_a_crash_names_it(tmp_path, capfd):
    log = tmp_path / "run.log"

    def crash():
        with logging_to(log) as console:
            os.write(2, b"from C++\n")
            console.print("for [the] user")
            raise RuntimeError("broken")

    with pytest.raises(Crash, match=f"RuntimeError: broken\n.* {log}"):
        crash()
    os.write(2, b"afterwards")
    assert capfd.readouterr() == ("for [the] user\n", "afterwards")
    assert all(text in log.read_text() for text in ("from C++", "Traceback"))


def test_the_bar_is_drawn_on_a_terminal_only(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    for on_terminal in (True, False):
        screen = io.StringIO()
        with progress_bar(Console(file=screen, force_terminal=on_terminal)) as draw:
            draw("Loading", 0, 0)
            draw("Epoch 1", 1, 4)
        assert ("Epoch 1" in screen.getvalue()) == on_terminal
