from pydantic import BaseModel


class Epoch(BaseModel):
    loss: float
    validation_correlation: float | None  # None without validation users


class TrainingLog(BaseModel):
    epochs: list[Epoch]
    best_epoch: int  # counted from 1
    link_exponents: dict[str, list[float]] = {}  # for each kind of link that was kept
    seconds: float
