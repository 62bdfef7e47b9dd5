"""The outcome of a comparison, as it is stored and shown."""

from pydantic import BaseModel, JsonValue

from implicitce.metrics.intervals import Interval
from implicitce.metrics.names import Metric

POPULARITY = "popularity"


class Row(BaseModel):
    """One model on the test users. Only baselines have `trials` and `gain`."""

    name: str
    metrics: dict[Metric, Interval]
    settings: dict[str, JsonValue] = {}
    trials: int | None = None
    gain: dict[Metric, Interval] = {}  # paired: the model under test less this baseline


class Comparison(BaseModel):
    rows: list[Row]  # the model under test first
    users: int
    unseen_share: float  # of test rows, whose item is outside the catalogue
    left_out: dict[str, str] = {}  # baseline -> why

    @property
    def model(self) -> Row:
        return self.rows[0]

    @property
    def baselines(self) -> dict[str, Row]:
        return {row.name: row for row in self.rows[1:]}
