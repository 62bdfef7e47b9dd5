from dataclasses import replace

import numpy as np
import pytest

from implicitce.models.linalg import scale_rows, with_values


@pytest.fixture(scope="session")
def aged():
    """Decays weights to as little as 1e-12: users left at any time, after being active a while."""

    def decay(domain):
        rng = np.random.default_rng(0)
        weights = scale_rows(domain.weights, 1e-10 ** rng.random(len(domain)))
        weights = with_values(weights, weights.data * 0.01 ** rng.random(weights.nnz))
        return replace(domain, weights=weights)

    return decay
