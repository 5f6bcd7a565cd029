"""How many promptfoo configs convert whole?

    python -m benchmarks.promptfoo_census FOLDER... [--verbose] [--only TEXT]

Each FOLDER is a git repository, or a folder in one. A config is whole if the import exits 0 and `run --dry-run`
then does too. Both run the folder's own code, so use a network namespace with only loopback (see docs/benchmarks.md).
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from evalsieve.cli import importing, run  # noqa: F401 - loaded once, for every fork
from evalsieve.cli.main import main as cli

OUTPUT = "evalsieve-census"
STATES = (
    "whole",
    "in part",
    "nothing runnable",
    "fails its dry run",
)
_CONFIG = re.compile(r"promptfoo(config)?([.-][\w.-]+)?\.(ya?ml|json|[cm]?[jt]s)$")


def configs(folder):
    """Without red-team configs, which generate their tests, and files that define no eval."""
    named = {file for file in folder.rglob("*promptfoo*") if _CONFIG.search(file.name)}
    for file in sorted({*named, *folder.glob("**/promptfoo/*config*.y*ml")}):
        if file.is_file() and "node_modules" not in file.parts:
            text = file.read_text(encoding="utf-8", errors="replace")
            is_redteam = "redteam" in str(file.relative_to(folder)) or re.search(r"(?m)^redteam:", text)
            if not is_redteam and re.search(r"\b(prompts|providers|targets)\b\W?\s*[:,]", text):
                yield file


def evalsieve(folder, *arguments):
    """Runs the command line in a fork of this process, which saves importing it each time."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        if not (child := os.fork()):
            os.chdir(folder)
            sys.argv, sys.stdout, sys.stderr = ["evalsieve", *arguments], out, err
            try:
                cli()
            except SystemExit as ending:
                out.flush(), err.flush()
                os._exit(ending.code or 0)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        out.seek(0), err.seek(0)
        return subprocess.CompletedProcess(arguments, code, out.read(), err.read())


def examine(config):
    """Returns the config's state, and what stands in its way."""
    output = config.parent / OUTPUT
    try:
        done = evalsieve(config.parent, "import", "promptfoo", config.name, "--output", OUTPUT)
        section = re.search(r"(?s)^Not converted:\n(.*?)\n\n", done.stdout)
        gaps = re.findall(r"(?m)^  - (.*(?:\n    \S.*)*)", section[1]) if section else []
        gaps = [" ".join(gap.split()) for gap in gaps]
        is_written = (output / "evalsieve.yaml").exists()
        if is_written and not gaps and (dry := evalsieve(output, "run", "--dry-run")).returncode:
            return STATES[3], [" ".join((dry.stdout + dry.stderr).split())]
        if done.returncode == 0:
            return STATES[0], []
        return STATES[1 if is_written else 2], gaps or [" ".join(done.stderr.split())[-300:]]
    finally:
        shutil.rmtree(output, ignore_errors=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--verbose", action="store_true", help="list each config, with its obstacles")
    parser.add_argument("--only", default="", help="just the configs whose path matches this pattern")
    options = parser.parse_args()
    for folder in map(Path.resolve, options.folders):
        states = Counter()
        for config in (each for each in configs(folder) if re.search(options.only, str(each))):
            state, obstacles = examine(config)
            states[state] += 1
            if options.verbose:
                print(
                    f"  {config.relative_to(folder)}: {state}",
                    *(o[:200] for o in obstacles),
                    sep="\n      ",
                    flush=True,
                )
        counts = ", ".join(f"{states[state]} {state}" for state in STATES if states[state])
        print(f"{folder.name}: {states.total()} configs: {counts}", flush=True)


if __name__ == "__main__":
    main()
