"""How long one fit takes to reach a tuned peer's best NDCG@10."""

import itertools
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from page import NO_VERDICT, VERDICT, Bar, gigabytes, table, times
from peer_rounds import TUNED, Scores, fit_peer, search
from public_data import dataset_of
from timing import own_peak_bytes
from workspace import Workspace

from implicitce import ImplicitCE
from implicitce.interactions.dataset import Dataset
from implicitce.interactions.reader import read_interactions
from implicitce.interactions.settings import DataSettings
from implicitce.interactions.split import Cohort, Split, pair_domains, split_users
from implicitce.interactions.synthetic import generate
from implicitce.metrics.per_user import measure as measure_ranks
from implicitce.metrics.ranks import rank_users
from implicitce.models.baselines.search import Choices

# Our settings, the quickest first. They are tried until every peer has been reached.
_UNTRAINED = {"epochs": 0, "layers": 0, "pretraining": "none", "links": False}
_QUICK = {"epochs": 1, "layers": 0, "pretraining": "none", "batch_size": 1024}
LADDER: tuple[dict[str, Any], ...] = (
    *({"dimensions": size, **_UNTRAINED} for size in (64, 128, 256)),
    *({"dimensions": size, **_QUICK, "links": False} for size in (16, 32, 64)),
    {"dimensions": 32, **_UNTRAINED, "links": True},
    {"dimensions": 32, **_QUICK},
    {"dimensions": 128, **_QUICK},
    {"dimensions": 128, "epochs": 2},
)

BAR = Bar(3, "x", goal=10)
PATIENCE = 2
MARGIN = 1.01  # on validation users: a fit that only ties there is as likely as not to lose
SHORT_SECONDS, REPEATS = 10, 4  # a shorter fit is timed again, in turns with the others
_VALIDATION_SCORES = 2**28  # limits the validation users of a large catalogue
_BLOCK_SCORES = 2**25


@dataclass
class Fit:
    name: str
    seconds: list[float]
    validation: float
    test: float
    again: Callable[[], float]

    @property
    def time(self) -> float:
        return statistics.median(self.seconds)


