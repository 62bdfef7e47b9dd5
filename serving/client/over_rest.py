"""TF Serving's `:predict` route, in its columnar form, on connections that are kept open."""

import base64
import http.client
import io
import json
import socket
import ssl
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import quote, urlsplit

from grpc import StatusCode

from .errors import ServingError
from .retries import Deadline
from .transport import Model, Reply, Tensor, Tls

_CODES = {
    400: StatusCode.INVALID_ARGUMENT,
    401: StatusCode.UNAUTHENTICATED,
    403: StatusCode.PERMISSION_DENIED,
    404: StatusCode.NOT_FOUND,
    413: StatusCode.RESOURCE_EXHAUSTED,
    429: StatusCode.RESOURCE_EXHAUSTED,
    500: StatusCode.INTERNAL,
    501: StatusCode.UNIMPLEMENTED,
    502: StatusCode.UNAVAILABLE,
    503: StatusCode.UNAVAILABLE,
    504: StatusCode.DEADLINE_EXCEEDED,
}


class RestTransport:
    def __init__(self, address: str, model: Model, tls: Tls | None) -> None:
        url = urlsplit(address)
        if not url.hostname or url.username:
            raise ValueError("a REST address must look like http://host:port")
        if tls and url.scheme != "https":
            raise ValueError(f"{address}: TLS needs an https:// address")
        self._context = _context(tls or Tls()) if url.scheme == "https" else None
        self._host, self._port = url.hostname, url.port or (443 if self._context else 80)
        self._path = f"{url.path.rstrip('/')}/v1/models/{quote(model.name, safe='')}"
        if model.version is not None:
            self._path += f"/versions/{model.version}"
        elif model.label:
            self._path += f"/labels/{quote(model.label, safe='')}"
        self._version = model.version  # a REST reply does not name its version
        self._idle: deque[http.client.HTTPConnection] = deque()

    def predict(self, signature: str, inputs: Mapping[str, Tensor], deadline: Deadline) -> Reply:
        columns = {name: _as_json(tensor) for name, tensor in inputs.items()}
        body = json.dumps({"signature_name": signature, "inputs": columns}, ensure_ascii=False)
        try:
            status, content = self._post(body.encode(), deadline)
        except TimeoutError:
            raise deadline.exceeded() from None
        except (OSError, http.client.HTTPException) as error:
            cause = f"{self._host}:{self._port}: {type(error).__name__}: {error}"
            raise ServingError(StatusCode.UNAVAILABLE, cause) from error
        if status == 200 and isinstance(outputs := _member(content, "outputs"), dict):
            return Reply(outputs, self._version)
        cause = _member(content, "error") or f"HTTP {status}: {content[:200]!r}"
        raise ServingError(_CODES.get(status, StatusCode.UNKNOWN), str(cause))

    def close(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def _post(self, body: bytes, deadline: Deadline) -> tuple[int, bytes]:
        # There may be no idle connection, or the server may have closed it since.
        with suppress(IndexError, ConnectionError, ssl.SSLEOFError):
            return self._exchange(self._idle.pop(), body, deadline)
        host, port, seconds = self._host, self._port, deadline.left()
        connection = (
            http.client.HTTPSConnection(host, port, timeout=seconds, context=self._context)
            if self._context
            else http.client.HTTPConnection(host, port, timeout=seconds)
        )
        return self._exchange(connection, body, deadline)

    def _exchange(
        self, connection: http.client.HTTPConnection, body: bytes, deadline: Deadline
    ) -> tuple[int, bytes]:
        class Response(http.client.HTTPResponse):
            def __init__(self, sock: socket.socket, *arguments: Any, **options: Any) -> None:
                super().__init__(sock, *arguments, **options)
                self.fp = io.BufferedReader(_TimedReader(self.fp.detach(), sock, deadline))

        connection.response_class = Response
        try:
            if not connection.sock:
                connection.connect()
            connection.sock.settimeout(deadline.left())
            headers = {"Content-Type": "application/json"}
            connection.request("POST", f"{self._path}:predict", body, headers)
            with connection.getresponse() as response:
                content = response.read()
        except BaseException:
            connection.close()
            raise
        if connection.sock:
            self._idle.append(connection)
        return response.status, content


class _TimedReader(io.RawIOBase):
    """A socket's timeout starts anew with each read, so a trickling reply would outlast it."""

    def __init__(self, raw: Any, sock: socket.socket, deadline: Deadline) -> None:
        self._raw, self._socket, self._deadline = raw, sock, deadline

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._socket.settimeout(self._deadline.left())
        return int(self._raw.readinto(buffer))

    def close(self) -> None:
        self._raw.close()
        super().close()


def _context(tls: Tls) -> ssl.SSLContext:
    context = ssl.create_default_context(cafile=tls.ca)
    if tls.certificate:
        context.load_cert_chain(tls.certificate, tls.key)
    return context


def _as_json(tensor: Tensor) -> list[Any]:
    if tensor.kind == "bytes":
        return [{"b64": base64.b64encode(row).decode()} for row in tensor.rows]
    return tensor.rows


def _member(content: bytes, name: str) -> Any:
    try:
        return json.loads(content)[name]
    except (ValueError, KeyError, TypeError):
        return None
