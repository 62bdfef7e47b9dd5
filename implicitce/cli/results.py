"""What `run` and `compare` both print at the end."""

from typing import TYPE_CHECKING

from rich.console import Console

if TYPE_CHECKING:
    from implicitce.evaluation.gate import Verdict
    from implicitce.evaluation.results import Comparison


def show_comparison(console: Console, comparison: "Comparison", verdict: "Verdict") -> None:
    from implicitce.evaluation.table import comparison_table, gain_table

    console.print(comparison_table(comparison))
    console.print(gain_table(comparison))
    console.print()
    if verdict.warning:
        console.print(verdict.warning, style="bold yellow", soft_wrap=True)
