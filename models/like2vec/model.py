"""Like2Vec for Python callers. `scorer.py` and `regression.py` state and compute the scores."""

import copy
import hashlib
import os
from collections.abc import Iterator, Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from implicitce.interactions.arrays import Array
from implicitce.interactions.dataset import Dataset
from implicitce.interactions.errors import InputError
from implicitce.interactions.events import Events, read_events
from implicitce.interactions.lists import read_pairs
from implicitce.interactions.matrix import Interactions
from implicitce.interactions.reader import read_interactions
from implicitce.interactions.settings import DataSettings
from implicitce.interactions.source import Source
from implicitce.interactions.vocabulary import Items, Vocabulary
from implicitce.models import store
from implicitce.models.descent import Descent, RetrainingSettings
from implicitce.models.explanation import explain
from implicitce.models.history import History
from implicitce.models.like2vec.embedding import user_embeddings
from implicitce.models.like2vec.ratings import NearestRatings, cosines
from implicitce.models.like2vec.scorer import Like2VecScorer
from implicitce.models.like2vec.settings import Like2VecSettings
from implicitce.models.like2vec.space import ItemSpace
from implicitce.models.like2vec.training import SCORERS, Corpus
from implicitce.models.progress import report, terminal_bar
from implicitce.models.recommender import Recommender
from implicitce.models.succession import succeed
from implicitce.models.vectors import vector_table

_EMBED_BLOCK = 2048


class Like2VecManifest(store.Header):
    kind: store.Kind = "Like2Vec"
    settings: Like2VecSettings
    users: int


