"""The registry is consistent, and a new kind needs only its class and its line there."""

import json
import os
import shutil
from pathlib import Path

import pytest

import evalsieve
from evalsieve.checks.base import CodeCheck, CombinedCheck, LocalCheck
from evalsieve.checks.paid import ComparingCheck, ModelCheck
from evalsieve.checks.registry import KINDS, OPTIONS
from tests.support.projects import config

NEW_KIND = """
from evalsieve.checks.base import LocalCheck, Score
from evalsieve.schema import Text


class SignedBy(LocalCheck, frozen=True, tag="signed_by"):
    dash: str = "-"

    value_type = Text
    options = {"dash": Text}

    def score(self, answer):
        return Score(answer.text.endswith(self.dash + self.value), f"ends {answer.text[-4:]}")

    def requirement(self):
        return f"be signed by {self.value}"
"""


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_a_kind_is_complete(kind):
    assert issubclass(kind, LocalCheck | CodeCheck | ModelCheck | CombinedCheck | ComparingCheck)
    assert kind.kind_name() not in OPTIONS
    for option, value_type in kind.options.items():
        assert option in kind.__struct_fields__, "an option needs a field of the same name"
        assert value_type == OPTIONS[option], "kinds that share an option must give it the same type"


def test_a_new_kind_works_everywhere_once_it_is_registered(repo, server, tmp_path):
    copy = tmp_path / "copy" / "evalsieve"
    shutil.copytree(Path(evalsieve.__file__).parent, copy)
    (copy / "checks/kinds/signed.py").write_text(NEW_KIND)
    registry = copy / "checks/registry.py"
    source = registry.read_text().replace("    text.Equals,\n", "    text.Equals,\n    signed.SignedBy,\n")
    registry.write_text("from evalsieve.checks.kinds import signed\n" + source)

    def cli(*arguments):
        process = repo.spawn(*arguments, env={**os.environ, "PYTHONPATH": str(copy.parent)})
        return "".join(process.communicate())

    def run(check):
        case = {"id": "a", "input": "Hi", "vars": {"name": "Bob"}, "checks": [check]}
        settings = config(server, {"checks": [{"not": {"signed_by": "Ann"}}]})
        repo.write({"evalsieve.yaml": settings, "prompt.md": "Bye ~Ann", "cases.json": [case]})
        return cli("run", "--samples", 1, "--json", "result.json")

    assert '"signed_by"' in cli("schema", "cases")
    assert "Did you mean `signed_by`?" in run({"sined_by": "Bob"})
    assert "`dash` does not apply to `regex`" in run({"regex": "x", "dash": "~"})
    assert "must be signed by Bob" in run({"signed_by": "{{ name }}", "dash": "~"})
    (case,) = json.loads((repo.path / "result.json").read_text())["suites"][0]["cases"]
    assert case["head"]["records"][0]["checks"] == [
        {"name": "must not be signed by Ann", "passed": True},
        {"name": "must be signed by Bob", "passed": False, "reason": "ends ~Ann"},
    ]
