"""Times every interface, and each speed target beside its yardstick. Linux; run it on an idle machine.

python -m benchmarks.speed [SECTION...] [--promptfoo COMMAND] [--tsx NODE_MODULES] [--cases N]
"""

import argparse
import itertools
import json
import math
import shlex
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.speed import node_project
from benchmarks.speed.workspace import PROMPT, Cost, Workspace

HERE = Path(__file__).parent
RUN = "run --concurrency 64"
BROKEN = PROMPT.replace("14", "30")
TEST = """import pytest
@pytest.mark.parametrize("n", range({}))
def test(evals, n):
    evals.suite("s").ask(str(n)).mentions("14 days")
"""


def row(name, cost, yardstick=""):
    print(
        f"{name:<46}{cost.cpu:8.3f} s CPU{cost.wall:8.3f} s{cost.megabytes:6.0f} MB  {yardstick}", flush=True
    )


def target(ratio, limit, of):
    return f"{ratio:.2f}× {of} (at most {limit}×: {'met' if ratio <= limit else 'MISSED'})"


def throughput(new, options):
    """1,000 cases × 3 samples"""
    space = new(1000)
    bare = space.measure(sys.executable, HERE / "bare.py", space.url, repeats=5)
    row("bare aiohttp loop", bare)
    ours = space.evalsieve(RUN, repeats=5)
    row("run", ours, target(ours.cpu / bare.cpu, 2, "the loop"))
    stored = space.evalsieve(RUN, repeats=5, stored=True)
    row("run, fully stored", stored, target(stored.cpu / bare.cpu, 1, "the loop"))
    if options.promptfoo:
        theirs = _promptfoo(space, options.promptfoo)
        row("promptfoo", theirs, f"{theirs.cpu / ours.cpu:.1f}× run (at least 10×)")
    slow = new(1000, delay=200).evalsieve(RUN, repeats=1)
    row("run, 200 ms a call", slow, target(slow.wall / (math.ceil(3000 / 64) * 0.2), 1.1, "the ideal time"))


def formats(new, _):
    """1,000 cases × 3 samples, in each wire format"""
    price, key = {"price": {"input": 1, "output": 1}}, {"api_key_env": "BENCHMARK_KEY"}
    environ = dict.fromkeys(
        ("BENCHMARK_KEY", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), "key-0123456789abcdef"
    )
    for name, wire, model in (
        ("Chat Completions", "chat", {"provider": "openai", **key}),
        ("Responses", "responses", {"provider": "openai", "api": "responses", **key}),
        ("Azure", "chat", {"provider": "azure", **key}),
        ("Gemini", "gemini", {"provider": "gemini", **key}),
        ("Converse, with a key", "converse", {"provider": "bedrock", **key}),
        ("Converse, signed", "converse", {"provider": "bedrock", "region": "us-east-1"}),
    ):
        space = new(1000)
        config = json.loads((space.folder / "evalsieve.yaml").read_text())
        config["models"]["m"] |= model | price
        space.write({"evalsieve.yaml": json.dumps(config)})
        bare = space.measure(sys.executable, HERE / "bare.py", space.url, wire)
        ours = space.evalsieve(RUN, environ=environ)
        row(name, ours, target(ours.cpu / bare.cpu, 2, f"the loop's {bare.cpu:.2f} s"))


def _promptfoo(space, command):
    checks = [{"type": "icontains", "value": "14 days"}, {"type": "not-icontains", "value": "30 days"}]
    config = {
        "prompts": [
            json.dumps([{"role": "system", "content": PROMPT}, {"role": "user", "content": "{{input}}"}])
        ],
        "providers": [{"id": "openai:chat:m", "config": {"apiBaseUrl": space.url, "apiKey": "none"}}],
        "tests": [{"vars": {"input": case["input"]}, "assert": checks} for case in space.cases],
    }
    return _run_promptfoo(space, command, config, "--repeat 3 -j 64")


def _run_promptfoo(space, command, config, options):
    space.write({"promptfooconfig.json": json.dumps(config)})
    environ = {f"PROMPTFOO_DISABLE_{name}": "1" for name in ("TELEMETRY", "UPDATE", "SHARING")}
    environ["PROMPTFOO_CONFIG_DIR"] = str(space.folder.with_suffix(".promptfoo"))
    arguments = f"eval -c promptfooconfig.json {options} --no-cache --no-table --no-progress-bar"
    return space.measure(*shlex.split(f"{command} {arguments}"), repeats=1, environ=environ)


def node(new, options):
    """The Node worker: a function that calls the model, and a function as its check"""

    def run(size, extension, function="answer"):
        checks = [{"javascript": f"app.{extension}:check"}]
        space = new(size, javascript=f"app.{extension}:{function}", checks=checks)
        node_project.add_to(space, function, extension == "ts", options.tsx)
        return space, space.evalsieve("run --samples 1 --concurrency 4", environ={"BENCHMARK_ORPHANS": "1"})

    (_, few), (_, many) = run(200, "ts"), run(2200, "ts")
    row("TypeScript, 200 cases", few)
    warm = (many.cpu - few.cpu) / 2000 * 1000
    row(
        "TypeScript, 2,200 cases",
        many,
        f"{warm:.1f} ms a warm sample (at most 10: {'met' if warm <= 10 else 'MISSED'})",
    )
    for function, title in (("answer", "calling a model"), ("answerLocally", "calling nothing")):
        space, ours = run(1000, "mjs", function)
        row(f"JavaScript, 1,000 cases, {title}", ours)
        if function == "answer":
            row("the two functions alone, 1,000 times", space.measure("node", "loop.mjs"))
        if options.promptfoo:
            theirs = _run_promptfoo(space, options.promptfoo, node_project.promptfoo_config(space), "-j 4")
            row("promptfoo, 1,000 cases", theirs, f"{theirs.cpu / ours.cpu:.1f}× ours (at least 5×)")


