"""What a model is fitted on. Test users are not in it, so nothing can be learned from them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from implicitce.interactions.arrays import Array, Sparse
from implicitce.interactions.errors import InputError
from implicitce.interactions.split import Cohort
from implicitce.interactions.vocabulary import Vocabulary


@dataclass(frozen=True)
class Dataset:
    """Training and validation users, with the vocabularies counted on them.

    Make choices by fitting on `auxiliary` and `target` and scoring `validation`; then fit
    on `folded()`, where the validation users have joined the others.
    """

    users: Cohort
    is_validation: Array
    auxiliary_items: Vocabulary
    target_items: Vocabulary
    min_users: int

    def __post_init__(self) -> None:
        if not self.linkable.any():
            raise InputError(
                f"no auxiliary item has min_users = {self.min_users} training users with target "
                "interactions, so there is nothing to learn from"
            )

    @classmethod
    def count(cls, users: Cohort, is_validation: Array, min_users: int) -> "Dataset":
        auxiliary_items = Vocabulary.count(users.auxiliary, min_users)
        return cls(users, is_validation, auxiliary_items, Vocabulary.count(users.target), min_users)

    def folded(self) -> "Dataset":
        return replace(self, is_validation=np.zeros(len(self.users), bool))

    @cached_property
    def auxiliary(self) -> Sparse:
        """Training users x `auxiliary_items`, raw weights; empty for target-only users."""
        return self.auxiliary_items.encode(self.users.auxiliary)[~self.is_validation]

    @cached_property
    def target(self) -> Sparse:
        """The same users x `target_items`, raw weights; empty for auxiliary-only users."""
        return self.target_items.encode(self.users.target)[~self.is_validation]

    @cached_property
    def in_both(self) -> Array:
        """Which rows of `auxiliary` and `target` are users seen in both domains."""
        return np.asarray(self.users.in_both[~self.is_validation])

    @cached_property
    def validation(self) -> Cohort:
        return self.users.take(self.is_validation)

    @cached_property
    def idf(self) -> Array:
        return self.auxiliary_items.idf(np.count_nonzero(self.users.auxiliary.lengths))

    @cached_property
    def linkable(self) -> Array:
        """The privacy rule: which auxiliary items may be tied to target items at all.

        With fewer than `min_users` users who have target rows, asking with that one id
        would return one person's history.
        """
        return np.asarray(self.auxiliary[self.in_both].getnnz(axis=0) >= self.min_users)

    def only_linkable(self, auxiliary: Sparse) -> Sparse:
        """The matrix without its entries for items that fail the privacy rule."""
        kept = auxiliary.sorted_indices()
        kept.data *= self.linkable[kept.indices]
        kept.eliminate_zeros()
        return kept
