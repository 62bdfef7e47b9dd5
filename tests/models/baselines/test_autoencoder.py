import numpy as np
from sklearn.neighbors import KNeighborsClassifier

from implicitce.models.baselines import autoencoder
from implicitce.models.baselines.weighting import weigh


def test_training_brings_unseen_users_of_one_topic_together(synthetic, monkeypatch):
    monkeypatch.setattr(autoencoder, "_EPOCHS", (4, 10))
    histories, topics = weigh(synthetic.auxiliary.weights, "log_unit"), synthetic.topics
    network = autoencoder.Autoencoder(histories.shape[1], dimensions=16, learning_rate=0.3, seed=0)

    def accuracy():
        codes = network.encode(histories)
        neighbours = KNeighborsClassifier(10, metric="cosine").fit(codes[:900], topics[:900])
        return neighbours.score(codes[900:], topics[900:])

    before = accuracy()
    network.fit(histories[:900], dropout=0.5)
    assert accuracy() > max(0.8, before + 0.15)
    assert network.losses[-1] < np.log(histories.shape[1]) - 1  # a uniform guess's
