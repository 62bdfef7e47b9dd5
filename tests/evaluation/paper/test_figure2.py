import json

import numpy as np
import pytest
from scipy import stats

from implicitce.evaluation.paper import figure2
from implicitce.evaluation.paper.convergence import Design, _draw_world, steps_to_converge
from implicitce.models.losses import normalised_mse, sample_correlation

TINY = Design(
    auxiliary_items=4,
    target_items=8,
    outlier_rates=(0, 0.2),
    learning_rates=(1e-9, 1e-4, 1e-2, 1.0),
    tuning_seeds=2,
    seeds=3,
    max_steps=150,
    window=5,
)


def steps_by_hand(outlier_rate, learning_rate, seed):
    """One run of plain gradient descent on user-normalised MSE, with the gradient written out."""
    weights, users, targets, outliers, noise, chances = _draw_world(seed, TINY)

    def descend(weights, user, target):
        error = user @ weights - stats.zscore(target) / np.sqrt(len(target))
        return weights - learning_rate * np.outer(user, 2 * error / len(error)), np.mean(error**2)

    seen = []
    for step in range(TINY.max_steps):
        weights, loss = descend(weights, users[step], targets[step])
        seen.append(loss)
        if len(seen) >= TINY.window and np.mean(seen[-TINY.window :]) < 50:
            return step + 1
        if chances[step] < outlier_rate:
            weights, _ = descend(weights, outliers[step], noise[step])
    return np.inf


def test_runs_side_by_side_match_runs_one_at_a_time():
    runs = [(0, 1e-3, 0), (0, 1e-3, 1), (0.2, 1e-4, 0), (0.5, 1e-4, 1), (0, 1e-9, 0)]
    steps = steps_to_converge(normalised_mse, 50, *map(np.array, zip(*runs, strict=True)), TINY)
    expected = [steps_by_hand(*run) for run in runs]
    assert steps[0].tolist() == expected
    assert np.isfinite(expected).tolist() == [True, True, True, True, False]


def test_the_size_of_an_outlier_does_not_matter_to_correlation():
    grid = np.array(0.05), np.array(1.0), np.arange(4)
    small, large = (
        steps_to_converge(
            sample_correlation, 0.01, *grid, Design(**vars(TINY) | {"outlier_scale": scale})
        )
        for scale in (1, 1024)
    )
    assert np.isfinite(small).any()
    assert small.tolist() == large.tolist()


def test_each_loss_gets_its_own_rate_and_failures_are_shown_as_such(tmp_path):
    figure2.run(design=TINY).write(tmp_path, "figure2")
    text = (tmp_path / "figure2.json").read_text()
    curves = json.loads(text, parse_constant=pytest.fail)["curves"]
    by_name = {(curve["loss"], curve["criterion"]): curve for curve in curves}
    assert by_name["per-user correlation", "the paper's bar"]["learning_rates"][0] == 1
    assert by_name["user-normalised MSE", "the paper's bar"]["learning_rates"][0] == 0.01
    hopeless = by_name["user-normalised MSE", "correlation 0.99"]
    assert (hopeless["learning_rates"][1], hopeless["steps"][1]) == (None, [None] * TINY.seeds)
    assert "| - " in (tmp_path / "figure2.md").read_text()
    assert (tmp_path / "figure2.png").read_bytes().startswith(b"\x89PNG")
