"""A model that follows another: warm starts, the shared space, and checkpoints."""

import json

import numpy as np
import pytest
from scipy.stats import ortho_group

from implicitce import ImplicitCE, Like2Vec
from implicitce.interactions.dataset import Dataset
from implicitce.metrics.per_user import measure
from implicitce.metrics.ranks import rank_users
from implicitce.models.linalg import unit_rows
from implicitce.models.progress import watching
from implicitce.models.store import read_header
from implicitce.models.vectors import user_vectors

SMALL = {"dimensions": 32, "units": 64, "epochs": 9}
SHAPES = [
    {"layers": 0, "item_bias": True, "user_bias": True},
    {"similarity": "euclidean", "item_bias": True, "batch_norm": True},
    {"similarity": "dot", "profiles": False, "pretraining": "none"},
]


@pytest.fixture(scope="module")
def earlier(split):
    """Two thirds of the users, and so fewer items."""
    rows = np.arange(len(split.known)) % 3 > 0
    return Dataset.count(split.known.take(rows), split.is_validation[rows], 2)


@pytest.fixture(scope="module")
def champion(earlier):
    return ImplicitCE(**SMALL).fit_dataset(earlier)


@pytest.fixture(scope="module")
def model(dataset):
    """From scratch, with no predecessor."""
    return ImplicitCE(**SMALL).fit_dataset(dataset)


def cosine(one, other, users):
    first, second = (unit_rows(user_vectors(model, users)) for model in (one, other))
    return (first * second).sum(axis=1).mean()


def quality(model, users):
    ranks = rank_users(model.scores, users, model.catalogue, model.block_size)
    return measure(ranks)["correlation"].mean()


def test_a_warm_start_matches_a_cold_run_and_stays_in_the_space(
    champion, model, dataset, split, tmp_path
):
    champion.save(tmp_path / "old")
    warm = ImplicitCE(**SMALL).following(ImplicitCE.load(tmp_path / "old")).fit_dataset(dataset)
    descent, users = warm.training.descent, split.test.auxiliary
    assert (descent.why_cold, descent.warm_starts) == (None, 1)
    assert quality(warm, split.test) > max(0.98 * quality(model, split.test), 0)
    assert warm.embedding_space == champion.embedding_space != model.embedding_space
    assert cosine(warm, champion, users) == pytest.approx(descent.user_similarity, abs=0.02)
    assert cosine(warm, champion, users) > 0.9 > 0.8 > cosine(model, champion, users)
    warm.save(tmp_path / "new")
    assert ImplicitCE.load(tmp_path / "new").training.descent == descent
    assert read_header(tmp_path / "new").descent == descent
    manifest = json.loads((tmp_path / "new" / "model.json").read_bytes())
    assert "descent" not in manifest["training"]
    manifest["training"]["descent"] = manifest["descent"]  # as earlier releases wrote it
    (tmp_path / "new" / "model.json").write_text(json.dumps(manifest))
    assert ImplicitCE.load(tmp_path / "new").training == warm.training


def test_a_cold_run_is_rotated_into_the_space_with_its_scores_unchanged(
    champion, model, dataset, split
):
    cold = ImplicitCE(**SMALL).following(champion, warm_starts=0).fit_dataset(dataset)
    users = split.test.auxiliary
    assert "warm_starts" in cold.training.descent.why_cold
    assert cold.embedding_space == champion.embedding_space
    assert cosine(cold, champion, users) > 0.8
    np.testing.assert_allclose(cold.scores(users), model.scores(users), 1e-4, 1e-4)


@pytest.mark.parametrize("shape", SHAPES, ids=lambda shape: "-".join(map(str, shape.values())))
def test_every_shape_of_model_can_be_rotated_and_continued(shape, earlier, dataset, split):
    settings, users = SMALL | shape | {"epochs": 3, "links": False}, split.test.auxiliary
    old = ImplicitCE(**settings).fit_dataset(earlier)
    scores, vectors = old.scores(users), user_vectors(old, users)
    rotation = ortho_group.rvs(32, random_state=0).astype(np.float32)
    old.scorer.rotate(rotation)
    np.testing.assert_allclose(old.scores(users), scores, 1e-3, 1e-4)
    np.testing.assert_allclose(user_vectors(old, users), vectors @ rotation, 1e-3, 1e-4)

    new = ImplicitCE(**settings).following(old).fit_dataset(dataset)
    assert new.training.descent.why_cold is None
    assert new.training.epochs[0].loss < old.training.epochs[0].loss
    assert quality(new, split.test) > quality(old, split.test)


@pytest.mark.parametrize(
    ("settings", "retraining", "cause"),
    [
        ({"dimensions": 16}, {}, "dimensions changed from 32 to 16"),
        ({"seed": 1}, {"min_similarity": 0.9999}, "below min_similarity"),
    ],
)
def test_a_broken_space_gets_a_new_id(champion, dataset, settings, retraining, cause):
    new = ImplicitCE(**SMALL | settings | {"epochs": 1}, links=False).following(
        champion, **retraining
    )
    descent = new.fit_dataset(dataset).training.descent
    assert cause in descent.why_broken
    assert descent.why_cold.startswith("settings changed")
    assert new.embedding_space != champion.embedding_space


@pytest.mark.parametrize("scoring", ["cosine", "regression"])
def test_like2vec_is_rotated_too(split, scoring, tmp_path):
    rows, users = split.known.target, split.test.target
    old, new = (
        Like2Vec(dimensions=16, min_steps=40_000, scoring=scoring, seed=n).fit(rows) for n in (0, 1)
    )
    scores = new.scores(users)
    new.align_to(old, rows).save(tmp_path / "new")
    new = Like2Vec.load(tmp_path / "new")
    assert new.embedding_space == old.embedding_space
    assert cosine(new, old, users) > 0.8
    np.testing.assert_allclose(new.scores(users), scores, 1e-3, 1e-4)


def interrupted(dataset, folder, **settings):
    def stop(description, *_):
        if description == "Epoch 3":
            raise KeyboardInterrupt

    model = ImplicitCE(**SMALL | settings).following(None, checkpoints=folder, checkpoint_seconds=0)
    with watching(stop), pytest.raises(KeyboardInterrupt):
        model.fit_dataset(dataset)
    (file,) = folder.iterdir()
    return file


def test_an_interrupted_training_ends_as_an_unbroken_one(model, dataset, split, tmp_path):
    interrupted(dataset, tmp_path)
    resumed = ImplicitCE(**SMALL).following(None, checkpoints=tmp_path).fit_dataset(dataset)
    assert resumed.training.resumed_after == 2
    assert resumed.training.epochs == model.training.epochs
    users = split.test.auxiliary
    np.testing.assert_array_equal(resumed.scores(users), model.scores(users))
    assert not list(tmp_path.iterdir())


def test_a_damaged_checkpoint_or_one_of_other_data_is_passed_over(dataset, earlier, tmp_path):
    quick = {"epochs": 3, "links": False}
    for data, share in ((earlier, 1), (dataset, 0.5)):
        file = interrupted(dataset, tmp_path, **quick)
        file.write_bytes(file.read_bytes()[: int(share * file.stat().st_size)])
        model = ImplicitCE(**SMALL | quick).following(None, checkpoints=tmp_path)
        assert model.fit_dataset(data).training.resumed_after == 0
