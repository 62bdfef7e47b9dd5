"""Hold out some of each user's items, by a hash: more data never holds out a trained pair."""

from dataclasses import dataclass

import numpy as np
from pandas.util import hash_array

from implicitce.evaluation.like2vec.settings import HoldOutSettings
from implicitce.interactions.arrays import Array, Ids
from implicitce.interactions.events import Events

_ENOUGH_PAIRS = 2000
_MAX_SHARE = 0.1  # five folds of test and validation pairs then fill the whole range


@dataclass(frozen=True)
class EventSplit:
    """All the events of a (user, item) pair are on one side."""

    training: Events
    validation: Events
    test: Events
    known: Events  # all but the test events: what a final model may learn from
    relevant_rating: float | None


def split_events(events: Events, settings: HoldOutSettings) -> EventSplit:
    place = pair_places(events.users, events.items, events.rows, events.columns)
    weights = events.totals().weights.data
    share = np.clip(_ENOUGH_PAIRS / max(len(weights), 1), settings.share, _MAX_SHARE)
    start = settings.fold * _MAX_SHARE
    is_test, is_validation = (
        (place >= first) & (place < first + share) for first in (start, start + 0.5)
    )
    are_ratings = _look_like_ratings(weights) if settings.ratings is None else settings.ratings
    return EventSplit(
        events.take(~is_test & ~is_validation),
        events.take(is_validation),
        events.take(is_test),
        events.take(~is_test),
        float(weights.max(initial=0)) if are_ratings else None,
    )


def pair_places(users: Ids, items: Ids, rows: Array, columns: Array) -> Array:
    """A number in [0, 1) for each pair of `users[rows]` and `items[columns]`, by their ids."""
    users, items = (hash_array(ids, categorize=False) for ids in (users, items))
    return np.asarray(hash_array(hash_array(users)[rows] ^ items[columns]) / 2.0**64)


def _look_like_ratings(weights: Array) -> bool:
    """Whole or half stars up to ten, and unlike counts, the lowest is not the commonest."""
    values, counts = np.unique(weights, return_counts=True)
    return bool(len(values) and values[-1] <= 10 and not (values % 0.5).any() and counts.argmax())
