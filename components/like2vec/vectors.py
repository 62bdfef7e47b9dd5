"""The vectors of a pushed Like2Vec model as files: a SavedModel must hold no user ids."""

from collections.abc import Callable, Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet
from tfx.types.standard_artifacts import Examples, PushedModel

from implicitce.components.annotations import InputArtifact, Parameter, component
from implicitce.components.files import replacing
from implicitce.components.findings import ITEM_VECTORS, USER_GRAPH_VECTORS, USER_VECTORS
from implicitce.components.like2vec.ingest import ingested_events
from implicitce.components.parquet import write_parquet
from implicitce.models.like2vec.model import Like2Vec
from implicitce.models.vectors import vector_table


@component
def vector_writer(
    examples: InputArtifact[Examples],
    pushed_model: InputArtifact[PushedModel],
    user_graph: Parameter[int],
    destination: Parameter[str],
) -> None:
    """A model that was kept back writes nothing, so the files stay the served version's."""
    if not (version := pushed_model.get_string_custom_property("pushed_version")):
        return
    model = Like2Vec.load(pushed_model.get_string_custom_property("pushed_destination"))

    def write(name: str, blocks: Callable[[], Iterable[pa.Table]], **stamp: str) -> None:
        if _version_of(path := Path(destination, name)) != version:
            with replacing(path) as partial:
                write_parquet(blocks(), partial, stamp | {"model_version": version})

    def items() -> list[pa.Table]:
        return [vector_table("item_id", model.catalogue.ids, model.item_embeddings())]

    space = {"embedding_space": model.embedding_space}
    write(ITEM_VECTORS, items, **space)
    write(USER_VECTORS, lambda: model.embed_blocks(ingested_events(examples).totals()), **space)
    if user_graph:  # a space of its own
        write(
            USER_GRAPH_VECTORS, lambda: [model.embed_user_graph(ingested_events(examples).totals())]
        )


def _version_of(path: Path) -> str | None:
    try:
        return str(pyarrow.parquet.read_schema(path).metadata[b"model_version"].decode())
    except (OSError, pa.ArrowException, KeyError, TypeError):
        return None
