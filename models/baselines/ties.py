"""The metrics resolve a tie against the model, so a baseline must not be left with any."""

import numba
import numpy as np

from implicitce.interactions.arrays import Array

_RELATIVE = np.float32(1e-4)  # of the score itself: several hundred steps of a float32
_ABSOLUTE = np.float32(1e-30)  # orders the scores that are 0


def tie_order(user_counts: Array, seed: int) -> Array:
    """A number in (0, 1] per item that rises with its users; equal items get a seeded order."""
    shuffled = np.random.default_rng(seed).permutation(len(user_counts))
    places = np.empty(len(user_counts))
    places[np.lexsort((shuffled, user_counts))] = np.arange(1, len(user_counts) + 1)
    # Places keep the many rare items well apart, and logarithms the few popular ones.
    levels = np.log1p(user_counts)
    return np.asarray((places / len(places) + levels / levels.max()) / 2, np.float32)


@numba.njit(cache=True, nogil=True, parallel=True)
def break_ties(scores: Array, order: Array, popularity: Array) -> None:
    """Nudge scores by `order`, in place. A row of zeros says nothing, and takes `popularity`."""
    for user in numba.prange(len(scores)):
        row = scores[user]
        if not row.any():
            for item in range(len(row)):
                row[item] = popularity[item]
        for item in range(len(row)):
            row[item] += (abs(row[item]) * _RELATIVE + _ABSOLUTE) * order[item]
