"""The data that the tables share, and the rows already scored on it."""

import hashlib
import multiprocessing
from collections.abc import Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor, as_completed
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel, JsonValue

from implicitce.evaluation.outcome import score_users
from implicitce.evaluation.paper.recipes import ModelRecipe, Recipe
from implicitce.evaluation.text import markdown_text
from implicitce.interactions.dataset import Dataset
from implicitce.interactions.errors import InputError
from implicitce.interactions.labels import Labels
from implicitce.interactions.matrix import Interactions
from implicitce.interactions.settings import DataSettings
from implicitce.interactions.split import Cohort, Split, pair_domains, split_users
from implicitce.metrics.names import Metric
from implicitce.models.progress import report


class Scored(BaseModel):
    """One row: each test user's metrics, kept so that any two rows can be paired."""

    per_user: dict[Metric, list[float]] = {}
    choices: dict[str, JsonValue] = {}
    trials: int = 0
    failure: str | None = None


def score_row(recipe: Recipe, dataset: Dataset, test: Cohort, seed: int) -> Scored:
    """Tune, fit, and only then score the test users. A model that cannot train is a result too."""
    try:
        fitted = recipe.fit(dataset, seed)
    except InputError as fault:
        return Scored(failure=str(fault))
    measured = score_users(fitted.model, test, type(fitted.model).__name__).per_user
    per_user = {metric: values.tolist() for metric, values in measured.items()}
    return Scored(per_user=per_user, choices=fitted.choices, trials=fitted.trials)


@dataclass
class Study:
    """Each row is stored under `folder` as it ends, named by its data, seed and recipe."""

    auxiliary: Interactions
    target: Interactions
    source: str  # what to call the data
    folder: Path
    labels: Labels | None = None  # the users' topics, for Table 3
    data: DataSettings = field(default_factory=DataSettings)
    model: dict[str, Any] = field(default_factory=dict)  # settings under every ImplicitCE row
    trials: int = 8
    seed: int = 0
    jobs: int = 1
    only: tuple[str, ...] = ()  # compute just the rows with one of these in their name
    resume: bool = False  # trust rows that an earlier run stored
    _fresh: set[Path] = field(default_factory=set)

    @cached_property
    def split(self) -> Split:
        everyone = pair_domains(self.auxiliary, self.target, self.data.min_interactions)
        split = split_users(everyone, self.data)
        if not (len(split.test) and split.is_validation.any()):
            raise InputError("too few users have both domains to hold some out for the tables")
        return split

    @cached_property
    def dataset(self) -> Dataset:
        return Dataset.count(self.split.known, self.split.is_validation, self.data.min_users)

    @property
    def caption(self) -> str:
        """A sentence of Markdown."""
        return f"Data: {markdown_text(self.source)}, min_users = {self.data.min_users}."

    def wants(self, row: str) -> bool:
        return any(part.lower() in row.lower() for part in self.only or ("",))

    def score(self, recipes: Mapping[str, Recipe]) -> dict[str, Scored]:
        """The rows that are ready, in order. Equal recipes are fitted and tested only once."""
        recipes = {
            name: recipe.over(self.model) if isinstance(recipe, ModelRecipe) else recipe
            for name, recipe in recipes.items()
        }
        paths = {name: self._path(recipe) for name, recipe in recipes.items()}
        wanted = {
            paths[name]: recipe
            for name, recipe in recipes.items()
            if not self._is_ready(paths[name]) and self.wants(name)
        }
        self.folder.mkdir(parents=True, exist_ok=True)
        for path, scored in self._compute(wanted):
            partial = path.with_suffix(".partial")
            partial.write_text(scored.model_dump_json(), encoding="utf-8")
            self._fresh.add(partial.replace(path))
        return {
            name: Scored.model_validate_json(path.read_bytes())
            for name, path in paths.items()
            if self._is_ready(path)
        }

    def _compute(self, recipes: dict[Path, Recipe]) -> Iterator[tuple[Path, Scored]]:
        shared = self.dataset, self.split.test, self.seed
        if self.jobs == 1:
            yield from ((path, score_row(recipe, *shared)) for path, recipe in recipes.items())
            return
        # Neither TensorFlow nor JAX survives a fork.
        with ProcessPoolExecutor(self.jobs, multiprocessing.get_context("spawn")) as pool:
            paths = {pool.submit(score_row, row, *shared): path for path, row in recipes.items()}
            report("Fitting rows", 0, len(paths))
            for done, future in enumerate(as_completed(paths), 1):
                report("Fitting rows", done, len(paths))
                yield paths[future], future.result()

    def _is_ready(self, path: Path) -> bool:
        return path in self._fresh or (self.resume and path.exists())

    def _path(self, recipe: Recipe) -> Path:
        identity = repr((self._data_digest, self.data, self.seed, recipe))
        return self.folder / f"{hashlib.blake2b(identity.encode(), digest_size=8).hexdigest()}.json"

    @cached_property
    def _data_digest(self) -> str:
        digest = hashlib.blake2b()
        for domain in (self.auxiliary, self.target):
            digest.update("\0".join([*domain.users, *domain.items]).encode())
            for part in (domain.weights.indptr, domain.weights.indices, domain.weights.data):
                digest.update(part.astype("<f8").tobytes())
        return digest.hexdigest()
