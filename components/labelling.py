"""Give a trained model its topic classifiers. No TFX here."""

import pandas as pd
from pydantic import BaseModel

from implicitce.evaluation.topics.results import TopicTable
from implicitce.evaluation.topics.settings import TopicSettings
from implicitce.evaluation.topics.table import topic_table
from implicitce.evaluation.topics.users import scored_users
from implicitce.interactions.dataset import Dataset
from implicitce.interactions.errors import InputError
from implicitce.interactions.labels import Labels
from implicitce.interactions.matrix import Interactions
from implicitce.models.implicitce import ImplicitCE
from implicitce.models.progress import report
from implicitce.models.topics import TopicClassifier
from implicitce.models.vectors import user_vectors


class TopicOutcome(BaseModel):
    """Either a `table`, or the `obstacle` that left the model without a classifier."""

    table: TopicTable | None = None
    obstacle: str | None = None
    labels_sha256: str = ""


def add_classifier(
    model: ImplicitCE,
    dataset: Dataset,
    histories: Interactions,
    labels: Labels,
    settings: TopicSettings,
) -> TopicOutcome:
    """Learn from those of `histories` who have no target rows in the model's `dataset`."""
    trained_on = dataset.users.users[dataset.users.target.lengths > 0]
    unseen = histories.take(~pd.Index(histories.users).isin(trained_on))
    try:
        users, theirs = scored_users(unseen, labels, settings)
    except InputError as why:
        return TopicOutcome(obstacle=f"The model has no topics signature: {why}.")
    report("Training the topic classifiers", 0, 0)
    vectors = user_vectors(model, users)
    model.classifier = TopicClassifier.fit(vectors, theirs, settings.min_positives, settings.seed)
    return TopicOutcome(table=topic_table(model, dataset, unseen, labels, settings))
