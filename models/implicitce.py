"""ImplicitCE for Python callers."""

import copy
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import keras
import numpy as np
import pandas as pd
import pyarrow as pa

from implicitce.interactions.arrays import Array
from implicitce.interactions.dataset import Dataset
from implicitce.interactions.errors import InputError
from implicitce.interactions.matrix import Interactions
from implicitce.interactions.reader import read_interactions
from implicitce.interactions.source import Source
from implicitce.interactions.vocabulary import Items, Vocabulary
from implicitce.models import store
from implicitce.models.answers import require_k
from implicitce.models.compute import ComputeSettings
from implicitce.models.descent import RetrainingSettings
from implicitce.models.device.team import assemble
from implicitce.models.explanation import explain
from implicitce.models.filters import Filters
from implicitce.models.history import History
from implicitce.models.network import build_network
from implicitce.models.recommender import Recommender
from implicitce.models.scoring import Scorer
from implicitce.models.settings import ModelSettings
from implicitce.models.succession import succeed
from implicitce.models.tensors import on_host
from implicitce.models.topics import TopicClassifier
from implicitce.models.training import train
from implicitce.models.training_log import TrainingLog
from implicitce.models.vectors import user_vectors, vector_table
from implicitce.models.warm_start import Parent

_EMBED_BLOCK = 2048
_HASHED_ITEMS = 1024  # after no epoch, the network alone would not tell two models apart


