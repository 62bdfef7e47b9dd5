from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from implicitce.evaluation.paper import ablation, table1, table2
from implicitce.evaluation.paper.recipes import SIMILARITIES, BaselineRecipe, ModelRecipe
from implicitce.evaluation.paper.study import Study
from implicitce.evaluation.paper.tabulation import tabulate
from implicitce.evaluation.tuning import validate
from implicitce.interactions.errors import InputError
from implicitce.interactions.settings import DataSettings
from implicitce.models.baselines.popularity import Popularity
from implicitce.models.baselines.user_knn import UserKnn
from implicitce.models.settings import ModelSettings

SMALL = {"dimensions": 8, "units": 8, "epochs": 1}
CHEAP = {"kNN": BaselineRecipe(UserKnn), "popularity": BaselineRecipe(Popularity)}


@pytest.fixture
def study(synthetic, tmp_path):
    def make(target=synthetic.target, **options):
        return Study(synthetic.auxiliary, target, "made up", tmp_path, model=SMALL, **options)

    return make


def stored(folder):
    return {path.name: path.stat().st_ino for path in folder.iterdir()}


def test_every_row_names_real_settings_and_the_losses_get_equal_searches():
    rows = table1.recipes(3) | table2.recipes(3) | ablation.recipes()
    for recipe in rows.values():
        if isinstance(recipe, ModelRecipe):
            ModelSettings.parse(recipe.settings)
    searches = {
        (rows[f"paper, {n}"].similarities, rows[f"paper, {n}"].trials) for n in table1.LOSSES
    }
    assert searches == {(SIMILARITIES, 3)}
    assert sum(isinstance(recipe, BaselineRecipe) for recipe in rows.values()) == 5


def test_the_ablation_switches_off_what_the_default_has_and_the_paper_lacks():
    default, paper = ModelSettings(), ModelSettings.parse({"preset": "paper"})
    for name, off in ablation.CHANGES.values():
        assert getattr(paper, name) == off != getattr(default, name)


def test_the_search_keeps_the_similarity_that_validates_best(dataset):
    settings, similarities = {"preset": "paper", "layers": 0, **SMALL}, ("dot", "cosine")
    fitted = ModelRecipe(settings, similarities, trials=1).fit(dataset, seed=0)

    def objective(similarity):
        means = validate(dataset, ModelSettings.parse(settings | {"similarity": similarity}))
        return means["correlation"] + means["ndcg@10"]

    assert fitted.model.settings.similarity == max(similarities, key=objective)
    assert fitted.trials == 2


def test_gains_are_paired_by_user(study):
    study = study()
    _, popularity = tabulate(study, "Title", CHEAP, "kNN", "").results["rows"]
    ours, theirs = (row.per_user["ndcg@10"] for row in study.score(CHEAP).values())
    gain = popularity.gain["ndcg@10"]
    assert (gain.low, gain.high) == pytest.approx(
        stats.ttest_rel(ours, theirs).confidence_interval()
    )
    assert gain.low > 0


def test_test_users_do_not_sway_a_choice(study, synthetic):
    first = study()
    weights = synthetic.target.weights.copy()
    is_test = np.repeat(
        np.isin(synthetic.target.users, first.split.test.users), synthetic.target.lengths
    )
    weights.data[is_test] = np.random.default_rng(0).integers(1, 99, is_test.sum())
    second = study(replace(synthetic.target, weights=weights), resume=True)
    before, after = first.score(CHEAP)["kNN"], second.score(CHEAP)["kNN"]
    assert before.choices == after.choices
    assert before.per_user != after.per_user


def test_rows_are_computed_apart_and_reused_only_on_request(study, tmp_path):
    partial = tabulate(study(only=("POP",)), "Title", CHEAP, "kNN", "")
    assert "- kNN: not computed" in partial.markdown
    first, resumed = stored(tmp_path), study(resume=True)
    assert list(resumed.score(CHEAP | {"again": CHEAP["kNN"]})) == ["kNN", "popularity", "again"]
    both = stored(tmp_path)
    assert len(both) == 2
    assert first.items() < both.items()
    assert not study(only=("no such row",)).score(CHEAP)
    assert not study(only=("no such row",), resume=True, seed=1).score(CHEAP)


def test_processes_give_the_same_rows(study):
    assert study(jobs=2).score(CHEAP) == study().score(CHEAP)


def test_a_row_that_diverges_is_reported_beside_the_others(study):
    wild = {"preset": "paper", "loss": "mse", "similarity": "dot", "learning_rate": 1e30}
    outcome = tabulate(study(), "Title", {"wild": ModelRecipe(wild), **CHEAP}, "wild", "")
    assert [row.name for row in outcome.results["rows"]] == list(CHEAP)
    assert "diverged" in outcome.results["missing"]["wild"]


def test_tables_need_held_out_users(study):
    with pytest.raises(InputError, match="too few users"):
        study(data=DataSettings(test_share=0)).score(CHEAP)
