import subprocess
import sys

import pytest
from watching import AFTER, BEFORE, Cost, Tree, stage_costs, watch

MEGABYTE = 2**20
# Obeys a line at a time, and answers each.
PUPPET = "import sys\nfor line in sys.stdin: exec(line); print(flush=True)"


def test_each_stage_gets_the_samples_between_its_line_and_the_one_before():
    lines = [
        (5.0, "  Ingest               2.0 s"),
        (5.25, "  SchemaGen            0.2 s"),
        (6.0, "A warning after 3.0 s"),
        (9.0, "  ANameThatFillsItUp1000.0 s"),
        (9.5, "Pushed version 1"),
    ]
    samples = [(0, 10), (2, 30), (3.5, 90), (4.5, 50), (6, 70), (8, 80), (9.5, 20)]
    assert stage_costs(lines, samples, 10) == {
        BEFORE: Cost(3, 30),
        "Ingest": Cost(2, 90),
        "SchemaGen": Cost(0.25, 50),  # too short to be sampled
        "ANameThatFillsItUp": Cost(3.75, 80),
        AFTER: Cost(1, 20),
    }
    assert stage_costs([(1, "Wrote 10 rows")], samples, 10) == {}


def test_the_runs_own_stage_lines_are_understood(capsys):
    from implicitce.cli.running import _StageList
    from implicitce.cli.terminal import plain_console

    stages = _StageList(plain_console())
    stages.started("Ingest")
    stages.finished("Ingest", cached=False)
    lines = [(1, line) for line in capsys.readouterr().out.splitlines()]
    assert list(stage_costs(lines, [], 2)) == [BEFORE, "Ingest", AFTER]


def test_memory_counts_children_and_peaks_between_samples():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", PUPPET], **pipes) as puppet:
        tree = Tree(puppet.pid)

        def megabytes_after(line):
            print(line, file=puppet.stdin, flush=True)
            puppet.stdout.readline()
            return tree.resident_bytes() / MEGABYTE

        idle = megabytes_after("from subprocess import PIPE, Popen")
        assert megabytes_after(f"b'x' * {200 * MEGABYTE}") == pytest.approx(idle + 200, abs=20)
        assert megabytes_after("pass") == pytest.approx(idle, abs=20)
        holder = f"held = b'x' * {100 * MEGABYTE}; print(flush=True); open(0).read()"
        start = f"child = Popen([sys.executable, '-c', {holder!r}], stdin=PIPE, stdout=PIPE)"
        megabytes_after(f"{start}; child.stdout.readline()")
        assert megabytes_after("pass") == pytest.approx(2 * idle + 100, abs=20)


def test_a_command_is_followed_to_its_end_and_a_failure_raises():
    command = [sys.executable, "-c", "print('  Trainer   0.0 s'); raise SystemExit(3)"]
    watched = watch(command, statuses=(0, 3))
    assert (watched.status, list(watched.stages)) == (3, [BEFORE, "Trainer", AFTER])
    assert sum(cost.seconds for cost in watched.stages.values()) == pytest.approx(watched.whole[0])
    with pytest.raises(subprocess.CalledProcessError):
        watch(command)
