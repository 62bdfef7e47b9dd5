"""Figure 3: how SCU's loss and gradient approach the exact ones as the sample of items grows."""

from dataclasses import dataclass

import numpy as np
from keras import ops
from matplotlib.figure import Figure
from scipy import stats

from implicitce.evaluation.paper.outcome import Outcome, markdown_table
from implicitce.interactions.arrays import Array
from implicitce.models.backend import differentiate
from implicitce.models.linalg import unit_rows
from implicitce.models.losses import sample_correlation
from implicitce.models.tensors import Tensor

_DIMENSIONS = 16
_DENSE_CORRELATION = 0.6
_SPARSE_SHARPNESS = 2.0  # each standard deviation of score makes a visit e^2 times as likely


@dataclass(frozen=True)
class Design:
    items: int = 100_000
    users: int = 64
    visits: int = 64  # a user's, on average, in the sparse case
    sample_sizes: tuple[int, ...] = tuple(2**power for power in range(4, 14))
    draws: int = 40


@dataclass(frozen=True)
class Curve:
    """Root mean square errors, relative to the exact correlation or gradient, and two fits."""

    affinities: str
    quantity: str
    errors: list[float]
    slope: float  # of log error against log size
    power_law_r2: float
    exponential_r2: float  # of log error against size


def run(seed: int = 0, design: Design = Design()) -> Outcome:
    curves = measure(design, seed)
    sizes = design.sample_sizes
    rows = [
        [
            curve.affinities,
            curve.quantity,
            *(f"{error:.3f}" for error in curve.errors[::3]),
            f"{curve.slope:.2f}",
            *(f"{fit:.3f}" for fit in (curve.power_law_r2, curve.exponential_r2)),
        ]
        for curve in curves
    ]
    shown = [f"{size:,} items" for size in sizes[::3]]
    header = ["Affinities", "Error of", *shown, "Slope", "R², power law", "R², exponential"]
    note = (
        f"Simulated: {design.users} users, {design.items:,} items, {design.draws} samples of each "
        "size. Errors are root mean squares, as a share of the exact correlation or of the exact "
        "gradient's length. The slope is that of log error against log size."
    )
    return Outcome(
        "Figure 3: sampling error of SCU",
        [markdown_table(header, rows), note],
        {"design": design, "seed": seed, "curves": curves},
        _draw(sizes, curves),
    )


def measure(design: Design, seed: int) -> list[Curve]:
    rng = np.random.default_rng(seed)
    tastes, mistakes, items = (
        unit_rows(rng.standard_normal((count, _DIMENSIONS), np.float32))
        for count in (design.users, design.users, design.items)
    )
    users = unit_rows(tastes + mistakes)  # half trained: at the optimum there is no gradient
    curves = []
    for kind, affinities in _affinities(tastes @ items.T, design.visits, rng).items():
        exact_loss, exact_gradient = loss_and_gradient(users, items, affinities)
        squares = np.zeros((len(design.sample_sizes), design.draws, 2))
        for place, draw in np.ndindex(squares.shape[:2]):
            sample = rng.choice(design.items, design.sample_sizes[place], replace=False)
            loss, gradient = loss_and_gradient(users, items[sample], affinities[:, sample])
            squares[place, draw] = (
                ((loss - exact_loss) / (1 - exact_loss)) ** 2,
                np.square(gradient - exact_gradient).sum() / np.square(exact_gradient).sum(),
            )
        for quantity, errors in zip(("loss", "gradient"), np.sqrt(squares.mean(1)).T, strict=True):
            power_law = stats.linregress(np.log(design.sample_sizes), np.log(errors))
            exponential = stats.linregress(design.sample_sizes, np.log(errors))
            fits = power_law.slope, power_law.rvalue**2, exponential.rvalue**2
            curves.append(Curve(kind, quantity, errors.tolist(), *map(float, fits)))
    return curves


def loss_and_gradient(users: Array, items: Array, affinities: Array) -> tuple[float, Array]:
    """The gradient is by the users' embeddings: unlike an item's, every sample estimates it."""

    def loss_of(embeddings: Tensor) -> tuple[Tensor, None]:
        scores = ops.matmul(embeddings, items.T)
        return ops.mean(sample_correlation(scores, ops.convert_to_tensor(affinities))), None

    loss, _, gradient = differentiate(loss_of, ops.convert_to_tensor(users))
    return float(loss), np.asarray(gradient)


def _affinities(scores: Array, visits: int, rng: np.random.Generator) -> dict[str, Array]:
    """Gaussian ones, which the paper's argument assumes, and counts as sparse as real ones."""
    standard = stats.zscore(scores, axis=1)
    noise = rng.standard_normal(scores.shape)
    dense = _DENSE_CORRELATION * standard + np.sqrt(1 - _DENSE_CORRELATION**2) * noise
    appeal = np.exp(_SPARSE_SHARPNESS * standard)
    counts = rng.poisson(visits * appeal / appeal.sum(axis=1, keepdims=True))
    return {"dense": dense.astype(np.float32), "sparse": counts.astype(np.float32)}


def _draw(sizes: tuple[int, ...], curves: list[Curve]) -> Figure:
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    for axes, quantity in zip(figure.subplots(1, 2), ("loss", "gradient"), strict=True):
        for curve in curves:
            if curve.quantity == quantity:
                label = f"{curve.affinities}, slope {curve.slope:.2f}"
                axes.loglog(sizes, curve.errors, "o-", markersize=4, label=label)
        axes.set(title=f"Error of the {quantity}", xlabel="Items sampled", ylabel="Relative error")
        axes.grid(alpha=0.3)
        axes.legend(loc="lower left")
    return figure
