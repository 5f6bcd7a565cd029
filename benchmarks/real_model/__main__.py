"""Gates 15 edits of the support-bot example on a real model, and judges each verdict by the edit's true effect.

Start the model first, with scripts/live/start-model.sh. All edits share one sample store, as pull requests
on one repository do, so the first pays for base's samples.
"""

import argparse
import asyncio
import os
import tempfile
from pathlib import Path

from benchmarks.real_model.blame import blame_all
from benchmarks.real_model.edits import changes
from benchmarks.real_model.true_effects import measure, true_change
from evalsieve.onboarding.demo.repository import ExampleRepository
from evalsieve.providers.config import Model
from evalsieve.report.headline import headline
from evalsieve.result.files import decode_result


async def gate_all(repository, folder, only):
    print("| Edit | Text | Verdict | Calls | Seconds | Headline |")
    print("|---|---|---|--:|--:|---|")
    for change in changes():
        if only and not {change.branch, change.branch.partition("-")[0]} & set(only):
            continue
        repository.propose(change)
        file = folder / f"{change.branch}.json"
        await repository.evalsieve("check", "--base=main", "--concurrency=4", "--json", file, quiet=True)
        result = decode_result(file.read_bytes(), file.name)
        calls = result.calls.made - sum(search.calls for search in result.blame_searches)
        cells = [change.branch, change.title, result.verdict, calls, round(result.seconds)]
        print(f"| {' | '.join(map(str, cells))} | {headline(result)} |", flush=True)


def judge_slices(folder):
    """Prints each gated slice's verdict and shown change beside its true change."""
    print("\n| Edit | Slice | Cases | Status | Shown | Range | Resolution | True change |")
    print("|---|---|--:|---|--:|---|--:|--:|")
    for change in changes():
        file = folder / f"{change.branch}.json"
        for suite in decode_result(file.read_bytes(), file.name).suites if file.exists() else ():
            for piece in (suite.overall, *suite.slices) if suite.cases else ():
                cases = [case.id for case in suite.cases if piece is suite.overall or piece.name in case.tags]
                truth, error = true_change(change.branch, suite.name, cases)
                status = "too close" if piece.too_close and piece.status == "pass" else piece.status
                shown = (
                    f"{piece.change:+.0%} | {piece.low:+.0%} to {piece.high:+.0%} | {piece.resolution:.0%}"
                )
                name = suite.name if piece is suite.overall else f"{suite.name} / {piece.name}"
                print(
                    f"| {change.branch} | {name} | {len(cases)} | {status} | {shown} | {truth:+.0%} ± {error:.0%} |"
                )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="harmless, harmful, or names such as harmful-2")
    parser.add_argument("--base-url", default="http://127.0.0.1:18434/v1")
    parser.add_argument("--model", default="smollm2-360m")
    parser.add_argument("--keep", type=Path, help="a new folder for the repository and each result")
    parser.add_argument(
        "--measure", type=int, metavar="SAMPLES", help="rewrite rates.json instead; an odd number"
    )
    parser.add_argument(
        "--blame", action="store_true", help="run blame's five pull requests instead, such as blame-2"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        model = Model("openai", options.model, options.base_url)
        repository = ExampleRepository(folder / "support-bot", model, os.environ)
        if options.measure:
            asyncio.run(measure(repository, folder, options.measure))
        elif options.blame:
            asyncio.run(blame_all(repository, folder, options.only))
        else:
            asyncio.run(gate_all(repository, folder, options.only))
            judge_slices(folder)
