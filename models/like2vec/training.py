"""From events to the arrays of a model, in two stages so that tuning can repeat just the second."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from implicitce.interactions.arrays import Array, Sparse
from implicitce.interactions.errors import InputError
from implicitce.interactions.events import Events
from implicitce.interactions.matrix import Interactions
from implicitce.interactions.vocabulary import Vocabulary
from implicitce.models.like2vec.embedding import directed_embeddings, node_embeddings
from implicitce.models.like2vec.graph import directed_graph, sampled, sequels, undirected_graph
from implicitce.models.like2vec.regression import RegressionScorer, fit_regression
from implicitce.models.like2vec.scorer import Like2VecScorer
from implicitce.models.like2vec.settings import Like2VecSettings
from implicitce.models.like2vec.weights import weigh_matrix
from implicitce.models.linalg import unit_rows

SCORERS = {"cosine": Like2VecScorer, "regression": RegressionScorer}


@dataclass(frozen=True)
class Corpus:
    """What a model learns from. Items of fewer than `min_users` people are left out of it all."""

    events: Events
    min_users: int

    @cached_property
    def catalogue(self) -> Vocabulary:
        catalogue = Vocabulary.count(self.events.totals(), self.min_users)
        if len(catalogue) < 2:
            raise InputError(
                f"a graph needs two items of at least {self.min_users} users each (min_users), "
                f"and the data has {len(catalogue)}"
            )
        return catalogue

    @cached_property
    def matrix(self) -> Sparse:
        return self.catalogue.encode(self.events.totals())

    @cached_property
    def visits(self) -> tuple[Sparse, Array]:
        visits, owners = self.events.visits()
        return self.catalogue.encode(Interactions(owners, self.events.items, visits)), owners

    def graph(self, settings: Like2VecSettings) -> Sparse:
        if settings.directed:
            return directed_graph(*self.visits, settings, self.min_users)
        return undirected_graph(self.matrix, settings, self.min_users)

    def embed(self, graph: Sparse, settings: Like2VecSettings) -> dict[str, Array]:
        """`vectors`, and `later` for a directed graph."""
        if not graph.nnz:
            meet = "follow one another, at different timestamps," if settings.directed else "meet"
            heavy = f" at a weight of {settings.min_weight:g} or more" * (settings.min_weight > 0)
            raise InputError(
                f"the graph has no edges: no two items {meet} more often than chance "
                f"in the histories of at least {self.min_users} users (min_users){heavy}"
            )
        if settings.directed:
            earlier, later = directed_embeddings(graph, settings)
            return {"vectors": earlier, "later": later}
        return {"vectors": node_embeddings(graph, settings)}

    def demand(self, weight_power: float) -> Array:
        """Each item's users, counted as a history counts its items."""
        return np.asarray(weigh_matrix(self.matrix, weight_power).sum(axis=0)).ravel()

    def fit_scores(self, vectors: Array, settings: Like2VecSettings) -> dict[str, Array]:
        """What the scorer needs besides the embeddings."""
        power = settings.weight_power
        if settings.scoring == "cosine":
            return {"demand": self.demand(power)}
        if settings.directed:
            sources, targets = (weigh_matrix(m, power) for m in sequels(*self.visits, settings)[:2])
        else:
            sources = targets = weigh_matrix(sampled(self.matrix, settings), power)
        return fit_regression(sources, targets, unit_rows(vectors), settings.ridge)
