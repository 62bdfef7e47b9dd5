"""Ranks as if each user's own history were not on offer, without another pass over the scores."""

from dataclasses import replace

import numpy as np

from implicitce.interactions.arrays import Array, Sparse
from implicitce.metrics.ranks import Ranks


def without_history(ranked: Ranks, scores: Array, history: Sparse, repeated: Array) -> Ranks:
    """Take the history out of both the ranking and the truth. For ranking metrics only.

    `ranked` came from `scores`, and `history` has their shape. `repeated` marks the entries
    of `ranked` whose item is in the user's history, be it in the catalogue or not.
    """
    size, owners, own = scores.shape[1], ranked.owners, history.tocoo()
    known = np.flatnonzero(ranked.items >= 0)
    relevant = owners[known] * size + ranked.items[known]
    idle = ~np.isin(own.row.astype(np.int64) * size + own.col, relevant)

    # Sort the history's irrelevant items in among the relevant ones. They win ties, as all do.
    users = np.concatenate([own.row[idle], owners[known]])
    items = np.concatenate([own.col[idle], ranked.items[known]])
    ranks = np.concatenate([np.zeros(idle.sum()), ranked.ranks[known]])
    removed = np.concatenate([np.ones(idle.sum(), bool), repeated[known]])
    order = np.lexsort((ranks, -scores[users, items], users))
    before = np.cumsum(removed[order]) - removed[order]
    ranks[order] -= before - before[np.searchsorted(users[order], users[order])]

    moved = ranked.ranks.copy()
    moved[known] = ranks[idle.sum() :]
    return replace(ranked, ranks=moved).only(~repeated)
