"""The paper's Table 3: the model's embeddings against the baselines' at predicting topics."""

import numpy as np

from implicitce.evaluation.topics.baselines import BASELINES, Material, Unavailable
from implicitce.evaluation.topics.cross_validation import fold_aucs
from implicitce.evaluation.topics.results import OURS, EmbeddingRow, TopicTable
from implicitce.evaluation.topics.search import tuned_embeddings
from implicitce.evaluation.topics.settings import TopicSettings
from implicitce.evaluation.topics.users import scored_users
from implicitce.interactions.arrays import Array, Ids
from implicitce.interactions.dataset import Dataset
from implicitce.interactions.labels import Labels
from implicitce.interactions.matrix import Interactions
from implicitce.metrics.intervals import Interval, mean_interval
from implicitce.models.folds import stratified_folds
from implicitce.models.progress import report
from implicitce.models.vectors import Embedder, user_vectors


def topic_table(
    model: Embedder,
    dataset: Dataset | None,
    histories: Interactions,
    labels: Labels,
    settings: TopicSettings,
    others: Interactions | None = None,
) -> TopicTable:
    """Score the labelled users of `histories`: the model must not have seen their target rows.

    `dataset` is what it was trained on; without it EMCDR is left out. The other baselines learn
    from every history at hand: these, the dataset's and `others`.
    """
    users, theirs = scored_users(histories, labels, settings)
    kept = theirs.learnable(settings.min_positives)
    truth = kept.matrix.toarray()
    folds = stratified_folds(truth, settings.folds, settings.seed)
    material = Material.gather(dataset, users, [histories, *([others] if others else [])])

    report(f"Cross-validating {OURS}", 0, 0)
    vectors = user_vectors(model, users)
    ours = fold_aucs(vectors, truth, folds)
    rows, left_out = [_row(OURS, vectors, kept.topics, ours)], {}
    for name in dict.fromkeys(settings.embeddings):
        try:
            embedded, choices, trials = tuned_embeddings(
                BASELINES[name], material, labels, vectors.shape[1], settings
            )
        except Unavailable as why:
            left_out[str(name)] = str(why)
            continue
        report(f"Cross-validating {name}", 0, 0)
        aucs = fold_aucs(embedded, truth, folds)
        row = _row(name, embedded, kept.topics, aucs)
        row.gain, row.settings, row.trials = _over_topics(ours - aucs), choices, trials
        rows.append(row)
    counts = dict(zip(theirs.topics, theirs.positives.tolist(), strict=True))
    positives = {topic: counts.pop(topic) for topic in kept.topics}
    return TopicTable(
        users=len(users),
        labelled=len(labels),
        folds=len(ours),
        min_positives=settings.min_positives,
        positives=positives,
        skipped=counts,
        rows=rows,
        left_out=left_out,
    )


def _row(name: str, vectors: Array, topics: Ids, aucs: Array) -> EmbeddingRow:
    by_topic = {
        topic: mean_interval(column[~np.isnan(column)])
        for topic, column in zip(topics, aucs.T, strict=True)
    }
    mean = _over_topics(aucs)
    return EmbeddingRow(name=name, dimensions=vectors.shape[1], auc=by_topic, mean=mean)


def _over_topics(values: Array) -> Interval:
    """Each topic counts the same: where a fold has no figure for one, its mean stands in."""
    filled = np.where(np.isnan(values), np.nanmean(values, axis=0), values)
    return mean_interval(filled.mean(axis=1))
