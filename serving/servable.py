"""One loaded SavedModel version, run through a Session as TF Serving runs it."""

import copy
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
from implicitce.serving.errors import RequestError, invalid
from implicitce.serving.tensors import NUMPY_TYPES, decode

WARMUP_FILE = "assets.extra/tf_serving_warmup_requests"
_STATUS_CODES = {code.value[0]: code for code in StatusCode}  # TensorFlow numbers them as gRPC does


class Servable:
    """Any TF1 or TF2 SavedModel. `run` may be called from many threads."""

    def __init__(self, folder: Path, tags: Sequence[str] = ("serve",)) -> None:
        # Each request has a thread already; passing small ops to a pool would only delay it.
        config = ConfigProto(inter_op_parallelism_threads=-1)
        self._session = tf.compat.v1.Session(graph=tf.Graph(), config=config)
        self._callables: dict[tuple[str, tuple[str, ...]], Callable[..., list[Any]]] = {}
        try:
            self.uses_scann = b"Scann>" in (folder / "saved_model.pb").read_bytes()
            self.signatures = self._load(folder, tags)
            self._inputs = {key: _input_types(value) for key, value in self.signatures.items()}
            self._outputs = {
                key: tuple(sorted(value.outputs)) for key, value in self.signatures.items()
            }
        except Exception as error:  # a damaged file can fail in any layer of TensorFlow
            self.close()
            text = str(error).strip().removeprefix("Graph execution error:")
            cause = text.strip().partition("\n")[0]
            raise InputError(f"{folder}: cannot load the SavedModel: {cause}") from error

    def compile_all(self) -> None:
        """Or each signature's first caller waits while it is optimised."""
        for name, signature in self.signatures.items():
            if _is_dense(signature):
                self._callable(name, self._outputs[name])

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
        return self.call(name, self.feeds(name, inputs), self.fetches(name, outputs))

    def feeds(self, name: str, inputs: Mapping[str, Array]) -> dict[str, Array]:
        """The inputs, checked, in the order of their names and with defaults filled in."""
        signature, types, feeds = self.signature(name), self._inputs[name], {}
        if not inputs.keys() <= types.keys():
            extra = sorted(inputs.keys() - types.keys())
            raise invalid(f"unexpected inputs {extra}; the signature takes {list(types)}")
        for key, numpy_type in types.items():
            if key not in inputs and key not in signature.defaults:
                raise invalid(f"missing input {key!r}; the signature takes {list(types)}")
            value = feeds[key] = inputs[key] if key in inputs else decode(signature.defaults[key])
            if value.dtype is not numpy_type:
                given, expected = tf.as_dtype(value.dtype), signature.inputs[key].dtype
                if not expected or given != tf.as_dtype(expected).base_dtype:
                    wanted = tf.as_dtype(expected).name if expected else "a composite tensor"
                    raise invalid(f"input {key!r} must be {wanted}, not {given.name}")
        return feeds

    def fetches(self, name: str, outputs: Sequence[str] = ()) -> tuple[str, ...]:
        """The names in an output filter, checked and sorted; all of them if it is empty."""
        known = self._outputs[name]
        if not outputs:
            return known
        if len(set(outputs).intersection(known)) < len(outputs):
            raise invalid(
                f"output_filter {list(outputs)} must name each at most once, of {list(known)}"
            )
        return tuple(sorted(outputs))

    def call(
        self, name: str, feeds: Mapping[str, Array], fetches: tuple[str, ...] = ()
    ) -> dict[str, Array]:
        """`run`, for what `feeds` and `fetches` have returned."""
        fetches = fetches or self._outputs[name]
        try:
            values = self._callable(name, fetches)(*feeds.values())
        except tf.errors.OpError as error:
            raise RequestError(_STATUS_CODES[error.error_code], error.message) from error
        return {
            key: np.asarray(value, object if isinstance(value, bytes) else None)
            for key, value in zip(fetches, values, strict=True)
        }

    def close(self) -> None:
        self._callables.clear()
        if self._session is not None:
            self._session.close()
        self._session = None  # variables and indexes are freed only with the session itself

    def _load(self, folder: Path, tags: Sequence[str]) -> dict[str, SignatureDef]:
        if self.uses_scann:
            importlib.import_module("scann")  # registers its ops
        with self._session.graph.as_default():
            graph = tf.compat.v1.saved_model.load(self._session, list(tags), str(folder))
        # Copies, since a part of a message keeps the whole graph in memory.
        return {name: copy.deepcopy(value) for name, value in graph.signature_def.items()}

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


def _input_types(signature: SignatureDef) -> dict[str, np.dtype[Any] | None]:
    return {key: NUMPY_TYPES.get(signature.inputs[key].dtype) for key in sorted(signature.inputs)}
