"""Each provider's URL, key and cache identity. No request is made."""

from typing import get_args, get_type_hints

import pytest

from evalsieve.digest import digest
from evalsieve.providers.client import ChatClient
from evalsieve.providers.config import Model
from evalsieve.providers.http import Http
from evalsieve.providers.prices import Prices
from evalsieve.providers.registry import PROVIDERS, key_variable
from evalsieve.redaction import Redactor


def test_the_config_accepts_exactly_the_registered_providers():
    assert set(get_args(get_type_hints(Model)["provider"])) == set(PROVIDERS)


@pytest.mark.parametrize(
    ("provider", "base_url", "url", "key"),
    [
        ("openai", None, "https://api.openai.com/v1", "OPENAI_API_KEY"),
        ("openai", "http://127.0.0.1/v1/chat/completions/?v=1", "http://127.0.0.1/v1?v=1", None),
        ("openai", "http://api.openai.com/v1", "http://api.openai.com/v1", None),
        ("openrouter", None, "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
        ("anthropic", "https://api.anthropic.com", "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY"),
        ("anthropic", "http://127.0.0.1/v1/messages", "http://127.0.0.1/v1", None),
    ],
)
def test_the_identity_that_keys_stored_answers_and_the_key_variable(provider, base_url, url, key):
    model = Model(provider, "m", base_url, params={"top_p": 1, "seed": 2})
    client = ChatClient(model, Http({}), Prices(), {}, Redactor({}))
    assert digest(client.identity) == digest([provider, url, "m", [], [["seed", 2], ["top_p", 1]]])
    assert key_variable(model) == key
