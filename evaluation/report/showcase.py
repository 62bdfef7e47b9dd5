"""The parts of the report that name items: a few anonymous users, and a map of the embeddings."""

import numpy as np
from pydantic import BaseModel
from sklearn.cluster import KMeans
from sklearn.manifold import TSNE

from implicitce.evaluation.comparison import Contest
from implicitce.interactions.arrays import Array
from implicitce.interactions.lists import ItemNames
from implicitce.models.implicitce import ImplicitCE
from implicitce.models.linalg import unit_rows

_PERCENTILES = (90, 70, 50, 25)
_HISTORY_SHOWN = 8
_MAP_ITEMS = 500
_MAP_GROUPS = 8
_MIN_MAP_ITEMS = 10


class Example(BaseModel):
    percentile: int  # among test users, on the gate's metric
    value: float
    history: list[str]  # heaviest first
    history_length: int
    recommended: list[tuple[str | None, bool]]  # best first: the id unless hidden, and if it hit
    relevant: int


class MapItem(BaseModel):
    id: str
    x: float  # 0 to 1
    y: float
    group: int


class Showcase(BaseModel):
    examples: list[Example]
    item_map: list[MapItem]  # the most popular first

    def named(self, names: ItemNames) -> "Showcase":
        """With names in place of the ids that have one."""
        shown = self.model_copy(deep=True)
        for user in shown.examples:
            user.history = [names.auxiliary.get(item, item) for item in user.history]
            user.recommended = [
                (item and names.target.get(item, item), hit) for item, hit in user.recommended
            ]
        for point in shown.item_map:
            point.id = names.target.get(point.id, point.id)
        return shown


def showcase(model: ImplicitCE, contest: Contest) -> Showcase:
    popular = np.argsort(-model.catalogue.user_counts, kind="stable")[:_MAP_ITEMS]
    item_map = map_items(model.catalogue.ids[popular], model.item_embeddings()[popular])
    return Showcase(examples=pick_examples(contest), item_map=item_map)


def pick_examples(contest: Contest) -> list[Example]:
    """Users at fixed percentiles of quality, so that the examples cannot flatter the model."""
    outcome = contest.outcome
    values = outcome.per_user[contest.settings.metric][outcome.listed]
    order = np.argsort(values, kind="stable")
    chosen = {order[len(order) * percentile // 100]: percentile for percentile in _PERCENTILES}
    items = contest.dataset.auxiliary_items.ids[contest.dataset.linkable]
    examples = []
    for place, percentile in chosen.items():
        user = contest.test.take(outcome.listed[[place]])
        history = user.auxiliary.items[np.argsort(-user.auxiliary.weights.data, kind="stable")]
        public, relevant = set(history).intersection(items), set(user.target.items)
        # Where the domains share ids, a recommendation can repeat a rare item of the history.
        hidden = set(history) - public
        top = contest.model.catalogue.ids[outcome.top[place]]
        examples.append(
            Example(
                percentile=percentile,
                value=values[place],
                history=[item for item in history if item in public][:_HISTORY_SHOWN],
                history_length=len(history),
                recommended=[(None if item in hidden else item, item in relevant) for item in top],
                relevant=len(relevant),
            )
        )
    return examples


def map_items(ids: Array, vectors: Array) -> list[MapItem]:
    """t-SNE of the vectors' directions, and their clusters. Empty if too few of them differ."""
    vectors = unit_rows(np.array(vectors, np.float32))
    if len(np.unique(vectors.round(4), axis=0)) < _MIN_MAP_ITEMS:
        return []
    layout = TSNE(perplexity=min(20, len(ids) / 4), max_iter=400, angle=0.7, random_state=0)
    places = layout.fit_transform(vectors)
    groups = KMeans(_MAP_GROUPS, n_init=1, random_state=0).fit_predict(vectors)
    places = (places - places.min(axis=0)) / np.maximum(np.ptp(places, axis=0), 1e-9)
    return [
        MapItem(id=item, x=x, y=y, group=group)
        for item, (x, y), group in zip(ids, places.tolist(), groups.tolist(), strict=True)
    ]
