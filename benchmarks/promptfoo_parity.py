"""Do promptfoo and an imported project send the same requests, and reach the same verdicts?

    python -m benchmarks.promptfoo_parity PROMPTFOO_COMMAND DATA_FOLDER [--rounds N] [--only NAME]

DATA_FOLDER holds promptfoo/, with one folder for each of promptfoo's examples. promptfoo reports usage even
when told not to, so run this in a network namespace with only loopback (see docs/benchmarks.md).
"""

import argparse
import json
import os
import random
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from evalsieve.onboarding.promptfoo.conversion import Choices, convert
from evalsieve.onboarding.promptfoo.nunjucks import strings
from evalsieve.project.yaml_text import parse_yaml
from tests.support.model_server import ModelServer, Raw, Say

OWN_PROJECTS = Path(__file__).parents[1] / "tests/onboarding/promptfoo/projects"
OTHER_APIS = ("bedrock:", "google:")  # promptfoo does not speak to these in a format that the server knows
GOOD = "(sound)"  # the judge and the embedding model like an answer with this mark, and no other


class Script:
    """Answers depend only on the round and the request. They are made of phrases that the tests look for."""

    def __init__(self, phrases, round_number):
        self.phrases, self.round, self.requests = phrases, round_number, set()

    def __call__(self, call):
        body = call.body
        if call.path.endswith("/embeddings"):
            texts = body["input"] if isinstance(body["input"], list) else [body["input"]]
            rows = [{"index": n, "embedding": self.vector(text)} for n, text in enumerate(texts)]
            return Raw(200, {"data": rows, "usage": {"prompt_tokens": 1, "total_tokens": 1}})
        if call.model == "judge":
            good = GOOD in json.dumps(body)
            return json.dumps(
                {"pass": good, "score": int(good), "reason": "-", "category": "CD"[not good]}
            ) + ("\nY" if good else "\nN") * ("Y or N" in json.dumps(body).replace('\\"', ""))
        request = normalised(body)
        self.requests.add(json.dumps(request, sort_keys=True))
        text = call.user.removeprefix("Repeat: ") if call.model == "echo" else self.answer(request)
        if call.path.startswith("/api/"):  # Ollama's own
            return Raw(
                200, {"response": text, "message": {"role": "assistant", "content": text}, "done": True}
            )
        return Say(text, tokens=(10, len(text)))

    def vector(self, text):
        return [1, 0] if GOOD in text or text in self.phrases else [0.6, 0.8]

    def answer(self, request):
        rng = random.Random(repr((self.round, request["model"], request["messages"])))
        if rng.random() < 0.15:
            return rng.choice([*self.phrases, '{"a": 1}']) + rng.choice(["", "", " "])
        share = rng.choice([0, 0.5, 1, 1])
        words = [p.upper() if rng.random() < 0.05 else p for p in self.phrases if rng.random() < share]
        return " ".join([*words, *[GOOD] * (rng.random() < 0.7), "and so on" * rng.choice([1, 1, 150])])


def normalised(body):
    """Without the differences that mean nothing to a model: nulls, `stream: false`, text in a lone block."""

    def flat(content):
        return content[0]["text"] if isinstance(content, list) and len(content) == 1 else content

    body = {key: value for key, value in body.items() if value is not None and key != "stream"}
    if "options" in body or "prompt" in body:  # Ollama's own spelling
        options = body.pop("options", {})
        body |= {"max_tokens" if key == "num_predict" else key: value for key, value in options.items()}
        body.setdefault("messages", [{"role": "user", "content": body.pop("prompt", "")}])
    if "system" in body:
        body["system"] = flat(body["system"])
    return body | {"messages": [m | {"content": flat(m["content"])} for m in body["messages"]]}


def sought(value):
    """The short texts in a config's assertions."""
    if isinstance(value, dict) and "type" in value and "value" in value:
        is_code = value["type"] in ("javascript", "python", "llm-rubric")
        return [] if is_code else [t for t in strings(value["value"]) if len(t) < 40 and "{" not in t]
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else []
    return [text for item in items for text in sought(item)]


def point_promptfoo(config, url):
    """Only addresses and keys change, and the graders."""

    def served(provider):
        provider = {"id": provider} if isinstance(provider, str) else provider
        if provider["id"].startswith("ollama:"):
            return provider
        where = {"baseUrl": url} if provider["id"].startswith("helicone:") else {"apiBaseUrl": url}
        if provider["id"].startswith("anthropic:"):
            where = {"apiBaseUrl": url.removesuffix("/v1")}
        return provider | {"config": provider.get("config", {}) | where | {"apiKey": "unused"}}

    graders = {"text": served("openai:chat:judge"), "embedding": served("openai:embedding:embedder")}
    default = config.get("defaultTest", {})
    default = default | {"options": default.get("options", {}) | {"provider": graders}}
    return config | {"providers": list(map(served, config["providers"])), "defaultTest": default}


def point_evalsieve(config, url):
    if "judge" in config:
        config["models"]["judge"] = {"provider": "openai", "model": "judge"}
        config["judge"] = "judge"
    for model in config["models"].values():
        model.pop("api_key_env", None)
        model["base_url"] = url
        if model["provider"] == "openrouter":  # the server has no catalogue
            model["provider"] = "openai"
    return config


