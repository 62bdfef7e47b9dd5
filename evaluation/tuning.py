"""Random search over ImplicitCE's settings, on validation users. The TFX Tuner runs this one."""

import math
from collections.abc import Collection, Sequence

from implicitce.interactions.dataset import Dataset
from implicitce.interactions.errors import InputError
from implicitce.metrics.names import Metric
from implicitce.metrics.per_user import measure
from implicitce.metrics.ranks import rank_users
from implicitce.models.baselines.search import Choices, Options, Search, Space, Trial, best_of
from implicitce.models.baselines.settings import SearchSettings
from implicitce.models.implicitce import fit_unfolded
from implicitce.models.settings import ModelSettings

# No more dimensions than the default, so a trial fits in memory if a default run does.
SPACE: Options = {
    "dimensions": (64, 128, 300),
    "layers": (0, 1, 2, 3),
    "units": (256, 512, 1024),
    "dropout": (0.1, 0.3, 0.5),
    "history_dropout": (0.0, 0.3, 0.5),
    "l2": (0.0, 1e-5, 1e-3),
    "learning_rate": (3e-4, 1e-3, 3e-3, 1e-2),
    "row_learning_rate": (0.02, 0.05, 0.2, 0.5),
}
_OF_HIDDEN_LAYERS = ("units", "dropout")


def search_space(base: ModelSettings, pinned: Collection[str]) -> Space:
    """Each free setting's values, `base`'s own first."""
    if "layers" in pinned and not base.layers:
        pinned = {*pinned, *_OF_HIDDEN_LAYERS}
    free = {name: (getattr(base, name), *SPACE[name]) for name in SPACE if name not in pinned}
    return Space(fitting=free, scoring={})


def with_choices(base: ModelSettings, choices: Choices) -> ModelSettings:
    return ModelSettings.parse(base.model_dump() | choices)


def validate(dataset: Dataset, settings: ModelSettings) -> dict[Metric, float]:
    """Train with these settings, and give the validation users' mean of every metric."""
    model = fit_unfolded(dataset, settings)
    ranks = rank_users(model.scores, dataset.validation, model.catalogue, model.block_size)
    return {metric: float(values.mean()) for metric, values in measure(ranks).items()}


def search_model(
    dataset: Dataset,
    base: ModelSettings,
    trials: int,
    seed: int,
    objective: Sequence[Metric] = SearchSettings().objective,
    pinned: Collection[str] | None = None,
) -> tuple[ModelSettings, list[Trial]]:
    """The best settings, and the trials that trained. The first is `base`, which wins a draw.

    The `pinned` settings keep `base`'s values; by default, those that it was given explicitly.
    """
    if trials < 1 or not len(dataset.validation):
        raise InputError("a search needs at least one trial, and validation users to score it on")
    space = search_space(base, base.model_fields_set if pinned is None else pinned)
    faults: list[InputError] = []

    def score(choices: Choices) -> float:
        try:
            means = validate(dataset, with_choices(base, choices))
        except InputError as fault:  # one rate that diverges should not end the search
            faults.append(fault)
            return -math.inf
        return float(sum(means[metric] for metric in objective))

    tried = Search(space, score, lambda value, _: value).run(trials, trials, seed, "Tuning")
    if not (trained := [trial for trial in tried if math.isfinite(trial.objective)]):
        raise faults[0]
    return with_choices(base, best_of(trained).choices), trained
