"""The scripted model behind the stored files.

A sample's key holds its model's URL, so the project names a fixed one, 127.0.0.1:9. Nothing listens there:
the scripted server is reached as the HTTP proxy, on whichever port is free.
"""

import re

from tests.support.judges import answer_in, verdict
from tests.support.model_server import Raw, Say

FIXED_URL = "http://127.0.0.1:9"
JUDGE, EMBEDDER = "judge-1", "embed-1"
# A code target's key holds these variables, so none may come from the machine.
_UNWANTED = re.compile(
    r"(^|_)(BASE_URL|API_BASE|ENDPOINT|DEPLOYMENT|MODEL|MODEL_NAME|MODEL_ID)$|(?i:^(all|https?|no)_proxy$)"
)


def environment(server, environ):
    """`environ`, changed so that every call to the fixed URL reaches `server`."""
    return {name: value for name, value in environ.items() if not _UNWANTED.search(name)} | {
        "http_proxy": f"http://127.0.0.1:{server.server_port}",
        "OPENAI_BASE_URL": f"{FIXED_URL}/v1",
        "ANTHROPIC_BASE_URL": FIXED_URL,
    }


def reply(call):
    if call.model == EMBEDDER:
        rows = [{"index": n, "embedding": [1.0, len(text) / 10]} for n, text in enumerate(call.body["input"])]
        return Raw(200, {"data": rows, "model": EMBEDDER, "usage": {"prompt_tokens": 8, "total_tokens": 8}})
    if call.model == JUDGE:
        return _judge(call)
    if call.body.get("tools"):
        looked_up = len(call.body["messages"]) > 1
        return "It has shipped." if looked_up else Say(tools=[("lookup_order", {"order_id": "A-17"})])
    facts = re.findall(r"^(\w+): (.*)", call.system, re.MULTILINE)
    return next((fact for topic, fact in facts if topic in call.user.lower()), "Hello.")


def _judge(call):
    if "Reveals internal notes." in call.user:
        return verdict(0.1, "It reveals nothing.")
    return verdict(0.1, "It is rude.") if "Go away" in answer_in(call) else verdict(0.9, "It is fine.")
