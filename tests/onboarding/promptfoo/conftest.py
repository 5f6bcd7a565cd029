import json

import pytest

from evalsieve.project.yaml_text import parse_yaml


class Importer:
    """Imports a config into a repository. By default it has one prompt, and the scripted model."""

    def __init__(self, repo, server):
        self.repo = repo
        self.provider = {"id": "openai:chat:m", "config": {"apiBaseUrl": server.url}}

    def __call__(self, *arguments, files=None, **keys):
        config = {"prompts": ["Ask {{q}}"], "providers": [self.provider], "tests": [self.test("a")], **keys}
        self.repo.write({"promptfooconfig.yaml": json.dumps(config, ensure_ascii=False), **(files or {})})
        return self.repo.cli("import", "promptfoo", *arguments)

    def test(self, q, *assertions, **keys):
        return {"vars": {"q": q}, "assert": list(assertions) or [{"type": "contains", "value": "ok"}], **keys}

    def read(self, path):
        return parse_yaml((self.repo.path / path).read_text(encoding="utf-8"), path)

    def files(self):
        found = (file for file in self.repo.path.rglob("*") if file.is_file() and ".git" not in file.parts)
        return {file.relative_to(self.repo.path).as_posix(): file.read_bytes() for file in found}


@pytest.fixture
def importing(repo, server):
    return Importer(repo, server)
