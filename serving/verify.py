"""Load both exports as a server would, and hold their answers against the model's own."""

import os
from contextlib import closing
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from implicitce.interactions.arrays import Array
from implicitce.interactions.errors import InputError
from implicitce.interactions.matrix import Interactions
from implicitce.metrics.top import top_items
from implicitce.models import store
from implicitce.models.filters import BARRED
from implicitce.models.history import History
from implicitce.models.loading import AnyModel, load_model, topic_classifier
from implicitce.serving.columns import padded_columns
from implicitce.serving.errors import RequestError
from implicitce.serving.recall import RECALL_AT, recall, sample_users
from implicitce.serving.requests import serialize_example
from implicitce.serving.servable import Servable
from implicitce.serving.settings import IndexSettings

_EXACT_USERS, _EXACT_SCORES = 200, 2**25  # exact search has no recall to estimate, and is slow
_BLOCK_USERS = 256
_TOLERANCE = 1e-4


class Verification(BaseModel):
    passed: bool
    reason: str
    scann_recall: float | None  # None if a fault came first


class _Mismatch(Exception):
    """An export answers otherwise than the model."""


def verify(
    model: AnyModel,
    histories: Interactions,
    stock_folder: str | os.PathLike[str],
    scann_folder: str | os.PathLike[str],
    settings: IndexSettings,
) -> Verification:
    """Check every signature on `histories`: users whom neither training nor tuning saw."""
    sample = sample_users(histories, settings.sample_users)
    if not len(sample):
        return Verification(passed=False, reason="no users to check with", scann_recall=None)
    name = "stock"
    try:
        few = sample.take(slice(min(_EXACT_USERS, 1 + _EXACT_SCORES // len(model.catalogue))))
        exact = _recall_of(Path(stock_folder), model, few)
        _require(exact > 1 - _TOLERANCE, "it misses some of the best items")
        name = "ScaNN"
        found = _recall_of(Path(scann_folder), model, sample)
    except (InputError, RequestError, _Mismatch) as error:
        reason = f"the {name} export is faulty: {error}"
        return Verification(passed=False, reason=reason, scann_recall=None)
    passed = found >= settings.min_recall
    reason = f"ScaNN's recall@{RECALL_AT} is {found:.3f}"
    if passed:
        reason = f"both exports answer as the model does; {reason}"
    else:
        reason = f"{reason}, below min_recall = {settings.min_recall}"
    return Verification(passed=passed, reason=reason, scann_recall=found)


def _recall_of(folder: Path, model: AnyModel, users: Interactions) -> float:
    """Check one export; its mean recall, over the users who need a search."""
    space = load_model(folder / store.WEIGHTS_FOLDER).embedding_space
    _require(space == model.embedding_space, "it carries another model's weights")
    with closing(Servable(folder)) as servable:
        blocks = users.blocks(min(model.block_size, _BLOCK_USERS))
        recalls = np.concatenate([_check(servable, model, block) for block in blocks])
        _check_explain_and_similar(servable, model, users.take(slice(1)))
    return float(recalls.mean()) if len(recalls) else 1.0


def _check(servable: Servable, model: AnyModel, users: Interactions) -> Array:
    history = model.history(users)
    scores = model.scorer.scores(history)
    if model.blocked is not None:
        scores = np.where(model.blocked, np.float32(BARRED), scores)
    k = min(RECALL_AT, scores.shape[1])
    columns = request_columns(users, k)
    examples = {"examples": _examples(columns)}
    known = np.asarray(model.scorer.known_items(history))
    embedding = np.asarray(model.scorer.embed(history))

    embedded = servable.run("embed", examples, ["embedding", "known_items", "embedding_space"])
    _require(
        _close(embedded["embedding"], embedding)
        and _close(embedded["known_items"], known)
        and set(embedded["embedding_space"]) == {model.embedding_space.encode()},
        "its embeddings differ from the model's",
    )
    if (classifier := topic_classifier(model)) is not None:
        told = servable.run("topics", examples, ["topics", "probabilities"])
        _require(
            told["topics"].tolist() == [[t.encode() for t in classifier.topics]] * len(users)
            and _close(told["probabilities"], np.asarray(classifier.probabilities(embedding))),
            "its topics differ from the model's",
        )
    best = np.take_along_axis(scores, top_items(scores, np.arange(len(scores)), k), axis=1)
    counts = (best > BARRED).sum(axis=1)  # below k if a user owns nearly the whole catalogue
    filled = np.arange(k) < counts[:, None]
    recalls = []
    for name, inputs in (("recommend", columns), ("serving_default", examples)):
        answer = servable.run(name, inputs, ["item_ids", "scores", "count", "known_items"])
        ids = np.array([item.decode(errors="replace") for item in answer["item_ids"].flat], object)
        items = model.catalogue.positions(ids).reshape(answer["item_ids"].shape)
        _require(
            items.shape == best.shape
            and (answer["count"] == counts).all()
            and ((np.diff(np.sort(items), prepend=-1) > 0).sum(axis=1) == counts).all(),
            f"`{name}` does not give {k} different items of the catalogue",
        )
        true_scores = np.where(filled, np.take_along_axis(scores, items, axis=1), BARRED)
        _require(
            _close(answer["scores"], np.where(filled, true_scores, 0))
            and _close(answer["known_items"], known)
            and (np.diff(answer["scores"]) <= 0)[filled[:, 1:]].all(),
            f"the scores of `{name}` differ from the model's",
        )
        recalls.append(recall(true_scores, best))
    worse = np.min(recalls, axis=0)
    _require((worse[known == 0] == 1).all(), "unknown users do not get the popular items")
    return np.asarray(worse[known > 0])


def _check_explain_and_similar(servable: Servable, model: AnyModel, user: Interactions) -> None:
    def ask(signature: str, example: bytes) -> dict[str, Array]:
        answer = servable.run(signature, {"examples": np.array([example], object)})
        return {
            name: np.atleast_2d(value)[0, : answer["count"][0]] for name, value in answer.items()
        }

    first, history = np.zeros((1, 1), np.int32), model.history(user)
    item, columns = [model.catalogue.ids[0].encode()], request_columns(user, 1)
    example = serialize_example(columns["item_ids"][0], columns["weights"][0], target_item=item)
    parts = np.asarray(model.scorer.contributions(history, first[0]))[history.counts > 0]
    _require(
        _close(ask("explain", example)["contributions"], -np.sort(-parts)),
        "its explanations differ from the model's",
    )
    similar = ask("similar_items", serialize_example(item, []))
    scores = model.scorer.neighbours().scores(History(first, np.ones((1, 1), np.float32)))
    items = model.catalogue.positions(np.array([i.decode() for i in similar["item_ids"]], object))
    _require(
        _close(similar["scores"], scores[0, items]),
        "its similar items differ from the model's",
    )


def request_columns(users: Interactions, k: int) -> dict[str, Array]:
    encoded_ids = np.array([item.encode() for item in users.items], object)
    return padded_columns(users.weights, encoded_ids, k)


def _examples(columns: dict[str, Array]) -> Array:
    examples = [
        serialize_example(item_ids[:length], weights[:length], k)
        for item_ids, weights, length, k in zip(*columns.values(), strict=True)
    ]
    return np.array(examples, object)


def _close(given: Array, expected: Array) -> bool:
    return given.shape == expected.shape and np.allclose(given, expected, _TOLERANCE, _TOLERANCE)


def _require(holds: bool | np.bool_, fault: str) -> None:
    if not holds:
        raise _Mismatch(fault)
