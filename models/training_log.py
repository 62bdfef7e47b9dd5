"""What a training did, as it is stored with the model and shown in the report."""

from pydantic import BaseModel

from implicitce.models.descent import Descent


class Epoch(BaseModel):
    loss: float
    validation_correlation: float | None  # None without validation users


class TrainingLog(BaseModel):
    epochs: list[Epoch]
    best_epoch: int  # counted from 1; 0 if there was none
    link_exponents: dict[str, list[float]] = {}  # for each kind of link that was kept
    seconds: float
    users: int = 0
    resumed_after: int = 0  # the epoch of the checkpoint that it went on from
    descent: Descent | None = None  # None for a model with no predecessor
