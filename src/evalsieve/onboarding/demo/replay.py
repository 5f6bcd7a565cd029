"""A local server that replays a real model's recorded answers, in OpenAI's API format."""

import random
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import msgspec
from aiohttp import web
from msgspec import Struct

from evalsieve.digest import digest

RECORDINGS = Path(__file__).with_name("recordings.json")
Body = dict[str, Any]


class Recorded(Struct, frozen=True, array_like=True):
    text: str
    finish_reason: str
    prompt_tokens: int
    completion_tokens: int


class Recordings(Struct):
    model: str
    answers: dict[str, list[Recorded]]  # by `key_of` the request

    async def draw(self, body: Body) -> Recorded:
        """Returns one of the answers recorded for a request, at random."""
        if answers := self.answers.get(key_of(body)):
            return random.choice(answers)
        # A 404 ends the check as "could not run". A 400 would be this case's error, and so a regression.
        raise web.HTTPNotFound(
            text="No answer was recorded for this request. Run the demo live, with --model"
        )


def load_recordings(file: Path = RECORDINGS) -> Recordings:
    return msgspec.json.decode(file.read_bytes(), type=Recordings)


def key_of(body: Body) -> str:
    """Returns a request's key: its last message, to keep the file readable, and a hash of all of it."""
    whole = digest(msgspec.to_builtins(body, order="sorted"))
    return f"{body['messages'][-1]['content']} #{whole.hex()[:12]}"


@asynccontextmanager
async def serve(answer: Callable[[Body], Awaitable[Recorded]]) -> AsyncIterator[str]:
    """Serves chat completions from `answer` on a free loopback port, and yields the base URL."""

    async def complete(request: web.Request) -> web.Response:
        body = await request.json()
        recorded = await answer(body)
        message = {"role": "assistant", "content": recorded.text}
        return web.json_response(
            {
                "model": body["model"],
                "choices": [{"index": 0, "message": message, "finish_reason": recorded.finish_reason}],
                "usage": {
                    "prompt_tokens": recorded.prompt_tokens,
                    "completion_tokens": recorded.completion_tokens,
                },
            }
        )

    app = web.Application()
    app.router.add_post("/v1/chat/completions", complete)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        yield f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
    finally:
        await runner.cleanup()
