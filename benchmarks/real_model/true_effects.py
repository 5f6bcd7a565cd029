"""Measures each edit's effect apart from the gate, with many samples of every case and a store of its own."""

import json
import math
from pathlib import Path

from benchmarks.real_model.edits import changes
from evalsieve.result.files import decode_result

RATES = Path(__file__).with_name("rates.json")
SUITES = ("support", "email")  # no edit reaches the third


async def measure(repository, folder, samples):
    """Writes each case's passes and samples, on base (twice as many) and under each edit."""
    rates = {}
    for change in (None, *changes()):
        if change:
            repository.propose(change)
        name, file = change.branch if change else "base", folder / "run.json"
        count = samples if change else 2 * samples + 1
        await repository.evalsieve(
            "run", *SUITES, f"--samples={count}", "--concurrency=4", "--json", file, quiet=True
        )
        result = decode_result(file.read_bytes(), file.name)
        if result.verdict == "error":
            raise SystemExit(
                f"{name} could not run: {result.errors or [suite.error for suite in result.suites]}"
            )
        rates[name] = {
            suite.name: {case.id: [case.head.passed, case.head.samples] for case in suite.cases}
            for suite in result.suites
        }
        lines = (f" {json.dumps(edit)}: {json.dumps(found)}" for edit, found in rates.items())
        RATES.write_text("{\n" + ",\n".join(lines) + "\n}\n")
        print(f"{name}: {result.calls.made} calls", flush=True)


def true_change(edit, suite, cases):
    """The change in those cases' mean pass rate, and half the width of its 95% range."""
    rates = json.loads(RATES.read_text())
    change = variance = 0.0
    for sign, side in ((-1, rates["base"][suite]), (1, rates[edit][suite])):
        for passed, samples in (side[case] for case in cases):
            change += sign * passed / samples
            smoothed = (passed + 0.5) / (samples + 1)  # so that a case that never varied still has an error
            variance += smoothed * (1 - smoothed) / samples
    return change / len(cases), 1.96 * math.sqrt(variance) / len(cases)
