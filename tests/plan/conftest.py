import subprocess
import sys

import pytest

from tests.support.apps import ASK_IN_NODE, ASK_IN_PYTHON, PYTHON
from tests.support.projects import case

CASES = [case(word, critical=True) for word in "ab"]


@pytest.fixture(params=["cold", "warm"])
def start(request, repo, server, monkeypatch):
    """Commits an application, and returns a function that checks an edit of it."""
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    server.script = lambda call: call.user

    def commit(files, suite=PYTHON, ignored=None):
        common = {
            "model.py": ASK_IN_PYTHON,
            "src/model.mjs": ASK_IN_NODE,
            "README.md": "",
            "cases.json": CASES,
        }
        config = {"suites": {"bot": {"cases": "cases.json", **suite}}}
        repo.commit({"evalsieve.yaml": config, ".gitignore": "node_modules\nbuilt\n.env*", **common, **files})
        repo.write(ignored or {})
        if request.param == "warm":
            assert repo.run("--samples", "1").code == 0
        return check

    def check(edits, *arguments):
        server.calls.clear()
        repo.write(edits)
        return repo.check("--concurrency", "2", *arguments)

    return commit


@pytest.fixture
def outside(tmp_path, monkeypatch):
    """A folder of installed packages, which analysis does not read."""
    folder = tmp_path / "site-packages"
    folder.mkdir()
    monkeypatch.setenv("PYTHONPATH", str(folder))
    return folder


@pytest.fixture
def site(tmp_path, monkeypatch):
    """The packages of an active virtual environment."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "venv"))
    (folder,) = tmp_path.glob("venv/lib/*/site-packages")
    return folder
