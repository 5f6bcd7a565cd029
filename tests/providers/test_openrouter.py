"""OpenRouter's catalogue and routing."""

import pytest

from tests.support.projects import case, project, prompt


@pytest.fixture
def router(server):
    def endpoint(tag, *parameters):
        return {"tag": tag, "provider_name": tag.title(), "supported_parameters": ["max_tokens", *parameters]}

    server.pages = {
        "/v1/models": {"data": [{"id": "acme/big", "supported_parameters": ["max_tokens", "temperature"]}]},
        "/v1/models/acme/big/endpoints": {
            "data": {"endpoints": [endpoint("first"), endpoint("second/turbo", "temperature")]}
        },
    }
    return lambda **model: project(
        server, [case("a")], model={"provider": "openrouter", "model": "acme/big", **model}
    )


def test_a_route_pins_with_fallbacks_off_and_parameters_are_required(repo, server, router):
    repo.write(router(route=["second"], params={"temperature": 0}))
    assert repo.run().code == 0
    assert server.calls[0].body["provider"] == {
        "order": ["second"],
        "allow_fallbacks": False,
        "require_parameters": True,
    }
    assert server.calls[0].headers["x-openrouter-cache"] == "false"


def test_an_unpinned_model_gets_one_provider_for_both_sides_and_later_runs(repo, server, router):
    repo.commit(router())
    repo.write(router(params={"temperature": 0}))
    assert repo.check().code == 0
    repo.write(router() | {"prompt.md": prompt("a", "b")})
    assert repo.check().code == 0
    assert [call.body["provider"]["order"] for call in server.calls] == [["second/turbo"]] * 3
    assert "require_parameters" not in server.calls[-1].body["provider"]


@pytest.mark.parametrize(
    ("model", "said"),
    [
        ({"model": "acme/bigg"}, "Did you mean `acme/big`"),
        ({"params": {"seed": 1}}, "does not support `seed`"),
        ({"route": ["first"], "params": {"temperature": 0}}, "on first does not support `temperature`"),
        ({"route": ["third"]}, "first, second/turbo"),
    ],
)
def test_the_catalogue_is_asked_before_the_first_paid_call(repo, server, router, model, said):
    repo.write(router(**model))
    ran = repo.run()
    assert (ran.code, server.calls) == (2, [])
    assert said in ran.text


def test_the_shared_provider_takes_bases_parameters_too(repo, server, router):
    repo.commit(router(params={"temperature": 0}))
    repo.write(router())
    assert repo.check().code == 0
    assert [call.body["provider"]["order"] for call in server.calls] == [["second/turbo"]] * 2
