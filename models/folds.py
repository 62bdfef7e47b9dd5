"""Cross-validation folds that all topics share."""

import numpy as np

from implicitce.interactions.arrays import Array


def stratified_folds(truth: Array, count: int, seed: int) -> Array:
    """Each user's fold. Every topic's positives are spread evenly, the rarest topic's first."""
    order = np.random.default_rng(seed).permutation(len(truth))
    folds, sizes = np.full(len(truth), -1), np.zeros(count, np.int64)
    everyone = np.ones(len(truth), bool)
    for has in (*truth.T[np.argsort(truth.sum(axis=0), kind="stable")], everyone):
        positives = np.bincount(folds[has & (folds >= 0)], minlength=count)
        for user in order[(has & (folds < 0))[order]]:
            fold = folds[user] = np.lexsort((sizes, positives))[0]
            positives[fold] += 1
            sizes[fold] += 1
    return folds
