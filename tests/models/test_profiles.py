import numpy as np
from scipy import sparse

from implicitce.models.profiles import Profiles


def test_a_training_user_is_pooled_as_if_they_had_never_been_seen():
    histories = sparse.random(30, 25, 0.12, "csr", np.float32, 0)
    embeddings = np.random.default_rng(0).normal(size=(30, 5)).astype("f")
    linkable = np.arange(25) > 2
    pooled = Profiles(histories, embeddings, linkable).pool_without_own(np.arange(30), histories)
    for user in range(30):
        others = np.arange(30) != user
        rows = Profiles(histories[others], embeddings[others], linkable).rows
        np.testing.assert_allclose(pooled[user], (histories[user] @ rows)[0], atol=1e-5)
