"""Measures `cases import` on a large file of an agent's traces, which it writes and then deletes.

python -m benchmarks.traces [--megabytes 1024] [--layout lines|document|csv]
"""

import argparse
import csv
import json
import os
import random
import sys
import tempfile
from itertools import accumulate, count
from pathlib import Path

SYSTEM = "You are the assistant of a camping shop. Follow the policy. " * 20
RNG = random.Random(0)
WORDS = ["".join(RNG.choices("abcdefghijklmnopqrstuvwxyz", k=RNG.randint(3, 9))) for _ in range(5000)]
ZIPF = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def text(length: int) -> str:
    return " ".join(RNG.choices(WORDS, cum_weights=ZIPF, k=length))


def requests(number: int) -> list[list[dict]]:
    """Returns what the two model calls of one trace are sent."""

    def message(role: str, **part: object) -> dict:
        return {"role": role, "parts": [{"type": "text"} | part]}

    first = [message("system", content=SYSTEM), message("user", content=f"{text(15)} 😀 u{number}@shop.org")]
    call = message("assistant", type="tool_call", id="c", name="track", arguments={"order": number})
    return [first, [*first, call, message("tool", type="tool_call_response", id="c", response=text(80))]]


def span(number: int, step: int, messages: list[dict]) -> dict:
    attributes = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "m", "server.address": "localhost"}
    attributes["gen_ai.input.messages"] = json.dumps(messages, ensure_ascii=False)
    return {
        "traceId": f"{hash((number, 1)) % 2**64:032x}",
        "spanId": f"{step + 1:016x}",
        "name": "chat m",
        "startTimeUnixNano": str((1_700_000_000 + number + step) * 10**9),
        "status": {"code": 2 if number % 5000 == 0 else 0},
        "attributes": [{"key": key, "value": {"stringValue": value}} for key, value in attributes.items()],
    }


def write(path: Path, layout: str, size: int) -> None:
    """Each trace's second span comes 1,000 traces after its first."""
    start, end = '{"resourceSpans":[{"scopeSpans":[{"spans":[', "]}]}]}"
    with path.open("w", encoding="utf-8", newline="") as file:
        rows, late = csv.writer(file), {}
        file.write({"document": start, "csv": "id,traceId,type,startTime,input\n"}.get(layout, ""))
        for number in count():
            first, late[number] = requests(number)
            due = [(number - 1000, 1, late.pop(number - 1000))] if number >= 1000 else []
            for trace, step, messages in [(number, 0, first), *due]:
                if layout == "csv":
                    rows.writerow([step, f"t{trace}", "GENERATION", trace + step, json.dumps(messages)])
                else:
                    record = json.dumps(span(trace, step, messages), ensure_ascii=False)
                    file.write(
                        f"{start}{record}{end}\n" if layout == "lines" else "," * bool(number) + record
                    )
            if number % 100 == 0 and file.tell() >= size:
                break
        file.write(end if layout == "document" else "")


def measure(layout: str, megabytes: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        traces, out, counts = (Path(name, file) for file in ("traces", "cases.yaml", "counts.json"))
        write(traces, layout, megabytes * 2**20)
        command = [
            sys.executable,
            "-m",
            "evalsieve",
            "cases",
            "import",
            traces,
            "--out",
            out,
            "--json",
            counts,
        ]
        quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
        _, status, usage = os.wait4(
            os.posix_spawn(sys.executable, command, os.environ, file_actions=quiet), 0
        )
        assert status == 0
        found = json.loads(counts.read_text())
        print(
            f"{layout}: {megabytes} MB, {found['traces']:,} traces, {found['cases']} cases, {found['broken']} broken, "
            f"{usage.ru_utime + usage.ru_stime:.1f} s CPU, {usage.ru_maxrss / 1024:.0f} MB peak"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1024)
    parser.add_argument("--layout", choices=["lines", "document", "csv"], action="append")
    options = parser.parse_args()
    for each in options.layout or ["lines", "document", "csv"]:
        measure(each, options.megabytes)
