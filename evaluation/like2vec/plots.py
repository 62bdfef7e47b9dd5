"""The talk's plots: recall against N, precision against recall, and rating error against k."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from implicitce.evaluation.like2vec.results import NEIGHBOURS, TOP, Like2VecEvaluation


def plot(splits: Sequence[Like2VecEvaluation]) -> Figure:
    """The mean of one evaluation or more of the same data."""
    first = splits[0]
    panels = 3 if first.rating_errors else 2
    figure = Figure(figsize=(3.8 * panels, 3.6), layout="constrained")
    by_rank, by_recall, *by_k = figure.subplots(1, panels)
    for method in first.methods:
        own = [split.method(method.name) for split in splits]
        recall, precision = np.mean([(one.recall, one.precision) for one in own], axis=0)
        width = 2.2 if method.name.startswith("Like2Vec") else 1
        by_rank.plot(range(1, TOP + 1), recall, linewidth=width)
        by_recall.plot(recall, precision, linewidth=width, label=method.name)
    by_rank.set(xlabel="N", ylabel="Recall@N", xticks=[1, *range(5, TOP + 1, 5)], ylim=(0, None))
    by_recall.set(xlabel="Recall", ylabel="Precision", ylim=(0, None))
    by_recall.legend(fontsize=7, frameon=False)

    for axes in by_k:
        for place, error in enumerate(first.rating_errors):
            errors = (split.rating_error(error.name, error.weighted) for split in splits)
            rmse = np.mean([list(one.rmse.values()) for one in errors if one], axis=0)
            label = f"{error.name}, {'weighted' if error.weighted else 'naive'}"
            style = "-" if error.weighted else ":"
            axes.plot(NEIGHBOURS, rmse, style, color=f"C{7 + place // 2}", label=label)
        axes.set(xlabel="Neighbours", ylabel="RMSE", xscale="log")
        axes.set_xticks(NEIGHBOURS, map(str, NEIGHBOURS))
        axes.legend(fontsize=7, frameon=False)
    return figure
