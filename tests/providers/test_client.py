"""Structured output, and what happens when a server refuses it."""

import asyncio

import pytest

from evalsieve.errors import CaseError
from evalsieve.providers.client import ChatClient
from evalsieve.providers.config import Model
from evalsieve.providers.http import Http
from evalsieve.providers.prices import Prices
from evalsieve.redaction import Redactor
from tests.support.model_server import Raw


def ask_twice(server, name="m"):
    async def ask():
        http = Http({})
        client = ChatClient(Model("openai", name, server.url), http, Prices(), {}, Redactor({}))
        try:
            for _ in range(2):
                await client.complete_json([{"role": "user", "content": "Hi"}], {"type": "object"})
        finally:
            await http.close()

    asyncio.run(ask())


def test_a_refused_schema_is_not_sent_again(server):
    server.in_turn(Raw(400, {"error": {"message": "json_schema is not supported"}}), "{}")
    ask_twice(server)
    assert ["response_format" in call.body for call in server.calls] == [True, False, False]


def test_the_models_name_is_not_taken_for_a_refusal_of_the_schema(server):
    server.in_turn(Raw(400, {"error": {"message": "Prompt too long"}}), "{}")
    with pytest.raises(CaseError, match="too long"):
        ask_twice(server, "structured-7b")
