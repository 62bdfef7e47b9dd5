"""The error of ratings predicted from neighbours, against their number."""

import numpy as np

from implicitce.evaluation.like2vec.results import NEIGHBOURS, RatingError
from implicitce.evaluation.like2vec.split import EventSplit
from implicitce.interactions.events import Events
from implicitce.models.like2vec.ratings import NearestRatings, Nearness
from implicitce.models.like2vec.training import Corpus

_TEST_RATINGS, _VALIDATION_RATINGS = 20_000, 5000


def rating_errors(
    name: str, corpus: Corpus, split: EventSplit, nearness: Nearness, by_users: bool = False
) -> list[RatingError]:
    """The naive mean, then the weighted one."""
    matrix = corpus.matrix.T.tocsr() if by_users else corpus.matrix

    def curves(held_out: Events, limit: int) -> list[dict[int, float]]:
        pairs = held_out.totals().weights.tocoo()
        kept = np.random.default_rng(0).permutation(pairs.nnz)[:limit]
        users, items = pairs.row[kept], corpus.catalogue.positions(held_out.items)[pairs.col[kept]]
        rows, columns = (items, users) if by_users else (users, items)
        found = NearestRatings.find(matrix, rows, columns, nearness, max(NEIGHBOURS))

        def rmse(k: int, weighted: bool) -> float:
            return float(np.sqrt(np.mean((found.predict(k, weighted) - pairs.data[kept]) ** 2)))

        return [{k: rmse(k, weighted) for k in NEIGHBOURS} for weighted in (False, True)]

    both = curves(split.test, _TEST_RATINGS), curves(split.validation, _VALIDATION_RATINGS)
    return [
        RatingError(
            name=name,
            weighted=weighted,
            rmse=test,
            k=min(tuning, key=tuning.__getitem__),
            validation=min(tuning.values()),
        )
        for weighted, test, tuning in zip((False, True), *both, strict=True)
    ]
