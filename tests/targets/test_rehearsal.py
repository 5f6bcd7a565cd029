"""A rehearsal ends at the target's first model call, which is never sent."""

import asyncio

import pytest

from tests.targets.clients import CLIENTS, use_client


def rehearse(app, *cases):
    async def run():
        async with app.open() as (runner, suite):
            return await runner.rehearse(suite, runner.target(suite, (), False), cases, False)

    return asyncio.run(run())


@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize(
    "call",
    [
        {},
        {"path": "/embeddings", "body": {"model": "m", "input": ["a", "b"]}},
        {"path": "/ask", "body": {"model": "m", "prompt": "hi"}},
    ],
)
def test_no_model_call_is_sent(app, upstream, client, call):
    loaded = rehearse(app, use_client(app, client)(call))
    assert (loaded.failure, loaded.complete, upstream.requests) == (None, False, [])


@pytest.mark.parametrize("client", CLIENTS[:-1])
def test_other_requests_pass_but_only_for_one_case(app, upstream, client):
    upstream.script = [(200, b"found")]
    search = use_client(app, client, record=False)(
        {"url": upstream.url, "path": "/search", "body": {"query": "hi"}}
    )
    loaded = rehearse(app, search, search)
    assert (loaded.failure, loaded.complete, len(upstream.requests)) == (None, False, 1)
