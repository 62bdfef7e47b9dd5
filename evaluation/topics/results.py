"""The topic table, as it is stored and reported."""

from pydantic import BaseModel, JsonValue

from implicitce.evaluation.text import printable
from implicitce.metrics.intervals import Interval

OURS = "ImplicitCE"


class EmbeddingRow(BaseModel):
    name: str
    dimensions: int
    auc: dict[str, Interval]  # by topic, over the folds
    mean: Interval  # over the topics
    gain: Interval | None = None  # of the model over this row, paired by fold
    settings: dict[str, JsonValue] = {}
    trials: int = 0


class TopicTable(BaseModel):
    users: int  # scored
    labelled: int  # in the labels
    folds: int
    min_positives: int
    positives: dict[str, int]  # of each scored topic
    skipped: dict[str, int]  # positives of each topic with too few positives or negatives
    rows: list[EmbeddingRow]  # the model's first
    left_out: dict[str, str] = {}  # why a baseline has no row

    @property
    def model(self) -> EmbeddingRow:
        return self.rows[0]

    @property
    def best_baseline(self) -> EmbeddingRow | None:
        return max(self.rows[1:], key=lambda row: row.mean.mean, default=None)

    @property
    def error_ratio(self) -> float | None:
        """The model's 1 - mean AUC over the best baseline's, if there is one that errs."""
        best = self.best_baseline
        if best is None or best.mean.mean == 1:
            return None
        return (1 - self.model.mean.mean) / (1 - best.mean.mean)

    @property
    def notes(self) -> list[str]:
        """What a reader must know beside the figures."""
        notes = [
            f"Scored {self.users:,} of the {self.labelled:,} labelled users: only those with a "
            "history whose target rows the model never trained on can be. "
            f"ROC-AUC over {self.folds} folds, ± the 95% interval."
        ]
        if self.best_baseline and self.error_ratio is not None:
            notes.append(
                f"The model's error (1 - mean AUC) is {self.error_ratio:.2f} times that of the "
                f"best baseline, {self.best_baseline.name}."
            )
        if self.skipped:
            names = ", ".join(f"{printable(name)} ({n:,})" for name, n in self.skipped.items())
            notes.append(
                f"Skipped for fewer than {self.min_positives} positives or negatives, "
                f"with their positives: {names}."
            )
        if untuned := [row.name for row in self.rows[1:] if not row.trials]:
            notes.append(f"Not tuned, since too few other users have labels: {', '.join(untuned)}.")
        return notes + [f"Left out {name}: {why}." for name, why in self.left_out.items()]
