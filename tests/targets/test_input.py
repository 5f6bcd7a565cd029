"""A code target or a service that gets a rendered prompt as its input."""


def test_a_function_gets_each_sides_messages(repo):
    suite = {"python": "app:run", "input": "p.md", "cases": "cases.json"}
    case = {"id": "a", "input": "Tea?", "vars": {"plan": "pro"}, "checks": [{"equals": "Help pro. Tea?"}]}
    app = "def run(messages):\n    return ' '.join(message['content'] for message in messages)\n"
    repo.commit(
        {
            "evalsieve.yaml": {"suites": {"s": suite}},
            "cases.json": [case],
            "app.py": app,
            "p.md": "Help {{ plan }}.",
        }
    )
    assert repo.run().code == 0
    repo.write({"p.md": "Hinder {{ plan }}."})
    assert repo.check().code == 1


def test_a_service_gets_its_own_body(repo, server):
    server.script = lambda call: call.user
    body = {"model": "m", "seed": "{{ seed }}", "messages": [{"role": "user", "content": "Q: {{ input }}"}]}
    service = {"head": f"{server.url}/chat/completions", "body": body, "output": "choices.0.message.content"}
    case = {"id": "a", "input": "Tea?", "vars": {"seed": 7}, "checks": [{"equals": "Q: Tea?"}]}
    repo.write(
        {"evalsieve.yaml": {"suites": {"s": {"http": service, "cases": "cases.json"}}}, "cases.json": [case]}
    )
    assert repo.run("--samples", "1").code == 0
    assert server.calls[0].body["seed"] == 7
