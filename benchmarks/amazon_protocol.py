"""The published protocol of the Amazon cold-start sets (Cao et al., CDRIB, ICDE 2022).

Each test row's item is ranked against 999 items drawn uniformly, with replacement, from those
that training saw. Metrics are means over rows.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from implicitce.interactions.arrays import Array
from implicitce.interactions.matrix import Interactions
from implicitce.interactions.reader import read_interactions
from implicitce.metrics.intervals import Interval
from implicitce.models.recommender import Recommender

NEGATIVES = 999
CUTOFF = 10


@dataclass(frozen=True)
class Protocol:
    auxiliary: Interactions
    target: Interactions  # without any row of a cold-start user
    rows: pd.DataFrame  # the test rows
    negatives: Array  # rows x NEGATIVES, as positions in `target.items`

    @classmethod
    def read(cls, folder: Path, seed: int = 0) -> "Protocol":
        cold = pd.read_csv(folder / "splits.csv.gz", dtype=str).user_id
        held_out = pd.read_csv(folder / "heldout_rows.csv.gz", dtype=str)
        rows = held_out[held_out.split == "test"]
        target = read_interactions(folder / "target.csv.gz")
        target = target.take(~pd.Index(target.users).isin(cold))
        negatives = np.random.default_rng(seed).integers(
            len(target.items), size=(len(rows), NEGATIVES)
        )
        return cls(read_interactions(folder / "auxiliary.csv.gz"), target, rows, negatives)

    def ranks(self, model: Recommender) -> Array:
        """Each row's rank from 1. A negative that ties, even the item itself, ranks ahead."""
        owners, users = pd.factorize(self.rows.user_id)
        positives = model.catalogue.positions(self.rows.item_id.to_numpy())
        negatives = model.catalogue.positions(self.target.items)[self.negatives]
        if min(positives.min(), negatives.min()) < 0:
            raise ValueError("the protocol needs every item in the model's catalogue")
        blocks = self.auxiliary.for_users(users.to_numpy()).blocks(model.block_size)
        scores = np.concatenate([model.scores(block) for block in blocks])
        if not np.isfinite(scores).all():
            raise ValueError("the model gave scores that are not finite")
        ahead = scores[owners[:, None], negatives] >= scores[owners, positives][:, None]
        return np.asarray(1 + ahead.sum(axis=1))

    def measure(self, model: Recommender) -> dict[str, Array]:
        """A value per row, in percent."""
        ranks = self.ranks(model)
        hits = 100.0 * (ranks <= CUTOFF)
        return {"HR@10": hits, "NDCG@10": hits / np.log2(1 + ranks)}

    def interval(self, values: Array) -> Interval:
        """The mean over rows, with a 95% interval that takes a user's rows as one observation."""
        owners, users = pd.factorize(self.rows.user_id)
        mean = float(values.mean())
        residuals = np.bincount(owners, values - mean)
        error = np.sqrt(len(users) / (len(users) - 1) * np.square(residuals).sum()) / len(values)
        return Interval.around(mean, error, len(users))
