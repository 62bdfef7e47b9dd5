"""TF Serving's configuration files, which are protocol buffers written as text."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import grpc
from google.protobuf import descriptor_pool, message_factory, text_format
from google.protobuf.descriptor_pb2 import FileDescriptorProto

from implicitce.interactions.errors import InputError
from implicitce.serving.machine import usable_cores

CPUS = usable_cores()

Message = TypeVar("Message")

# `tensorflow-serving-api` leaves these messages out. Text needs only their fields' names and types.
_MESSAGES = {
    "Number": {"value": "int64"},
    "Text": {"value": "string"},
    "BatchingParameters": {
        "max_batch_size": "Number",
        "batch_timeout_micros": "Number",
        "max_enqueued_batches": "Number",
        "num_batch_threads": "Number",
        "thread_pool_name": "Text",
        "allowed_batch_sizes": "repeated int64",
        "pad_variable_length_inputs": "bool",
    },
    "PrometheusConfig": {"enable": "bool", "path": "string"},
    "MonitoringConfig": {"prometheus_config": "PrometheusConfig"},
    "SSLConfig": {
        "server_key": "string",
        "server_cert": "string",
        "custom_ca": "string",
        "client_verify": "bool",
    },
}


@dataclass(frozen=True)
class BatchingParameters:
    max_batch_size: int = 1000
    batch_timeout_micros: int = 0
    max_enqueued_batches: int = 10
    num_batch_threads: int = CPUS
    allowed_batch_sizes: tuple[int, ...] = ()
    pad_variable_length_inputs: bool = False


def read_text_proto(path: Path, message: Message) -> Message:
    try:
        text_format.Parse(path.read_text("utf-8"), message)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except (text_format.ParseError, ValueError) as error:
        raise InputError(f"{path}: {error}") from error
    return message


def read_batching(path: Path | None) -> BatchingParameters:
    if path is None:
        return BatchingParameters()
    config = read_text_proto(path, _new("BatchingParameters"))
    least = {
        "max_batch_size": 1,
        "batch_timeout_micros": 0,
        "max_enqueued_batches": 1,
        "num_batch_threads": 1,
    }
    numbers = {name: getattr(config, name).value for name in least if config.HasField(name)}
    for name, number in numbers.items():
        if number < least[name]:
            raise InputError(f"{path}: {name} must be at least {least[name]}")
    sizes = tuple(config.allowed_batch_sizes)
    parameters = BatchingParameters(
        **numbers,
        allowed_batch_sizes=sizes,
        pad_variable_length_inputs=config.pad_variable_length_inputs,
    )
    if sizes and (list(sizes) != sorted(set(sizes)) or sizes[-1] != parameters.max_batch_size):
        raise InputError(f"{path}: allowed_batch_sizes must ascend and end at max_batch_size")
    return parameters


def read_metrics_path(path: Path | None) -> str | None:
    """Where Prometheus finds the metrics; None if they are off."""
    if path is None:
        return None
    config = read_text_proto(path, _new("MonitoringConfig")).prometheus_config
    if not re.fullmatch(r"(/[^{}?#]*)?", config.path):  # to aiohttp, braces make a pattern
        raise InputError(f"{path}: the path must start with /, and hold none of {{ }} ? #")
    return (config.path or "/monitoring/prometheus/metrics") if config.enable else None


def read_credentials(path: Path | None) -> grpc.ServerCredentials | None:
    if path is None:
        return None
    try:
        config = read_text_proto(path, _new("SSLConfig"))
    except InputError as error:
        if isinstance(error.__cause__, OSError):
            raise
        # The parser quotes the line at fault, which may be the private key.
        raise InputError(f"{path}: not a text SSLConfig") from None
    if not (config.server_key and config.server_cert):
        raise InputError(f"{path}: server_key and server_cert are both needed")
    if config.client_verify and not config.custom_ca:
        raise InputError(f"{path}: client_verify needs custom_ca")
    pair = config.server_key.encode(), config.server_cert.encode()
    return grpc.ssl_server_credentials(
        [pair], config.custom_ca.encode() or None, config.client_verify
    )


def _new(name: str) -> Any:
    file = FileDescriptorProto(name="configs.proto", syntax="proto3")
    for message_name, fields in _MESSAGES.items():
        message = file.message_type.add(name=message_name)
        for number, (field_name, declared) in enumerate(fields.items(), 1):
            repeated, _, kind = declared.rpartition(" ")
            label = "LABEL_REPEATED" if repeated else "LABEL_OPTIONAL"
            typed = {"type_name": kind} if kind in _MESSAGES else {"type": f"TYPE_{kind.upper()}"}
            message.field.add(name=field_name, number=number, label=label, **typed)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.MessageFactory(pool).GetPrototype(pool.FindMessageTypeByName(name))()
