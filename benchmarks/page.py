"""The generated blocks of docs/performance.md."""

import os
import platform
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

VERDICT = ("Bar", "Goal", "Verdict")
NO_VERDICT = ("", "", "")


@dataclass(frozen=True)
class Bar:
    """What a figure must reach, and perhaps a goal beyond that."""

    bar: float
    unit: str
    goal: float | None = None
    is_ceiling: bool = False

    def verdict(self, figure: float) -> str:
        def reaches(mark: float) -> bool:
            return figure <= mark if self.is_ceiling else figure >= mark

        if not reaches(self.bar):
            return "**missed**"
        return "goal met" if self.goal is not None and reaches(self.goal) else "met"

    def cells(self, figure: float) -> tuple[str, str, str]:
        goal = "" if self.goal is None else f"{self.goal:g} {self.unit}"
        return f"{self.bar:g} {self.unit}", goal, self.verdict(figure)


def times(ratio: float) -> str:
    return f"{ratio:,.{0 if ratio >= 100 else 1 if ratio >= 1 else 2}f} x"


def gigabytes(count: float) -> str:
    return f"{count / 1e9:.1f} GB"


def table(header: Sequence[str], rows: Iterable[Sequence[str]], labels: int = 1) -> str:
    """The first `labels` columns hold words; the others hold figures, and are set to the right."""
    rule = "|" + "---|" * labels + "--:|" * (len(header) - labels)
    head, *body = (f"| {' | '.join(cells)} |" for cells in (header, *rows))
    return "\n".join([head, rule, *body])


def caption(part: str) -> str:
    named = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return (
        f"`make bench PARTS={part}` on {date.today()}: {len(os.sched_getaffinity(0))} cores of "
        f"{named[1] if named else platform.machine()}, with {memory / 2**30:.0f} GiB."
    )


def rewrite(page: Path, block: str, text: str) -> None:
    """Replace what stands between the block's two markers, and nothing else."""
    start, end = f"<!-- bench:{block} -->", f"<!-- /bench:{block} -->"
    before, _, rest = page.read_text("utf-8").partition(start)
    _, found, after = rest.partition(end)
    if not found:
        raise ValueError(f"{page} lacks {start} followed by {end}")
    page.write_text(f"{before}{start}\n\n{text}\n\n{end}{after}", "utf-8")
