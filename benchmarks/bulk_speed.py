"""Top-10 lists and embeddings for many users, from Python and from the command."""

import os
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from implicit.cpu.als import AlternatingLeastSquares
from page import NO_VERDICT, VERDICT, Bar, gigabytes, table, times
from threadpoolctl import threadpool_limits
from timing import in_turns, own_peak_bytes, seconds_of
from twitter_shape import twitter_users, write_csv
from watching import watch
from workspace import PROGRAM, Workspace

from implicitce import ImplicitCE
from implicitce.interactions.matrix import Interactions
from implicitce.interactions.settings import DataSettings
from implicitce.interactions.split import split_users
from implicitce.models.vectors import user_vectors
from implicitce.serving.bulk import IndexedRecommender

BAR, MIN_RECALL, K, ROUNDS = Bar(5, "x", goal=20), 0.95, 10, 3
EXACT_USERS = 500  # a whole number of the peer's blocks of 100
COMMANDS = {
    "recommend --approximate": 50_000,
    "recommend": 2_000,
    "embed": 50_000,
}
PEER, INDEXED, EXACT = "`implicit`'s `recommend`", "`IndexedRecommender.recommend`", "`recommend`"


def measure(work: Workspace) -> str:
    run, everyone = work.twitter_run(), twitter_users(work)
    test = split_users(everyone, DataSettings()).test.auxiliary
    commands = _through_commands(work, run, everyone.auxiliary)  # first: this process is small yet
    return f"{_from_python(run, test)}\n\n{commands}"


def _from_python(run: Path, users: Interactions) -> str:
    model, few = ImplicitCE.load(run), users.take(slice(EXACT_USERS))
    many_rows, few_rows = users.to_table(), few.to_table()
    with IndexedRecommender(run) as indexed:
        # These first calls also warm both up.
        recall = _recall(indexed.recommend(few_rows, K), model.recommend(few_rows, K))
        jobs = {
            PEER: (len(few), _peer(model, few)),
            INDEXED: (len(users), partial(indexed.recommend, many_rows, K)),
            EXACT: (len(few), partial(model.recommend, few_rows, K)),
            "`embed`": (len(users), partial(model.embed, many_rows)),
        }
        seconds = in_turns({n: partial(seconds_of, job) for n, (_, job) in jobs.items()}, ROUNDS)
    rates = {name: count / seconds[name] for name, (count, _) in jobs.items()}
    recalls, rows = {PEER: "exact", INDEXED: f"{recall:.3f}", EXACT: "exact"}, []
    for name, rate in rates.items():
        ratio, verdict = rate / rates[PEER], NO_VERDICT
        if name == INDEXED:
            verdict = BAR.cells(ratio if recall >= MIN_RECALL else 0)
        against = [recalls[name], times(ratio)] if name in recalls else ["", ""]
        rows.append([name, f"{jobs[name][0]:,}", f"{rate:,.0f}", *against, *verdict])
    header = ["From Python", "Users", "Users/s", "Recall@10", "Against the peer", *VERDICT]
    return (
        f"{table(header, rows)}\n\nThe catalogue has {len(model.catalogue):,} items. The process, "
        f"with all of these loaded, peaked at {gigabytes(own_peak_bytes())}."
    )


def _peer(model: ImplicitCE, users: Interactions) -> Callable[[], object]:
    """It is handed the users' vectors, filters nothing, and gets the BLAS threads that suit it."""
    with threadpool_limits(1, "blas"):  # or it warns
        peer = AlternatingLeastSquares(model.settings.dimensions)
    peer.item_factors = np.array(model.item_embeddings(), np.float32, order="C")
    peer.user_factors = np.array(user_vectors(model, users), np.float32, order="C")

    def recommend(threads: int, count: int = len(users)) -> None:
        with threadpool_limits(threads, "blas"):
            peer.recommend(np.arange(len(users))[:count], None, K, filter_already_liked_items=False)

    choices = {1, len(os.sched_getaffinity(0))}
    tried = in_turns({n: partial(seconds_of, partial(recommend, n, 100)) for n in choices}, 2)
    return partial(recommend, min(tried, key=tried.get))


def _recall(found: pd.DataFrame, best: pd.DataFrame) -> float:
    return len(found.merge(best, on=["user_id", "item_id"])) / len(best)


def _through_commands(work: Workspace, run: Path, everyone: Interactions) -> str:
    rows = []
    with tempfile.TemporaryDirectory(dir=work.folder()) as folder:
        for command, count in COMMANDS.items():
            users = everyone.take(slice(work.scaled(count)))
            source = write_csv(users, Path(folder, "users.csv"))
            files = f"--model={run}", f"--auxiliary={source}", f"--out={folder}/out.parquet"
            seconds, peak = watch([PROGRAM, *command.split(), *files]).whole
            figures = f"{len(users):,}", f"{seconds:.1f} s", f"{len(users) / seconds:,.0f}"
            rows.append([f"`implicitce {command}`", *figures, gigabytes(peak)])
    return table(["Command, with its start-up", "Users", "Time", "Users/s", "Peak memory"], rows)
