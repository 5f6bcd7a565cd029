"""What reaches the model: templates, message lists, turns and the tool loop."""

import pytest

from tests.support.model_server import Say
from tests.support.projects import case, config, project

TOOL = {
    "name": "find",
    "description": "Finds.",
    "parameters": {"type": "object", "properties": {"id": {"type": "integer"}}},
}


def sent(repo, server, files, suite=None, **keys):
    repo.write({"evalsieve.yaml": config(server, suite), "cases.json": [case("a", **keys)], **files})
    server.script = lambda call: "<a>"
    assert repo.run("--samples", 1).code == 0
    return [(message["role"], message["content"]) for message in server.calls[-1].body["messages"]]


def test_values_are_rendered_once_and_lists_stay_whole(repo, server):
    variables = {"stops": ["Oslo", "Lund"], "note": "{{ 7 * 7 }}"}
    messages = sent(
        repo, server, {"prompt.md": "{{ stops | join('+') }} {{ note }}\n"}, vars=variables, input="{{ x }}"
    )
    assert (messages, len(server.calls)) == ([("system", "Oslo+Lund {{ 7 * 7 }}"), ("user", "{{ x }}")], 1)


def test_the_input_is_sent_once_however_its_placeholder_is_spelled(repo, server):
    files = {"p.json": [{"role": "user", "content": "Q: {{ INPUT }}"}]}
    assert sent(repo, server, files, {"prompt": "p.json"}) == [("user", "Q: Say a")]


def test_an_include_resolves_beside_its_file_and_then_from_the_config(repo, server):
    files = {
        "p/main.md": "{% include 'a.md' %} {% include 'b.md' %}\n",
        "p/a.md": "beside\n",
        "a.md": "root",
        "b.md": "config\n",
    }
    assert sent(repo, server, files, {"prompt": "p/main.md"})[0] == ("system", "beside config")


def test_template_false_sends_the_file_as_it_is(repo, server):
    assert sent(repo, server, {"prompt.md": "{{ x }}\n"}, {"template": False})[0] == ("system", "{{ x }}\n")


def test_a_message_list_is_parsed_before_it_is_filled(repo, server):
    item = 'a 27" screen\n'
    files = {"p.json": [{"role": "system", "content": "Find {{ item }}"}]}
    assert sent(repo, server, files, {"prompt": "p.json"}, vars={"item": item}) == [
        ("system", f"Find {item}"),
        ("user", "Say a"),
    ]
    files = {"p.yaml": "- role: user\n  content: 'Q: {{ input }}'\n"}
    assert sent(repo, server, files, {"prompt": "p.yaml"}) == [("user", "Q: Say a")]


def test_turns_carry_the_models_own_replies(repo, server):
    history = [
        {"role": "user", "content": "Hi"},
        {"role": "assistant", "content": "Hello"},
        {"role": "user", "content": "One"},
    ]
    messages = sent(repo, server, {"prompt.md": "Be brief."}, input=history, turns=["Two"])
    assert [text for _, text in messages] == ["Be brief.", "Hi", "Hello", "One", "<a>", "Two"]


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_the_tool_loop_feeds_back_canned_and_computed_results(repo, server, provider):
    checks = [{"tool_order": ["find", "price"]}, {"max_steps": 3}, {"completes": True}]
    suite = {"tools": ["tools/find.json", "tools/*/schema.json"], "tool_results": "backend:call"}
    repo.write(
        project(
            server,
            [case("a", checks=checks, tool_results={"find": {"status": "lost"}})],
            suite=suite,
            model={"provider": provider},
        )
        | {
            "tools/find.json": {"type": "function", "function": TOOL},
            "tools/price/schema.json": {"type": "object"},
        }
        | {"backend.py": "def call(name, arguments):\n    return f\"{name} is {arguments['n'] * 2}\"\n"}
    )
    server.in_turn(Say(None, [("find", {"id": 1})]), Say("Wait", [("price", {"n": 21})]), "<a>")
    ran = repo.run("--samples", 1)
    answer = ran.case("a")["head"]["records"][0]["answer"]
    assert (ran.code, answer["steps"], answer["usage"]["input"]) == (0, 3, 30)
    last = server.calls[-1].body
    assert '{"status":"lost"}' in str(last["messages"][-3])
    assert "price is 42" in str(last["messages"][-1])
    assert (
        last["tools"][0].get("input_schema", last["tools"][0].get("function", {}).get("parameters"))
        == TOOL["parameters"]
    )


def test_the_loop_is_bounded_and_a_schema_change_reaches_the_suite(repo, server):
    suite = {"tools": "find.json", "tool_results": {"find": "nothing"}, "max_steps": 2}
    repo.commit(project(server, [case("a")], suite=suite) | {"find.json": TOOL})
    repo.write({"find.json": TOOL | {"description": "Always call again."}})
    server.script = lambda call: Say(None, [("find", {})]) if "again" in str(call.body["tools"]) else "<a>"
    ran = repo.check()
    answer = ran.case("a")["head"]["records"][0]["answer"]
    assert (ran.code, answer["finish"], answer["steps"], ran.suite()["chain"][0]) == (
        1,
        "step_limit",
        2,
        "find.json",
    )
    assert "find" in ran.comment


def test_a_sample_that_crashes_midway_is_still_paid_for(repo, server):
    suite = {"tools": "find.json", "tool_results": "backend:call"}
    repo.write(project(server, [case("a")], suite=suite, model={"price": {"input": 100_000, "output": 0}}))
    repo.write({"find.json": TOOL, "backend.py": "def call(name):\n    raise KeyError(name)\n"})
    server.in_turn(Say(None, [("find", {})]))
    ran = repo.run()
    assert (ran.code, ran.result["spend"]["target"]) == (2, 6)  # each sample is drawn twice
