import numpy as np
from scipy import sparse

from implicitce.models.links.counting import count_companions


def test_companions_are_the_largest_entries_of_the_dense_product():
    sources = sparse.random(60, 40, 0.05, "csr", np.float32, 0)
    targets = sparse.random(60, 50, 0.06, "csr", np.float32, 1)
    found = count_companions(sources, targets, keep=5, min_users=2)
    has_source, has_target = ((side.toarray() > 0).astype(int) for side in (sources, targets))
    users = has_target.any(1) @ has_source
    product = (sources.T @ targets).toarray() * (users >= 2)[:, None]
    product[product < np.sort(product)[:, -5:-4]] = 0
    shared = (has_source.T @ has_target)[found.sums.tocoo().row, found.sums.indices]
    np.testing.assert_allclose(found.sums.toarray(), product, atol=1e-6)
    assert list(found.shared_users) == list(shared)
    assert list(found.source_users) == list(users)
    assert (users == 1).any()
