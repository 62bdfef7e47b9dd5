import json
import os
import pickle

import numpy as np
import pandas as pd
import pytest

from implicitce import ImplicitCE, InputError
from implicitce.models.checkpoint import Checkpoint
from implicitce.models.progress import watching
from implicitce.models.ranking import Search

SMALL = {"dimensions": 16, "units": 32, "epochs": 2}


def visits(**histories):
    rows = [(user, item) for user, items in histories.items() for item in items]
    return pd.DataFrame(rows, columns=["user_id", "item_id"])


def test_a_new_user_gets_their_planted_topic(model):
    sites = [site for site in model.scorer.input_ids if site.startswith("jazz")][:4]
    top = model.recommend(visits(new=sites), k=5)
    assert list(top.columns) == ["user_id", "rank", "item_id", "score"]
    assert list(top["rank"]) == [1, 2, 3, 4, 5]
    assert all(item.startswith("@jazz") for item in top.item_id)


def test_a_stranger_gets_the_popular_items(model, split):
    users_of = split.known.target.to_table().to_pandas().item_id.value_counts()
    top = model.recommend(visits(new=["unheard-of.example"]), k=5)
    assert list(users_of[top.item_id]) == list(users_of[:5])


def test_k_past_the_catalogue_gives_every_item_once(model, split):
    top = model.recommend(split.test.auxiliary.take(slice(1)), k=10**9)
    assert sorted(top.item_id) == list(model.catalogue.ids)
    assert top.score.is_monotonic_decreasing


def test_a_search_that_finds_the_best_gives_the_exact_ranking(model, split):
    history, scorer = model.history(split.test.auxiliary), model.scorer

    def search(queries, *_):
        best = np.argsort(-np.asarray(queries) @ np.asarray(scorer.item_vectors).T)[:, :10]
        return np.hstack([best[:, ::-1], np.full((len(best), 1), -1)]).astype(np.int32)

    exact, searched = scorer.rank(history, 10), scorer.rank(history, 10, Search(search))
    np.testing.assert_allclose(searched.scores, exact.scores, rtol=1e-5, atol=1e-5)
    assert np.mean(np.asarray(searched.items) == np.asarray(exact.items)) > 0.99


def test_training_stops_after_the_best_epoch(model):
    log = model.training
    curve = [epoch.validation_correlation for epoch in log.epochs]
    assert curve[log.best_epoch - 1] == max(curve)
    assert len(curve) <= log.best_epoch + model.settings.patience


def test_the_seed_reproduces_a_run_and_progress_is_reported(dataset, split):
    seen = []
    with watching(lambda description, done, total: seen.append((description, done == total))):
        first, again, other = (
            ImplicitCE(**SMALL, seed=seed).fit_dataset(dataset).scores(split.test.auxiliary)
            for seed in (1, 1, 2)
        )
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)
    assert ("Epoch 2", True) in seen


def test_a_saved_model_answers_the_same_and_is_never_written_over(model, split, tmp_path):
    model.save(tmp_path / "model")
    loaded, users = ImplicitCE.load(tmp_path / "model"), split.test.auxiliary
    assert loaded.recommend(users).equals(model.recommend(users))
    assert loaded.embed(users).equals(model.embed(users))
    assert (loaded.settings, loaded.embedding_space) == (model.settings, model.embedding_space)
    with pytest.raises(InputError, match="already exists"):
        model.save(tmp_path / "model")


def test_damaged_and_newer_models_are_refused(model, tmp_path):
    model.save(tmp_path)
    (tmp_path / "arrays.npz").write_bytes((tmp_path / "arrays.npz").read_bytes()[:1000])
    with pytest.raises(InputError, match="cannot load"):
        ImplicitCE.load(tmp_path)
    (tmp_path / "model.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(InputError, match="needs a newer implicitce"):
        ImplicitCE.load(tmp_path)


def test_a_stored_array_that_holds_a_pickle_is_refused_unread(model, tmp_path):
    class Marker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "unpickled"),)

    model.save(tmp_path / "model")
    file, checkpoint = tmp_path / "model" / "arrays.npz", Checkpoint(tmp_path, ["one"], 0)
    for store in (np.savez, lambda file, marker: file.write_bytes(pickle.dumps(marker))):
        store(file, np.array([Marker()]))
        with pytest.raises(InputError, match=r"cannot load the model.*pickle"):
            ImplicitCE.load(tmp_path / "model")
    checkpoint.write("note", [np.ones(1)])
    assert checkpoint.read() == ("note", [1])
    checkpoint.write("note", [np.array([Marker()])])
    assert checkpoint.read() is None
    assert not (tmp_path / "unpickled").exists()


def test_a_handful_of_users_is_enough():
    auxiliary = visits(ann="ab", bob="ab", cy="cd", eve="cd")
    model = ImplicitCE().fit(auxiliary, visits(ann="x", bob="x", cy="y", eve="y"))
    assert list(model.recommend(visits(p="a", q="d"), k=1).item_id) == ["x", "y"]


def test_mistakes_are_named(model):
    with pytest.raises(InputError, match="k must be at least 1, not 0"):
        model.recommend_blocks(visits(new="a"), 0)
    with pytest.raises(InputError, match="unknown setting 'dimension'; did you mean 'dimensions'"):
        ImplicitCE(dimension=8)
    with pytest.raises(RuntimeError, match="not fitted"):
        ImplicitCE().embed(visits(new="a"))
