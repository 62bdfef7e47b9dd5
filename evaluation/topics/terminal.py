"""The topic table, for a terminal."""

from rich import box
from rich.table import Table
from rich.text import Text

from implicitce.evaluation.text import printable
from implicitce.evaluation.topics.results import TopicTable
from implicitce.metrics.intervals import Interval


def terminal_table(table: TopicTable) -> Table:
    """A row per topic, with the best mean in bold. Print `table.notes` under it."""
    drawn = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    drawn.add_column("Topic", overflow="fold")
    for title in ("Users", *(row.name for row in table.rows)):
        drawn.add_column(title, justify="right", no_wrap=True)
    for topic, positives in table.positives.items():
        cells = _cells([row.auc[topic] for row in table.rows])
        drawn.add_row(Text(printable(topic)), f"{positives:,}", *cells)
    drawn.add_section()
    drawn.add_row("Mean", "", *_cells([row.mean for row in table.rows]))
    return drawn


def _cells(intervals: list[Interval]) -> list[Text]:
    """Without leading zeros, five embeddings and a topic's name fit 80 columns."""
    best, cells = max(interval.mean for interval in intervals), []
    for interval in intervals:
        mean = f"{interval.mean:.3f}".removeprefix("0")
        cells.append(Text.assemble((mean, "bold" if interval.mean == best else "")))
        if interval.high is not None:
            cells[-1].append("±" + f"{interval.high - interval.mean:.3f}".removeprefix("0"), "dim")
    return cells
