"""Where a run's folder keeps its artifacts, and the ML Metadata that describes them."""

from pathlib import Path
from typing import Any

from ml_metadata.metadata_store.metadata_store import ListOptions, MetadataStore, OrderByField
from ml_metadata.proto.metadata_store_pb2 import ConnectionConfig  # type: ignore[attr-defined]

ARTIFACTS = "pipeline"
DATABASE = "metadata.sqlite"  # among the artifacts


def open_metadata(root: Path) -> MetadataStore:
    """For reading only. `root` is the artifacts' folder."""
    config = ConnectionConfig()
    config.sqlite.filename_uri = (root / DATABASE).resolve().as_uri()
    config.sqlite.connection_mode = config.sqlite.READONLY
    return MetadataStore(config)


def newest_execution(root: Path) -> Any:
    """None before the first."""
    newest = ListOptions(limit=1, order_by=OrderByField.ID, is_asc=False)
    return next(iter(open_metadata(root).get_executions(newest)), None)
