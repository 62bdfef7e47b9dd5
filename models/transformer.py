"""Histories to embeddings, as a step of a scikit-learn pipeline."""

import os
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from implicitce.interactions.arrays import Array, Ids
from implicitce.interactions.errors import InputError
from implicitce.interactions.matrix import Interactions
from implicitce.interactions.reader import read_interactions
from implicitce.interactions.source import Source
from implicitce.models.loading import AnyModel, load_model
from implicitce.models.vectors import user_vectors


class HistoryEmbedder(TransformerMixin, BaseEstimator):
    """Gives a row of embedding for each row of X, in its order.

    >>> make_pipeline(HistoryEmbedder("runs/first"), LogisticRegression()).fit(histories, y)

    `model` is a fitted model of either kind, or a path to one. A row of X is one user's
    history: a list of item ids, or a mapping from item id to weight. With `auxiliary`, a row
    is a user's id, and the history is looked up there. `fit` only loads; it trains nothing.
    """

    def __init__(
        self, model: AnyModel | str | os.PathLike[str], auxiliary: Source | None = None
    ) -> None:
        self.model, self.auxiliary = model, auxiliary

    def __sklearn_clone__(self) -> "HistoryEmbedder":
        """Clones share the model and the histories, which may be large and never change."""
        twin = type(self)(self.model, self.auxiliary)
        if hasattr(self, "_sklearn_output_config"):  # what `set_output` chose
            twin._sklearn_output_config = dict(self._sklearn_output_config)
        return twin

    def fit(self, X: Any = None, y: Any = None) -> "HistoryEmbedder":  # noqa: N803
        model = self.model
        self.model_ = load_model(model) if isinstance(model, str | os.PathLike) else model
        self.dimensions_ = self.model_.item_embeddings().shape[1]
        self.histories_ = None if self.auxiliary is None else read_interactions(self.auxiliary)
        return self

    def transform(self, X: Any) -> Array:  # noqa: N803
        check_is_fitted(self)
        if not (rows := _rows(X, one_column=self.histories_ is not None)):
            return np.zeros((0, self.dimensions_), np.float32)
        histories = _look_up(rows, self.histories_) if self.histories_ else _collect(rows)
        return user_vectors(self.model_, histories)

    def get_feature_names_out(self, input_features: Any = None) -> Ids:
        check_is_fitted(self)
        return np.array([f"e{n}" for n in range(self.dimensions_)], dtype=object)


def _rows(table: Any, one_column: bool) -> list[Any]:
    if isinstance(table, str | Mapping) or not isinstance(table, Iterable):
        raise InputError(f"X must have a row for each user, and is a {type(table).__name__}")
    if isinstance(table, pd.DataFrame) or (one_column and getattr(table, "ndim", 1) == 2):
        cells = np.asarray(table)
        if cells.shape[1] != 1:
            raise InputError(
                f"X has {cells.shape[1]} columns, and must have one: a history for each user; "
                "give a table of interactions as `auxiliary`, and the users' ids as X"
            )
        return list(cells[:, 0])
    return list(table)


def _look_up(rows: list[Any], histories: Interactions) -> Interactions:
    users = np.array([_text(user, row) for row, user in enumerate(rows)], dtype=object)
    if (absent := ~pd.Index(users).isin(histories.users)).any():
        raise InputError(f"user {users[absent.argmax()]!r} has no row in `auxiliary`")
    return histories.for_users(users)


def _collect(rows: list[Any]) -> Interactions:
    """Users are named by their row, and an empty history keeps its place."""
    names = np.array([str(row) for row in range(len(rows))], dtype=object)
    users, items, weights = [], [], []
    for row, history in enumerate(rows):
        if isinstance(history, str | bytes) or not isinstance(history, Iterable):
            raise InputError(
                f"X[{row}] is {history!r}, not a list of item ids or a mapping to weights; "
                "to look users up by id, give `auxiliary`"
            )
        pairs = history.items() if isinstance(history, Mapping) else ((i, 1) for i in history)
        for item, weight in pairs:
            if not (isinstance(weight, Real) and float(weight) >= 0):
                raise InputError(f"X[{row}]: weight {weight!r} is not a number of at least 0")
            users.append(names[row])
            items.append(_text(item, row))
            weights.append(float(weight))
    if not users:  # a weight of 0 is no interaction, and gives the reader the row it needs
        users, items, weights = [names[0]], ["-"], [0.0]
    table = pa.table({"user_id": users, "item_id": items, "weight": weights})
    return read_interactions(table).for_users(names)


def _text(value: Any, row: int) -> str:
    if not isinstance(value, str | Integral) or value == "":
        raise InputError(f"X[{row}]: {value!r} is not an id; ids must be text or integers")
    return str(value)
