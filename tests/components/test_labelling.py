import copy

import numpy as np
import pandas as pd
import pytest

from implicitce import ImplicitCE, InputError
from implicitce.components.labelling import add_classifier
from implicitce.evaluation.topics.settings import TopicSettings
from implicitce.interactions.labels import read_labels

QUICK = TopicSettings(embeddings=(), folds=4)


def classify(model, dataset, synthetic, topics):
    model = copy.copy(model)
    labels = read_labels(pd.DataFrame({"user_id": synthetic.auxiliary.users, "topic": topics}))
    return model, add_classifier(model, dataset, synthetic.auxiliary, labels, QUICK)


@pytest.fixture(scope="module")
def halves(synthetic):
    return np.where(synthetic.topics < "gaming", "early", "late")


def test_the_labels_of_users_it_trained_on_change_nothing(model, dataset, split, synthetic, halves):
    is_test = np.isin(synthetic.auxiliary.users, split.test.users)
    honest, outcome = classify(model, dataset, synthetic, halves)
    spoiled, _ = classify(model, dataset, synthetic, np.where(is_test, halves, "early"))
    assert outcome.table.users == len(split.test)
    pd.testing.assert_frame_equal(*(one.topics(split.test.auxiliary) for one in (honest, spoiled)))


def test_the_classifier_is_stored_with_the_model(tmp_path, model, dataset, synthetic, halves):
    classified, _ = classify(model, dataset, synthetic, halves)
    classified.save(tmp_path / "model")
    told = ImplicitCE.load(tmp_path / "model").topics(synthetic.auxiliary)
    pd.testing.assert_frame_equal(told, classified.topics(synthetic.auxiliary))
    likeliest = told.loc[told.groupby("user_id").probability.idxmax()]
    assert (likeliest.topic == halves).mean() > 0.8


def test_without_enough_positives_there_is_a_reason_and_no_classifier(model, dataset, synthetic):
    plain, outcome = classify(model, dataset, synthetic, synthetic.topics)
    assert outcome.table is None
    assert "no topics signature: no topic has 20 positives" in outcome.obstacle
    with pytest.raises(InputError, match="no topic classifier"):
        plain.topics(synthetic.auxiliary)
