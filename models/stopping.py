"""Run epochs until validation users stop gaining, with checkpoints on the way."""

from typing import Any

from pydantic import BaseModel

from implicitce.models.checkpoint import Checkpoint
from implicitce.models.trainer import Trainer
from implicitce.models.training_log import Epoch
from implicitce.models.validation import ValidationScores

_MIN_GAIN = 0.001  # of the best correlation so far; a smaller gain does not renew patience


class Course(BaseModel):
    """Epochs are counted from 1."""

    epochs: list[Epoch] = []
    best: float = -2
    best_epoch: int = 0
    last_gain: int = 0
    resumed_after: int = 0
    random_state: dict[str, Any] = {}


def train_and_stop(trainer: Trainer, most: int, checkpoint: Checkpoint | None) -> Course:
    """Leaves the trainer at its best epoch; without validation users, at its last."""
    course, snapshot, validates = Course(), None, len(trainer.dataset.validation) > 0
    if checkpoint and (stored := checkpoint.read()):
        course, snapshot = Course.model_validate_json(stored[0]), stored[1]
        course.resumed_after = course.best_epoch
        trainer.rng.bit_generator.state = course.random_state
        trainer.restore([part.copy() for part in snapshot])
    patience = trainer.settings.patience if validates else most
    while len(course.epochs) < min(most, course.last_gain + patience):
        number = len(course.epochs) + 1
        loss = trainer.epoch(f"Epoch {number}")
        correlation = ValidationScores(trainer).correlation() if validates else None
        course.epochs.append(Epoch(loss=loss, validation_correlation=correlation))
        if correlation is not None:
            if correlation > course.best + _MIN_GAIN * abs(course.best):
                course.last_gain = number
            if correlation <= course.best:
                continue
            course.best, snapshot = correlation, None  # or two would be held at once
            snapshot = [part.copy() for part in trainer.state()]
        course.best_epoch = number
        if checkpoint and checkpoint.is_due:
            course.random_state = dict(trainer.rng.bit_generator.state)
            checkpoint.write(course.model_dump_json(), trainer.state())
    if validates and snapshot:
        trainer.restore(snapshot)
    return course
