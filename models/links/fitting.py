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
from implicitce.models.links.totals import Followed, slopes, totals
from implicitce.models.tensors import Tensor
from implicitce.models.validation import ValidationScores

# The five of `Candidates.evidence`, then the two of `history_evidence`.
_START = np.array([0, 1, 0, -0.5, 0, 0.5, -0.5], np.float32)
_BOUNDS = [(-30, 30)] + [(-4, 4)] * 6
_JUMPS = range(2, 22, 2)
_PRIOR = 0.02  # pulls toward the starting exponents; the more users, the less it matters
_MIN_GAIN = 0.001  # in correlation, or a kind of link is not worth serving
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
        pairs, evidence = map(np.concatenate, zip(*entries, strict=True))
        kinds = np.repeat(np.arange(len(entries), dtype=np.int8), [len(e.pairs) for e in entries])
        order = np.argsort(pairs, kind="stable")
        first_links = np.flatnonzero(np.diff(pairs[order], prepend=-1))
        owners, items = np.divmod(pairs[order[first_links]], self._size)
        users = chosen[owners]
        self._cells, self._shape = (users, items), scores.affinities.shape
        affinities = scores.affinities[users, items].A1 if len(pairs) else np.zeros(0)
        self._links = Followed(
            first_pairs=np.searchsorted(owners, np.arange(self._users + 1)),
            first_links=np.append(first_links, len(pairs)),
            affinities=affinities.astype(np.float32),
            deviations=(scores.at(users, items) - scores.mean[users]).astype(np.float32),
            kinds=kinds[order],
            evidence=evidence[order],
        )
        per_user = (scores.own_score, scores.own_total, scores.mean, scores.variance)
        self._per_user = [ops.cast(part[chosen], "float32") for part in per_user]
        # Links from one table are followed together, so they get one view of the history.
        self._history_of = [n if kind == REPEAT else 0 for n, kind in enumerate(candidates)]
        self._of_sums = compiled(
            lambda sums: differentiate(lambda sums: (self._loss(sums), None), sums)
        )

    def loss(self, exponents: Array, kept: Array) -> float:
        return float(self._of_sums(self._totals(exponents, kept)[2])[0])

    def loss_and_gradient(self, exponents: Array, kept: Array) -> tuple[float, Array]:
        strengths, boosts, sums = self._totals(exponents, kept)
        loss, _, by_sums = self._of_sums(sums)
        own = slopes(self._links, len(kept), strengths, boosts, np.array(by_sums)).sum(axis=0)
        shared = np.eye(len(kept))[self._history_of].T @ own[:, -2:]
        return float(loss), np.hstack([own[:, :-2], shared])

    def boosts(self, exponents: Array, kept: Array) -> Sparse:
        """Validation users x catalogue; empty for the users who were not affordable."""
        return sparse.csr_matrix((self._totals(exponents, kept)[1], self._cells), self._shape)

    def best(self, start: Array, kept: Array) -> Array:
        def penalised(flat: Array) -> tuple[float, Array]:
            exponents = flat.reshape(start.shape).astype(np.float32)
            loss, gradient = self.loss_and_gradient(exponents, kept)
            drift, prior = exponents - start, _PRIOR / self._users
            drift[:, 0] = 0
            slope = gradient + 2 * prior * drift
            return 100 * (loss + prior * np.square(drift).sum()), 100 * slope.ravel()

        result = optimize.minimize(
            penalised,
            start.ravel(),
            jac=True,
            method="L-BFGS-B",
            bounds=_BOUNDS * len(start),
            options={"maxfun": 80, "ftol": 1e-6},
        )
        return self._tied(result.x.reshape(start.shape))

    def _tied(self, exponents: Array) -> Array:
        return np.hstack([exponents[:, :-2], exponents[self._history_of, -2:]], dtype=np.float32)

    def _totals(self, exponents: Array, kept: Array) -> tuple[Array, Array, Array]:
        strengths, boosts, sums = totals(self._links, self._tied(exponents), kept)
        return strengths, boosts, sums.astype(np.float32)

    def _loss(self, sums: Tensor) -> Tensor:
        own_score, own_total, mean, variance = self._per_user
        total, squares, gain, excess = ops.unstack(sums, axis=1)
        shift = total / self._size
        variance = ops.relu(variance + squares / self._size - ops.square(shift))
        loss = losses.catalogue_correlation(own_score + gain, own_total, mean + shift, variance)
        return ops.mean(loss + 0.01 * excess)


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
