"""Put a new model, of either kind, into its predecessor's embedding space if it can be there."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from implicitce.interactions.arrays import Array
from implicitce.interactions.matrix import Interactions
from implicitce.interactions.vocabulary import Vocabulary
from implicitce.models.descent import Descent
from implicitce.models.history import History
from implicitce.models.rotation import Pairs, align, known_to_both, shared_rows
from implicitce.models.user_scorer import UserScorer

_BLOCK = 2048


class Alignable(Protocol):
    embedding_space: str

    @property
    def scorer(self) -> UserScorer: ...
    @property
    def catalogue(self) -> Vocabulary: ...
    @property
    def geometry(self) -> dict[str, object]:
        """The settings that two models must share to share a space."""

    def history(self, histories: Interactions) -> History: ...
    def item_embeddings(self) -> Array: ...


def succeed(
    new: Alignable,
    old: Alignable,
    histories: Interactions,
    min_similarity: float,
    rotate: Callable[[Array], None],
) -> Descent:
    """Rotates `new` and gives it `old`'s space, unless the result says why not."""
    descent = Descent(parent_space=old.embedding_space)
    for name, value in new.geometry.items():
        if value != old.geometry[name]:
            descent.why_broken = f"{name} changed from {old.geometry[name]} to {value}"
            return descent
    users = known_to_both(histories, new.scorer.input_ids, old.scorer.input_ids)
    if not len(users):
        descent.why_broken = "no user has an item that both models know"
        return descent
    new_rows, old_rows = shared_rows(new.catalogue.ids, old.catalogue.ids)
    alignment = align(
        Pairs(_embedded(new, users), _embedded(old, users)),
        Pairs(new.item_embeddings()[new_rows], old.item_embeddings()[old_rows]),
    )
    _, descent.user_similarity, descent.item_similarity = alignment
    if (similarity := alignment.user_similarity) is not None and similarity < min_similarity:
        descent.why_broken = (
            f"users' old and new embeddings have a mean cosine of {similarity:.2f}, "
            f"below min_similarity = {min_similarity:g}"
        )
        return descent
    rotate(alignment.rotation)
    new.embedding_space = old.embedding_space
    return descent


def _embedded(model: Alignable, users: Interactions) -> Array:
    return np.vstack([model.scorer.embed(model.history(block)) for block in users.blocks(_BLOCK)])
