"""A project for `compare`, whose scripted models each know the answers to some of the cases."""

import yaml

from tests.support.projects import config

CASES = 60


def cases(size=CASES, tags=lambda n: [], **keys):
    return [
        {"id": f"c{n}", "input": str(n), "mustMention": ["right"], "tags": tags(n), **keys}
        for n in range(size)
    ]


def field(repo, server, knows, prices=None, suite_cases=None, suite=None, **top):
    """`knows` maps each model to the case numbers that it gets right. The first is the suite's."""
    models = {
        name: {"provider": "openai", "base_url": server.url, "model": f"{name}-v1", "retries": 0}
        | ({"price": {"input": prices[name], "output": prices[name]}} if name in (prices or {}) else {})
        for name in knows
    }
    files = config(server, {"model": next(iter(knows)), **(suite or {})}, **top) | {"models": models}
    repo.commit({"evalsieve.yaml": files, "cases.json": suite_cases or cases(), "prompt.md": "Answer."})
    server.script = lambda call: "right" if int(call.user) in knows[call.model[:-3]] else "wrong"
    return files


def compare(repo, *models, options=()):
    return repo.with_outputs("compare", "bot", *(w for name in models for w in ("--model", name)), *options)


def by_name(ran):
    return {candidate["name"]: candidate for candidate in ran.result["candidates"]}


def apply_edit(repo, ran):
    """Merges the edit that `compare` printed into the config."""

    def merged(old, new):
        if not (isinstance(old, dict) and isinstance(new, dict)):
            return new
        return old | {key: merged(old.get(key), value) for key, value in new.items()}

    edit = ran.result["edit"]
    assert all(line in ran.out and line in ran.comment for line in edit["yaml"].splitlines())
    config = yaml.safe_load((repo.path / edit["path"]).read_text(encoding="utf-8"))
    repo.write({edit["path"]: merged(config, yaml.safe_load(edit["yaml"]))})
