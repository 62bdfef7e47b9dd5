"""The geometry of the report's figures. The templates draw them, so CSS can colour them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from matplotlib.ticker import MaxNLocator

from implicitce.evaluation.report.showcase import MapItem
from implicitce.metrics.intervals import Interval

_LABELS = 14
_LABEL_LETTERS = 22
_LABEL_ROOM = (0.4, 0.09)  # of the map's width and height, at phone width


@dataclass(frozen=True)
class Axis:
    ticks: list[float]

    @classmethod
    def covering(cls, intervals: Iterable[Interval], zero: bool) -> "Axis":
        ends = [
            end for one in intervals for end in (one.mean, one.low, one.high) if end is not None
        ]
        ends += [0] * zero
        ticks = MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(*_apart(min(ends), max(ends)))
        return cls([round(float(tick), 10) + 0.0 for tick in ticks])

    def at(self, value: float) -> float:
        """Per cent of the way along."""
        return round(100 * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 2)


@dataclass(frozen=True)
class Lines:
    """Series over the same evenly spaced labels."""

    series: Mapping[str, Mapping[str, Interval]]
    axis: Axis
    places: dict[str, float]  # per cent of the width
    marked: list[str]  # the labels that there is room to print

    @classmethod
    def of(cls, series: Mapping[str, Mapping[str, Interval]], zero: bool) -> "Lines | None":
        if not (labels := list(next(iter(series.values())))):
            return None
        axis = Axis.covering((one for line in series.values() for one in line.values()), zero)
        places = {label: round(100 * (n + 0.5) / len(labels), 2) for n, label in enumerate(labels)}
        return cls(series, axis, places, labels[:: -(-len(labels) // 8)])


def curve(name: str, values: Sequence[float | None]) -> Lines | None:
    points = {
        str(epoch): Interval(mean=value, low=None, high=None)
        for epoch, value in enumerate(values, 1)
        if value is not None
    }
    return Lines.of({name: points}, zero=False)


def map_labels(items: Sequence[MapItem]) -> list[tuple[MapItem, str]]:
    """The most popular items whose labels leave each other room."""
    width, height = _LABEL_ROOM
    chosen: list[MapItem] = []
    for item in items:
        apart = (abs(item.x - one.x) > width or abs(item.y - one.y) > height for one in chosen)
        if len(chosen) < _LABELS and all(apart):
            chosen.append(item)
    return [(item, _shortened(item.id)) for item in chosen]


def _shortened(text: str) -> str:
    return text if len(text) <= _LABEL_LETTERS else f"{text[: _LABEL_LETTERS - 1]}…"


def _apart(low: float, high: float) -> tuple[float, float]:
    return (low, high) if high - low > 1e-6 else (low, low + max(0.1, abs(low)))
