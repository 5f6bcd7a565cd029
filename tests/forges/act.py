"""Runs a workflow under `act` beside a scripted forge and model, and prints what happened as JSON.

`act` looks up an outbound address as it starts, so tests run this in a network namespace that has only loopback.
"""

import json
import subprocess
import sys

from tests.examples.test_pnpm_monorepo import reply
from tests.forges.servers import TOKEN, GitHub
from tests.forges.shop import Parrot
from tests.support.model_server import ModelServer

MODEL_PORT = 18080


def main(head, *command):
    """Prompt suites name the first model. Applications find the second as they would a proxy, but for its key."""
    model = ModelServer()
    model.script = lambda call: call.system if call.path.endswith("/chat/completions") else reply(call)
    with GitHub() as forge, Parrot(MODEL_PORT):
        forge.head = head
        variables = {
            "GITHUB_SERVER_URL": forge.url,
            "GITHUB_API_URL": f"{forge.url}/api/v3",
            "GITHUB_REPOSITORY": "acme/shop",
            "OPENAI_BASE_URL": model.url,
            "ANTHROPIC_BASE_URL": model.url,
        }
        options = [f"--env={name}={value}" for name, value in variables.items()]
        options += [f"--secret={vendor}_API_KEY=a-key-for-loopback" for vendor in ("OPENAI", "ANTHROPIC")]
        done = subprocess.run(
            [*command, *options, f"--secret=GITHUB_TOKEN={TOKEN}"], capture_output=True, text=True
        )
    comments = [comment["body"] for comment in forge.comments]
    print(json.dumps([done.returncode, done.stdout + done.stderr, comments, forge.state()]))


if __name__ == "__main__":
    main(*sys.argv[1:])
