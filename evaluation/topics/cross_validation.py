"""Cross-validated ROC-AUC of a logistic regression per topic: one procedure for any embedding."""

from itertools import combinations

import numpy as np
from scipy import stats

from implicitce.interactions.arrays import Array
from implicitce.models.logistic import PENALTIES, Regression, held_out_path

_GROUPS = 4


def fold_aucs(embeddings: Array, truth: Array, folds: Array) -> Array:
    """Folds x topics; NaN where a fold lacks a positive or a negative."""
    penalties = choose_penalties(embeddings, truth, folds % _GROUPS)
    aucs = []
    for fold in np.unique(folds):
        scored = folds == fold
        fitted = Regression(embeddings[~scored], truth[~scored]).fit(penalties[fold % _GROUPS])
        aucs.append(roc_auc(fitted.logits(embeddings[scored]), truth[scored]))
    return np.array(aucs)


def choose_penalties(embeddings: Array, truth: Array, groups: Array) -> Array:
    """Groups x topics: the penalty with the best AUC when the other groups cross-validate it.

    A fit without two groups serves both, each scoring it on the other. So a nested
    cross-validation takes six paths of fits, however many folds the groups hold.
    """
    aucs = np.zeros((_GROUPS, len(PENALTIES), truth.shape[1]))
    for pair in combinations(range(_GROUPS), 2):
        held_out = np.isin(groups, pair)
        path = held_out_path(embeddings, truth, held_out)
        for chooser, judge in (pair, pair[::-1]):
            rows, answers = groups[held_out] == judge, truth[groups == judge]
            aucs[chooser] += np.nan_to_num([roc_auc(logits[rows], answers) for logits in path])
    return np.asarray(np.array(PENALTIES)[aucs.argmax(axis=1)])


def roc_auc(scores: Array, truth: Array) -> Array:
    """For each column, the chance that a positive outscores a negative; a tie counts half."""
    positives = truth.sum(axis=0)
    pairs = positives * (len(truth) - positives)
    # In float32, so that rounding in a matrix product does not order equal embeddings.
    ranks = stats.rankdata(scores.astype(np.float32), axis=0)
    wins = (ranks * truth).sum(axis=0) - positives * (positives + 1) / 2
    return np.asarray(wins / np.where(pairs > 0, pairs, np.nan))
