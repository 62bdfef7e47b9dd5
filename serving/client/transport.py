"""What the gRPC and REST transports have in common."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

from .retries import Deadline


@dataclass(frozen=True)
class Tls:
    """PEM files. Without `ca`, the default roots are trusted; the other two identify the client."""

    ca: str | os.PathLike[str] | None = None
    certificate: str | os.PathLike[str] | None = None
    key: str | os.PathLike[str] | None = None

    def __post_init__(self) -> None:
        if (self.certificate is None) != (self.key is None):
            raise ValueError("a client certificate and its key must be given together")


class Model(NamedTuple):
    name: str
    version: int | None
    label: str | None


class Tensor(NamedTuple):
    """An input: a value for each row, or for each row a list of one same length."""

    kind: Literal["text", "bytes", "float32", "int32"]
    rows: list[Any]


class Reply(NamedTuple):
    outputs: Mapping[str, list[Any]]  # by row, with strings as text
    version: int | None


class Transport(Protocol):
    def predict(self, signature: str, inputs: Mapping[str, Tensor], deadline: Deadline) -> Reply:
        """One attempt. Raises `ServingError`."""

    def close(self) -> None: ...
