"""Learn how much each sort of evidence counts, by SCU's own objective on the validation users.

Training users would not do: the links were counted on them.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from keras import ops
from scipy import optimize, sparse

from implicitce.interactions.arrays import Array, Sparse
from implicitce.interactions.dataset import Dataset
from implicitce.interactions.matrix import Interactions
from implicitce.models import losses
from implicitce.models.backend import compiled, differentiate
from implicitce.models.links.boosts import history_evidence
from implicitce.models.links.candidates import REPEAT, Candidates
from implicitce.models.links.scaling import best_log_scale
from implicitce.models.tensors import Tensor
from implicitce.models.validation import ValidationScores

# The five of `Candidates.evidence`, then the two of `history_evidence`.
_START = np.array([0, 1, 0, -0.5, 0, 0.5, -0.5], np.float32)
_BOUNDS = [(-30, 30)] + [(-4, 4)] * 6
_JUMPS = range(2, 22, 2)
_PRIOR = 0.02  # pulls toward the starting exponents; the more users, the less it matters
_MIN_GAIN = 0.001  # in correlation, or a kind of link is not worth serving
_MAX_BOOST = 1e4  # penalised past this, or the fit would climb to the clamp and lean on it
_NO_OVERFLOW = 30.0
_MAX_ENTRIES = 2_000_000


class _Entries(NamedTuple):
    """One for each link that a user's history follows."""

    pairs: Array  # user * catalogue size + target item
    evidence: Array


def fit_exponents(
    dataset: Dataset, candidates: Mapping[str, Candidates], scores: ValidationScores
) -> dict[str, Array]:
    """The exponents of each kind of link that helps. Kinds in one table share the last two."""
    objective = _Objective(dataset, candidates, scores)
    kinds = list(candidates)
    start = np.tile(_START, (len(kinds), 1))
    start[:, 0] = np.log(np.sqrt(scores.variance.mean()) + 1e-9) + 2
    kept = np.ones(len(kinds), np.float32)
    exponents = objective.best(start, kept)
    full = objective.loss(exponents, kept)
    # What has been outgrown has no gradient left, however good it is. So offer jumps: every
    # kind down, for the embeddings' sake, and then each kind up.
    for direction in (-kept, *np.eye(len(kinds))):
        jumps = np.tile(exponents, (len(_JUMPS), 1, 1))
        jumps[:, :, 0] += np.outer(_JUMPS, direction)
        jumped = min(jumps, key=lambda each: objective.loss(each, kept))
        if objective.loss(jumped, kept) < full - _MIN_GAIN:
            exponents = objective.best(jumped, kept)
            full = objective.loss(exponents, kept)
    for index in reversed(range(len(kinds))):
        kept[index] = 0
        kept[index] = objective.loss(exponents, kept) > full + _MIN_GAIN
    if kept.any():
        exponents[:, 0] += best_log_scale(dataset, scores, objective.boosts(exponents, kept))
    return {kind: row for kind, row, keep in zip(kinds, exponents, kept, strict=True) if keep}


