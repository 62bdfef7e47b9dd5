"""One loaded SavedModel version, run through a Session as TF Serving runs it."""

import importlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from grpc import StatusCode
from tensorflow.core.protobuf.config_pb2 import CallableOptions, ConfigProto
from tensorflow.core.protobuf.meta_graph_pb2 import SignatureDef

from implicitce.interactions.arrays import Array
from implicitce.interactions.errors import InputError
from implicitce.serving.errors import RequestError
from implicitce.serving.tensors import decode

_STATUS_CODES = {code.value[0]: code for code in StatusCode}  # TensorFlow numbers them as gRPC does


class Servable:
    """Any TF1 or TF2 SavedModel. `run` may be called from many threads."""

    def __init__(self, folder: Path) -> None:
        # Each request has a thread already; passing small ops to a pool would only delay it.
        config = ConfigProto(inter_op_parallelism_threads=-1)
        self._session = tf.compat.v1.Session(graph=tf.Graph(), config=config)
        self._callables: dict[tuple[str, tuple[str, ...]], Callable[..., list[Any]]] = {}
        try:
            self.signatures = self._load(folder)
            for name, signature in self.signatures.items():
                if _is_dense(signature):  # compiled now, so that no caller waits for it
                    self._callable(name, tuple(sorted(signature.outputs)))
        except Exception as error:  # a damaged file can fail in any layer of TensorFlow
            self.close()
            cause = str(error).strip().partition("\n")[0]
            raise InputError(f"{folder}: cannot load the SavedModel: {cause}") from error

    def signature(self, name: str) -> SignatureDef:
        if name not in self.signatures:
            known = ", ".join(sorted(key for key in self.signatures if not key.startswith("__")))
            raise RequestError(
                StatusCode.FAILED_PRECONDITION, f"no signature {name!r}; the model has: {known}"
            )
        return self.signatures[name]

    def run(
        self, name: str, inputs: Mapping[str, Array], outputs: Sequence[str] = ()
    ) -> dict[str, Array]:
        """The named outputs of a signature, or all. Shapes are for the graph to check."""
        signature = self.signature(name)
        feeds = _feeds(signature, inputs)
        if len(set(outputs)) < len(outputs) or not all(key in signature.outputs for key in outputs):
            raise RequestError(
                StatusCode.INVALID_ARGUMENT,
                f"output_filter {list(outputs)} must name each at most once, "
                f"of {sorted(signature.outputs)}",
            )
        wanted = tuple(sorted(outputs or signature.outputs))
        try:
            values = self._callable(name, wanted)(*feeds)
        except tf.errors.OpError as error:
            raise RequestError(_STATUS_CODES[error.error_code], error.message) from error
        return {
            key: np.asarray(value, object if isinstance(value, bytes) else None)
            for key, value in zip(wanted, values, strict=True)
        }

    def close(self) -> None:
        self._callables.clear()
        self._session.close()

    def _load(self, folder: Path) -> dict[str, SignatureDef]:
        if b"Scann>" in (folder / "saved_model.pb").read_bytes():
            importlib.import_module("scann")  # registers its ops
        with self._session.graph.as_default():
            graph = tf.compat.v1.saved_model.load(self._session, ["serve"], str(folder))
        return dict(graph.signature_def)

    def _callable(self, name: str, outputs: tuple[str, ...]) -> Callable[..., list[Any]]:
        if (name, outputs) not in self._callables:
            signature = self.signatures[name]
            options = CallableOptions(
                feed=[signature.inputs[key].name for key in sorted(signature.inputs)],
                fetch=[signature.outputs[key].name for key in outputs],
            )
            # The public `make_callable` goes back to the slow `run` whenever there are inputs.
            self._callables[name, outputs] = self._session._make_callable_from_options(options)
        return self._callables[name, outputs]


def _is_dense(signature: SignatureDef) -> bool:
    """False for the entry that names the init op, and for sparse or ragged tensors."""
    tensors = [*signature.inputs.values(), *signature.outputs.values()]
    return all(tensor.name and tensor.dtype for tensor in tensors)


def _feeds(signature: SignatureDef, inputs: Mapping[str, Array]) -> list[Array]:
    """The inputs in the order of their names, with the signature's defaults filled in."""
    names = sorted(signature.inputs)
    if extra := sorted(inputs.keys() - names):
        raise RequestError(
            StatusCode.INVALID_ARGUMENT, f"unexpected inputs {extra}; the signature takes {names}"
        )
    feeds = []
    for name in names:
        if name not in inputs and name not in signature.defaults:
            raise RequestError(
                StatusCode.INVALID_ARGUMENT, f"missing input {name!r}; the signature takes {names}"
            )
        value = inputs[name] if name in inputs else decode(signature.defaults[name])
        given, expected = tf.as_dtype(value.dtype), tf.as_dtype(signature.inputs[name].dtype)
        if given != expected.base_dtype:
            raise RequestError(
                StatusCode.INVALID_ARGUMENT,
                f"input {name!r} must be {expected.name}, not {given.name}",
            )
        feeds.append(value)
    return feeds
