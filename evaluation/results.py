"""The outcome of a comparison, as it is stored and shown."""

from pydantic import BaseModel, JsonValue

from implicitce.metrics.intervals import Interval
from implicitce.metrics.names import Metric

POPULARITY = "popularity"
EMBEDDINGS_ONLY = "embeddings only"


class Row(BaseModel):
    """One model on the test users. A gain is paired: the model under test less this one."""

    name: str
    metrics: dict[Metric, Interval]
    settings: dict[str, JsonValue] = {}
    trials: int | None = None  # of a baseline's search
    gain: dict[Metric, Interval] = {}
    new_items: Interval | None = None  # NDCG@10 without the user's own history
    new_items_gain: Interval | None = None
    by_history: dict[str, Interval] = {}  # the comparison's metric, by auxiliary items
    by_popularity: dict[str, Interval] = {}  # Recall@10, by an item's users
    items_recommended: int = 0  # distinct, in the listed users' top 10


class Comparison(BaseModel):
    rows: list[Row]  # the model under test first
    metric: Metric = "ndcg@10"  # the gate's
    users: int
    new_item_users: int = 0  # with an item outside their history; 0 unless the domains share ids
    listed_users: int = 0
    catalogue_size: int = 0
    unseen_share: float  # of test rows, whose item is outside the catalogue
    left_out: dict[str, str] = {}  # baseline -> why

    @property
    def model(self) -> Row:
        return self.rows[0]

    @property
    def baselines(self) -> dict[str, Row]:
        return {row.name: row for row in self.rows[1:] if row.name != EMBEDDINGS_ONLY}

    @property
    def strongest_first(self) -> list[Row]:
        """The baselines, by the gate's metric."""
        return sorted(self.baselines.values(), key=lambda row: -row.metrics[self.metric].mean)

    @property
    def left_out_notes(self) -> list[str]:
        """A sentence for each reason."""
        names: dict[str, list[str]] = {}
        for name, why in self.left_out.items():
            names.setdefault(why, []).append(name)
        return [f"Left out {', '.join(names[why])}: {why}." for why in names]
