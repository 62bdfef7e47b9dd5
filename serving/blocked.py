"""The part of the exported graph that reads the blocklist."""

from pathlib import Path

import numpy as np
import tensorflow as tf

from implicitce.models.loading import AnyModel
from implicitce.models.store import BLOCKED
from implicitce.serving.on_load import OnLoad


class BlockedItems(tf.Module):
    """`mask` comes from an asset at load, so replacing that one small file makes a new version."""

    def __init__(self, model: AnyModel, scratch: Path) -> None:
        super().__init__()
        nothing = np.zeros(len(model.catalogue), bool)
        blocked = nothing if model.blocked is None else model.blocked
        (scratch / BLOCKED).write_bytes(blocked.tobytes())
        self.mask = tf.Variable(nothing, trainable=False)
        self._file = tf.saved_model.Asset(scratch / BLOCKED)
        self._most_popular = model.scorer.arrays["most_popular"].value
        self._on_load = OnLoad(self._read)

    def _read(self) -> None:
        mask = tf.io.decode_raw(tf.io.read_file(self._file), tf.uint8) > 0
        self.mask.assign(tf.ensure_shape(mask, self.mask.shape))
        is_blocked = tf.cast(tf.gather(mask, self._most_popular), tf.int32)
        open_first = tf.dynamic_partition(self._most_popular.read_value(), is_blocked, 2)
        self._most_popular.assign(tf.concat(open_first, 0))
