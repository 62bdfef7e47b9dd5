"""Open a stored model of either kind."""

import os
from typing import TypeAlias

from implicitce.models import store
from implicitce.models.implicitce import ImplicitCE
from implicitce.models.like2vec.model import Like2Vec
from implicitce.models.topics import TopicClassifier

AnyModel: TypeAlias = ImplicitCE | Like2Vec


def load_model(path: str | os.PathLike[str]) -> AnyModel:
    """A saved model, a served version, or the newest in a base path or a run's folder."""
    weights = store.find_weights(path)
    if store.read_header(weights).kind == "Like2Vec":
        return Like2Vec.load(weights)
    return ImplicitCE.load(weights)


def topic_classifier(model: AnyModel) -> TopicClassifier | None:
    return model.classifier if isinstance(model, ImplicitCE) else None