def run_promptfoo(command, folder, url, conversion):
    """Verdicts by suite and case. Its columns are in the order of the suites, and its tests in that of the cases."""
    quiet = {f"PROMPTFOO_DISABLE_{what}": "1" for what in ("TELEMETRY", "UPDATE", "SHARING")}
    own = {"PROMPTFOO_CONFIG_DIR": str(folder / ".promptfoo"), "PROMPTFOO_PYTHON": sys.executable}
    arguments = shlex.split("eval -c served.json -o theirs.json --no-cache --no-write --no-table --no-share")
    environment = os.environ | quiet | own | {"OLLAMA_BASE_URL": url.removesuffix("/v1")}
    done = subprocess.run(
        [*command, *arguments], cwd=folder, env=environment, capture_output=True, text=True, timeout=120
    )
    if done.returncode not in (0, 100):
        raise SystemExit(f"promptfoo failed in {folder.name}:\n{done.stdout}{done.stderr}")
    rows = json.loads((folder / "theirs.json").read_bytes())["results"]["results"]
    ids = case_ids(rows, conversion)
    return {
        (conversion.suites[row["promptIdx"]].name, ids[row["testIdx"]]): (
            f"error: {row.get('error')}" if row["failureReason"] == 2 else row["success"]
        )
        for row in rows
    }


def case_ids(rows, conversion):
    """promptfoo lists a glob's files in no fixed order, so equal variables count for more than position."""
    ids, free = {}, list(conversion.cases)
    for index, seen in sorted({row["testIdx"]: row["vars"] for row in rows}.items()):
        values = {Path(v).stem if v.startswith("file://") else v for v in seen.values() if isinstance(v, str)}
        is_glob = any(str(value).startswith("file://") for value in seen.values())
        alike = (case for case in free if is_glob and any(case.id.endswith(f"-{value}") for value in values))
        exact = (case for case in free if all(case.vars.get(k) == v for k, v in seen.items()))
        case = next(alike, None) or (next(exact, None) if free[0].vars != seen else None) or free[0]
        free.remove(case)
        ids[index] = case.id
    return ids


def run_evalsieve(folder):
    shutil.rmtree(folder / ".evalsieve", ignore_errors=True)
    done = evalsieve(folder, "run", "--samples", "1", "--json", "ours.json")
    if done.returncode == 2:
        raise SystemExit(f"evalsieve failed in {folder.name}:\n{done.stdout}{done.stderr}")
    suites = json.loads((folder / "ours.json").read_bytes())["suites"]
    return {(s["name"], case["id"]): case["status"] == "passed" for s in suites for case in s["cases"]}


def evalsieve(folder, *arguments):
    command = [sys.executable, "-m", "evalsieve", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def compare(file, command, server, rounds):
    """Counts, and a line for each difference."""
    folder, config = file.parent, parse_yaml(file.read_text(encoding="utf-8"), file.name)
    conversion = convert(file, Choices(folder), {})
    ours = parse_yaml((folder / "evalsieve.yaml").read_text(encoding="utf-8"), "evalsieve.yaml")
    (folder / "evalsieve.yaml").write_text(json.dumps(point_evalsieve(ours, server.url)))
    (folder / "served.json").write_text(json.dumps(point_promptfoo(config, server.url)))
    counts, differences = Counter(), []
    for number in range(1 if "echo" in str(config["providers"]) else rounds):
        server.script = theirs = Script(sought(config), number)
        expected = run_promptfoo(command, folder, server.url, conversion)
        server.script = mine = Script(sought(config), number)
        for key, verdict in run_evalsieve(folder).items():
            counts.update(verdicts=1, passes=verdict, same=verdict == expected.get(key))
            if verdict != expected.get(key):
                differences.append(f"{key}: promptfoo {expected.get(key)}, evalsieve {verdict}")
        counts.update(requests=len(mine.requests), sent=len(mine.requests & theirs.requests))
        differences += [
            f"only evalsieve sent {request}" for request in sorted(mine.requests - theirs.requests)
        ]
        if not conversion.findings.gaps:
            differences += [f"only promptfoo sent {r}" for r in sorted(theirs.requests - mine.requests)]
    return counts, differences


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("promptfoo", type=shlex.split)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rounds", type=int, default=3, help="sets of answers for each config")
    parser.add_argument("--only", default="", help="just the configs whose path holds this")
    options = parser.parse_args()
    examples = sorted((options.data / "promptfoo").glob("*/promptfooconfig*"))
    if not examples:
        parser.error(f"{options.data}/promptfoo holds no example.")
    server, shares, failed = ModelServer(), Counter(), False
    for source in [*examples, *sorted(OWN_PROJECTS.glob("*/promptfooconfig*"))]:
        name = f"{source.parent.name}/{source.name}"
        if options.only not in name:
            continue
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch).resolve() / source.parent.name
            shutil.copytree(source.parent, folder, copy_function=shutil.copyfile)
            code = evalsieve(folder, "import", "promptfoo", source.name).returncode
            state = (
                "whole" if code == 0 else "partly" if (folder / "evalsieve.yaml").exists() else "not at all"
            )
            shares[state] += source in examples
            if state == "not at all" or any(api in source.read_text(encoding="utf-8") for api in OTHER_APIS):
                continue
            counts, differences = compare(folder / source.name, options.promptfoo, server, options.rounds)
        print(
            f"{name:50} {state:7} same verdict {counts['same']}/{counts['verdicts']} ({counts['passes']} pass)"
            f"   same request {counts['sent']}/{counts['requests']}",
            *(f"    {line[:600]}" for line in differences[:20]),
            sep="\n",
            flush=True,
        )
        failed |= bool(differences)
    print("Examples that convert:", ", ".join(f"{count} {state}" for state, count in shares.items()))
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
