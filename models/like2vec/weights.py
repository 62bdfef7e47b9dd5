"""What a row of interactions counts for, in a history and in an item's popularity."""

import numpy as np
from keras import ops

from implicitce.interactions.arrays import Sparse
from implicitce.models.linalg import with_values
from implicitce.models.tensors import Tensor


def weigh(counts: Tensor, power: float) -> Tensor:
    """log(1 + count)^power: 0 counts all alike, 2 is near a star rating. Padding counts for 0."""
    return ops.where(counts > 0, ops.power(ops.log1p(counts), power), 0.0)


def weigh_matrix(counts: Sparse, power: float) -> Sparse:
    return with_values(counts, np.asarray(weigh(counts.data, power)))
