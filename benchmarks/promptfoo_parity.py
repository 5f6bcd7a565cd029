"""Do promptfoo and an imported project send the same requests, and reach the same verdicts?

    python -m benchmarks.promptfoo_parity PROMPTFOO_COMMAND [CONFIG...] [--rounds N]

Without a CONFIG, it compares the projects of the tests. promptfoo reports usage even when told not to, and both tools
run the config's code, so use a network namespace with only loopback (see docs/benchmarks.md).
"""

import argparse
import json
import os
import random
import re
import shlex
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

from benchmarks.promptfoo_census import evalsieve
from evalsieve.onboarding.promptfoo.adapters import is_program
from evalsieve.onboarding.promptfoo.conversion import Conversion, ImportOptions
from evalsieve.onboarding.promptfoo.models.services import is_service
from evalsieve.project.renderer import strings
from evalsieve.project.yaml_text import parse_yaml
from tests.support.model_server import ModelServer, Raw, Say

OWN_PROJECTS = Path(__file__).parents[1] / "tests/onboarding/promptfoo/projects"
OUTPUT, SERVED = "evalsieve-parity", "served-for-parity.json"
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
            return judge(json.dumps(body).replace('\\"', ""))
        request = normalised(body)
        self.requests.add(json.dumps(request, sort_keys=True))
        text = call.user.removeprefix("Repeat: ") if call.model == "echo" else self.answer(request)
        if call.path.startswith("/api/"):  # Ollama's own
            return Raw(
                200, {"response": text, "message": {"role": "assistant", "content": text}, "done": True}
            )
        if body.get("tools") and len(text) % 3:
            tool = body["tools"][len(text) % len(body["tools"])]
            return Say("", tools=[(tool.get("function", tool)["name"], {"q": text[:9]})])
        if body.get("response_format") and len(text) % 3:
            text = json.dumps({"answer": text}, separators=(",", ":"))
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


def judge(request):
    """One opinion of what it is shown, in whichever form the request asks for."""
    good = (GOOD in request) != ("(invert)" in request)
    found = re.findall(r"makes (\d) of 5", request)
    held = int(found[-1]) if found else 0
    marks = [True] * held + [False] * (5 - held)
    if "create one or more statements" in request:
        return "One.\nTwo.\nThree.\nFour.\nFive."
    if "Natural language inference" in request:
        return "Final verdict for each statement in order: " + " ".join("Yes." if m else "No." for m in marks)
    if "[Not Attributed]" in request:
        return "\n".join("It is [Attributed]" if mark else "It is [Not Attributed]" for mark in marks)
    if "extract relevant sentences" in request:
        return " ".join(["One.", "Two.", "Three.", "Four."][:held]) or "Insufficient Information"
    if "Generate question for" in request:
        return "Which?" if good else f"Why? {GOOD}"  # the first is the query, and the second is far from it
    top = 10 if "Evaluation Steps" in request else 1  # G-Eval's scale
    score, good = (held / 5, held > 2) if found else (top * good, good)
    verdict = {"steps": ["Read."], "pass": good, "score": score, "reason": "-"}  # `steps` must be first
    return json.dumps(verdict | {"category": "CD"[not good]}) + ("\nY" if good else "\nN") * (
        "Y or N" in request
    )


NEUTRAL = [("top_p", 1), ("presence_penalty", 0), ("frequency_penalty", 0)]


def normalised(body):
    """Without what means nothing to a model: nulls, `stream: false`, neutral values, text in a lone block."""

    def flat(content):
        return content[0]["text"] if isinstance(content, list) and len(content) == 1 else content

    body = {key: value for key, value in body.items() if value is not None and key != "stream"}
    body = {key: value for key, value in body.items() if (key, value) not in NEUTRAL}
    if "options" in body or "prompt" in body:  # Ollama's own spelling
        options = body.pop("options", {})
        body |= {"max_tokens" if key == "num_predict" else key: value for key, value in options.items()}
        body.setdefault("messages", [{"role": "user", "content": body.pop("prompt", "")}])
    if "system" in body:
        body["system"] = flat(body["system"])
    return body | {"messages": [m | {"content": flat(m["content"])} for m in body["messages"]]}


