"""The comparison with the served model, for a terminal."""

from rich.table import Table

from implicitce.evaluation.served import ServedComparison
from implicitce.evaluation.table import gain_cell, ruled_table


def slice_table(served: ServedComparison) -> Table:
    table = ruled_table(
        ["Users", "This model", f"Version {served.version}", "Gain"], [served.caption]
    )
    table.columns[0].header = "History length"
    for one in served.rows:
        means = f"{one.ours:.4f}", f"{one.served:.4f}"
        table.add_row(one.history, f"{one.users:,}", *means, gain_cell(one.gain))
    return table
