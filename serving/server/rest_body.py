"""Reading an HTTP request's body within the server's limits on size, time and load."""

import asyncio
import zlib
from collections.abc import AsyncIterator, Callable

from aiohttp import hdrs, web
from grpc import StatusCode

from implicitce.serving.errors import RequestError

_PIECE_BYTES = 65_536
_GZIP = 16 + zlib.MAX_WBITS


async def read_body(
    request: web.Request, reserve: Callable[[int], object], limit: int, timeout: float | None
) -> bytes:
    """The body, inflated. `reserve` is told of bytes before they are kept, and may refuse them."""
    encoding = request.headers.get(hdrs.CONTENT_ENCODING, "identity").lower()
    if encoding not in ("identity", "gzip"):
        raise RequestError(StatusCode.INVALID_ARGUMENT, "Content-Encoding can only be gzip")
    declared = request.content_length
    _check(declared or 0, limit)
    reserved = min(_PIECE_BYTES, limit) if declared is None else declared
    reserve(reserved)
    if encoding == "identity" and declared is not None and request.content.is_eof():
        return request.content.read_nowait()  # it came with the headers, as most do

    async def gather(pieces: AsyncIterator[bytes], reserved: int) -> bytes:
        body = bytearray()
        async for piece in pieces:
            size = _check(len(body) + len(piece), limit)
            if size > reserved:  # chunks and gzip do not say how long the body is
                more = min(8 * size, limit) - reserved
                reserve(more)
                reserved += more
            body += piece
        return bytes(body)

    pieces = _inflated(request, limit) if encoding == "gzip" else request.content.iter_any()
    try:
        return await asyncio.wait_for(gather(pieces, reserved), timeout)
    except asyncio.TimeoutError:
        raise RequestError(StatusCode.DEADLINE_EXCEEDED, "the body came too slowly") from None
    except (zlib.error, web.RequestPayloadError, ConnectionError) as error:
        raise RequestError(StatusCode.INVALID_ARGUMENT, f"cannot read the body: {error}") from None


async def _inflated(request: web.Request, limit: int) -> AsyncIterator[bytes]:
    """In small pieces: a kilobyte of gzip can hold a megabyte."""
    inflater, received = zlib.decompressobj(_GZIP), 0
    async for packed in request.content.iter_any():
        received = _check(received + len(packed), limit)
        while piece := inflater.decompress(packed, _PIECE_BYTES):
            yield piece
            packed = inflater.unconsumed_tail
            await asyncio.sleep(0)
    if not inflater.eof or inflater.unused_data:
        raise zlib.error("it is not one whole gzip stream")


def _check(size: int, limit: int) -> int:
    if size > limit:
        message = f"the body is larger than the server's limit of {limit:,} bytes"
        raise RequestError(StatusCode.RESOURCE_EXHAUSTED, message)
    return size
