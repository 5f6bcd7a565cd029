"""Times `evalsieve affected` on a generated repository against one `ast` parse of its Python files.

    python benchmarks/affected.py [--functions 12] [--loaders 500]

Times are CPU seconds, and the best of three. evalsieve's are of the whole process, git included.
"""

import argparse
import ast
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MODULES, PROMPTS, SUITES, PACKAGE_SIZE = 5_000, 500, 10, 50
LOADER = """from pathlib import Path

PROMPTS = Path(__file__).parent.parent / "prompts"


def load(name):
    return (PROMPTS / f"{name}.md").read_text()
"""
FUNCTION = '''
def step_{n}(items, limit={n}):
    """Totals the items of batch {n} that are within the limit."""
    totals = {{}}
    for item in items:
        if item.size <= limit and item.kind != "kind {n}":  # the rest wait
            totals[item.kind] = totals.get(item.kind, 0) + item.size
    return sorted(totals.items(), key=lambda pair: (-pair[1], pair[0]))

'''


def module(number):
    return f"app.p{number // PACKAGE_SIZE}.m{number}"


def generate(functions, loaders):
    """Each module imports three earlier ones, so that an early prompt reaches most of the repository."""
    rng = random.Random(0)
    files = {"app/__init__.py": "", "app/loader.py": LOADER, "prompts/shared.md": "Be brief.\n"}
    for n in range(PROMPTS - 1):
        files[f"prompts/p{n}.md"] = f"You are assistant {n}.\n" + '{% include "shared.md" %}\n' * (
            n % 10 == 0
        )
    for n in range(MODULES):
        lines = ["import json", *(f"import {module(other)}" for other in rng.sample(range(n), min(n, 3)))]
        if n % (MODULES // loaders) == 0:
            lines += [
                "from app.loader import load",
                f'PROMPT = load("p{n * loaders // MODULES % (PROMPTS - 1)}")',
            ]
        body = "".join(FUNCTION.format(n=n * functions + i) for i in range(functions))
        files[module(n).replace(".", "/") + ".py"] = "\n".join(
            [*lines, body, "def run(text):\n    return text\n"]
        )
        files[f"app/p{n // PACKAGE_SIZE}/__init__.py"] = ""
    suites = {
        f"s{n}": {"python": f"{module(MODULES - 1 - n)}:run", "cases": "cases.json"} for n in range(SUITES)
    }
    files["evalsieve.yaml"] = json.dumps({"suites": suites})
    files["cases.json"] = json.dumps([{"id": "one", "input": "Hello", "mustMention": "Hello"}])
    return files


def parse_time(root):
    start = time.process_time()
    for file in root.glob("app/**/*.py"):
        ast.parse(file.read_bytes())
    return time.process_time() - start


def affected_time(root, arguments, cold):
    if cold:
        shutil.rmtree(root / ".evalsieve", ignore_errors=True)
    before = os.times()
    command = [sys.executable, "-m", "evalsieve", "affected", "--json", *arguments]
    found = json.loads(subprocess.run(command, cwd=root, check=True, capture_output=True).stdout)
    after = os.times()
    assert len(found["suites"]) == SUITES and len(found["consumers"]) > MODULES // 2
    return after.children_user + after.children_system - before.children_user - before.children_system


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--functions", type=int, default=12, help="in each module, of 9 lines each")
    parser.add_argument("--loaders", type=int, default=PROMPTS, help="modules that load a prompt")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        for name, text in generate(options.functions, options.loaders).items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
        time.sleep(1)  # git rereads files that are as new as its index
        for step in (
            "init -q",
            "add -A",
            "-c user.name=bench -c user.email=bench@example.com commit -qm base",
        ):
            subprocess.run(["git", *step.split()], cwd=root, check=True)
        (root / "prompts/shared.md").write_text("Be very brief.\n")
        parse = min(parse_time(root) for _ in range(3))
        print(f"ast.parse: {parse:.2f} s")
        met = True
        for arguments in (["prompts/shared.md"], ["--base", "HEAD"]):
            for label, target in (("cold", 1), ("warm", 0.25)):
                took = min(affected_time(root, arguments, label == "cold") for _ in range(3))
                met &= took <= parse * target
                print(
                    f"affected {' '.join(arguments)}, {label}: {took:.2f} s, {took / parse:.2f} of it (target {target})"
                )
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
