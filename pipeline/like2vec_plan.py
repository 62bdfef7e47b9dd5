"""A Like2Vec run's inputs, checked before TFX is imported and before anything is written."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from implicitce.components.beam_jobs import check_runner
from implicitce.components.files import sha256_of
from implicitce.evaluation.like2vec.split import split_events
from implicitce.interactions.errors import InputError
from implicitce.interactions.events import Events, read_events
from implicitce.interactions.vocabulary import Vocabulary
from implicitce.models.store import Kind
from implicitce.pipeline.plan import check_apart, check_run_folder, code_sha256
from implicitce.pipeline.settings import Like2VecRunSettings


@dataclass(frozen=True)
class Like2VecPlan:
    """All that the graph depends on. An equal plan is served from the cache."""

    interactions: str
    out: str
    settings: Like2VecRunSettings
    interactions_sha256: str
    code_sha256: str
    accept: bool = False

    kind: ClassVar[Kind] = "Like2Vec"


def plan_like2vec(
    interactions: Path, out: Path, settings: Like2VecRunSettings, accept: bool = False
) -> Like2VecPlan:
    check_run_folder(out, Like2VecPlan.kind)
    check_apart(out, interactions)
    check_runner(settings.beam)
    events = read_events(settings.input.events(interactions))
    try:
        _check(events, settings)
    except InputError as error:
        raise InputError(f"{interactions}: {error}") from None
    return Like2VecPlan(
        interactions=os.path.abspath(interactions),
        out=str(out.resolve()),
        settings=settings,
        interactions_sha256=sha256_of(interactions),
        code_sha256=code_sha256(),
        accept=accept,
    )


def _check(events: Events, settings: Like2VecRunSettings) -> None:
    if settings.model.directed:
        events.visit_numbers()  # needs timestamps
    split = split_events(events, settings.evaluation)
    catalogue = Vocabulary.count(split.training.totals(), settings.min_users)
    if len(catalogue) < 2:
        raise InputError(
            f"a graph needs two items of min_users = {settings.min_users} users each, "
            f"and the training rows have {len(catalogue)}"
        )
    for held_out in (split.validation, split.test):
        if not (held_out.totals().weights.data >= (split.relevant_rating or 0)).any():
            raise InputError(
                f"too little data to evaluate: of {len(events):,} rows on {len(catalogue):,} "
                "items, no relevant one could be held out"
            )
