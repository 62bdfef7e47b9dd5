"""Whole runs of `implicitce run` with default settings, and how each stage grows with the data."""

import shutil
from pathlib import Path

from page import VERDICT, Bar, gigabytes, table, times
from twitter_shape import twitter_files
from watching import Cost, Watched, watch
from workspace import PROGRAM, Workspace

from implicitce.cli.status import KEPT_BACK

TWITTER_MINUTES = Bar(30, "min", goal=10, is_ceiling=True)
TWITTER_MEMORY = Bar(12, "GB", is_ceiling=True)
DBLP_SECONDS = Bar(90, "s", goal=45, is_ceiling=True)
GROWTH = Bar(12, "x", is_ceiling=True)


def on_dblp(work: Workspace) -> str:
    run = _run(work.public_files("dblp"), work.folder() / "dblp")
    seconds, peak = run.whole
    longest = sorted(run.stages.items(), key=lambda stage: -stage[1].seconds)[:4]
    stages = ", ".join(f"{name} {cost.seconds:.0f} s" for name, cost in longest)
    row = ["`dblp`", stages, f"{seconds:.0f} s", gigabytes(peak), *DBLP_SECONDS.cells(seconds)]
    header = ["Data", "Longest stages", "Time", "Peak memory", *VERDICT]
    return table(header, [row], labels=2) + _if_kept_back(run, "The run")


def at_twitter_shape(work: Workspace) -> str:
    tenth, full = (_run(twitter_files(work, s), work.folder(s) / "run") for s in (0.1, 1))
    minutes, peak = full.whole.seconds / 60, full.whole.peak_bytes
    totals = [
        ["Time", f"{minutes:.1f} min", *TWITTER_MINUTES.cells(minutes)],
        ["Peak memory", gigabytes(peak), *TWITTER_MEMORY.cells(peak / 1e9)],
    ]
    stages = [
        _growth(name, tenth.stages[name], cost)
        for name, cost in full.stages.items()
        if name in tenth.stages
    ]
    header = ["Stage", "Time, a tenth", "Full", "Growth", "Memory, a tenth", "Full", "Growth"]
    return (
        table(["Twitter shape", "Measured", *VERDICT], totals)
        + "\n\n"
        + table(
            [*header, f"At most {GROWTH.bar} x"],
            [*stages, _growth("**Whole run**", tenth.whole, full.whole)],
        )
        + _if_kept_back(tenth, "The run on a tenth")
        + _if_kept_back(full, "The full run")
    )


def _run(files: list[Path], out: Path) -> Watched:
    shutil.rmtree(out, ignore_errors=True)  # or the stages would come from its cache
    command = [PROGRAM, "run", f"--auxiliary={files[0]}", f"--target={files[1]}", f"--out={out}"]
    return watch(command, statuses=(0, KEPT_BACK))


def _growth(name: str, tenth: Cost, full: Cost) -> list[str]:
    slower, larger = full.seconds / tenth.seconds, full.peak_bytes / max(tenth.peak_bytes, 1)
    return [
        name,
        *(f"{tenth.seconds:.1f} s", f"{full.seconds:.1f} s", times(slower)),
        *(gigabytes(tenth.peak_bytes), gigabytes(full.peak_bytes), times(larger)),
        GROWTH.verdict(max(slower, larger)),
    ]


def _if_kept_back(run: Watched, which: str) -> str:
    return f"\n\n**{which} pushed nothing: a gate kept its model back.**" if run.status else ""
