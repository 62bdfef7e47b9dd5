"""The geometry of the report's figures. The templates draw them, so CSS can colour them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from matplotlib.ticker import MaxNLocator

from implicitce.evaluation.report.showcase import MapItem
from implicitce.metrics.intervals import Interval

_LABELS = 24
_LABEL_LETTERS = 22
_LETTER, _LINE = 0.03, 0.07  # of the map's width and height, at phone width


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: list[float]

    @classmethod
    def covering(cls, intervals: Iterable[Interval], zero: bool) -> "Axis":
        ends = [end for one in intervals for end in _ends(one)] + [0] * zero
        low, high = min(ends), max(ends)
        margin = (high - low) / 20 if high - low > 1e-6 else 0.1
        low, high = low - margin, high + margin
        ticks = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, high)
        return cls(low, high, [round(float(t), 10) + 0.0 for t in ticks if low <= t <= high])

    def at(self, value: float) -> float:
        """Per cent of the way along."""
        return round(100 * (value - self.low) / (self.high - self.low), 2)


def gain_axis(gains: Sequence[Interval]) -> Axis:
    """Leaves off one gain that would squeeze the close contests against zero."""
    *others, largest = sorted(gains, key=lambda gain: gain.mean)
    reach = max((abs(end) for gain in others for end in _ends(gain)), default=0)
    dwarfs = len(others) > 1 and min(_ends(largest)) > 2 * reach > 1e-3
    return Axis.covering(others if dwarfs else gains, zero=True)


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


@dataclass(frozen=True)
class Label:
    item: MapItem
    text: str
    anchor: str  # SVG's text-anchor, which keeps the text inside the map
    left: float
    right: float

    @classmethod
    def of(cls, item: MapItem) -> "Label":
        text = _shortened(item.id)
        width = _LETTER * (len(text) + 2)
        anchor = "start" if item.x < width / 2 else "end" if item.x > 1 - width / 2 else "middle"
        left = item.x - width * {"start": 0, "middle": 0.5, "end": 1}[anchor]
        return cls(item, text, anchor, left, left + width)

    def touches(self, other: "Label") -> bool:
        level = abs(self.item.y - other.item.y) < _LINE
        return level and self.left < other.right and other.left < self.right


def map_labels(items: Sequence[MapItem]) -> list[Label]:
    """For the most popular items whose labels leave each other room."""
    chosen: list[Label] = []
    for label in map(Label.of, items):
        if len(chosen) < _LABELS and not any(map(label.touches, chosen)):
            chosen.append(label)
    return chosen


def _shortened(text: str) -> str:
    return text if len(text) <= _LABEL_LETTERS else f"{text[: _LABEL_LETTERS - 1]}…"


def _ends(interval: Interval) -> list[float]:
    return [end for end in (interval.low, interval.mean, interval.high) if end is not None]
