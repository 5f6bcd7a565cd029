"""Runs a workflow under `act` beside a scripted forge and model, and prints what happened as JSON.

`act` looks up an outbound address as it starts, so tests run this in a network namespace that has only loopback.
"""

import json
import subprocess
import sys

from tests.forges.servers import TOKEN, GitHub
from tests.forges.shop import Parrot

MODEL_PORT = 18080


def main(head, *command):
    with GitHub() as forge, Parrot(MODEL_PORT):
        forge.head = head
        variables = {
            "GITHUB_SERVER_URL": forge.url,
            "GITHUB_API_URL": f"{forge.url}/api/v3",
            "GITHUB_REPOSITORY": "acme/shop",
        }
        options = [f"--env={name}={value}" for name, value in variables.items()]
        done = subprocess.run(
            [*command, *options, f"--secret=GITHUB_TOKEN={TOKEN}"], capture_output=True, text=True
        )
    comments = [comment["body"] for comment in forge.comments]
    print(json.dumps([done.returncode, done.stdout + done.stderr, comments, forge.state()]))


if __name__ == "__main__":
    main(*sys.argv[1:])
