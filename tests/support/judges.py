"""A scripted target that answers with its prompt and its input, and a scripted judge that looks for a word."""

import json
import re

from tests.support.projects import config

CRITERIA = "Is polite."


def verdict(score, reason="Because."):
    return json.dumps({"reason": reason, "score": score})


def answer_in(call):
    return re.search(r"<answer-(\w+)>\n(.*)\n</answer-\1>", call.user, re.DOTALL)[2]


def fair(call):
    return verdict(0.1, "It is rude.") if "rude" in answer_in(call) else verdict(0.9, "It is polite.")


def script(server, judge=fair, target=lambda call: f"{call.system} {call.user}"):
    server.script = lambda call: target(call) if call.model == "m" else judge(call)


def judged(server):
    return [call for call in server.calls if call.body["model"] != "m"]


def cases(count, check=None, **keys):
    return [
        {"id": f"c{n}", "input": f"Q{n}", "checks": [check or {"judge": CRITERIA}], **keys}
        for n in range(count)
    ]


def judge_config(server, grader=None, **keys):
    model = {"provider": "openai", "base_url": server.url, "model": "judge-1", "retries": 0, **(grader or {})}
    return config(
        server, **{"judge": "grader", **keys, "models": {"grader": model, **keys.get("models", {})}}
    )


def judged_project(server, listed, **keys):
    script(server)
    return {"evalsieve.yaml": judge_config(server, **keys), "cases.json": listed, "prompt.md": "kind"}