def sought(checks):
    """The short texts that checks look for, with those in quotes in inline code."""
    if isinstance(checks, list):
        return list(dict.fromkeys(text for item in checks for text in sought(item)))
    texts = list(strings([checks.get(kind) for kind in ("contains", "equals", "similar")]))
    texts += [
        found[1] for found in re.findall(r"""(["'])([\w ]+)\1""", checks.get("args", {}).get("code", ""))
    ]
    return [text for text in texts if len(text) < 40 and "{" not in text] + sought(checks.get("of", []))


def point_promptfoo(config, url):
    """Only addresses and keys change, and the graders."""

    def served(provider):
        provider = {"id": provider} if isinstance(provider, str) else provider
        if provider["id"].startswith(("ollama:", "echo")) or is_program(provider["id"]):
            return provider
        if is_service(provider["id"]):
            return provider | {"config": provider["config"] | {"url": f"{url}/chat/completions"}}
        where = {"baseUrl": url} if provider["id"].startswith("helicone:") else {"apiBaseUrl": url}
        if provider["id"].startswith("anthropic:"):
            where = {"apiBaseUrl": url.removesuffix("/v1")}
        return provider | {"config": provider.get("config", {}) | where | {"apiKey": "unused"}}

    graders = {"text": served("openai:chat:judge"), "embedding": served("openai:embedding:embedder")}
    default = config.get("defaultTest", {})
    if "file://" not in str(default.get("options", {}).get("provider")):
        default = default | {"options": default.get("options", {}) | {"provider": graders}}
    return config | {"providers": list(map(served, config["providers"])), "defaultTest": default}


def point_evalsieve(config, url):
    if "judge" in config:
        config["models"]["judge"] = {"provider": "openai", "model": "judge"}
        config["judge"] = "judge"
    for suite in (suite for suite in config["suites"].values() if "http" in suite):
        suite["http"]["head"] = f"{url}/chat/completions"
    for model in config.get("models", {}).values():
        model["api_key_env"] = "OPENAI_API_KEY"  # without a key, a cloud's SDK would look for credentials
        model["base_url"] = url
        if model["provider"] == "openrouter":  # the server has no catalogue
            model["provider"] = "openai"
    return config


def run_promptfoo(command, folder, url, conversion):
    """Verdicts by provider, prompt and case. Its columns and tests are in the order of the suites and cases."""
    quiet = {f"PROMPTFOO_DISABLE_{what}": "1" for what in ("TELEMETRY", "UPDATE", "SHARING")}
    own = {"PROMPTFOO_CONFIG_DIR": str(folder / OUTPUT / ".promptfoo"), "PROMPTFOO_PYTHON": sys.executable}
    arguments = shlex.split(
        f"eval -c {SERVED} -o {OUTPUT}/theirs.json --no-cache --no-write --no-table --no-share"
    )
    environment = os.environ | quiet | own | {"OLLAMA_BASE_URL": url.removesuffix("/v1")}
    done = subprocess.run(
        [*command, *arguments], cwd=folder, env=environment, capture_output=True, text=True, timeout=900
    )
    if done.returncode not in (0, 100):
        raise SystemExit(f"promptfoo failed in {folder.name}:\n{done.stdout}{done.stderr}")
    rows = json.loads((folder / OUTPUT / "theirs.json").read_bytes())["results"]["results"]
    ids = case_ids(rows, conversion)
    columns = list(dict.fromkeys((tuple(suite.labels), suite.prompt.name) for suite in conversion.suites))
    return {(columns[row["promptIdx"]], ids[row["testIdx"]]): row["success"] for row in rows}


def case_ids(rows, conversion):
    """promptfoo lists a glob's files in no fixed order, so names count for more than position."""
    ids, free = {}, list({case.id: case for case in conversion.cases}.values())
    for index, row in sorted({row["testIdx"]: row for row in rows}.items()):
        seen, description = row["vars"], row["testCase"].get("description", "")
        values = {Path(v).stem if v.startswith("file://") else v for v in seen.values() if isinstance(v, str)}
        is_glob = any(str(value).startswith("file://") for value in seen.values())
        alike = (case for case in free if is_glob and any(case.id.endswith(f"-{value}") for value in values))
        namesakes = (case for case in free if case.description == description)
        case = next(alike, None) or next(namesakes, free[0])
        free.remove(case)
        ids[index] = case.id
    return ids


