"""Who is scored, and on which topics."""

import numpy as np

from implicitce.evaluation.topics.settings import TopicSettings
from implicitce.interactions.errors import InputError
from implicitce.interactions.labels import Labels
from implicitce.interactions.matrix import Interactions


def labelled_users(
    histories: Interactions, labels: Labels, limit: int, seed: int
) -> tuple[Interactions, Labels]:
    """At most `limit` users who have both a history and labels, row for row."""
    rows = np.flatnonzero(labels.lists(histories.users) & (histories.lengths > 0))
    chosen = histories.take(np.sort(np.random.default_rng(seed).permutation(rows)[:limit]))
    return chosen, labels.for_users(chosen.users)


def scored_users(
    histories: Interactions, labels: Labels, settings: TopicSettings
) -> tuple[Interactions, Labels]:
    """Those of `histories` that the table scores and the classifier learns from.

    It needs no model, so it can refuse labels that are of no use before anything is trained.
    """
    users, theirs = labelled_users(histories, labels, settings.max_scored, settings.seed)
    if not len(users):
        raise InputError(
            f"none of the {len(labels):,} labelled users (such as {labels.users[0]!r}) is among "
            f"the {len(histories):,} who have a history and whose target rows the model never saw"
        )
    if not len(theirs.learnable(settings.min_positives).topics):
        raise InputError(
            f"no topic has {settings.min_positives} positives and as many negatives among the "
            f"{len(users):,} labelled users whose target rows the model never saw: the commonest, "
            f"{theirs.topics[theirs.positives.argmax()]!r}, has {theirs.positives.max():,} "
            "positives; label more such users, or hold more out with data.test_share"
        )
    return users, theirs
