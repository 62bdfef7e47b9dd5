"""Seeded random search over a grid, in which some settings are dear to change."""

import itertools
import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeAlias, TypeVar

from implicitce.models.progress import report

Choices: TypeAlias = dict[str, Any]
Options: TypeAlias = Mapping[str, Sequence[Any]]  # each setting's values, the default first
Fitted = TypeVar("Fitted")

_EXPLORE_EVERY = 3


@dataclass(frozen=True)
class Space:
    """Changing a `fitting` setting takes a new fit; one fit serves every `scoring` setting."""

    fitting: Options
    scoring: Options

    def points(self) -> list[Choices]:
        """Every combination, the defaults first."""
        options = {**self.fitting, **self.scoring}
        combinations = itertools.product(*(dict.fromkeys(values) for values in options.values()))
        return [dict(zip(options, values, strict=True)) for values in combinations]

    def fit_key(self, choices: Choices) -> tuple[Any, ...]:
        return tuple(choices[name] for name in self.fitting)


@dataclass(frozen=True)
class Trial:
    choices: Choices
    objective: float


def best_of(trials: Iterable[Trial]) -> Trial:
    """The earliest of the best, so that the defaults win a draw."""
    return max(trials, key=lambda trial: trial.objective)


@dataclass(frozen=True)
class Search(Generic[Fitted]):
    space: Space
    fit: Callable[[Choices], Fitted]
    evaluate: Callable[[Fitted, Choices], float]

    def run(self, max_trials: int, max_fits: int, seed: int, description: str) -> list[Trial]:
        """Try the defaults, then random points, none twice.

        Every third is drawn from the whole space, and the others from the points nearest
        the best so far: with few trials, blind draws alone would rarely improve on it.
        """
        rng, key = random.Random(seed), self.space.fit_key
        untried = self.space.points()
        max_trials = min(max_trials, len(untried))
        choices, fits = untried[0], 0
        trials: list[Trial] = []
        kept: dict[tuple[Any, ...], Fitted] = {}
        while True:
            report(description, len(trials), max_trials)
            untried.remove(choices)
            if key(choices) not in kept:
                # Fits can be large: hold only the best one and the latest.
                kept = {k: fit for k, fit in kept.items() if k == key(best_of(trials).choices)}
                kept[key(choices)] = self.fit(choices)
                fits += 1
            trials.append(Trial(choices, self.evaluate(kept[key(choices)], choices)))
            affordable = [point for point in untried if fits < max_fits or key(point) in kept]
            if len(trials) == max_trials or not affordable:
                report(description, max_trials, max_trials)
                return trials
            if len(trials) % _EXPLORE_EVERY:
                affordable = _nearest(affordable, best_of(trials).choices)
            choices = rng.choice(affordable)


def _nearest(points: list[Choices], centre: Choices) -> list[Choices]:
    changes = [sum(point[name] != centre[name] for name in centre) for point in points]
    fewest = min(changes)
    return [point for point, count in zip(points, changes, strict=True) if count == fewest]