class Contest:
    """Everyone is fitted on the training users alone, so validation users are fair to choose on."""

    def __init__(self, split: Split) -> None:
        training, validation = (
            split.known.take(m) for m in (~split.is_validation, split.is_validation)
        )
        # As in `fit`, ImplicitCE sets a tenth aside for its own choices, then folds them in.
        is_aside = training.in_both & (np.random.default_rng(0).random(len(training)) < 0.1)
        self.dataset = Dataset.count(training, is_aside, DataSettings().min_users)
        most = _VALIDATION_SCORES // len(self.dataset.target_items)
        self.validation = validation.take(
            np.random.default_rng(0).permutation(len(validation))[:most]
        )
        self.test = split.test

    def ndcg(self, scores: Scores, users: Cohort) -> float:
        catalogue = self.dataset.target_items
        ranks = rank_users(scores, users, catalogue, _BLOCK_SCORES // len(catalogue))
        return float(measure_ranks(ranks, ["ndcg@10"])["ndcg@10"].mean())

    def peer(self, name: str, choices: Choices) -> Fit:
        """Up to the first round with its best figure, to three decimals."""
        rounds, best = itertools.count(1), None

        def after_round(seconds: float, scores: Scores) -> bool:
            nonlocal best
            done, figure = next(rounds), self.ndcg(scores, self.validation)
            print(f"{name}, round {done}: {figure:.4f} after {seconds:.1f} s", flush=True)
            if not best or round(figure, 3) > round(best[2], 3):
                best = done, seconds, figure, scores
            return done - best[0] < PATIENCE

        fit_peer(name, self.dataset, choices, after_round)
        done, seconds, figure, scores = best
        again = partial(_peer_seconds, name, self.dataset, choices, done)
        return Fit(f"{name}, round {done}", [seconds], figure, self.ndcg(scores, self.test), again)

    def ours(self, settings: dict[str, Any], marks: list[float]) -> Fit:
        """Test users are scored only if it reaches one of `marks`."""
        model, seconds = _fit_ours(self.dataset, settings)
        name = (
            ", ".join(f"`{key}={value}`".lower() for key, value in settings.items()) or "defaults"
        )
        figure = self.ndcg(model.scores, self.validation)
        print(f"ImplicitCE, {name}: {figure:.4f} after {seconds:.1f} s", flush=True)
        test = self.ndcg(model.scores, self.test) if figure >= min(marks) else np.nan
        return Fit(name, [seconds], figure, test, lambda: _fit_ours(self.dataset, settings)[1])


def measure(work: Workspace) -> str:
    files = {name: work.public_files(name) for name in TUNED}
    _warm_up()
    rows = [row for name, paths in files.items() for row in _rows(work, name, paths)]
    header = ["Data", "Fit", "Time", "Validation NDCG@10", "Test", "Quicker by", *VERDICT]
    peak = gigabytes(own_peak_bytes())
    return f"{table(header, rows, labels=2)}\n\nTheir one process peaked at {peak}."


def _rows(work: Workspace, data: str, files: list[Path]) -> list[list[str]]:
    everyone = pair_domains(*map(read_interactions, files))
    everyone = everyone.take(np.random.default_rng(0).random(len(everyone)) < work.scale)
    split = split_users(everyone, DataSettings())
    tuned, contest = search(dataset_of(split)) if work.search else TUNED[data], Contest(split)
    peers, rungs = [contest.peer(*each) for each in tuned.items()], []
    unreached = marks = [MARGIN * peer.validation for peer in peers]
    for settings in LADDER:
        if unreached:
            rungs.append(contest.ours(settings, marks))
            unreached = [mark for mark in unreached if mark > rungs[-1].validation]
    default = contest.ours({}, [0])
    rivals = [
        min(
            (fit for fit in (*rungs, default) if fit.validation >= mark),
            key=lambda fit: fit.time,
            default=default,
        )
        for mark in marks
    ]
    shown = {fit.name: fit for fit in (*itertools.chain(*zip(peers, rivals, strict=True)), default)}
    for fit in [fit for fit in shown.values() if fit.time < SHORT_SECONDS] * work.scaled(
        REPEATS, 0
    ):
        fit.seconds.append(fit.again())

    def row(name: str, fit: Fit, *more: str) -> list[str]:
        figures = f"{fit.time:.1f} s", f"{fit.validation:.3f}", f"{fit.test:.3f}"
        return [f"`{data}`", name, *figures, *(more or ("", *NO_VERDICT))]

    rows = []
    for peer, rival in zip(peers, rivals, strict=True):
        ratio = peer.time / rival.time
        verdict = BAR.cells(ratio)
        if rival.validation < peer.validation or rival.test < peer.test:
            verdict = (*verdict[:2], "**missed**: lower NDCG@10")
        rows += [
            row(peer.name, peer),
            row(f"ImplicitCE, {rival.name}", rival, times(ratio), *verdict),
        ]
    return [*rows, row("ImplicitCE, defaults", default)]


def _fit_ours(dataset: Dataset, settings: dict[str, Any]) -> tuple[ImplicitCE, float]:
    started = time.perf_counter()
    model = ImplicitCE(**settings).fit_dataset(replace(dataset))  # without its cached matrices
    return model, time.perf_counter() - started


def _peer_seconds(name: str, dataset: Dataset, choices: Choices, rounds: int) -> float:
    clock = []
    fit_peer(
        name, dataset, choices, lambda seconds, _: clock.append(seconds) or len(clock) < rounds
    )
    return clock[-1]


def _warm_up() -> None:
    """Imports and kernels. After two sizes, the two-tower has one trace for data of any size."""
    for users in (500, 600):
        data = generate(users, users, users)
        dataset = dataset_of(split_users(Cohort(data.auxiliary, data.target), DataSettings()))
        for name, choices in TUNED["dblp_min3"].items():
            _peer_seconds(name, dataset, choices, rounds=1)
    for settings in (LADDER[0], {"epochs": 1}):
        _fit_ours(dataset, settings)
