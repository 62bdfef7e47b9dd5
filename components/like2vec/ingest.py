"""One interaction file in; its rows with their times, and one `tf.Example` per user, out."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet
from pydantic import BaseModel
from tfx.types.standard_artifacts import Examples

from implicitce.components.annotations import OutputArtifact, Parameter, component
from implicitce.components.documents import write_document
from implicitce.components.drift.profile import INTERACTIONS, Census
from implicitce.components.examples import TEST, TRAIN, VALIDATION, write_splits
from implicitce.components.files import require_unchanged
from implicitce.components.inputs import looks_cut
from implicitce.interactions.events import Events, read_events
from implicitce.interactions.input_settings import OneDomainSettings
from implicitce.interactions.matrix import Interactions
from implicitce.interactions.split import Cohort, user_hashes

_EVENTS = "events.parquet"
_TURNS = (TRAIN, TEST, VALIDATION, TRAIN)


class EventSummary(BaseModel):
    interactions_sha256: str
    code_sha256: str
    users: int
    rows: int


@component
def ingest_events(
    interactions: Parameter[str],
    interactions_sha256: Parameter[str],
    code_sha256: Parameter[str],
    layout: Parameter[str],
    examples: OutputArtifact[Examples],
) -> None:
    """Like2Vec holds out rows, not users: the splits only keep tuning ScaNN from checking it."""
    given = OneDomainSettings.model_validate_json(layout).events(interactions)
    events = read_events(given)
    require_unchanged(interactions, interactions_sha256)
    totals = events.totals()
    totals = totals.take(totals.lengths > 0)
    endings = {INTERACTIONS: looks_cut(given)}
    Census.of({INTERACTIONS: totals}, endings).write(examples.uri)
    everyone = Cohort(totals, Interactions(totals.users, totals.items[:0], totals.weights[:, :0]))
    splits = np.resize(_TURNS, len(everyone))[user_hashes(everyone.users).argsort().argsort()]
    write_splits(examples, {name: everyone.take(splits == name) for name in set(_TURNS)})
    pyarrow.parquet.write_table(_table(events), Path(examples.uri, _EVENTS))
    summary = EventSummary(
        interactions_sha256=interactions_sha256,
        code_sha256=code_sha256,
        users=len(everyone),
        rows=len(events),
    )
    write_document(examples.uri, summary)


def ingested_events(examples: Examples) -> Events:
    return read_events(Path(examples.uri, _EVENTS))


def _table(events: Events) -> pa.Table:
    columns = {
        "user_id": pa.array(events.users, pa.large_string()).take(events.rows),
        "item_id": pa.array(events.items, pa.large_string()).take(events.columns),
        "weight": events.weights,
    }
    return pa.table(columns if events.times is None else columns | {"timestamp": events.times})
