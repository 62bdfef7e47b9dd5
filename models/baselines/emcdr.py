"""Man, Shen, Jin and Cheng's embedding and mapping."""

import warnings
from collections.abc import Callable

import numpy as np

from implicitce.interactions.arrays import Array, Sparse
from implicitce.interactions.dataset import Dataset
from implicitce.models.baselines.baseline import Baseline, Predictor, Weighted
from implicitce.models.baselines.cost import DENSE_PRODUCT, Cost
from implicitce.models.baselines.domains import (
    domains_cost,
    factorise_domains,
    rank_options,
    top_ranks,
)
from implicitce.models.baselines.search import Choices, Space
from implicitce.models.linalg import unit_rows

_UNITS = (256, 512)
_ACTIVATIONS = ("relu", "tanh")
_PENALTIES = (0.03, 0.003, 0.1, 0.3, 1.0)
_BATCH = 256
_EXAMPLES = 100_000  # that a fit sees, within these numbers of epochs:
_EPOCHS = (8, 40)
_MIN_USERS_TO_STOP_EARLY = 100


class Emcdr(Baseline):
    """Factorise each domain on its own, then learn a network from one's users to the other's."""

    name = "EMCDR"
    shares = 8

    def _options(self, dataset: Dataset) -> Space:
        network = {"units": _UNITS, "activation": _ACTIVATIONS, "penalty": _PENALTIES}
        return Space(fitting={**rank_options(dataset), **network}, scoring={})

    def _cost(self, dataset: Dataset) -> Cost:
        domains, users = domains_cost(dataset), int(dataset.in_both.sum())
        weights = _UNITS[0] * sum(top_ranks(dataset))
        training = _epochs(users) * users * weights * (3 * DENSE_PRODUCT + 10 / _BATCH)
        return Cost(domains.fit + training, domains.user + DENSE_PRODUCT * weights)

    def _train(self, data: Weighted, choices: Choices) -> Predictor:
        embed, items = embed_and_map(data, choices, self.settings.seed)
        return lambda histories, _: embed(histories) @ items.T


def embed_and_map(
    data: Weighted, choices: Choices, seed: int
) -> tuple[Callable[[Sparse], Array], Array]:
    """A function from weighted histories to target user factors, and the target item factors."""
    from sklearn.exceptions import ConvergenceWarning  # slow to import, and needed only here
    from sklearn.neural_network import MLPRegressor

    auxiliary, target = factorise_domains(
        data, choices["auxiliary_rank"], choices["target_rank"], seed
    )
    users, rank = target.users.shape
    # The network's first weights and its penalty suit numbers of about 1.
    input_scale = np.float32(np.sqrt(auxiliary.users.shape[1]))
    output_scale = np.float32(np.sqrt(np.square(target.users).mean()) + 1e-12)
    network = MLPRegressor(
        hidden_layer_sizes=(choices["units"],),
        activation=choices["activation"],
        alpha=choices["penalty"] * rank,
        batch_size=min(_BATCH, max(1, users // 8)),
        learning_rate_init=0.002,
        max_iter=_epochs(users),
        early_stopping=users >= _MIN_USERS_TO_STOP_EARLY,
        validation_fraction=0.05,
        n_iter_no_change=3,
        random_state=seed,
    )
    outputs = target.users / output_scale
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        network.fit(
            unit_rows(auxiliary.users) * input_scale, outputs if rank > 1 else outputs[:, 0]
        )

    def embed(histories: Sparse) -> Array:
        mapped = network.predict(unit_rows(auxiliary.embed(histories)) * input_scale)
        return np.asarray(mapped.reshape(-1, rank) * output_scale)

    return embed, target.items


def _epochs(users: int) -> int:
    return int(np.clip(_EXAMPLES // users, *_EPOCHS))
