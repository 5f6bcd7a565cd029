"""Records the real model's answers that `evalsieve demo` replays. Run it after any edit to the example.

Start the model first, with scripts/live/start-model.sh. Answers that still apply are kept, so only new
requests are sent, and an interrupted run resumes. No answer is chosen or dropped for what it says.
"""

import argparse
import asyncio
import json
import os
import sys
import tempfile
from collections import Counter
from itertools import combinations
from pathlib import Path

import aiohttp
import msgspec

from evalsieve.onboarding.demo.changes import CHANGES
from evalsieve.onboarding.demo.replay import RECORDINGS, Recorded, Recordings, key_of, load_recordings, serve
from evalsieve.onboarding.demo.repository import ExampleRepository
from evalsieve.providers.config import Model
from evalsieve.result.files import decode_result

BASE_SAMPLES, CHANGE_SAMPLES = 9, 5  # at least, for each case
VARIANT_SAMPLES = 3


class Recorder:
    """Within one revision, the nth time that a request is made it gets its nth answer."""

    def __init__(self, session, url, file, model):
        self.session, self.url, self.file = session, url, file
        self.recordings = load_recordings(file) if file.exists() else Recordings(model, {})
        self.recordings.model = model
        self.asked, self.used = Counter(), {}

    async def answer(self, body):
        key = key_of(body)
        answers, number = self.recordings.answers.setdefault(key, []), self.asked[key]
        self.asked[key] += 1
        self.used[key] = body
        if number < len(answers):
            return answers[number]
        async with self.session.post(f"{self.url}/chat/completions", json=body) as response:
            reply = await response.json()
        choice, usage = reply["choices"][0], reply["usage"]
        tokens = usage["prompt_tokens"], usage["completion_tokens"]
        answers.append(Recorded(choice["message"]["content"], choice["finish_reason"], *tokens))
        self.save(self.recordings.answers)
        return answers[-1]

    def save(self, keys):
        """One answer a line."""
        entries = []
        for key in sorted(keys):
            lines = ",\n".join(f"    {encode(answer)}" for answer in self.recordings.answers[key])
            entries.append(f"  {encode(key)}: [\n{lines}\n  ]")
        answers = ",\n".join(entries)
        text = f'{{"model": {encode(self.recordings.model)}, "answers": {{\n{answers}\n}}}}\n'
        self.file.write_text(text, encoding="utf-8", newline="\n")


def encode(value):
    return msgspec.json.encode(value).decode()


async def pass_rates(repository, recorder, samples, file):
    recorder.asked.clear()
    arguments = ("run", "--fresh", f"--samples={samples}", "--concurrency=4", "--json", file)
    if await repository.evalsieve(*arguments) not in (0, 1):
        sys.exit("The recording is not complete.")
    cases = [case for suite in decode_result(file.read_bytes(), file.name).suites for case in suite.cases]
    return [(case.input, round(case.head.passed / case.head.samples, 3)) for case in cases]


async def record_variants(recorder, change, questions):
    """Records what blame may ask: the requests just made for these questions, with some replacements undone."""
    edits, sent = change.replacements, [json.dumps(recorder.used[key]) for key in recorder.asked]
    for body in (each for each in sent if edits[0][1] in each and any(q in each for q in questions)):
        for undone in (some for size in range(1, len(edits)) for some in combinations(edits, size)):
            variant = body
            for old, new in undone:
                variant = variant.replace(new, old)
            for _ in range(VARIANT_SAMPLES):
                await recorder.answer(json.loads(variant))


async def record(options, folder):
    async with aiohttp.ClientSession(raise_for_status=True) as session:
        recorder = Recorder(session, options.base_url, options.file, options.model)
        async with serve(recorder.answer) as url:
            model = Model("openai", options.model, url)
            repository = ExampleRepository(folder / "example", model, {**os.environ, "no_proxy": "*"})
            rates = await pass_rates(repository, recorder, BASE_SAMPLES, folder / "result.json")
            if options.rates:
                options.rates.write_text(json.dumps([rate for _, rate in rates]) + "\n")
            for change in CHANGES:
                repository.propose(change)
                now = await pass_rates(repository, recorder, CHANGE_SAMPLES, folder / "result.json")
                worse = [text for (text, old), (_, new) in zip(rates, now, strict=True) if new < old]
                await record_variants(recorder, change, worse)
        recorder.save(recorder.used)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--base-url", default="http://127.0.0.1:18434/v1")
    parser.add_argument("--model", default="smollm2-360m")
    parser.add_argument("--file", type=Path, default=RECORDINGS, help="the recordings to bring up to date")
    parser.add_argument(
        "--rates", type=Path, help="also write each case's pass rate on the unchanged example"
    )
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(record(parser.parse_args(), Path(scratch)))
