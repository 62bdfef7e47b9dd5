"""Like2Vec against popularity, and against a served model that had less data."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from implicitce import Like2Vec
from implicitce.components.like2vec.champion import Like2VecChallenger
from implicitce.components.publishing import stamp
from implicitce.evaluation.like2vec.evaluate import evaluate, model_hits
from implicitce.evaluation.like2vec.served import HeldOut, compare_with_served, popularity_hits
from implicitce.evaluation.like2vec.settings import HoldOutSettings
from implicitce.evaluation.like2vec.split import split_events
from implicitce.evaluation.report.like2vec import Standing
from implicitce.interactions.events import read_events
from implicitce.models.store import WEIGHTS_FOLDER

HOLD_OUT = HoldOutSettings(tune=False, baselines=False, ratings=False)


def fitted(split, min_users=2):
    return Like2Vec(dimensions=16, min_steps=40_000).fit(split.known, min_users=min_users)


def pairs(events):
    return events.users[events.rows], events.items[events.columns]


@pytest.fixture(scope="module")
def events(synthetic):
    return read_events(synthetic.target.to_table())


@pytest.fixture(scope="module")
def held(events):
    return split_events(events, HOLD_OUT)


@pytest.fixture(scope="module")
def ours(held):
    return fitted(held)


@pytest.fixture(scope="module")
def earlier(events):
    """With far fewer items, and its hold-out."""
    split = split_events(events.take(events.rows < 900), HOLD_OUT)
    return fitted(split, min_users=30), HeldOut.of(split)


@pytest.mark.parametrize(("before", "after"), [(30_000, 60_000), (60_000, 30_000)])
def test_a_range_holds_no_trained_pair_as_data_grows_or_shrinks(before, after):
    rows = np.random.default_rng(0).integers(2000, size=(60_000, 2))
    table = pd.DataFrame(rows, columns=["user_id", "item_id"])
    old, new = (split_events(read_events(table[:size]), HOLD_OUT) for size in (before, after))
    theirs = HeldOut.of(old)
    assert theirs.holds(*pairs(old.test)).all()
    assert not theirs.holds(*pairs(old.known)).any()
    assert theirs.holds(*pairs(new.test)).mean() == pytest.approx(min(after / before, 1), abs=0.05)


def test_the_gain_over_popularity_is_paired_with_the_tables_row(held, ours):
    study = evaluate(held, ours.settings, HOLD_OUT)
    hits, popular = model_hits(ours, held, HOLD_OUT), popularity_hits(held, study, HOLD_OUT, 2)
    np.testing.assert_allclose(popular.mean(axis=0), study.method("Popularity").recall)
    low, high = stats.ttest_rel(hits[:, 9], popular[:, 9]).confidence_interval()
    assert f"{low:+.4f} to {high:+.4f}" in Standing.of(hits, popular, study).verdict().reason


def test_the_served_models_recall_is_that_of_its_own_lists(held, ours, earlier):
    """Under 1,000 items, all of them compete, so recall is a count."""
    served, half = earlier[0], HeldOut(first=0, last=0.05)
    result = compare_with_served(ours, served, held, HOLD_OUT, half, 7)
    wanted = pd.DataFrame(dict(zip(("user_id", "item_id"), pairs(held.test), strict=True)))
    scores = served.scores(held.training.totals())
    seen = served.catalogue.encode(held.known.totals()) + served.catalogue.encode(
        held.test.totals()
    )
    columns = served.catalogue.positions(wanted.item_id.to_numpy())
    own = scores[held.test.rows, columns]
    scores[seen.nonzero()] = -np.inf
    wanted["hit"] = ((scores[held.test.rows] >= own[:, None]).sum(axis=1) < 10) & (columns >= 0)
    expected = wanted[half.holds(*pairs(held.test))].groupby("user_id").hit.mean()
    assert result.users == len(expected) < wanted.user_id.nunique()
    assert result.served["recall@10"] == pytest.approx(expected.mean())
    assert result.gain["recall@10"].low > 0


def test_only_a_model_with_a_record_in_the_same_fold_is_compared(tmp_path, events, ours, earlier):
    new, old = tmp_path / "export", tmp_path / "serving/7"
    for model, folder in ((ours, new), (earlier[0], old)):
        model.save(folder / WEIGHTS_FOLDER)
        stamp([folder], None)
    challenger = Like2VecChallenger(new, tmp_path, HOLD_OUT, lambda: events)

    def result(**changes):
        return replace(challenger, **changes).against_served(tmp_path, tmp_path / "memories")[0]

    assert "no record of the rows" in result().obstacle
    replace(challenger, export=old).leave_record(earlier[1])
    assert "fewer than two users" in result(hold_out=HoldOutSettings(fold=1)).obstacle
    assert result().gain["recall@10"].low > 0
    (old / WEIGHTS_FOLDER / "arrays.npz").write_text("damaged")
    assert "could not be loaded" in result().obstacle
