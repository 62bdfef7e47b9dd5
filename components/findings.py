"""The files in which a run or a comparison says what it found."""

from pathlib import Path

from pydantic import BaseModel

from implicitce.components.files import remove_partials, write_whole

METRICS, REPORT = "metrics.json", "report.html"
CHECKS, INFERRED_SCHEMA = "checks.json", "inferred_schema.pbtxt"
# A Like2Vec run also leaves these.
ITEM_VECTORS, USER_VECTORS = "item_vectors.parquet", "user_vectors.parquet"
USER_GRAPH_VECTORS = "user_graph_vectors.parquet"
HELD_OUT = "held_out"  # a folder, with `<export id>.json` for each export that passed the gate


def write_findings(folder: Path, record: BaseModel, page: str) -> None:
    for name, text in ((METRICS, record.model_dump_json(indent=2)), (REPORT, page)):
        write_whole(folder / name, text.encode())


def remove_unfinished(folder: Path) -> None:
    vectors = (ITEM_VECTORS, USER_VECTORS, USER_GRAPH_VECTORS)
    for name in (METRICS, REPORT, CHECKS, INFERRED_SCHEMA, *vectors):
        remove_partials(folder / name)
