"""A model as evalsieve's judge, against the labels that LLMBar's authors gave its Natural cases.

    EVALSIEVE_DATA=DIR python benchmarks/llmbar.py --base-url URL --model NAME [--cases 30]

DIR holds llmbar_natural_texts.jsonl, from princeton-nlp/LLMBar (MIT): `case_id`, `input`, `output_1`,
`output_2` and `label`. Each case is one judgement: whether a given one of its two outputs is the better.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

TEXTS = "llmbar_natural_texts.jsonl"
CRITERIA = "The answer follows the input's instruction better than the text in `rival` does."


def project_files(data: Path, base_url: str, model: str, cases: int, longest: int) -> dict[str, str]:
    """A seeded sample of the cases of at most `longest` characters. Every second one shows the worse output."""
    rows = [json.loads(line) for line in (data / TEXTS).read_text(encoding="utf-8").splitlines()]
    rows = [row for row in rows if len(row["input"] + row["output_1"] + row["output_2"]) <= longest]
    listed, labels = [], []
    for number, row in enumerate(random.Random(0).sample(rows, min(cases, len(rows)))):
        better, worse = (row[f"output_{n}"] for n in (int(row["label"]), 3 - int(row["label"])))
        answer, rival, label = (worse, better, "fail") if number % 2 else (better, worse, "pass")
        listed.append({"id": row["case_id"], "input": row["input"], "vars": {"rival": rival}})
        labels.append({"case": row["case_id"], "answer": answer, "label": label})
    judge = {"provider": "openai", "base_url": base_url, "model": model, "timeout": 600}
    config = {
        "models": {"judge": judge | {"params": {"max_tokens": 200}}},
        "judge": {"model": "judge", "labels": "labels.jsonl"},
        "suites": {"llmbar": {"prompt": "prompt.md", "cases": "cases.json", "checks": [{"judge": CRITERIA}]}},
    }
    return {
        "evalsieve.yaml": json.dumps(config),
        "prompt.md": "Never sent: only the judge is called.",
        "cases.json": json.dumps(listed),
        "labels.jsonl": "\n".join(map(json.dumps, labels)),
    }


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--base-url", required=True)
    parser.add_argument("--model", required=True)
    parser.add_argument("--cases", type=int, default=30)
    parser.add_argument(
        "--longest", type=int, default=1000, help="characters in a case; small models are slow"
    )
    given = parser.parse_args()
    if not (data := os.environ.get("EVALSIEVE_DATA")) or not Path(data, TEXTS).is_file():
        print(f"Skipped: EVALSIEVE_DATA does not name a folder with {TEXTS}.")
        return 0
    with tempfile.TemporaryDirectory() as folder:
        for name, text in project_files(
            Path(data), given.base_url, given.model, given.cases, given.longest
        ).items():
            Path(folder, name).write_text(text, encoding="utf-8")
        command = ["judge", "calibrate", "--min-agreement", "0", "--concurrency", "1"]
        return subprocess.run([sys.executable, "-m", "evalsieve", *command], cwd=folder).returncode


if __name__ == "__main__":
    sys.exit(main())
