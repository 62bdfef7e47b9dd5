"""Embeddings and recommendations for new users, from what they did elsewhere."""

import importlib
import os
from typing import TYPE_CHECKING, Any

# Each of these is read once, when its library is first imported.
os.environ.setdefault("NO_GCE_CHECK", "true")  # or Google's clients probe for a cloud host
os.environ.setdefault("TF_USE_LEGACY_KERAS", "1")  # TFX wants `tf.keras` to be Keras 2
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
# Numba's and TensorFlow's threads take turns, and idle ones that spin hold up the others.
os.environ.setdefault("GOMP_SPINCOUNT", "3000")

if TYPE_CHECKING:
    from implicitce.interactions.errors import InputError
    from implicitce.interactions.source import Input
    from implicitce.models.implicitce import ImplicitCE
    from implicitce.models.like2vec.model import Like2Vec
    from implicitce.models.transformer import HistoryEmbedder

__all__ = ["HistoryEmbedder", "ImplicitCE", "Input", "InputError", "Like2Vec"]

# Loaded on first use, so that `implicitce --help` does not wait for Keras.
_HOMES = {
    "HistoryEmbedder": "models.transformer",
    "ImplicitCE": "models.implicitce",
    "Input": "interactions.source",
    "InputError": "interactions.errors",
    "Like2Vec": "models.like2vec.model",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'implicitce' has no attribute {name!r}")
    return getattr(importlib.import_module(f"implicitce.{_HOMES[name]}"), name)