class _Objective:
    def __init__(
        self, dataset: Dataset, candidates: Mapping[str, Candidates], scores: ValidationScores
    ) -> None:
        self._size = len(dataset.target_items)
        chosen = _affordable_users(dataset.validation.auxiliary, candidates)
        histories, self._users = dataset.validation.auxiliary.take(chosen), len(chosen)
        positions = [each.sources.positions(histories.items) for each in candidates.values()]
        known = (histories.weights > 0) @ (np.max(positions, axis=0) >= 0).astype(np.int32)
        entries = [_follow(each, histories, known) for each in candidates.values()]
        pairs, places = np.unique(np.concatenate([e.pairs for e in entries]), return_inverse=True)
        owners, items = np.divmod(pairs, self._size)
        users = chosen[owners]
        self._cells, self._shape = (users, items), scores.affinities.shape
        affinities = scores.affinities[users, items].A1 if len(pairs) else np.zeros(0)
        per_user = (scores.own_score, scores.own_total, scores.mean, scores.variance)
        self._data = (
            [ops.convert_to_tensor(each.evidence) for each in entries],
            [ops.cast(part, "int32") for part in (places, owners)],
            [
                ops.cast(part, "float32")
                for part in (affinities, scores.at(users, items) - scores.mean[users])
            ],
            [ops.cast(part[chosen], "float32") for part in per_user],
        )
        # Links from one table are followed together, so they get one view of the history.
        self._history_of = [n if kind == REPEAT else 0 for n, kind in enumerate(candidates)]
        self._evaluate = compiled(
            lambda exponents, kept, data: differentiate(
                lambda exponents: (self._loss(exponents, kept, data), None), exponents
            )
        )

    def loss(self, exponents: Array, kept: Array) -> float:
        return float(self._evaluate(exponents, kept, self._data)[0])

    def boosts(self, exponents: Array, kept: Array) -> Sparse:
        """Validation users x catalogue; empty for the users who were not affordable."""
        values = np.asarray(self._boost(exponents, kept, self._data))
        return sparse.csr_matrix((values, self._cells), self._shape)

    def best(self, start: Array, kept: Array) -> Array:
        def penalised(flat: Array) -> tuple[float, Array]:
            exponents = flat.reshape(start.shape).astype(np.float32)
            loss, _, gradient = self._evaluate(exponents, kept, self._data)
            drift, prior = exponents - start, _PRIOR / self._users
            drift[:, 0] = 0
            slope = np.asarray(gradient, np.float64) + 2 * prior * drift
            return 100 * (float(loss) + prior * np.square(drift).sum()), 100 * slope.ravel()

        result = optimize.minimize(
            penalised,
            start.ravel(),
            jac=True,
            method="L-BFGS-B",
            bounds=_BOUNDS * len(start),
            options={"maxfun": 80, "ftol": 1e-6},
        )
        exponents: Array = result.x.reshape(start.shape).astype(np.float32)
        exponents[:, -2:] = exponents[self._history_of, -2:]
        return exponents

    def _boost(self, exponents: Tensor, kept: Tensor, data: Tensor) -> Tensor:
        evidence, (places, owners), *_ = data
        strengths = []
        for kind, history in enumerate(self._history_of):
            powers = ops.concatenate([exponents[kind, :-2], exponents[history, -2:]])
            logs = ops.matmul(evidence[kind], powers[:, None])[:, 0]
            strengths.append(kept[kind] * ops.exp(ops.minimum(logs, _NO_OVERFLOW)))
        return ops.segment_sum(ops.concatenate(strengths), places, owners.shape[0])

    def _loss(self, exponents: Tensor, kept: Tensor, data: Tensor) -> Tensor:
        _, (_, owners), (affinities, deviations), (own_score, own_total, mean, variance) = data
        boost = self._boost(exponents, kept, data)

        def total(values: Tensor) -> Tensor:
            return ops.segment_sum(values, owners, self._users)

        shift = total(boost) / self._size
        variance += total(boost * (boost + 2 * deviations)) / self._size - ops.square(shift)
        own_score += total(boost * affinities)
        loss = losses.catalogue_correlation(own_score, own_total, mean + shift, ops.relu(variance))
        excess = ops.log(ops.maximum(boost / _MAX_BOOST, 1.0))
        return ops.mean(loss + 0.01 * total(ops.square(excess)))


def _affordable_users(histories: Interactions, candidates: Mapping[str, Candidates]) -> Array:
    entries = sum(
        (each.sources.encode(histories) > 0) @ each.links.getnnz(axis=1)
        for each in candidates.values()
    )
    order = np.random.default_rng(0).permutation(len(histories))
    count = np.searchsorted(np.cumsum(np.asarray(entries)[order]), _MAX_ENTRIES) + 1
    return np.sort(order[:count])


def _follow(candidates: Candidates, histories: Interactions, known: Array) -> _Entries:
    counts, links = candidates.sources.encode(histories).tocoo(), candidates.links
    widths = links.getnnz(axis=1)[counts.col]
    entry = np.repeat(np.arange(counts.nnz), widths)
    link = np.arange(len(entry)) + (links.indptr[counts.col] - np.cumsum(widths) + widths)[entry]
    from_history = np.stack(history_evidence(counts.data, known[counts.row]), axis=1)
    pairs = counts.row[entry].astype(np.int64) * links.shape[1] + links.indices[link]
    return _Entries(pairs, np.hstack([candidates.evidence[link], from_history[entry]]))
