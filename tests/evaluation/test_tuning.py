import pytest

from implicitce.evaluation import tuning
from implicitce.evaluation.tuning import SPACE, search_model, validate, with_choices
from implicitce.interactions.errors import InputError
from implicitce.models.settings import ModelSettings

BASE = ModelSettings(dimensions=8, units=16, epochs=2, links=False)


def test_the_users_settings_come_first_stay_pinned_and_the_best_wins(dataset):
    best, trials = search_model(dataset, BASE, trials=3, seed=0)
    assert len({tuple(trial.choices.values()) for trial in trials}) == 3
    assert with_choices(BASE, trials[0].choices).model_dump() == BASE.model_dump()
    assert all(set(trial.choices) == set(SPACE) - {"dimensions", "units"} for trial in trials)
    means = validate(dataset, best)
    highest = max(trial.objective for trial in trials)
    assert means["correlation"] + means["ndcg@10"] == pytest.approx(highest, abs=1e-3)


def test_trials_that_diverge_are_passed_over(dataset, monkeypatch):
    def only_slow_rates_train(dataset, settings):
        if settings.learning_rate > 0.001:
            raise InputError("training diverged")
        return {"err": settings.learning_rate}

    monkeypatch.setattr(tuning, "validate", only_slow_rates_train)
    base, pinned = ModelSettings(learning_rate=5), set(SPACE) - {"learning_rate"}
    best, trials = search_model(dataset, base, 99, 0, ["err"], pinned)
    assert (best.learning_rate, len(trials)) == (0.001, 2)
    with pytest.raises(InputError, match="diverged"):
        search_model(dataset, base, 3, 0, ["err"])


def test_a_search_needs_validation_users(dataset):
    with pytest.raises(InputError, match="validation users"):
        search_model(dataset.folded(), BASE, 2, 0)
