"""Penalised logistic regression for many topics at once, so that the work is matrix products."""

from dataclasses import dataclass

import numpy as np

from implicitce.interactions.arrays import Array
from implicitce.models.linalg import column_dots

PENALTIES = (64, 16, 4, 1, 1 / 4, 1 / 16, 1 / 64)  # scikit-learn's 1 / C, strongest first

_TOLERANCE = 1e-3  # on the fall that a Newton step promises, in the loss summed over users
_MAX_NEWTON_STEPS = 50
_MAX_INNER_STEPS = 30
_INNER_TOLERANCE = 0.05  # on the squared residual: a rough direction is enough
_MAX_HALVINGS = 20


@dataclass(frozen=True)
class Linear:
    """A column per topic."""

    kernel: Array
    bias: Array

    def logits(self, embeddings: Array) -> Array:
        return np.asarray(embeddings @ self.kernel + self.bias)


class Regression:
    """Standardises the embeddings once, for any number of fits.

    They are centred and divided by one number, to a total variance of 1. Scaling each axis
    on its own would make the result depend on the axes, which in an embedding mean nothing.
    """

    def __init__(self, embeddings: Array, truth: Array) -> None:
        self._mean = embeddings.mean(axis=0, dtype=np.float64)
        centred = embeddings - self._mean
        scale = np.sqrt(np.square(centred).sum() / len(centred)) or 1.0
        scaled = (centred / scale).astype(np.float32)
        # On principal axes, which the penalty cannot tell from any others, the Hessian is
        # close to its diagonal.
        axes = np.linalg.eigh(scaled.T @ scaled)[1]
        self._transform = axes / scale
        self._design = np.hstack([scaled @ axes, np.ones((len(scaled), 1), np.float32)])
        self._squares = np.square(self._design)
        self._truth = truth.astype(np.float32)
        self._weights = np.zeros((self._design.shape[1], truth.shape[1]), np.float32)
        share = (self._truth.sum(axis=0) + 0.5) / (len(truth) + 1)
        self._weights[-1] = np.log(share / (1 - share))

    def fit(self, penalty: float | Array) -> Linear:
        """One penalty, or one for each topic. It starts from the previous fit."""
        ridge = np.zeros_like(self._weights)
        ridge[:-1] = penalty
        active = np.arange(ridge.shape[1])
        for _ in range(_MAX_NEWTON_STEPS):
            active = active[self._newton_step(active, ridge[:, active]) > _TOLERANCE]
            if not len(active):
                break
        kernel = self._transform @ self._weights[:-1].astype(np.float64)
        return Linear(kernel, self._weights[-1] - self._mean @ kernel)

    def _newton_step(self, topics: Array, ridge: Array) -> Array:
        """Improve these topics' weights; give the fall in each one's loss that was promised."""
        weights, truth = self._weights[:, topics], self._truth[:, topics]
        logits = self._design @ weights
        chances = 0.5 + 0.5 * np.tanh(logits / 2)
        gradient = self._design.T @ (chances - truth) + ridge * weights
        direction = self._solve(chances * (1 - chances) + 1e-7, ridge, -gradient)
        promised, moves = -column_dots(gradient, direction) / 2, self._design @ direction

        def loss(step: Array) -> Array:
            penalty = column_dots(ridge, np.square(weights + step * direction)) / 2
            return np.asarray(log_loss(logits + step * moves, truth) + penalty)

        step = np.ones(len(topics), np.float32)
        ceiling = loss(0 * step) + _TOLERANCE
        for _ in range(_MAX_HALVINGS):
            overshot = loss(step) > ceiling - 0.1 * step * promised
            if not overshot.any():
                break
            step[overshot] /= 2
        self._weights[:, topics] += step * direction
        return np.asarray(promised)

    def _solve(self, curvature: Array, ridge: Array, residual: Array) -> Array:
        """Each topic's Hessian against its column, by preconditioned conjugate gradients."""
        diagonal = self._squares.T @ curvature + ridge
        solution, direction = np.zeros_like(residual), residual / diagonal
        error = column_dots(residual, direction)
        enough = _INNER_TOLERANCE * error
        for _ in range(_MAX_INNER_STEPS):
            image = self._design.T @ (curvature * (self._design @ direction)) + ridge * direction
            step = error / np.maximum(column_dots(direction, image), 1e-30)
            solution += step * direction
            residual = residual - step * image
            previous, error = error, column_dots(residual, residual / diagonal)
            if (error <= enough).all():
                break
            direction = residual / diagonal + error / np.maximum(previous, 1e-30) * direction
        return solution


def log_loss(logits: Array, truth: Array) -> Array:
    """Summed over users, for each topic."""
    losses = np.maximum(logits, 0) - logits * truth + np.log1p(np.exp(-np.abs(logits)))
    return np.asarray(losses.sum(axis=0, dtype=np.float64))


def held_out_path(embeddings: Array, truth: Array, held_out: Array) -> Array:
    """Logits of the held-out users under each of `PENALTIES`: penalties x users x topics."""
    regression, unseen = Regression(embeddings[~held_out], truth[~held_out]), embeddings[held_out]
    return np.stack([regression.fit(penalty).logits(unseen) for penalty in PENALTIES])
