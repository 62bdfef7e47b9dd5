import pytest

from implicitce.models.baselines.cost import Cost, plan_search
from implicitce.models.baselines.search import Search, Space, best_of
from implicitce.models.baselines.settings import SearchSettings

SPACE = Space(fitting={"a": range(5)}, scoring={"b": range(4), "c": (0, 1, 1)})


def run(max_trials, max_fits, seed=0):
    fits = []

    def fit(choices):
        fits.append(choices["a"])
        return choices["a"]

    def evaluate(fitted, choices):
        assert fitted == choices["a"]
        return -abs(fitted - 3) - abs(choices["b"] - 2) + choices["c"]

    return Search(SPACE, fit, evaluate).run(max_trials, max_fits, seed, ""), fits


def test_an_ample_budget_tries_every_point_once():
    trials, _ = run(1000, 1000)
    assert trials[0].choices == {"a": 0, "b": 0, "c": 0}
    assert len({tuple(trial.choices.values()) for trial in trials}) == len(trials) == 40
    assert best_of(trials).choices == {"a": 3, "b": 2, "c": 1}


@pytest.mark.parametrize("max_fits", [1, 3])
def test_fits_are_limited_and_reused(max_fits):
    trials, fits = run(1000, max_fits)
    assert len(fits) == max_fits
    assert len(trials) >= 8


def test_the_seed_decides_the_trials():
    assert run(10, 5, seed=1) == run(10, 5, seed=1) != run(10, 5, seed=2)


def test_the_plan_follows_cost_and_effort(dataset):
    def plan(cost, **settings):
        return plan_search(cost, dataset, SearchSettings(**settings))

    cheap, dear = Cost(fit=1e3, user=1e3), Cost(fit=1e10, user=1e7)
    assert (plan(cheap).trials, plan(cheap).users) == (32, len(dataset.validation))
    assert plan(cheap, max_users=9).users == 9
    assert (plan(dear).trials, plan(dear).fits) == (6, 1)
    assert plan(dear, effort=100).trials == 32
    assert plan(dear, effort=100).fits > 1
