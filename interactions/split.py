"""Pair the two domains by user, and split the users by a stable hash of their id."""

import hashlib
from dataclasses import dataclass

import numpy as np

from implicitce.interactions.arrays import Array, Ids
from implicitce.interactions.errors import InputError
from implicitce.interactions.matrix import Interactions
from implicitce.interactions.settings import DataSettings


@dataclass(frozen=True)
class Cohort:
    """The same users, row for row, in both domains. A user's row in one of them may be empty."""

    auxiliary: Interactions
    target: Interactions

    def __len__(self) -> int:
        return len(self.auxiliary)

    @property
    def users(self) -> Ids:
        return self.auxiliary.users

    @property
    def in_both(self) -> Array:
        return np.asarray((self.auxiliary.lengths > 0) & (self.target.lengths > 0))

    def take(self, rows: Array | slice) -> "Cohort":
        return Cohort(self.auxiliary.take(rows), self.target.take(rows))


@dataclass(frozen=True)
class Thresholds:
    """Test users hash below `test_below`; validation users above `validation_above`."""

    test_below: float
    validation_above: float


@dataclass(frozen=True)
class Split:
    """`known` is everyone a model may learn from; `is_validation` marks some of its rows."""

    known: Cohort
    is_validation: Array
    test: Cohort
    thresholds: Thresholds


def pair_domains(
    auxiliary: Interactions, target: Interactions, min_interactions: float = 0
) -> Cohort:
    """Everyone in either domain, less those who did too little in a domain they appear in."""
    users = np.array(sorted({*auxiliary.users, *target.users}), dtype=object)
    everyone = Cohort(auxiliary.for_users(users), target.for_users(users))
    if not everyone.in_both.any():
        raise InputError(
            "no user has interactions in both domains: auxiliary ids look like "
            f"{auxiliary.users[0]!r}, target ids like {target.users[0]!r}"
        )
    activity = np.hstack([everyone.auxiliary.weights.sum(1).A, everyone.target.weights.sum(1).A])
    enough = (activity == 0) | (activity >= min_interactions)
    active = everyone.take(enough.all(axis=1) & activity.any(axis=1))
    if not active.in_both.any():
        raise InputError(f"no user reaches min_interactions = {min_interactions:g} in both domains")
    return active


def user_hashes(users: Ids) -> Array:
    """A number in [0, 1) per id, the same on every machine and in every release."""
    digests = b"".join(hashlib.blake2b(user.encode(), digest_size=8).digest() for user in users)
    return np.asarray((np.frombuffer(digests, ">u8") >> np.uint64(11)) / 2.0**53)


def split_users(cohort: Cohort, settings: DataSettings) -> Split:
    """Hold out both ends of the hash range, so that growing data moves nobody between them."""
    hashes, in_both = user_hashes(cohort.users), cohort.in_both
    ordered = np.sort(hashes[in_both])
    test_below, validation_above = settings.test_share, 1 - settings.validation_share
    if len(ordered) > settings.max_held_out:
        test_below = min(test_below, float(ordered[settings.max_held_out]))
        validation_above = max(validation_above, float(ordered[-settings.max_held_out - 1]))
    # One-domain users in the test range are not trained on either: they may be tested later.
    is_test = hashes < test_below
    is_validation = (hashes > validation_above) & in_both
    if not (in_both & ~is_test & ~is_validation).any():
        raise InputError(
            f"too few users have interactions in both domains ({len(ordered)}): "
            "none is left to train on"
        )
    return Split(
        known=cohort.take(~is_test),
        is_validation=is_validation[~is_test],
        test=cohort.take(is_test & in_both),
        thresholds=Thresholds(test_below, validation_above),
    )
