import json
from itertools import count

import pytest


@pytest.fixture
def imported(repo):
    """Returns a function that imports one file's content, or several files, and gives the run with its results."""
    numbers = count()

    def run(files, *options):
        files = files if isinstance(files, dict) and "resourceSpans" not in files else {"traces": files}
        repo.write(files)
        out = repo.path / f"cases-{next(numbers)}.json"
        names = dict.fromkeys(name.partition("/")[0] for name in files)
        ran = repo.cli("cases", "import", *names, "--out", out, "--json", "counts.json", *options)
        assert out.exists() == (ran.code == 0), ran.text
        if ran.code == 0:
            ran.cases, ran.counts = (
                json.loads(file.read_text()) for file in (out, repo.path / "counts.json")
            )
            ran.inputs = sorted((case.get("input") for case in ran.cases), key=str)
        return ran

    return run
