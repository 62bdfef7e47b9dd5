"""Read a run's inputs as the run would, and gather what there is to say."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import BaseModel

from implicitce.components.inputs import looks_cut, split_domains
from implicitce.interactions.errors import InputError
from implicitce.interactions.formats.opening import Opened
from implicitce.interactions.labels import read_labels
from implicitce.interactions.matrix import Interactions
from implicitce.interactions.reader import interactions_in, open_domains
from implicitce.interactions.source import Input
from implicitce.pipeline.plan import checked_dataset
from implicitce.pipeline.settings import RunSettings
from implicitce.pipeline.survey.contents import Contents
from implicitce.pipeline.survey.doubts import doubts_of_domains, doubts_of_one, doubts_of_split
from implicitce.pipeline.survey.needs import Needs


class SplitSizes(BaseModel):
    training: int
    validation: int
    test: int
    auxiliary_items: int
    target_items: int


class Overlap(BaseModel):
    both: int
    auxiliary_only: int
    target_only: int
    split: SplitSizes | None = None


class LabelCounts(BaseModel):
    users: int
    users_in_data: int
    topics: dict[str, int]  # how many users have each, most first


class Survey(BaseModel):
    inputs: dict[str, Contents] = {}
    overlap: Overlap | None = None
    labels: LabelCounts | None = None
    named_items: dict[str, int] = {}
    needs: Needs | None = None
    warnings: list[str] = []
    obstacle: str | None = None  # why a run would refuse data that could be read


def survey_one(side: str, path: Path, settings: RunSettings, labels: Path | None) -> Survey:
    survey, reading = Survey(), settings.input
    given = {"auxiliary": reading.auxiliary, "target": reading.target}.get(side, reading.plain)(
        path
    )
    more = ("time", "domain") if side == "interactions" else ()
    shards = list(given.open(given.selection.roles("weight", *more)))
    read = _add_input(survey, side, given, shards)
    survey.warnings += doubts_of_one(read)
    _add_extras(survey, {side: read}, settings, labels)
    return survey


def survey_domains(
    auxiliary: Path, target: Path, settings: RunSettings, labels: Path | None
) -> Survey:
    survey, given = Survey(), settings.input.domains(auxiliary, target)
    read = {
        side: _add_input(survey, side, one, list(shards))
        for side, one, shards in zip(
            ("auxiliary", "target"), given, open_domains(*given), strict=True
        )
    }
    first, second = read.values()
    both = int(pd.Index(first.users).isin(second.users).sum())
    survey.overlap = Overlap(
        both=both, auxiliary_only=len(first) - both, target_only=len(second) - both
    )
    survey.warnings += doubts_of_domains((first, second), bool(settings.input.cut))
    _add_extras(survey, read, settings, labels)
    try:
        split = split_domains(*given, (first, second), settings.data)
        dataset = checked_dataset(split, settings, labels)
    except InputError as error:
        survey.obstacle = str(error)
        return survey
    survey.overlap.split = SplitSizes(
        training=dataset.in_both.sum(),
        validation=split.is_validation.sum(),
        test=len(split.test),
        auxiliary_items=len(dataset.auxiliary_items),
        target_items=len(dataset.target_items),
    )
    survey.warnings += doubts_of_split(split, dataset)
    survey.needs = Needs.of(dataset, settings.model.dimensions, bool(labels))
    if survey.needs.memory_gb > survey.needs.memory_here_gb:
        survey.warnings.append("a run may not fit in this machine's memory; try fewer dimensions")
    return survey


def _add_input(survey: Survey, side: str, given: Input, shards: Sequence[Opened]) -> Interactions:
    read = interactions_in(given, shards)
    survey.inputs[side] = Contents.of(given, shards, read)
    if looks_cut(given):
        survey.warnings.append(f"{side}: the last line has no end; was the file written in full?")
    return read


def _add_extras(
    survey: Survey, read: Mapping[str, Interactions], settings: RunSettings, labels: Path | None
) -> None:
    if labels:
        known = read_labels(settings.input.plain(labels))
        everyone = np.concatenate([one.users for one in read.values()])
        order = np.argsort(-known.positives, kind="stable")
        survey.labels = LabelCounts(
            users=len(known),
            users_in_data=pd.Index(known.users).isin(everyone).sum(),
            topics=dict(zip(known.topics[order], known.positives[order], strict=True)),
        )
    if settings.report.item_names:
        names = settings.report.read_names(settings.input)
        for side, one in read.items():
            own = names.auxiliary if side == "auxiliary" else names.target
            survey.named_items[side] = sum(item in own for item in one.items)
        if not any(survey.named_items.values()):
            survey.warnings.append(f"{settings.report.item_names}: names no item of the data")
