"""Like2Vec and its baselines, each with the choices that are open to it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from scipy import linalg

from implicitce.evaluation.like2vec.cases import Scores
from implicitce.evaluation.like2vec.results import Choice
from implicitce.interactions.arrays import Array, Sparse
from implicitce.models.like2vec.graph import sampled
from implicitce.models.like2vec.scorer import TIE
from implicitce.models.like2vec.settings import Like2VecSettings
from implicitce.models.like2vec.training import SCORERS, Corpus
from implicitce.models.like2vec.weights import weigh_matrix
from implicitce.models.linalg import product, truncated_svd, with_values

DENSE_ITEMS = 8192  # up to here an items x items matrix is affordable

_WEIGHT_POWERS = (0, 2, 4)
_POPULARITY_POWERS = (0, 0.25, 0.5, 1)
_SVD_RANKS = (30, 5, 10, 20, 50, 100, 200)


@dataclass(frozen=True)
class Method:
    name: str
    options: Mapping[str, Sequence[float]]  # a search starts from the first of each
    build: Callable[[Choice], Scores]


class Methods:
    """Builds methods on one corpus. They share its graphs and embeddings."""

    def __init__(self, corpus: Corpus, settings: Like2VecSettings, tune: bool = True) -> None:
        self.corpus, self.settings, self._tune = corpus, settings, tune
        self.graph, self.embedding = cache(self._graph), cache(self._embedding)
        weights = corpus.matrix.data
        self._weight_powers = _WEIGHT_POWERS if weights.min() < weights.max() else (0,)
        # The median parts liked from disliked in ratings. In counts it is mostly the lightest.
        middle = float(np.median(weights))
        splits = middle > weights.min() and self._is_open("min_weight")
        splits = splits and self.graph(middle, settings.edges, settings.association).nnz > 0
        self.min_weights = [settings.min_weight, *[middle] * splits]
        size = len(corpus.catalogue)
        self._edges = [settings.edges, *[size] * (settings.edges < size <= DENSE_ITEMS)]

    def ours(self) -> list[Method]:
        scorings = SCORERS if self._is_open("scoring") else [self.settings.scoring]
        return [self.like2vec(scoring) for scoring in scorings]

    def like2vec(self, scoring: str) -> Method:
        options: dict[str, Sequence[float]] = {"weight_power": self._weight_powers}
        if scoring == "cosine":
            options |= {"popularity_power": _POPULARITY_POWERS, "cosine_power": (1, 2, 4)}
        else:
            options |= {"ridge": (1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1)}
        options = {
            name: [getattr(self.settings, name), *(values if self._is_open(name) else ())]
            for name, values in (options | {"min_weight": self.min_weights}).items()
        }

        def build(choice: Choice) -> Scores:
            settings, corpus = self.settings_for(scoring, choice), self.corpus
            embedding = self.embedding(settings.min_weight)
            vectors, users = embedding["vectors"], corpus.matrix.shape[0]
            arrays = embedding | corpus.fit_scores(vectors, settings)
            scorer = SCORERS[scoring](settings, corpus.catalogue, vectors, users, arrays)
            return scorer.matrix_scores

        return Method(f"Like2Vec, {scoring}", options, build)

    def settings_for(self, scoring: str, choice: Choice) -> Like2VecSettings:
        own = {name: value for name, value in choice.items() if name in Like2VecSettings.names()}
        return Like2VecSettings.parse({**self.settings.model_dump(), "scoring": scoring, **own})

    def popularity(self) -> Method:
        def build(choice: Choice) -> Scores:
            demand = self.corpus.demand(choice["weight_power"])
            return lambda histories: np.tile(demand, (histories.shape[0], 1))

        return Method("Popularity", {"weight_power": self._weight_powers}, build)

    def normalised_llr(self) -> Method:
        """The talk's baseline: edges squashed to 1 - 1/(1 + LLR) and summed over the history."""

        def build(choice: Choice) -> Scores:
            graph = self.graph(0, int(choice["edges"]), "llr")
            return self._linear(0, with_values(graph, 1 - 1 / (1 + graph.data)))

        return Method("LLR, normalised", {"edges": self._edges}, build)

    def raw_llr(self) -> Method:
        """The cosine's formula and choices with an edge's LLR for the cosine; and no pruning."""

        def build(choice: Choice) -> Scores:
            graph = self.graph(choice["min_weight"], int(choice["edges"]), "llr")
            prior = self.corpus.demand(choice["weight_power"]) ** choice["popularity_power"]
            values = graph.data ** choice["llr_power"] * prior[graph.indices]
            return self._linear(choice["weight_power"], with_values(graph, values))

        options: dict[str, Sequence[float]] = {
            "weight_power": self._weight_powers,
            "popularity_power": (0.5, *_POPULARITY_POWERS),
            "llr_power": (1, 0.5, 2),
            "min_weight": self.min_weights,
            "edges": self._edges,
        }
        return Method("LLR, tuned", options, build)

    def pure_svd(self) -> Method:
        @lru_cache(2)
        def basis(power: float) -> Array:
            return truncated_svd(self._weighted(power), max(_SVD_RANKS), self.settings.seed)[1]

        def build(choice: Choice) -> Scores:
            kept = basis(choice["weight_power"])[:, : int(choice["rank"])]
            return self._linear(choice["weight_power"], kept, kept.T)

        return Method("PureSVD", {"weight_power": self._weight_powers, "rank": _SVD_RANKS}, build)

    def ease(self) -> Method:
        @lru_cache(2)
        def gram(power: float) -> Array:
            matrix = self._weighted(power)
            return np.asarray((matrix.T @ matrix).toarray())

        def build(choice: Choice) -> Scores:
            square = gram(choice["weight_power"]).copy()
            square.flat[:: len(square) + 1] += choice["ridge"] * square.diagonal().mean()
            factor = linalg.cholesky(square, overwrite_a=True, check_finite=False)
            upper = linalg.lapack.spotri(factor, overwrite_c=True)[0]
            inverse = upper + np.triu(upper, 1).T
            weights = inverse / -inverse.diagonal()
            np.fill_diagonal(weights, 0)
            return self._linear(choice["weight_power"], np.ascontiguousarray(weights))

        return Method("EASE", {"weight_power": self._weight_powers, "ridge": (2, 0.5, 8)}, build)

    def _is_open(self, name: str) -> bool:
        default = Like2VecSettings.model_fields[name].default
        return self._tune and getattr(self.settings, name) == default

    def _graph(self, min_weight: float, edges: int, association: str) -> Sparse:
        changes = {"min_weight": min_weight, "edges": edges, "association": association}
        return self.corpus.graph(self.settings.model_copy(update=changes))

    def _embedding(self, min_weight: float) -> dict[str, Array]:
        graph = self.graph(min_weight, self.settings.edges, self.settings.association)
        return self.corpus.embed(graph, self.settings)

    def _weighted(self, power: float) -> Sparse:
        return weigh_matrix(sampled(self.corpus.matrix, self.settings), power)

    def _linear(
        self, weight_power: float, first: Array | Sparse, second: Array | None = None
    ) -> Scores:
        """Weighted histories times one matrix or two."""
        if not isinstance(first, np.ndarray) and first.shape[0] <= DENSE_ITEMS:
            first = first.toarray()
        # A tie is lost, so baselines get Like2Vec's tie-break by popularity.
        ties = TIE * self.corpus.catalogue.user_counts.astype(np.float32)

        def scores(histories: Sparse) -> Array:
            weights = weigh_matrix(histories, weight_power)
            is_dense = isinstance(first, np.ndarray)
            values = product(weights, first) if is_dense else (weights @ first).toarray()
            return np.asarray((values if second is None else values @ second) + ties)

        return scores
