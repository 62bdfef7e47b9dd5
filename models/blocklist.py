"""Items that a stored model must never return, as one byte for each item of its catalogue."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from implicitce.interactions.errors import InputError
from implicitce.models import store

# A graph can read only from `assets`. It does so while it loads, so no export is needed.
GRAPH_ASSET = f"assets/{store.BLOCKED}"


def can_block(version: Path) -> bool:
    """Whether this SavedModel's graph reads a blocklist."""
    return (version / GRAPH_ASSET).is_file()


def write_blocklist(version: Path, ids: Iterable[str]) -> int:
    """Block these items, and no others, in a version that is not yet served; how many it knows."""
    if not can_block(version):
        raise InputError(f"{version}: its graph reads no blocklist; export the model again")
    weights = version / store.WEIGHTS_FOLDER
    catalogue = store.read_item_ids(weights)
    blocked = np.asarray(pc.is_in(catalogue, value_set=pa.array(list(ids), pa.string())), bool)
    for file in (version / GRAPH_ASSET, weights / store.BLOCKED):
        file.unlink(missing_ok=True)  # it may be a hard link into a version that is being served
        file.write_bytes(blocked.tobytes())
    return int(blocked.sum())
