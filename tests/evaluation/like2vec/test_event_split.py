from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from implicitce.evaluation.like2vec.settings import HoldOutSettings
from implicitce.evaluation.like2vec.split import split_events
from implicitce.interactions.events import read_events

FOLDS = st.integers(0, 4).map(lambda fold: HoldOutSettings(fold=fold))


def random_log(seed, rows, users=30, items=20):
    """Many pairs come again at another time."""
    rng = np.random.default_rng(seed)
    sizes = {"user_id": users, "item_id": items, "weight": 5, "timestamp": 9}
    return pd.DataFrame({name: 1 + rng.integers(size, size=rows) for name, size in sizes.items()})


LOGS = st.builds(random_log, st.integers(0, 2**32), st.integers(1, 400))


def weights(events):
    totals, ids = (
        Counter(),
        zip(events.users[events.rows], events.items[events.columns], strict=True),
    )
    for pair, weight in zip(ids, events.weights, strict=True):
        totals[pair] += weight
    return totals


def sides(log, settings):
    split = split_events(read_events(log), settings)
    return [set(weights(part)) for part in (split.training, split.validation, split.test)]


@given(LOGS, FOLDS)
def test_each_pair_is_whole_on_exactly_one_side(log, settings):
    split = split_events(read_events(log), settings)
    training, validation, test = map(weights, (split.training, split.validation, split.test))
    totals = log.groupby(["user_id", "item_id"]).weight.sum()
    assert training + validation + test == {(str(u), str(i)): w for (u, i), w in totals.items()}
    assert len(training) + len(validation) + len(test) == len(totals)
    assert weights(split.known) == training + validation


@given(LOGS)
def test_no_pair_is_held_out_by_two_folds(log):
    held = [part for fold in range(5) for part in sides(log, HoldOutSettings(fold=fold))[1:]]
    assert sum(map(len, held)) == len(set().union(*held))


@given(LOGS, FOLDS, st.integers(1, 400))
def test_neither_the_rows_order_nor_other_rows_move_a_pair(log, settings, kept):
    fewer = sides(log.sample(frac=1, random_state=kept)[:kept], settings)
    assert fewer == [side & set().union(*fewer) for side in sides(log, settings)]


def test_the_share_falls_in_larger_data_and_takes_no_trained_pair():
    log, settings = random_log(0, 40_000, 2000, 2000), HoldOutSettings()
    (trained, _, tested), (_, *held) = sides(log[:10_000], settings), sides(log, settings)
    assert len(tested) == pytest.approx(1000, rel=0.1)
    for side in held:
        assert len(side) == pytest.approx(2000, rel=0.1)
        assert not side & trained
