"""A small project, and a model that repeats its prompt, so that a prompt's edit decides the verdict."""

import json

from tests.forges.servers import Server

GOOD = {"prompts/support.md": "Refunds take 14 days."}
BAD = {"prompts/support.md": "Refunds take 30 days."}
FIXED = {"prompts/support.md": "Refunds take 14 days, always."}


class Parrot(Server):
    routes = (("POST", "/v1/chat/completions", "complete"),)
    is_down = False

    def is_authorized(self, headers):
        return True

    def complete(self, payload):
        if self.is_down:
            return 503, {"error": {"message": "The model is overloaded"}}
        message = {"role": "assistant", "content": payload["messages"][0]["content"]}
        usage = {"prompt_tokens": 20, "completion_tokens": 8}
        return 200, {"choices": [{"message": message, "finish_reason": "stop"}], "usage": usage}


def project(model_url, review="optional"):
    config = {
        "models": {"chat": {"provider": "openai", "model": "m", "base_url": f"{model_url}/v1", "retries": 0}},
        "suites": {"support": {"prompt": "prompts/support.md", "cases": "evals/support.json"}},
        "gate": {"review": review},
    }
    cases = [
        {"id": f"refund-{n}", "input": f"Question {n}", "tags": ["refunds"], "mustMention": ["14 days"]}
        for n in range(6)
    ]
    return {"evalsieve.yaml": json.dumps(config), "evals/support.json": json.dumps(cases, indent=1), **GOOD}
