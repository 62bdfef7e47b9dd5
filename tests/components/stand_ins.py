"""Exports that hold only the files which publishing touches."""

from functools import cache

import pandas as pd

from implicitce.components.publishing import (
    EXPORTS,
    current_blocklist,
    exports_in,
    push,
    pushing,
    stamp,
)
from implicitce.models.blocklist import GRAPH_ASSET
from implicitce.models.store import WEIGHTS_FOLDER


def stand_in(export, model, items="abc", can_block=True):
    """`model` is the text of `saved_model.pb`, and each letter of `items` an item."""
    folders = [export / name for name in EXPORTS]
    for folder in folders:
        for inner in (WEIGHTS_FOLDER, "variables", "assets"):
            (folder / inner).mkdir(parents=True)
        (folder / WEIGHTS_FOLDER / "model.json").write_text('{"embedding_space": "s"}')
        (folder / WEIGHTS_FOLDER / "items.parquet").write_bytes(_catalogue(items))
        (folder / "saved_model.pb").write_text(model)
        (folder / "variables/variables.index").write_text(folder.name)
        if can_block:
            (folder / GRAPH_ASSET).write_bytes(bytes(len(items)))
    stamp(folders, None)
    return export


def publish(export, out):
    """A push without the Pusher's checks, and so without a record."""
    with pushing(out):
        return push(exports_in(export), out, current_blocklist(out))


@cache
def _catalogue(items):
    return pd.DataFrame({"id": list(items)}).to_parquet()
