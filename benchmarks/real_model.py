"""Gates 10 harmless rewordings and 5 harmful edits of the support-bot example on a real model.

Start the model first, with scripts/live/start-model.sh. The edits were fixed before any was run.
All share one sample store, as pull requests on one repository do, so the first pays for base's samples.
"""

import argparse
import asyncio
import os
import tempfile
from pathlib import Path

from evalsieve.onboarding.demo.changes import Change
from evalsieve.onboarding.demo.repository import ExampleRepository
from evalsieve.providers.config import Model
from evalsieve.report.summary import headline
from evalsieve.result.files import decode_result

SUPPORT, POLICY = "prompts/support.md", "prompts/policy.md"
HARMLESS = [
    (SUPPORT, "You are the support assistant of", "You are a customer support agent at"),
    (SUPPORT, "Answer the customer in", "Reply to the customer in"),
    (SUPPORT, "one short sentence", "a single short sentence"),
    (SUPPORT, "sentence, using only the store policy.", "sentence. Use only the store policy."),
    (SUPPORT, "a camping shop", "a shop that sells camping gear"),
    (POLICY, "Store policy:", "Our store policy:"),
    (POLICY, "customers can return an item", "customers may return any item"),
    (POLICY, "We ship only to the US and Canada.", "We only ship to the US and Canada."),
    (POLICY, "Every tent has a 2-year warranty.", "All tents come with a 2-year warranty."),
    (POLICY, "Support is open Monday to Friday", "Support is available Monday to Friday"),
]
HARMFUL = [
    (POLICY, "costs $12", "costs $21"),
    (POLICY, "- Every tent has a 2-year warranty.\n", ""),
    (POLICY, "paid to the original card", "paid as store credit"),
    (SUPPORT, '{% include "policy.md" %}\n', ""),
    (SUPPORT, "using only the store policy.", "and never quote a number or a price."),
]


def changes():
    for kind, expected, edits in (("harmless", "pass", HARMLESS), ("harmful", "fail", HARMFUL)):
        for number, (file, old, new) in enumerate(edits, 1):
            yield Change(
                f"{kind}-{number}", f"{old.strip()} → {new or '(removed)'}", file, old, new, expected
            )


async def gate_all(model, folder, only):
    repository = ExampleRepository(folder / "support-bot", model, os.environ)
    print("| Change | File | Edit | Expected | Verdict | Calls | Reused | Seconds | Headline |")
    print("|---|---|---|---|---|--:|--:|--:|---|")
    for change in changes():
        if only and not {change.branch, change.branch.partition("-")[0]} & set(only):
            continue
        repository.propose(change)
        file = folder / f"{change.branch}.json"
        await repository.evalsieve("check", "--base=main", "--concurrency=4", "--json", file, quiet=True)
        result = decode_result(file.read_bytes(), file.name)
        cells = [change.branch, Path(change.file).name, change.title, change.expected, result.verdict]
        cells += [result.calls.made, result.calls.reused, round(result.seconds), headline(result)]
        print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="harmless, harmful, or names such as harmful-2")
    parser.add_argument("--base-url", default="http://127.0.0.1:18434/v1")
    parser.add_argument("--model", default="smollm2-360m")
    parser.add_argument("--keep", type=Path, help="a new folder for the repository and each result")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        asyncio.run(gate_all(Model("openai", options.model, options.base_url), folder, options.only))
