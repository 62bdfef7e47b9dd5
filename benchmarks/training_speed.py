"""Training speed at the Twitter shape, against stock Keras Adam and the matrix-multiply limit."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import keras
import numpy as np
from page import NO_VERDICT, VERDICT, Bar, gigabytes, table, times
from public_data import dataset_of
from stock_keras import PAPER_BATCH, stock_steps
from timing import in_turns, own_peak_bytes, seconds_of
from twitter_shape import twitter_split
from workspace import Workspace

from implicitce.models.settings import ModelSettings
from implicitce.models.trainer import Trainer

BAR, ROUNDS, STOCK_STEPS = Bar(60, "x", goal=100), 3, 2
DEFAULT, SAME = "implicitce, the default model", "implicitce, stock's model"
# The paper's shape of model, with learned rows: the one that stock Keras can train too.
SAME_MODEL = ModelSettings(
    layers=2,
    units=1024,
    batch_norm=True,
    profiles=False,
    pretraining="none",
    history_dropout=0,
    batch_size=1024,
)
SAME_USERS = 40_000  # short epochs, over tables of the full size
MATRIX = 3072


def measure(work: Workspace) -> str:
    dataset, some = dataset_of(twitter_split(work)), slice(work.scaled(SAME_USERS, 2000))
    part = replace(
        dataset, users=dataset.users.take(some), is_validation=dataset.is_validation[some]
    )
    ours = {SAME: Trainer(part, SAME_MODEL), DEFAULT: Trainer(dataset, ModelSettings())}
    stock, products = stock_steps(part, SAME_MODEL), _products(work.scaled(MATRIX, 256))
    jobs = {name: partial(_stock_rate, step) for name, step in stock.items()}
    jobs |= {name: partial(_epoch_rate, trainer) for name, trainer in ours.items()}
    rates = in_turns(jobs | products, ROUNDS)
    best, limit = (max(rates[name] for name in names) for names in (stock, products))
    rows = []
    for name in jobs:
        rate, trainer = rates[name], ours.get(name)
        batch = trainer.batches.size if trainer else PAPER_BATCH
        share = f"{rate * flops_per_user(trainer) / limit:.0%}" if trainer else ""
        verdict = BAR.cells(rate / best) if name == DEFAULT else NO_VERDICT
        rows.append([name, f"{batch:,}", f"{rate:,.0f}", share, times(rate / best), *verdict])
    header = ["Trainer", "Batch", "Users/s", "Of the limit", "Against the faster stock", *VERDICT]
    return (
        f"{table(header, rows)}\n\nThe limit was {limit / 1e9:.0f} GFLOP/s, and the default model "
        f"takes {flops_per_user(ours[DEFAULT]) / 1e6:.1f} MFLOP a user. The process, with all the "
        f"trainers, peaked at {gigabytes(own_peak_bytes())}."
    )


def flops_per_user(trainer: Trainer) -> float:
    """Of the dense products: each is done once forwards and twice backwards."""
    settings = trainer.settings
    layers = (layer for layer in trainer.network.layers if isinstance(layer, keras.layers.Dense))
    kernels = [np.prod(layer.kernel.shape) for layer in layers]
    scores = min(settings.sample_items, len(trainer.dataset.target_items)) * settings.dimensions
    unused = kernels[0] if settings.profiles else 0  # profiles take no gradient
    return 2.0 * (3 * (sum(kernels) + scores) - unused)


def _epoch_rate(trainer: Trainer) -> float:
    users = np.count_nonzero(trainer.dataset.in_both)
    return users / seconds_of(lambda: trainer.epoch("Timing"))


def _stock_rate(step: Callable[[], object]) -> float:
    return STOCK_STEPS * PAPER_BATCH / sum(seconds_of(step) for _ in range(STOCK_STEPS))


def _products(size: int) -> dict[str, Callable[[], float]]:
    """FLOP/s of a large float32 product, in each library at hand."""
    matrix = np.random.default_rng(0).standard_normal((size, size), np.float32)
    tensor = keras.ops.convert_to_tensor(matrix)

    def rate(product: Callable[[], object]) -> float:
        return 2 * size**3 / min(seconds_of(product) for _ in range(2))

    return {
        "NumPy": partial(rate, lambda: matrix @ matrix),
        "Keras": partial(rate, lambda: np.asarray(keras.ops.matmul(tensor, tensor)[0, 0])),
    }
