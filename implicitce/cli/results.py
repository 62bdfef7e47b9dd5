"""What `run`, `like2vec` and `compare` print at the end."""

from typing import TYPE_CHECKING

from rich.console import Console

if TYPE_CHECKING:
    from implicitce.components.reporter import RunRecord
    from implicitce.evaluation.gate import Verdict
    from implicitce.evaluation.origin import Origin
    from implicitce.evaluation.results import Comparison


def show_comparison(console: Console, comparison: "Comparison", verdict: "Verdict") -> None:
    from implicitce.evaluation.table import comparison_table, gain_table

    console.print(comparison_table(comparison))
    console.print(gain_table(comparison))
    console.print()
    if verdict.warning:
        console.print(verdict.warning, style="bold yellow", soft_wrap=True)


def show_succession(console: Console, origin: "Origin", verdict: "Verdict") -> None:
    from implicitce.evaluation.report.slices import slice_table

    if verdict.served and verdict.served.slices:
        console.print(slice_table(verdict.served), "")
    console.print(*origin.notes, sep="\n", soft_wrap=True)


def show_run(console: Console, record: "RunRecord") -> None:
    from implicitce.evaluation.topics.terminal import terminal_table

    if record.topics and record.topics.table:
        console.print(terminal_table(record.topics.table))
        for note in record.topics.table.notes:
            console.print(note, soft_wrap=True)
        console.print()
    show_comparison(console, record.comparison, record.verdict)
    if record.topics and record.topics.obstacle:
        console.print(record.topics.obstacle, style="bold yellow", soft_wrap=True)
    show_succession(console, record.origin, record.verdict)
