"""The tuned peers, fitted a round at a time, so that the clock can stop at their best."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import islice

from implicit.cpu.als import AlternatingLeastSquares
from threadpoolctl import threadpool_limits

from implicitce.interactions.arrays import Array
from implicitce.interactions.dataset import Dataset
from implicitce.interactions.matrix import Interactions
from implicitce.models.baselines.als import ImplicitAls, Joint
from implicitce.models.baselines.baseline import Predictor, Weighted
from implicitce.models.baselines.search import Choices
from implicitce.models.baselines.two_tower import TwoTower, _train_rounds

Scores = Callable[[Interactions], Array]
# Is told the seconds of fitting so far and given the model; says whether to go on.
AfterRound = Callable[[float, Scores], bool]
_Pause = Callable[[Callable[[], Predictor]], None]

PEERS = {peer.name: peer for peer in (TwoTower, ImplicitAls)}
ROUNDS = 8  # as when they were tuned

# What the searches of benchmarks/quality.py chose, on validation users.
_TOWER = {
    "auxiliary_weighting": "log_idf_unit",
    "dimensions": 64,
    "learning_rate": 0.1,
    "history_dropout": 0.3,
    "sharpness": 1.0,
}
_ALS = {
    "auxiliary_weighting": "log_idf_unit",
    "target_weighting": "unit",
    "users": "all",
    "rank": 128,
    "confidence": 3.0,
    "penalty": 30.0,
}
TUNED: dict[str, dict[str, Choices]] = {
    "dblp_min3": {
        TwoTower.name: _TOWER | {"target_weighting": "raw", "temperature": 0.15},
        ImplicitAls.name: _ALS | {"fold_penalty": 10.0},
    },
    "dblp_large": {
        TwoTower.name: _TOWER | {"target_weighting": "unit", "temperature": 0.1},
        ImplicitAls.name: _ALS | {"fold_penalty": 0.1},
    },
}


class _Enough(Exception):
    """`implicit` has no other way to end a fit early."""


def search(dataset: Dataset) -> dict[str, Choices]:
    tuned = {n: peer(objective="ndcg@10").fit_dataset(dataset).choices for n, peer in PEERS.items()}
    print(f"The search chose {tuned}", flush=True)
    return tuned


def fit_peer(name: str, dataset: Dataset, choices: Choices, after_round: AfterRound) -> None:
    """On all of the dataset's users. The clock stands still during `after_round`."""
    data, started = Weighted(dataset.folded(), choices), time.perf_counter()

    def pause(snapshot: Callable[[], Predictor]) -> None:
        nonlocal started
        seconds = time.perf_counter() - started
        scorer = PEERS[name]()._as_scorer(data, snapshot())
        with threadpool_limits(len(os.sched_getaffinity(0)), "blas"):  # ALS leaves it one
            if not after_round(seconds, lambda histories: scorer(histories, choices)):
                raise _Enough
        started = time.perf_counter() - seconds

    with suppress(_Enough):
        (_fit_towers if name == TwoTower.name else _fit_als)(data, choices, pause)


def _fit_towers(data: Weighted, choices: Choices, pause: _Pause) -> None:
    for predictor in islice(_train_rounds(data, choices, seed=0), ROUNDS):
        pause(lambda kept=predictor: kept)


def _fit_als(data: Weighted, choices: Choices, pause: _Pause) -> None:
    """`ImplicitAls`'s fit, with the library's callback."""
    joint = Joint(data, choices)

    def callback(*_: object) -> None:
        pause(lambda: joint.predictor(model.item_factors.copy()))

    with threadpool_limits(1, "blas"):  # the library has threads of its own
        model = AlternatingLeastSquares(
            choices["rank"], choices["penalty"], iterations=ROUNDS, random_state=0
        )
        model.fit(joint.matrix, show_progress=False, callback=callback)