def startup(new, _):
    """Start-up"""
    space = new(50)
    space.write({"README.md": "Edited docs"})
    python = space.measure(sys.executable, "-c", "pass", repeats=15)
    row("python -c pass", python)
    for arguments, limit in (("--help", 6), ("check", 25)):
        cost = space.evalsieve(arguments, repeats=9)
        row(
            arguments + (", nothing affected" if limit == 25 else ""),
            cost,
            target(cost.wall / python.wall, limit, "python"),
        )


def _commands(space):
    """Yields the name and cost of each command, as a prompt is run, reworded and then broken."""

    def time(arguments, **keys):
        return space.evalsieve(arguments, repeats=1, **keys)

    wide, result = "--concurrency 64", f"../result-{space.folder.name}.json"
    yield "calibrate --runs 3", time(f"calibrate --runs 3 {wide}")
    yield "snapshot, from the store", time("snapshot v1 --samples 3", stored=True)
    yield "run --record", time(f"{RUN} --samples 1 --fresh --record")
    yield "history", time("history", stored=True)
    yield "coverage", time(f"coverage {wide}")
    space.write({"wrong.md": BROKEN, "longer.md": PROMPT + " Sign off."})
    yield "compare, three prompts", time(f"compare s --prompt wrong.md --prompt longer.md {wide}")
    for shard in (1, 2):
        time(f"{RUN} --samples 1 --shard {shard}/2 --json ../shard-{shard}.json")
    yield "merge", time("merge ../shard-1.json ../shard-2.json")
    space.write({"prompt.md": PROMPT + " Thanks."})
    yield "affected", time("affected")
    yield "check, harmless", time(f"check {wide}")
    space.write({"prompt.md": BROKEN})
    yield "check, all broken", time(f"check {wide} --json {result}", code=1)
    yield "check, replayed", time("check", stored=True, code=1)
    yield "blame, replayed", time("blame", stored=True, code=1)
    yield "show", time("show case-7", stored=True)
    yield "cache", time("cache", stored=True)
    for kind in ("html", "markdown", "junit"):
        yield f"report --{kind}", time(f"report {result} --{kind} ../report.{kind}", stored=True)


def growth(new, options):
    """Each format and command, on ten times the cases"""
    few, many = options.cases // 10, options.cases

    def costs(size):
        for suffix in ("json", "jsonl", "yaml", "csv"):
            yield f"run --samples 1, {suffix}", new(size, suffix).evalsieve(f"{RUN} --samples 1", repeats=1)
        yield from _commands(new(size))

    # A machine's speed drifts, so each large run stands between two small ones.
    for (name, before), (_, large), (_, after) in zip(costs(few), costs(many), costs(few), strict=True):
        small = Cost(*map(statistics.mean, zip(before, after, strict=True)))
        row(f"{name}, {few:,}", small)
        row(f"{name}, {many:,}", large, target(large.cpu / small.cpu, 11, "the CPU time"))


def interfaces(new, options):
    """Each interface, small and large"""
    for size in (20, 2000):

        def time(name, space, arguments, size=size, **keys):
            row(f"{name}, {size:,} cases", space.evalsieve(arguments, repeats=1, **keys))

        space = new(size)
        time("run", space, RUN)
        for name, cost in _commands(space):
            row(f"{name}, {size:,} cases", cost)
        one = f"{RUN} --samples 1"
        time("judge", new(size, checks=[{"judge": "tone"}]), one)
        time("python target", new(size, python="app:answer"), "run --samples 1")
        time("http target", new(size, http=f"{space.url}/answer"), one)
        few = min(size, 200)
        time("command target", new(few, command=[sys.executable, "app.py"]), "run --samples 1", size=few)
        space = new(1)
        space.write({"test_evals.py": TEST.format(size)})
        row(
            f"pytest --evals, {size:,} tests",
            space.measure(sys.executable, "-m", "pytest", "-q", "--evals", repeats=1),
        )


def install(new, _):
    """Installed size"""
    folder = new(1).folder / "site"
    root = HERE.parents[1]
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--target", folder, root], check=True)
    megabytes = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 2**20
    print(f"with dependencies and bytecode: {megabytes:.0f} MB (at most 170)")


def parts(*_):
    """The dependency graph and recording"""
    for name in ("affected", "recording"):
        subprocess.run([sys.executable, HERE.parent / f"{name}.py"], check=False)


SECTIONS = {
    section.__name__: section
    for section in (throughput, formats, node, startup, interfaces, growth, parts, install)
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"default: all of {', '.join(SECTIONS)}")
    parser.add_argument(
        "--promptfoo", help="its command; run the benchmark without a network, as it phones home"
    )
    parser.add_argument(
        "--tsx", type=Path, help="a node_modules folder that has tsx; default: npm installs it"
    )
    parser.add_argument("--cases", type=int, default=100_000, help="the larger size for `growth`")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as scratch,
        subprocess.Popen([sys.executable, HERE / "server.py"], stdout=subprocess.PIPE) as server,
    ):
        origin, numbers = f"http://127.0.0.1:{int(server.stdout.readline())}", itertools.count()

        def new(size, suffix="json", delay=0, **suite):
            url = f"{origin}/delay/{delay}/v1" if delay else f"{origin}/v1"
            return Workspace(Path(scratch, str(next(numbers))), url, size, suffix, **suite)

        try:
            for name in options.sections or SECTIONS:
                print(f"\n{SECTIONS[name].__doc__}", flush=True)
                SECTIONS[name](new, options)
        finally:
            server.terminate()


main()