def run_evalsieve(folder, conversion):
    shutil.rmtree(folder / ".evalsieve", ignore_errors=True)
    (folder / "ours.json").unlink(missing_ok=True)
    done = evalsieve(folder, "run", "--samples", "1", "--json", "ours.json")
    suites = json.loads((folder / "ours.json").read_bytes())["suites"]
    if not suites or not all(suite["cases"] and not suite.get("error") for suite in suites):
        raise SystemExit(f"evalsieve failed in {folder}:\n{(done.stdout + done.stderr)[-1200:]}")
    columns = {suite.name: (tuple(suite.labels), suite.prompt.name) for suite in conversion.suites}
    return {
        (columns[s["name"]], case["id"]): case["status"] == "passed" for s in suites for case in s["cases"]
    }


def compare(file, command, server, rounds):
    """Counts, and a line for each difference."""
    folder, config = file.parent, parse_yaml(file.read_text(encoding="utf-8"), file.name)
    conversion, imported = (
        Conversion(file, ImportOptions(folder / OUTPUT, before_running=lambda _: None), {}),
        folder / OUTPUT / "evalsieve.yaml",
    )
    imported.write_text(
        json.dumps(point_evalsieve(parse_yaml(imported.read_text(encoding="utf-8"), OUTPUT), server.url))
    )
    (folder / SERVED).write_text(json.dumps(point_promptfoo(config, server.url)))
    counts, differences, phrases = (
        Counter(),
        [],
        sought([each.shared + each.checks for each in conversion.cases]),
    )
    for number in range(1 if "chat:echo" in str(config["providers"]) else rounds):
        server.script = theirs = Script(phrases, number)
        expected = run_promptfoo(command, folder, server.url, conversion)
        server.script = mine = Script(phrases, number)
        for key, verdict in run_evalsieve(folder / OUTPUT, conversion).items():
            counts.update(verdicts=1, passes=verdict, same=verdict == expected.get(key))
            if verdict != expected.get(key):
                differences.append(f"{key}: promptfoo {expected.get(key)}, evalsieve {verdict}")
        counts.update(requests=len(mine.requests), sent=len(mine.requests & theirs.requests))
        differences += [
            f"only evalsieve sent {request}" for request in sorted(mine.requests - theirs.requests)
        ]
        if not conversion.top.findings.losses:
            differences += [f"only promptfoo sent {r}" for r in sorted(theirs.requests - mine.requests)]
    return counts, differences


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("promptfoo", type=shlex.split)
    parser.add_argument(
        "configs", nargs="*", type=Path, help="in YAML or JSON, with their providers written out"
    )
    parser.add_argument("--rounds", type=int, default=3, help="sets of answers for each config")
    options = parser.parse_intermixed_args()
    server, failed = ModelServer(), False
    os.environ |= {
        "OPENAI_BASE_URL": server.url,
        "OPENAI_API_KEY": "unused",
        "PYTHONDONTWRITEBYTECODE": "1",
    }  # for code
    for file in map(Path.resolve, options.configs or sorted(OWN_PROJECTS.glob("*/promptfooconfig*"))):
        name = f"{file.parent.name}/{file.name}"
        try:
            code = evalsieve(file.parent, "import", "promptfoo", file.name, "--output", OUTPUT).returncode
            state = "partly" if code else "whole"
            counts, differences = compare(file, options.promptfoo, server, options.rounds)
        except (SystemExit, FileNotFoundError) as error:
            counts, differences = Counter(), [f"not compared: {error}"]
        finally:
            shutil.rmtree(file.parent / OUTPUT, ignore_errors=True)
            (file.parent / SERVED).unlink(missing_ok=True)
        print(
            f"{name:50} {state:7} same verdict {counts['same']}/{counts['verdicts']} ({counts['passes']} pass)"
            f"   same request {counts['sent']}/{counts['requests']}",
            *(f"    {line[:1500]}" for line in differences[:20]),
            sep="\n",
            flush=True,
        )
        failed |= bool(differences)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
