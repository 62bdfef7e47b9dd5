"""The few fields of TF Serving's and TensorFlow's messages that a client needs.

Generated code is tied to a range of protobuf releases, and would clash with TensorFlow's own in
one process. These are declared at run time, in a private pool: only the numbers reach the wire.
"""

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

_PACKAGE = "implicitce_client"

# A type in a list is repeated. On the wire, a map is a repeated message of key and value.
_MESSAGES: dict[str, dict[str, tuple[int, str | list[str]]]] = {
    "Dim": {"size": (1, "int64")},
    "Shape": {"dim": (2, ["Dim"])},
    "Tensor": {
        "dtype": (1, "int32"),
        "tensor_shape": (2, "Shape"),
        "tensor_content": (4, "bytes"),
        "float_val": (5, ["float"]),
        "int_val": (7, ["int32"]),
        "string_val": (8, ["bytes"]),
        "int64_val": (10, ["int64"]),
    },
    "NamedTensor": {"key": (1, "string"), "value": (2, "Tensor")},
    "Version": {"value": (1, "int64")},
    "ModelSpec": {
        "name": (1, "string"),
        "version": (2, "Version"),
        "signature_name": (3, "string"),
        "version_label": (4, "string"),
    },
    "PredictRequest": {"model_spec": (1, "ModelSpec"), "inputs": (2, ["NamedTensor"])},
    "PredictResponse": {"outputs": (1, ["NamedTensor"]), "model_spec": (2, "ModelSpec")},
    "BytesList": {"value": (1, ["bytes"])},
    "FloatList": {"value": (1, ["float"])},
    "Int64List": {"value": (1, ["int64"])},
    "Feature": {
        "bytes_list": (1, "BytesList"),
        "float_list": (2, "FloatList"),
        "int64_list": (3, "Int64List"),
    },
    "NamedFeature": {"key": (1, "string"), "value": (2, "Feature")},
    "Features": {"feature": (1, ["NamedFeature"])},
    "Example": {"features": (1, "Features")},
}


def _declare() -> Any:
    file = descriptor_pb2.FileDescriptorProto(name="messages", package=_PACKAGE, syntax="proto3")
    for message_name, fields in _MESSAGES.items():
        message = file.message_type.add(name=message_name)
        for name, (number, declared) in fields.items():
            field = message.field.add(name=name, number=number)
            field.label = (
                field.LABEL_OPTIONAL if isinstance(declared, str) else field.LABEL_REPEATED
            )
            kind = declared if isinstance(declared, str) else declared[0]
            if kind in _MESSAGES:
                field.type, field.type_name = field.TYPE_MESSAGE, f".{_PACKAGE}.{kind}"
            else:
                field.type = getattr(field, f"TYPE_{kind.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(file.SerializeToString())
    return pool


_pool = _declare()
_factory: Any = message_factory
# Protobuf 4.22 brought the first, and 6 removed the second.
_class_of = (
    getattr(_factory, "GetMessageClass", None) or _factory.MessageFactory(_pool).GetPrototype
)

# All are kept: protobuf 4.22 crashes once the class of a nested message has been collected.
_classes = {
    name: _class_of(_pool.FindMessageTypeByName(f"{_PACKAGE}.{name}")) for name in _MESSAGES
}
PredictRequest = _classes["PredictRequest"]
PredictResponse = _classes["PredictResponse"]
Example = _classes["Example"]
