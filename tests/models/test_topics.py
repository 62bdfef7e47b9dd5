import numpy as np
import pytest
from scipy import sparse, special
from sklearn.calibration import calibration_curve

from implicitce import ImplicitCE, InputError
from implicitce.interactions.labels import Labels
from implicitce.interactions.synthetic import generate
from implicitce.models.topics import TopicClassifier
from implicitce.models.vectors import user_vectors


def as_labels(truth):
    names = [np.array([f"n{n}" for n in range(size)], dtype=object) for size in truth.shape]
    return Labels(*names, sparse.csr_matrix(truth))


def test_it_recovers_the_true_chances_and_skips_a_rare_topic():
    rng = np.random.default_rng(0)
    embeddings = 5 + rng.standard_normal((4000, 20)).astype(np.float32)
    slopes = rng.standard_normal((20, 4)) * [0.4, 0.3, 0, 0]
    chances = special.expit((embeddings - 5) @ slopes + [0, -2.5, -1, -7])
    fitted = TopicClassifier.fit(embeddings, as_labels(rng.random(chances.shape) < chances))
    assert fitted.topics.tolist() == ["n0", "n1", "n2"]
    found = np.asarray(fitted.probabilities(embeddings))
    assert (np.abs(found - chances[:, :3]).mean(axis=0) < 0.03).all()
    restored = TopicClassifier(fitted.topics, fitted.arrays)
    np.testing.assert_array_equal(restored.probabilities(embeddings), found)


def test_probabilities_are_calibrated_on_held_out_synthetic_users():
    data = generate(users=6000, auxiliary_items=320, target_items=400, items_per_user=4)
    seen, new = slice(1500), slice(1500, None)
    model = ImplicitCE(dimensions=32, units=32, epochs=3, links=False)
    model.fit(data.auxiliary.take(seen), data.target.take(seen))
    embeddings = user_vectors(model, data.auxiliary.take(new))
    truth = data.topics[new, None] == np.unique(data.topics)
    fitted = TopicClassifier.fit(embeddings[:1500], as_labels(truth[:1500]))
    chances, outcomes = np.asarray(fitted.probabilities(embeddings[1500:])), truth[1500:]
    observed, promised = calibration_curve(outcomes.ravel(), chances.ravel(), n_bins=5)
    assert len(promised) == 5
    # A sigmoid misses by up to 0.045 here, and a bin of 700 has a standard error of 0.018.
    np.testing.assert_allclose(observed, promised, atol=0.08)
    np.testing.assert_allclose(chances.mean(axis=0), outcomes.mean(axis=0), atol=0.02)


def test_labels_that_teach_nothing_are_refused():
    labels = as_labels(np.arange(50)[:, None] < 19)
    with pytest.raises(InputError, match="no topic has 20"):
        TopicClassifier.fit(np.ones((50, 2)), labels)
    with pytest.raises(InputError, match="49 embeddings for 50"):
        TopicClassifier.fit(np.ones((49, 2)), labels)
