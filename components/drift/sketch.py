"""How many user-item pairs two files share, from a count sketch of each.

Each pair adds +1 or -1 to one counter, both chosen by its hash. Shared pairs agree in sign and the
others cancel, so the dot product of two sketches estimates the shared ones. Unlike a sample of
hashes, a counter is a sum over many pairs, and so cannot confirm a guessed one.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from implicitce.interactions.arrays import Array, Ids
from implicitce.interactions.matrix import Interactions
from implicitce.interactions.split import user_hashes

_SIZES = (4096, 2048, 1024, 512, 256)  # each divides the larger ones, which fold down to it
_PAIRS_PER_COUNTER = 32
_BLOCK_USERS = 2**14


class Estimate(NamedTuple):
    value: float
    error: float  # one standard deviation


def sketch(domain: Interactions) -> list[int]:
    """Empty if there are too few pairs to hide among each other."""
    size = next((size for size in _SIZES if size * _PAIRS_PER_COUNTER <= domain.weights.nnz), 0)
    if not size:
        return []
    users, items = _mix(_hashes(domain.users)), _hashes(domain.items)
    counters = np.zeros(size)
    for start in range(0, len(domain), _BLOCK_USERS):
        block = domain.weights[start : start + _BLOCK_USERS].tocoo()
        pairs = _mix(users[start + block.row] + items[block.col]).view(np.int64)
        counters += np.bincount(pairs % size, np.where(pairs < 0, -1, 1), size)
    return [int(counter) for counter in counters]


def shared_pairs(one: Sequence[int], other: Sequence[int]) -> Estimate:
    size = min(len(one), len(other))
    ours, theirs = (np.array(part, float).reshape(-1, size).sum(axis=0) for part in (one, other))
    shared = ours @ theirs
    return Estimate(shared, np.sqrt(((ours @ ours) * (theirs @ theirs) + shared**2) / size))


def _hashes(ids: Ids) -> Array:
    return (user_hashes(ids) * 2.0**53).astype(np.uint64)


def _mix(values: Array) -> Array:
    """SplitMix64's finaliser. Stored sketches depend on it, so it must never change."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        values = (values ^ (values >> np.uint64(shift))) * np.uint64(factor)
    return np.asarray(values ^ (values >> np.uint64(31)))
