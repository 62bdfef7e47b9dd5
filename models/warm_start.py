"""Whether a training may go on from an earlier model."""

from dataclasses import dataclass

import numpy as np

from implicitce.interactions.dataset import Dataset
from implicitce.models.descent import Descent, RetrainingSettings
from implicitce.models.scoring import Scorer
from implicitce.models.settings import ModelSettings
from implicitce.models.training_log import TrainingLog

_MAX_CHANGE = 2.0  # in users, as a factor, since the last run from scratch
_MIN_SHARED = 0.5  # of the interactions, in each domain


@dataclass(frozen=True)
class Parent:
    scorer: Scorer
    training: TrainingLog

    def why_cold(
        self, dataset: Dataset, settings: ModelSettings, retraining: RetrainingSettings
    ) -> str | None:
        """A warm start repeats the parent's choices, so they must still fit."""
        theirs, line = self.scorer.settings.model_dump(), self._line
        if changed := [name for name, value in settings if value != theirs[name]]:
            return f"settings changed: {', '.join(changed)}"
        if not settings.epochs:
            return "epochs = 0 leaves no training to go on with"
        if line.warm_starts >= retraining.warm_starts:
            return f"warm_starts allows {retraining.warm_starts} in a row"
        if not (before := line.cold_users):
            return "the earlier model does not record how many users it had"
        if not 1 / _MAX_CHANGE <= (users := len(dataset.users)) / before <= _MAX_CHANGE:
            return f"users went from {before:,} to {users:,} since the last run from scratch"
        for side, items, known in (
            ("auxiliary", dataset.auxiliary_items, self.scorer.input_ids),
            ("target", dataset.target_items, self.scorer.item_ids),
        ):
            positions = items.positions(known)
            shared = items.user_counts[positions[positions >= 0]].sum()
            if shared < _MIN_SHARED * np.sum(items.user_counts):
                return f"most {side} interactions are with items that the earlier model lacks"
        return None

    def warm_epochs(self, retraining: RetrainingSettings) -> int:
        return max(round(retraining.warm_share * self._line.cold_epochs), 1)

    def continued(self, descent: Descent, why_cold: str | None, log: TrainingLog) -> Descent:
        """`descent`, with what the training that wrote `log` adds to the line."""
        line = _from_scratch(log) if why_cold else self._line
        return descent.model_copy(
            update={
                "why_cold": why_cold,
                "warm_starts": 0 if why_cold else line.warm_starts + 1,
                "cold_users": line.cold_users,
                "cold_epochs": line.cold_epochs,
            }
        )

    @property
    def _line(self) -> Descent:
        return self.training.descent or _from_scratch(self.training)


def _from_scratch(log: TrainingLog) -> Descent:
    return Descent(parent_space="", cold_users=log.users, cold_epochs=len(log.epochs))
