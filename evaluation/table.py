"""The comparison, for a terminal."""

from collections.abc import Iterable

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
        *comparison.left_out_notes,
    ]
    table = ruled_table(TITLES.values(), notes)
    best = {metric: max(row.metrics[metric].mean for row in comparison.rows) for metric in TITLES}
    for row in comparison.rows:
        table.add_row(Text(row.name), *(_cell(row.metrics[name], best[name]) for name in TITLES))
    return table


def gain_table(comparison: Comparison) -> Table:
    """The model's paired gain over each other row: on the gate's metric, and on new items."""
    titles = [f"Gain in {TITLES[comparison.metric]}"]
    notes = [f"{comparison.model.name} less each row, ± the paired 95% interval."]
    if comparison.new_item_users:
        titles += ["NDCG@10, new items", "Gain, new items"]
        notes += [
            f"New items are those outside a user's history: {comparison.new_item_users:,} "
            "test users have some."
        ]
    table = ruled_table(titles, notes)
    table.min_width = len(notes[0])
    for row in comparison.rows:
        cells = [gain_cell(row.gain.get(comparison.metric))]
        if row.new_items:
            cells += [Text(f"{row.new_items.mean:.3f}"), gain_cell(row.new_items_gain)]
        if any(cells):
            table.add_row(Text(row.name), *cells)
    return table


def ruled_table(titles: Iterable[str], notes: list[str]) -> Table:
    table = Table(
        box=box.SIMPLE_HEAD,
        caption=Text("\n".join(notes), style="dim"),
        caption_justify="left",
        pad_edge=False,
        collapse_padding=True,
    )
    table.add_column("Model", no_wrap=True)
    for title in titles:
        table.add_column(title, justify="right")
    return table


def gain_cell(gain: Interval | None) -> Text:
    if gain is None:
        return Text()
    cell = Text.assemble((f"{gain.mean:+.4f}", ("red", "", "green")[gain.sign + 1]))
    if gain.high is not None:
        cell.append(f" ±{gain.high - gain.mean:.4f}", "dim")
    return cell


def _cell(interval: Interval, best: float) -> Text:
    cell = Text.assemble((f"{interval.mean:.3f}", "bold" if interval.mean == best else ""))
    if interval.high is not None:
        cell.append(f"\n±{interval.high - interval.mean:.3f}", "dim")
    return cell
