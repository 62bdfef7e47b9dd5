"""Synthetic data of the size of the paper's Twitter data set, made once and then read back."""

from pathlib import Path

import numpy as np
import pyarrow.csv
from scipy import sparse
from workspace import SIDES, Workspace

from implicitce.components.files import replacing
from implicitce.interactions.matrix import Interactions
from implicitce.interactions.settings import DataSettings
from implicitce.interactions.split import Cohort, Split, split_users
from implicitce.interactions.synthetic import generate
from implicitce.interactions.vocabulary import Vocabulary

USERS, AUXILIARY_ITEMS, TARGET_ITEMS, ITEMS_PER_USER = 359_066, 95_352, 829_131, 64
_SPARE_ITEMS = 2000  # nobody draws some of the rarest


def twitter_users(work: Workspace, share: float = 1) -> Cohort:
    """`share` of the users, of each domain's items, and so of the interactions."""
    paths = [work.folder(share) / f"{side}.npz" for side in SIDES]
    if not all(path.exists() for path in paths):
        everyone = _generate(work.scale * share)
        for path, side in zip(paths, (everyone.auxiliary, everyone.target), strict=True):
            _save(side, path)
    return Cohort(*map(_load, paths))


def twitter_files(work: Workspace, share: float = 1) -> list[Path]:
    """The auxiliary and the target CSV file, alone in their folder."""
    paths = [work.folder(share) / "csv" / f"{side}.csv" for side in SIDES]
    if not all(path.exists() for path in paths):
        everyone = twitter_users(work, share)
        for path, side in zip(paths, (everyone.auxiliary, everyone.target), strict=True):
            write_csv(side, path)
    return paths


def twitter_split(work: Workspace) -> Split:
    """The split that a default run makes."""
    return split_users(twitter_users(work), DataSettings())


def write_csv(rows: Interactions, path: Path) -> Path:
    path.parent.mkdir(exist_ok=True)
    with replacing(path) as partial:
        pyarrow.csv.write_csv(rows.to_table(), str(partial))
    return path


def _generate(scale: float) -> Cohort:
    """Surplus items are dropped, so that a default run's catalogue has `TARGET_ITEMS`."""
    sizes = (USERS, AUXILIARY_ITEMS, TARGET_ITEMS + _SPARE_ITEMS)
    data = generate(*(round(size * scale) for size in sizes), ITEMS_PER_USER)
    seen = split_users(Cohort(data.auxiliary, data.target), DataSettings()).known.target
    counted = Vocabulary.count(seen)
    rarest = np.argsort(-counted.user_counts, kind="stable")[round(TARGET_ITEMS * scale) :]
    kept = ~np.isin(counted.positions(data.target.items), rarest)
    target = Interactions(data.target.users, data.target.items[kept], data.target.weights[:, kept])
    return Cohort(data.auxiliary, target)


def _save(rows: Interactions, path: Path) -> None:
    matrix = {name: getattr(rows.weights, name) for name in ("data", "indices", "indptr")}
    with replacing(path) as partial, partial.open("wb") as file:
        np.savez(file, users=rows.users.astype(str), items=rows.items.astype(str), **matrix)


def _load(path: Path) -> Interactions:
    with np.load(path) as stored:
        users, items = stored["users"].astype(object), stored["items"].astype(object)
        parts = stored["data"], stored["indices"], stored["indptr"]
    return Interactions(users, items, sparse.csr_matrix(parts, (len(users), len(items))))
