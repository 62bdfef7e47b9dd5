"""A sign-up endpoint that greets each new user with recommendations and topics."""

import argparse
import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Literal, TypeVar

from aiohttp import web
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from implicitce.serving.client import Client, ServingError

Answer = TypeVar("Answer")
ItemId = Annotated[str, Field(min_length=1, max_length=1000)]
Weight = Annotated[float, Field(gt=0, allow_inf_nan=False)]

TOPICS_SHOWN = 3
log = logging.getLogger("signup")


class SignUp(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")

    history: dict[ItemId, Weight] = Field(max_length=10_000)  # the most that the server takes
    k: int = Field(default=5, ge=1, le=100)


class Welcome(BaseModel):
    source: Literal["history", "popular", "fallback"]
    recommendations: list[str]
    topics: dict[str, float] = {}


@dataclass(frozen=True)
class Greeter:
    """A sign-up neither fails nor waits past the deadline for want of a model."""

    client: Client
    deadline: float  # in seconds
    fallback: list[str]

    async def sign_up(self, request: web.Request) -> web.Response:
        try:
            user = SignUp.model_validate_json(await request.read())
        except ValidationError as error:
            problems = [{"field": each["loc"], "problem": each["msg"]} for each in error.errors()]
            return web.json_response({"errors": problems[:10]}, status=400)
        # A real service would store the account here.
        welcome = await self._welcome(user)
        return web.json_response(welcome.model_dump())

    async def _welcome(self, user: SignUp) -> Welcome:
        ranking, topics = await asyncio.gather(
            self._ask(partial(self.client.recommend, user.history, user.k)),
            self._ask(partial(self.client.topics, user.history)),
        )
        if ranking is None:
            return Welcome(source="fallback", recommendations=self.fallback[: user.k])
        if not ranking.known_items:  # the answers then say nothing about this person
            return Welcome(source="popular", recommendations=ranking.item_ids)
        likeliest = list(topics.probabilities.items())[:TOPICS_SHOWN] if topics else []
        return Welcome(source="history", recommendations=ranking.item_ids, topics=dict(likeliest))

    async def _ask(self, call: Callable[..., Answer]) -> Answer | None:
        """The client blocks, so it runs in a thread. The wait for a free one counts too."""
        try:
            in_thread = asyncio.to_thread(call, timeout=self.deadline)
            return await asyncio.wait_for(in_thread, self.deadline)
        except (ServingError, asyncio.TimeoutError) as error:
            log.warning("no answer from the model: %r", error)
            return None


def create_app(greeter: Greeter) -> web.Application:
    app = web.Application()  # refuses a body past 1 MiB
    app.router.add_post("/signup", greeter.sign_up)
    return app


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--server", default="127.0.0.1:8500", help="the model's gRPC address")
    parser.add_argument("--model-name", default="demo")
    parser.add_argument("--deadline", type=float, default=0.3, help="seconds to wait for the model")
    parser.add_argument("--fallback", nargs="*", default=[], help="items to offer without it")
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=8080)
    options = parser.parse_args()
    if not 0 < options.deadline <= 60:
        parser.error("--deadline must be above 0 and at most 60")
    with Client(options.server, options.model_name) as client:  # one connection for all requests
        app = create_app(Greeter(client, options.deadline, options.fallback))
        web.run_app(app, host=options.host, port=options.port)


if __name__ == "__main__":
    main()
