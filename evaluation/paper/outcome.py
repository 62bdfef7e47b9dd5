"""What an experiment hands back, and how it is written down."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from matplotlib.figure import Figure
from pydantic_core import to_json

from implicitce.metrics.intervals import Interval


@dataclass(frozen=True)
class Outcome:
    title: str
    paragraphs: list[str]  # Markdown
    results: object  # for the JSON file
    figure: Figure | None = None

    @property
    def markdown(self) -> str:
        return "\n\n".join([f"## {self.title}", *self.paragraphs]) + "\n"

    def write(self, folder: Path, name: str) -> None:
        (folder / f"{name}.json").write_bytes(to_json(self.results, indent=1, inf_nan_mode="null"))
        (folder / f"{name}.md").write_text(self.markdown, encoding="utf-8")
        if self.figure:
            self.figure.savefig(folder / f"{name}.png", dpi=90)


def markdown_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Padded, so that it reads as well in a terminal."""
    widths = [max(3, *map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = [header, ["-" * width for width in widths], *rows]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def with_margin(interval: Interval, style: str = ".3f", scale: float = 1) -> str:
    """`0.617 ± 0.005`. A `+` in the style signs the mean."""
    mean = format(scale * interval.mean, style)
    if interval.high is None:
        return mean
    return f"{mean} ± {scale * (interval.high - interval.mean):{style.lstrip('+')}}"
