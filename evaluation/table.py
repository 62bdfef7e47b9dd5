"""The comparison, for a terminal."""

from rich import box
from rich.table import Table
from rich.text import Text

from implicitce.evaluation.results import Comparison
from implicitce.metrics.intervals import Interval
from implicitce.metrics.names import TITLES


def comparison_table(comparison: Comparison) -> Table:
    """A row per model, with each metric's best mean in bold. It fits 80 columns."""
    notes = [
        f"Means over {comparison.users:,} test user{'s' * (comparison.users != 1)}, ± the 95% "
        f"interval. {comparison.unseen_share:.1%} of their rows name an item that training "
        "never saw.",
        *(f"Left out {name}: {why}." for name, why in comparison.left_out.items()),
    ]
    table = Table(
        box=box.SIMPLE_HEAD,
        caption=Text("\n".join(notes), style="dim"),
        caption_justify="left",
        pad_edge=False,
        collapse_padding=True,
    )
    table.add_column("Model")
    for title in TITLES.values():
        table.add_column(title, justify="right")
    best = {metric: max(row.metrics[metric].mean for row in comparison.rows) for metric in TITLES}
    for row in comparison.rows:
        table.add_row(Text(row.name), *(_cell(row.metrics[name], best[name]) for name in TITLES))
    return table


def _cell(interval: Interval, best: float) -> Text:
    cell = Text.assemble((f"{interval.mean:.3f}", "bold" if interval.mean == best else ""))
    if interval.high is not None:
        cell.append(f"\n±{interval.high - interval.mean:.3f}", "dim")
    return cell
