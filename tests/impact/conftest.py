import json

import pytest
from click.testing import CliRunner

from evalsieve.cli.affected import command
from evalsieve.impact.analysis import Analysis
from evalsieve.project.project import open_project
from tests.support.repo import Repo


class Checkout(Repo):
    """A repository in the current directory, with shortcuts for `evalsieve affected`."""

    def configure(self, folder=".", **suites):
        config = {
            "models": {"chat": {"provider": "openai", "model": "m", "base_url": "http://127.0.0.1:9/v1"}},
            "suites": {name: {"cases": "cases.json"} | suite for name, suite in suites.items()},
        }
        cases = [{"id": "one", "input": "Hello", "mustMention": "hi"}]
        self.write(
            {f"{folder}/evalsieve.yaml": json.dumps(config), f"{folder}/cases.json": json.dumps(cases)}
        )

    def output(self, *arguments):
        return CliRunner().invoke(command, arguments, catch_exceptions=False, standalone_mode=False).output

    def affected(self, *paths):
        return json.loads(self.output(*(paths or ("--base", "HEAD")), "--json"))

    def dependencies(self, suite):
        project = open_project(None)
        return Analysis(project).target_dependencies(project.suites[suite])


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Checkout(tmp_path)
