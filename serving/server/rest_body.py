"""Reading an HTTP request's body within the server's limits on size, time and load."""

import asyncio
import zlib
from collections.abc import AsyncIterator

from aiohttp import hdrs, web
from grpc import StatusCode

from implicitce.serving.errors import RequestError, invalid
from implicitce.serving.server.admission import Ticket

_PIECE_BYTES = 65_536
_GZIP = 16 + zlib.MAX_WBITS


async def read_body(request: web.Request, ticket: Ticket, limit: int, timeout: float) -> bytes:
    """The body, inflated. Bytes are charged to `ticket` as they come, not as they are promised."""
    encoding = request.headers.get(hdrs.CONTENT_ENCODING, "identity").lower()
    if encoding not in ("identity", "gzip"):
        raise invalid("Content-Encoding can only be gzip")
    _check(request.content_length or 0, limit)
    body = bytearray()

    def keep(piece: bytes) -> None:
        _check(len(body) + len(piece), limit)
        ticket.grow(len(piece))
        body.extend(piece)

    async def keep_all() -> None:
        pieces = _inflated(request, limit) if encoding == "gzip" else request.content.iter_any()
        async for piece in pieces:
            keep(piece)

    try:
        if encoding == "identity" and request.content.is_eof():
            keep(request.content.read_nowait())  # it came with the headers, so needs no timer
        else:
            await asyncio.wait_for(keep_all(), timeout)
        return bytes(body)
    except asyncio.TimeoutError:
        raise RequestError(StatusCode.DEADLINE_EXCEEDED, "the body came too slowly") from None
    except ConnectionError:
        raise RequestError(StatusCode.CANCELLED, "the caller has gone") from None
    except (zlib.error, web.RequestPayloadError) as error:
        raise invalid(f"cannot read the body: {error}") from None
    finally:
        body.clear()  # a failed task's traceback would keep it until the next garbage collection


async def _inflated(request: web.Request, limit: int) -> AsyncIterator[bytes]:
    """In small pieces: a kilobyte of gzip can hold a megabyte."""
    inflater, received = zlib.decompressobj(_GZIP), 0
    async for packed in request.content.iter_any():
        received = _check(received + len(packed), limit)
        while piece := inflater.decompress(packed, _PIECE_BYTES):
            yield piece
            packed = inflater.unconsumed_tail
            await asyncio.sleep(0)
        if inflater.unused_data:
            break
    if not inflater.eof or inflater.unused_data:
        raise zlib.error("it is not one whole gzip stream")


def _check(size: int, limit: int) -> int:
    if size > limit:
        message = f"the body is larger than the server's limit of {limit:,} bytes"
        raise RequestError(StatusCode.RESOURCE_EXHAUSTED, message)
    return size
