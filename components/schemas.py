"""The schema that a run leaves for its user, and the one that the user pins. No TFX here."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from google.protobuf import text_format
from tensorflow_metadata.proto.v0 import schema_pb2

from implicitce.components.files import write_whole
from implicitce.components.findings import INFERRED_SCHEMA
from implicitce.interactions.errors import InputError

_WEIGHT_RANGE = ("float_domain", True)
_HEADING = "# Each run writes this file anew. Edit a copy, and name it in checks.schema_file.\n\n"


def read_schema(path: Path) -> Any:
    if not path.is_file():
        raise InputError(f"{path}: no such file (checks.schema_file)")
    try:
        return text_format.Parse(path.read_text("utf-8-sig"), schema_pb2.Schema())
    except (OSError, UnicodeDecodeError, text_format.ParseError) as error:
        raise InputError(f"{path}: cannot be read as a TFDV text schema: {error}") from error


def read_pinned(path: Path, inferred: Any) -> Any:
    """Refuses rules that no data could meet, and rules that would silently do nothing."""
    pinned = read_schema(path)
    for fault in _faults(pinned, {feature.name: feature.type for feature in inferred.feature}):
        raise InputError(f"{path}: {fault}")
    return pinned


def without_lengths(inferred: Any) -> Any:
    """SchemaGen fixes a list's length if all training users happen to share it. Any is ordinary."""
    schema = schema_pb2.Schema.FromString(inferred.SerializeToString())
    for feature in schema.feature:
        feature.ClearField("value_count")
    return schema


def write_inferred(schema: Any, destination: Path, pinned: Path | None) -> None:
    file = destination / INFERRED_SCHEMA
    if not (pinned and pinned.resolve() == file.resolve()):
        write_whole(file, (_HEADING + text_format.MessageToString(schema)).encode())


def _faults(pinned: Any, types: dict[str, int]) -> Iterator[str]:
    names = [feature.name for feature in pinned.feature]
    for feature in pinned.feature:
        if feature.name not in types:
            yield f"unknown feature {feature.name!r}; the features are {', '.join(types)}"
        else:
            yield from (f"{feature.name} {fault}" for fault in _misfits(feature, types))
    for name in types:
        if names.count(name) != 1:
            yield f"needs one feature named {name}, and has {names.count(name)}"


def _misfits(feature: Any, types: dict[str, int]) -> Iterator[str]:
    if feature.type != types[feature.name]:
        yield f"must have the type {schema_pb2.FeatureType.Name(types[feature.name])}"
    is_weight = feature.type == schema_pb2.FLOAT
    if (domain := feature.WhichOneof("domain_info")) and (domain, is_weight) != _WEIGHT_RANGE:
        yield f"cannot have {domain}: ids are opaque, and weights take a float_domain"
    if feature.HasField("drift_comparator") or feature.HasField("skew_comparator"):
        yield "has a comparator, which would do nothing: the checks.* settings govern drift"
    for name in ("float_domain", "value_count"):
        bounds = getattr(feature, name)
        if bounds.HasField("max") and bounds.min > bounds.max:
            yield f"has a {name} whose min is above its max"
