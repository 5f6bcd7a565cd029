import json
import subprocess

import pytest
from click.testing import CliRunner

from evalsieve.cli.affected import command
from evalsieve.impact.analysis import Analysis
from evalsieve.project.project import open_project


class Checkout:
    def __init__(self, root):
        self.root = root
        self.git("init", "-q", "-b", "main")

    def git(self, *arguments):
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
        subprocess.run(["git", *identity, *arguments], cwd=self.root, check=True, capture_output=True)

    def write(self, files):
        """None deletes a file."""
        for name, content in files.items():
            file = self.root / name
            file.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                file.unlink()
            else:
                file.write_bytes(content if isinstance(content, bytes) else content.encode())

    def configure(self, folder=".", **suites):
        config = {
            "models": {"chat": {"provider": "openai", "model": "m", "base_url": "http://127.0.0.1:9/v1"}},
            "suites": {name: {"cases": "cases.json"} | suite for name, suite in suites.items()},
        }
        cases = [{"id": "one", "input": "Hello", "mustMention": "hi"}]
        self.write(
            {f"{folder}/evalsieve.yaml": json.dumps(config), f"{folder}/cases.json": json.dumps(cases)}
        )

    def commit(self, files=None):
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "-q", "-m", "change")

    def run(self, *arguments):
        return CliRunner().invoke(command, arguments, catch_exceptions=False, standalone_mode=False).output

    def affected(self, *paths):
        return json.loads(self.run(*(paths or ("--base", "HEAD")), "--json"))

    def dependencies(self, suite):
        project = open_project(None)
        return Analysis(project).target_dependencies(project.suites[suite])


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Checkout(tmp_path)
