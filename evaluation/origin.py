"""Where a model comes from, and whether its embeddings can stand in for the served ones."""

from pydantic import BaseModel

from implicitce.models.descent import Descent
from implicitce.models.store import Header
from implicitce.models.training_log import TrainingLog


class Origin(BaseModel):
    embedding_space: str
    descent: Descent | None  # None if no served model could be loaded when it was trained
    resumed_after: int | None  # an epoch, or 0; None for a kind that keeps no checkpoints

    @classmethod
    def of(cls, header: Header, training: TrainingLog | None = None) -> "Origin":
        return cls(
            embedding_space=header.embedding_space,
            descent=header.descent,
            resumed_after=training.resumed_after if training else None,
        )

    @property
    def notes(self) -> list[str]:
        return [f"{self._start}{self._resumption}.", f"{self._space}.", *self._drift]

    @property
    def _start(self) -> str:
        if not self.descent:
            return "Cold start (there was no served model to follow)"
        if self.descent.why_cold:
            return f"Cold start ({self.descent.why_cold})"
        return f"Warm start from its predecessor ({self.descent.warm_starts} in a row)"

    @property
    def _resumption(self) -> str:
        if self.resumed_after:
            return f", resumed from the checkpoint of epoch {self.resumed_after}"
        return "" if self.resumed_after is None else ", not resumed from a checkpoint"

    @property
    def _space(self) -> str:
        space = f"Embedding space {self.embedding_space}"
        if not self.descent:
            return f"{space} is new"
        if self.descent.why_broken:
            return f"{space} is new: {self.descent.why_broken}"
        return f"{space} is its predecessor's"

    @property
    def _drift(self) -> list[str]:
        if not (descent := self.descent):
            return []
        sides = {"users": descent.user_similarity, "items": descent.item_similarity}
        means = [f"{mean:.3f} for {side}" for side, mean in sides.items() if mean is not None]
        measure = "Remaining drift (mean cosine of old and new embeddings; 1 means no drift)"
        return [f"{measure}: {', '.join(means)}."] if means else []


def check_space(
    ours: Header, served: Header, version: int, accept: bool
) -> tuple[bool, str] | None:
    """Whether the model may pass, and why; None if the two share their space."""
    if ours.embedding_space == served.embedding_space:
        return None
    undo = ""
    if not ours.descent:
        cause = "no served model could be loaded when this one was trained"
    elif ours.descent.parent_space == served.embedding_space and ours.descent.why_broken:
        cause, undo = ours.descent.why_broken, "undo the change, or "
    else:
        cause = "the served model has changed since this one was trained"
    found = f"Its embeddings are not in the space of version {version}: {cause}."
    if accept:
        return True, f"{found} --accept allows that."
    advice = f"{undo}run again with --accept and refit what was built on the old embeddings"
    return False, f"{found} To go on, {advice}."
