"""Generated projects, and the cost of a command run in one."""

import csv
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

EVALSIEVE = str(Path(sys.executable).with_name("evalsieve"))
PROMPT = "You answer for a shop. Refunds are possible within 14 days of delivery. Be brief and polite."
WORDS = [
    "order",
    "refund",
    "late",
    "parcel",
    "invoice",
    "card",
    "please",
    "why",
    "my",
    "the",
    "account",
    "size",
]
APP = """import json, os, sys, urllib.request

def answer(text):
    with open(os.path.join(os.path.dirname(os.path.abspath(__file__)), "prompt.md")) as file:
        messages = [{"role": "system", "content": file.read()}, {"role": "user", "content": text}]
    body = json.dumps({"model": "m", "messages": messages}).encode()
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    with urllib.request.urlopen(urllib.request.Request(url, body, {"Content-Type": "application/json"})) as reply:
        return json.load(reply)["choices"][0]["message"]["content"]

if __name__ == "__main__":
    print(answer(json.load(sys.stdin)["input"]))
"""


class Cost(NamedTuple):
    cpu: float  # seconds, with the command's children
    wall: float
    megabytes: float


class Workspace:
    def __init__(self, folder, url, size, suffix="json", **suite):
        """A repository with one suite of `size` cases, each with two substring checks."""
        self.folder, self.url = folder, url
        folder.mkdir()
        chance = random.Random(size)
        self.cases = [
            {
                "id": f"case-{n}",
                "input": f"{' '.join(chance.choices(WORDS, k=12))} {n}?",
                "tags": [f"topic-{n % 5}"],
                "mustMention": ["14 days"],
                "mustNotMention": ["30 days"],
            }
            for n in range(size)
        ]
        models = {name: {"provider": "openai", "base_url": url, "model": name} for name in ("m", "judge")}
        target = (
            {}
            if suite.keys() & {"python", "javascript", "command", "http"}
            else {"prompt": "prompt.md", "model": "m"}
        )
        config = {
            "models": models,
            "judge": "judge",
            "suites": {"s": {"cases": f"cases.{suffix}", **target, **suite}},
        }
        self.write(
            {"evalsieve.yaml": json.dumps(config), "prompt.md": PROMPT, "app.py": APP, "README.md": "Docs"}
        )
        _write_cases(folder / f"cases.{suffix}", self.cases)
        for step in (
            "init -q -b main",
            "add -A",
            "-c user.name=B -c user.email=b@example.invalid commit -qm Start",
        ):
            subprocess.run(["git", *step.split()], cwd=folder, check=True)

    def write(self, files):
        for name, text in files.items():
            (self.folder / name).write_text(text)

    def measure(self, *command, repeats=3, stored=False, code=0, environ=None):
        """The median of each figure. The store is emptied before each repeat, unless `stored`."""
        costs = []
        for _ in range(repeats):
            if not stored:
                shutil.rmtree(self.folder / ".evalsieve", ignore_errors=True)
            costs.append(self._once([str(word) for word in command], code, environ or {}))
        return Cost(*map(statistics.median, zip(*costs, strict=True)))

    def evalsieve(self, arguments, **options):
        return self.measure(EVALSIEVE, *arguments.split(), **options)

    def _once(self, command, code, environ):
        environ = {**os.environ, "OPENAI_BASE_URL": self.url, "ANTHROPIC_BASE_URL": self.url, **environ}
        log, launcher = self.folder.with_suffix(".log"), Path(__file__).with_name("launch.py")
        done = subprocess.run(
            [sys.executable, "-S", launcher, log, *command],
            cwd=self.folder,
            env=environ,
            capture_output=True,
            check=True,
        )
        ended, *cost = json.loads(done.stdout)
        if ended != code:
            sys.exit(f"{command} exited {ended}, not {code}:\n{log.read_text()[-2000:]}")
        return cost


def _write_cases(file, cases):
    with file.open("w", newline="") as out:
        if file.suffix == ".csv":
            rows = (
                [value if isinstance(value, str) else value[0] for value in case.values()] for case in cases
            )
            csv.writer(out).writerows([list(cases[0]), *rows])
        elif file.suffix == ".yaml":
            for case in cases:
                out.write(
                    "- " + "\n  ".join(f"{key}: {json.dumps(value)}" for key, value in case.items()) + "\n"
                )
        elif file.suffix == ".jsonl":
            out.writelines(json.dumps(case) + "\n" for case in cases)
        else:
            json.dump(cases, out, indent=1)