class ImplicitCE(Recommender):
    """Embeds people beside target items, from their history in another domain.

    >>> model = ImplicitCE(dimensions=128).fit("visits.csv", "follows.csv")
    >>> model.recommend("new_visits.csv", k=10)

    Keyword arguments are the fields of `ModelSettings`.
    """

    scorer: Scorer
    training: TrainingLog
    embedding_space: str  # embeddings can be compared only within one space
    classifier: TopicClassifier | None = None
    _champion: "ImplicitCE | None" = None
    _why_cold: str | None = None
    _checkpoints: Path | None = None
    _compute = ComputeSettings()

    def __init__(self, **settings: Any) -> None:
        self.settings = ModelSettings.parse(settings)
        self._retraining = RetrainingSettings()

    def using(self, **compute: Any) -> "ImplicitCE":
        """Say where `fit` trains, with the fields of `ComputeSettings`, and join any cluster."""
        backend = keras.backend.backend()
        chosen = ComputeSettings.parse({"backend": backend} | compute)
        if chosen.backend != backend:
            raise InputError(f"Keras runs on {backend}: start with KERAS_BACKEND={chosen.backend}")
        assemble(chosen)  # now, as loading a champion would make it too late
        self._compute = chosen
        return self

    def following(
        self,
        champion: "ImplicitCE | None",
        *,
        checkpoints: str | os.PathLike[str] | None = None,
        why_cold: str | None = None,
        **retraining: Any,
    ) -> "ImplicitCE":
        """Make the next `fit` start from `champion` where it can, and end in its embedding space.

        `why_cold` forbids the warm start. Other keywords are the fields of `RetrainingSettings`.
        """
        self._champion, self._why_cold = copy.copy(champion), why_cold
        self._checkpoints = Path(checkpoints) if checkpoints else None
        self._retraining = RetrainingSettings.parse(retraining)
        return self

    @property
    def geometry(self) -> dict[str, object]:
        return self.settings.model_dump(include={"dimensions", "similarity"})

    def scores(self, histories: Interactions) -> Array:
        return self.scorer.scores(self.history(histories))

    def explain(self, auxiliary: Source, pairs: Source) -> pd.DataFrame:
        """Why each of `pairs`, such as the rows of `recommend`, has its score.

        `user_id,item_id,history_item_id,contribution`: a pair's contributions add up to its score
        less the item's score for an empty history.
        """
        catalogue = self.catalogue
        return explain(self.scorer, catalogue, self.history, read_interactions(auxiliary), pairs)

    def similar_items(self, items: Items, k: int = 10) -> pd.DataFrame:
        """The nearest to a target item, or to the mean of several: `rank,item_id,score`."""
        require_k(k)
        named = np.unique(self.catalogue.require(items)).astype(np.int32)[None]
        if not named.size:
            raise InputError("name at least one item")
        given = History(named, np.ones(named.shape, np.float32))
        neighbours = self.scorer.neighbours()
        filters = neighbours.without_given(given, Filters(self.blocked))
        ranking = neighbours.rank(given, min(k, len(self.catalogue)), filters=filters)
        found, scores = np.asarray(ranking.items)[0], np.asarray(ranking.scores)[0]
        places = np.flatnonzero(found >= 0)
        ids = self.catalogue.ids[found[places]]
        return pd.DataFrame({"rank": places + 1, "item_id": ids, "score": scores[places]})

    def embed(self, auxiliary: Source) -> pd.DataFrame:
        """A row per user: `user_id`, then the vector as `e0`, `e1`, ..."""
        return pa.concat_tables(self.embed_blocks(auxiliary)).to_pandas()

    def embed_blocks(self, auxiliary: Source) -> Iterator[pa.Table]:
        """`embed`, a few users at a time."""
        self._require_fitted()
        for block in read_interactions(auxiliary).blocks(_EMBED_BLOCK):
            vectors = self.scorer.embed_matrix(self._inputs.encode(block))
            yield vector_table("user_id", block.users, vectors)

    def topics(self, auxiliary: Source) -> pd.DataFrame:
        """`user_id,topic,probability` for every topic, from a model that was run with labels."""
        if self.classifier is None:
            raise InputError("this model has no topic classifier: give `implicitce run` --labels")
        histories, names = read_interactions(auxiliary), self.classifier.topics
        chances = np.asarray(self.classifier.probabilities(user_vectors(self, histories)))
        pairs = pd.MultiIndex.from_product([histories.users, names], names=["user_id", "topic"])
        return pairs.to_frame(index=False).assign(probability=chances.ravel())

    def item_embeddings(self) -> Array:
        """A row for each of `catalogue.ids`, in the users' space."""
        self._require_fitted()
        return np.asarray(self.scorer.item_vectors)[:, : self.settings.dimensions]

    def embeddings_only(self) -> "ImplicitCE":
        """This model without its direct links: what the embeddings alone can do."""
        self._require_fitted()
        model = copy.copy(self)
        model.scorer = self.scorer.without_links()
        return model

    def history(self, histories: Interactions) -> History:
        """The users' known items, as the scorer takes them."""
        self._require_fitted()
        return History.pad(self._inputs.encode(histories))

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the model to a new folder."""
        self._require_fitted()
        arrays = {name: np.asarray(value) for name, value in self.scorer.arrays.items()}
        arrays |= {f"network_{n}": w for n, w in enumerate(self.scorer.network.get_weights())}
        manifest = store.Manifest(
            settings=self.settings, embedding_space=self.embedding_space, training=self.training
        )
        if self.classifier is not None:
            arrays |= self.classifier.arrays
            manifest.topics = list(self.classifier.topics)
        stored = store.StoredModel(manifest, self._inputs.ids, self.catalogue, arrays, self.blocked)
        store.write(stored, folder)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "ImplicitCE":
        """Open a saved model, a served version, or the newest in a base path or a run's folder."""
        stored = store.read(path)
        manifest = stored.manifest
        model = cls(**manifest.settings.model_dump())
        arrays = dict(stored.arrays)
        network = build_network(model.settings, arrays["auxiliary_rows"].shape[1])
        network.set_weights([arrays.pop(f"network_{n}") for n in range(len(network.weights))])
        if manifest.topics:
            own = {name: arrays.pop(name) for name in list(arrays) if name.startswith("topic_")}
            model.classifier = TopicClassifier(np.array(manifest.topics, object), own)
        model._catalogue, model.blocked = stored.catalogue, stored.blocked
        model._use(Scorer(model.settings, network, stored.input_ids, stored.catalogue.ids, arrays))
        model.training, model.embedding_space = manifest.training, manifest.embedding_space
        return model

    def _fit(self, dataset: Dataset) -> None:
        champion, self._champion, retraining = self._champion, None, self._retraining
        parent = why_cold = None
        if champion:
            parent = Parent(champion.scorer, champion.training)
            why_cold = self._why_cold or parent.why_cold(dataset, self.settings, retraining)
        scorer, self.training = train(
            dataset,
            self.settings,
            parent=None if why_cold else parent,
            retraining=retraining,
            checkpoints=self._checkpoints,
            compute=self._compute,
        )
        self._use(scorer)
        self.classifier = None  # it belonged to the earlier embeddings
        digest = hashlib.blake2b(scorer.network.get_weights()[-2].tobytes(), digest_size=8)
        digest.update(on_host(scorer.item_vectors)[:_HASHED_ITEMS].tobytes())
        self.embedding_space = digest.hexdigest()
        if champion and parent:
            histories = dataset.users.auxiliary
            descent = succeed(self, champion, histories, retraining.min_similarity, scorer.rotate)
            self.training.descent = parent.continued(descent, why_cold, self.training)

    def _use(self, scorer: Scorer) -> None:
        self.scorer = scorer
        self._inputs = Vocabulary.uncounted(scorer.input_ids)


def fit_unfolded(dataset: Dataset, settings: ModelSettings) -> ImplicitCE:
    """A model to score the validation users with: they guide its choices, and never join it."""
    model = ImplicitCE(**settings.model_dump())
    model._catalogue = dataset.target_items
    # Trials are many and each would compile anew, in a process that cannot join a cluster.
    compute = ComputeSettings(placement="host")
    model._use(train(dataset, settings, fold_in=False, compute=compute)[0])
    return model
