"""Work that a SavedModel does once, while it loads."""

from collections.abc import Callable

import tensorflow as tf


class OnLoad(tf.saved_model.experimental.TrackableResource):
    """Runs `action` in a SavedModel's init op, which follows the restoring of its variables."""

    def __init__(self, action: Callable[[], object]) -> None:
        super().__init__()
        self._action = action

    def _create_resource(self) -> tf.Tensor:
        return tf.raw_ops.VarHandleOp(dtype=tf.int32, shape=[], shared_name="unused")

    def _initialize(self) -> None:
        self._action()
