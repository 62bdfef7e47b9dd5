"""Score the test users once, and keep all that the comparison and the report need of it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from implicitce.interactions.arrays import Array
from implicitce.interactions.split import Cohort
from implicitce.interactions.vocabulary import Vocabulary
from implicitce.metrics.names import Metric
from implicitce.metrics.new_items import without_history
from implicitce.metrics.per_user import measure, ndcg
from implicitce.metrics.ranks import Ranks, rank_scores
from implicitce.metrics.top import top_items
from implicitce.models.progress import report
from implicitce.models.recommender import Recommender

TOP = 10
_LISTED_USERS = 2000


@dataclass(frozen=True)
class Outcome:
    ranks: Ranks
    new_items: Array  # NDCG@10 without the history, of each user who has a new item; or empty
    listed: Array  # some users, evenly spread
    top: Array  # their best items, as catalogue positions

    @cached_property
    def per_user(self) -> dict[Metric, Array]:
        return measure(self.ranks)


def score_users(model: Recommender, users: Cohort, name: str, new_items: bool = False) -> Outcome:
    """`new_items` also ranks them without their own history, for domains that share ids."""
    truth, positions = users.target.weights, model.catalogue.positions(users.target.items)
    is_listed = np.zeros(len(users), bool)
    is_listed[np.linspace(0, len(users) - 1, _LISTED_USERS).astype(int)] = True
    if new_items:
        history = model.catalogue.encode(users.auxiliary)
        history_in_truth = Vocabulary.uncounted(users.target.items).encode(users.auxiliary)
    blocks, fresh, tops = [], [np.empty(0)], []
    for rows in users.auxiliary.block_rows(model.block_size):
        report(f"Testing {name}", rows.start, len(users))
        scores = np.ascontiguousarray(model.scores(users.auxiliary.take(rows)))
        blocks.append(ranked := rank_scores(scores, truth[rows], positions))
        tops.append(top_items(scores, np.flatnonzero(is_listed[rows]), TOP))
        if new_items:
            repeated = history_in_truth[rows.start + ranked.owners, ranked.columns].A1 > 0
            new = without_history(ranked, scores, history[rows], repeated)
            fresh.append(ndcg(new, TOP)[new.lengths > 0])
    listed = np.flatnonzero(is_listed)
    return Outcome(Ranks.join(blocks), np.concatenate(fresh), listed, np.concatenate(tops))
