"""The metrics' names, as settings and reports spell them."""

from typing import Literal, TypeAlias, get_args

Metric: TypeAlias = Literal["correlation", "ndcg@10", "ndcg", "err", "recall@10", "hit_rate@10"]

METRICS: tuple[Metric, ...] = get_args(Metric)
TITLES: dict[Metric, str] = {
    "correlation": "Correlation",
    "ndcg@10": "NDCG@10",
    "ndcg": "NDCG",
    "err": "ERR",
    "recall@10": "Recall@10",
    "hit_rate@10": "Hit rate@10",
}
