"""The simulation behind Figure 2: gradient descent on a linear model, among outlier users."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from keras import ops

from implicitce.interactions.arrays import Array
from implicitce.models.backend import compiled, differentiate
from implicitce.models.losses import sample_correlation
from implicitce.models.tensors import Tensor

Loss: TypeAlias = Callable[[Tensor, Tensor], Tensor]

CORRELATION_BAR = 0.01  # of 1 - r


@dataclass(frozen=True)
class Design:
    """The paper gives none of these."""

    auxiliary_items: int = 20
    target_items: int = 30
    spread: float = 10  # of a user's interactions: enough to start above the paper's bars
    outlier_scale: float = 10
    outlier_rates: tuple[float, ...] = (0, 0.02, 0.05, 0.1, 0.2, 0.5)
    learning_rates: tuple[float, ...] = tuple(10 ** (power / 3) for power in range(-18, 7))
    tuning_seeds: int = 10  # with fewer, a rate can win by ending before its first outlier
    seeds: int = 10
    max_steps: int = 2000
    window: int = 20  # one user's loss is too noisy to call convergence on


def steps_to_converge(
    loss: Loss,
    bar: float,
    outlier_rates: Array,
    learning_rates: Array,
    seeds: Array,
    design: Design,
) -> Array:
    """Train a model for each element of the three arrays, which broadcast, all side by side.

    Along a new first axis: the steps until `loss` fell below `bar`, and until the correlation
    passed 0.99; infinite for never. Both are means over the latest ordinary users, each measured
    before the model learned from them. Runs with the same seed meet the same users.
    """
    grid = np.broadcast_arrays(outlier_rates, learning_rates, seeds)
    outlier_rates, learning_rates, seeds = (axis.ravel() for axis in grid)
    distinct, world = np.unique(seeds, return_inverse=True)
    drawn = zip(*(_draw_world(int(seed), design) for seed in distinct), strict=True)
    start, users, targets, outliers, noise, chances = map(np.stack, drawn)
    descend = compiled(lambda *arguments: _descend(loss, *arguments))
    weights, rates = ops.convert_to_tensor(start[world]), learning_rates.astype(np.float32)
    bars = np.array([[bar], [CORRELATION_BAR]])
    recent = np.full((design.window, 2, len(seeds)), np.inf)
    steps = np.full((2, len(seeds)), np.inf)
    for step in range(design.max_steps):
        weights, measured = descend(weights, users[world, step], targets[world, step], rates)
        recent[step % design.window] = measured
        steps[(recent.mean(axis=0) < bars) & np.isinf(steps)] = step + 1
        if np.isfinite(steps).all():
            break
        outlier_steps = rates * (chances[world, step] < outlier_rates)
        weights, _ = descend(weights, outliers[world, step], noise[world, step], outlier_steps)
    return steps.reshape(2, *grid[0].shape)


def _descend(
    loss: Loss, weights: Tensor, users: Tensor, targets: Tensor, rates: Tensor
) -> tuple[Tensor, Tensor]:
    """Each model's step on its own user; and its loss and 1 - r before the step."""

    def total(scores: Tensor) -> tuple[Tensor, Tensor]:
        each = loss(scores, targets)
        return ops.sum(each), ops.stack([each, sample_correlation(scores, targets)])

    _, measured, by_score = differentiate(total, ops.einsum("ra,rat->rt", users, weights))
    moves = rates[:, None] * users
    return weights - moves[:, :, None] * by_score[:, None, :], measured


def _draw_world(seed: int, design: Design) -> tuple[Array, ...]:
    """First weights; then, per step, a user and an outlier with their targets, and a die."""
    rng = np.random.default_rng(seed)
    inputs, outputs = design.auxiliary_items, design.target_items
    truth, start = rng.standard_normal((2, inputs, outputs), np.float32)
    users, outliers = design.spread * rng.standard_normal((2, design.max_steps, inputs), np.float32)
    noise = rng.standard_normal((design.max_steps, outputs), np.float32)
    chances = rng.random(design.max_steps)
    return start, users, users @ truth, design.outlier_scale * outliers, noise, chances