class Like2Vec(Recommender):
    """Embeds the items of one domain, and recommends those that a user lacks.

    >>> model = Like2Vec().fit("ratings.csv")
    >>> model.recommend("ratings.csv", k=10)

    Keyword arguments are the fields of `Like2VecSettings`. Every source may have timestamps.
    """

    scorer: Like2VecScorer
    embedding_space: str  # embeddings can be compared only within one space
    descent: Descent | None = None
    _push: Array | None = None  # what `steer` adds to each item

    def __init__(self, **settings: Any) -> None:
        self.settings = Like2VecSettings.parse(settings)

    def fit(  # type: ignore[override]
        self, interactions: Source | Events, *, min_users: int = DataSettings().min_users
    ) -> "Like2Vec":
        """Learn from `user_id,item_id[,weight][,timestamp]`.

        An item, and an edge between two, needs `min_users` people before the model holds it.
        """
        min_users = DataSettings.parse({"min_users": min_users}).min_users
        corpus = Corpus(read_events(interactions), min_users)
        with terminal_bar():
            report("Building the graph", 0, 3)
            graph = corpus.graph(self.settings)
            report("Embedding the graph", 1, 3)
            arrays = corpus.embed(graph, self.settings)
            report("Fitting the scores", 2, 3)
            arrays |= corpus.fit_scores(arrays["vectors"], self.settings)
        self._use(corpus.catalogue, arrays, np.count_nonzero(corpus.matrix.getnnz(axis=1)))
        return self

    def align_to(self, champion: "Like2Vec", histories: Source, **retraining: Any) -> "Like2Vec":
        """Rotate this fitted model into `champion`'s embedding space, which changes no score."""

        def rotate(rotation: Array) -> None:
            arrays = dict(self._arrays)
            for name in arrays.keys() & {"vectors", "later"}:
                arrays[name] = arrays[name] @ rotation
            if "whitening" in arrays:
                arrays["whitening"] = rotation.T @ arrays["whitening"]
            self._use(self.catalogue, arrays, self._users)

        least, blocked = RetrainingSettings.parse(retraining).min_similarity, self.blocked
        descent = succeed(self, champion, read_interactions(histories), least, rotate)
        self.descent = descent.model_copy(update={"why_cold": "Like2Vec has no warm start"})
        self.blocked = blocked
        return self

    @property
    def geometry(self) -> dict[str, object]:
        return {"dimensions": self._arrays["vectors"].shape[1]}

    def scores(self, histories: Interactions) -> Array:
        """A user's own items score `BARRED`."""
        counts = self.catalogue.encode(histories)
        scores = self.scorer.matrix_scores(counts)
        if self._push is not None:
            scores += self._push * np.maximum(scores.max(axis=1, keepdims=True), 1e-30)
        return scores

    def explain(self, histories: Source, pairs: Source) -> pd.DataFrame:
        """As `ImplicitCE.explain`."""
        catalogue = self.catalogue
        return explain(self.scorer, catalogue, self.history, read_interactions(histories), pairs)

    def steer(
        self,
        histories: Source,
        toward: Items = (),
        away: Items = (),
        strength: float = 1,
        k: int = 10,
    ) -> pd.DataFrame:
        """`recommend`, pushed along the direction from the mean of `away` to that of `toward`.

        An item gains `strength` x its cosine with that direction x the user's best score.
        """
        if not 0 <= strength <= 1e6:
            raise InputError(f"strength must be between 0 and 1,000,000, not {strength}")
        steered = copy.copy(self)
        steered._push = strength * self._space.cosines([toward], [away])
        return steered.recommend(histories, k)

    def similar_items(self, items: Items, k: int = 10) -> pd.DataFrame:
        """The nearest to an item, or to the mean of several: `rank,item_id,cosine`."""
        return self._space.nearest([items], [], k)

    def analogy(self, a: Items, b: Items, c: Items, k: int = 10) -> pd.DataFrame:
        """What is to `c` as `b` is to `a`: the items nearest to b - a + c."""
        return self._space.nearest([b, c], [a], k)

    def predict_ratings(
        self,
        ratings: Source,
        pairs: Source,
        k: int = 20,
        *,
        weighted: bool = True,
        by: Literal["items", "users"] = "items",
    ) -> pd.DataFrame:
        """`user_id,item_id,rating` for each row of `pairs`, from the weights in `ratings`.

        A model holds no users, so `by="users"` first embeds the user graph of `ratings`.
        """
        if k < 1 or by not in ("items", "users"):
            raise InputError(f"k must be at least 1, and by 'items' or 'users'; not {k} and {by!r}")
        known, (users, items) = read_interactions(ratings), read_pairs(pairs)
        matrix = self.catalogue.encode(known)
        if not matrix.nnz:
            raise InputError("the ratings hold no item that the model knows")
        rows, columns = pd.Index(known.users).get_indexer(users), self.catalogue.positions(items)
        if by == "items":
            found = NearestRatings.find(matrix, rows, columns, cosines(self.item_embeddings()), k)
        else:
            nearness = cosines(user_embeddings(matrix, self.settings))
            found = NearestRatings.find(matrix.T.tocsr(), columns, rows, nearness, k)
        return pd.DataFrame(
            {"user_id": users, "item_id": items, "rating": found.predict(k, weighted)}
        )

    def embed(self, histories: Source) -> pd.DataFrame:
        """A row per user: `user_id`, then their items' mean direction as `e0`, `e1`, ..."""
        return pa.concat_tables(self.embed_blocks(histories)).to_pandas()

    def embed_blocks(self, histories: Source) -> Iterator[pa.Table]:
        """`embed`, a few users at a time."""
        for block in read_interactions(histories).blocks(_EMBED_BLOCK):
            history = self.history(block)
            yield vector_table("user_id", block.users, np.asarray(self.scorer.embed(history)))

    def embed_user_graph(self, interactions: Source) -> pa.Table:
        """As `embed`, from walks on these users' own graph. Each call has a space of its own."""
        everyone = read_interactions(interactions)
        vectors = user_embeddings(everyone.weights, self.settings)
        if not vectors.any():
            raise InputError("the user graph has no edges: no two users share more than by chance")
        return vector_table("user_id", everyone.users, vectors)

    def item_embeddings(self) -> Array:
        """A centred row for each of `catalogue.ids`; zeros for an item without an edge."""
        self._require_fitted()
        return self._arrays["vectors"].copy()

    def history(self, histories: Interactions) -> History:
        """The users' known items, as the scorer takes them."""
        return History.pad(self.catalogue.encode(histories))

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the model to a new folder."""
        catalogue = self.catalogue
        manifest = Like2VecManifest(
            settings=self.settings, embedding_space=self.embedding_space, users=self._users
        )
        manifest.descent = self.descent
        stored = store.StoredModel(manifest, catalogue.ids, catalogue, self._arrays, self.blocked)
        store.write(stored, folder)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Like2Vec":
        """Open a saved model, a served version, or the newest in a base path or a run's folder."""
        stored = store.read(path, Like2VecManifest)
        model = cls(**stored.manifest.settings.model_dump())
        model._use(stored.catalogue, stored.arrays, stored.manifest.users)
        model.blocked, model.descent = stored.blocked, stored.manifest.descent
        model.embedding_space = stored.manifest.embedding_space
        return model

    @property
    def _space(self) -> ItemSpace:
        return ItemSpace(self.catalogue, np.asarray(self.scorer.arrays["directions"]), self.blocked)

    def _fit(self, dataset: Dataset) -> None:
        raise TypeError("Like2Vec learns from one domain: call fit(interactions)")

    def _use(self, catalogue: Vocabulary, arrays: Mapping[str, Array], users: int) -> None:
        self._catalogue, self._arrays, self._users = catalogue, arrays, users
        self.blocked = self.descent = None
        vectors, scorer = arrays["vectors"], SCORERS[self.settings.scoring]
        self.scorer = scorer(self.settings, catalogue, vectors, users, arrays)
        self.embedding_space = hashlib.blake2b(vectors.data, digest_size=8).hexdigest()
