"""Which installed packages an edit to a manifest or lock file can affect."""

import json
from contextlib import closing

import pytest

from evalsieve.impact.packages import changed_packages
from evalsieve.project.revision import Commit, WorkingTree

PYPROJECT = """
[project]
name = "app"
version = "0.1"
requires-python = ">=3.11"
dependencies = ["openai>=1.0", "Foo_Bar[x]==2"]
[dependency-groups]
dev = ["pytest", {include-group = "lint"}]
[tool.uv.sources]
core = {git = "https://example.com/core", rev = "aaa"}
[tool.poetry.dependencies]
python = "^3.10"
[tool.poetry.group.docs.dependencies]
MkDocs = "^1.5"
[tool.ruff]
line-length = 100
"""
TOML_LOCK = """
requires-python = ">=3.11"
[[package]]
name = "app"
version = "0.1"
source = {editable = "."}
[[package]]
name = "openai"
version = "1.0"
source = {registry = "https://one.example.com"}
wheels = [{hash = "sha256:aa"}]
[[package]]
name = "vendored"
version = "3"
source = {path = "vendored-3-py3-none-any.whl"}
wheels = [{hash = "sha256:bb"}]
"""
POETRY_LOCK = """
[[package]]
name = "OpenAI"
version = "1.0"
[metadata]
python-versions = "^3.11"
content-hash = "aa"
"""
PIPFILE_LOCK = '{"_meta": {"hash": "aa", "requires": {"python_version": "3.11"}}, "default": {"openai": {"version": "==1.0"}}}'  # noqa: E501
PACKAGE = json.dumps(
    {
        "version": "0.1",
        "type": "module",
        "engines": {"node": "20"},
        "dependencies": {"@ai-sdk/openai": "^1.0", "old": "npm:zod@3.1"},
        "overrides": {"ai": {"nanoid": "4.0"}},
        "resolutions": {"**/@types/node": "5.0"},
        "pnpm": {"overrides": {"ai@>2>@scope/ms@<3": "6.0"}},
    }
)
YARN = """# yarn lockfile v1

"@ai-sdk/openai@^1", "@ai-sdk/openai@^1.0":
  version "1.0.0"

zod@^3:
  version "3.0.0"
"""
PNPM = """
lockfileVersion: '9.0'
settings: {autoInstallPeers: true}
importers:
  .: {}
  apps/bot:
    dependencies:
      ai: {specifier: ^1, version: 1.0.0(zod@3.0.0)}
      words: {specifier: 'workspace:*', version: 'link:../../packages/words'}
  apps/web:
    dependencies:
      zod: {specifier: ^4, version: 4.0.0}
  packages/words:
    dependencies:
      ms: {specifier: ^2, version: 2.0.0}
packages:
  ai@1.0.0: {resolution: {integrity: a}}
  ms@2.0.0: {resolution: {integrity: b}}
  zod@3.0.0: {resolution: {integrity: c}}
  zod@4.0.0: {resolution: {integrity: d}}
  react@19.0.0: {resolution: {integrity: e}}
snapshots:
  ai@1.0.0(zod@3.0.0): {dependencies: {zod: 3.0.0}}
  ms@2.0.0: {}
  zod@3.0.0: {}
  zod@4.0.0: {}
"""
PNPM_6 = """
lockfileVersion: '6.0'
dependencies:
  '@ai-sdk/openai': {specifier: ^1, version: 1.0.0}
packages:
  /@ai-sdk/openai@1.0.0: {resolution: {integrity: a}}
"""
NPM = json.dumps(
    {
        "packages": {
            "": {"version": "0.1"},
            "apps/bot": {"dependencies": {"ai": "^1", "words": "*"}},
            "apps/web": {"dependencies": {"zod": "^4", "react": "^19"}},
            "packages/words": {"dependencies": {"ms": "^2"}},
            "node_modules/words": {"link": True, "resolved": "packages/words"},
            "node_modules/ai": {"version": "1.0.0", "dependencies": {"zod": "^3"}},
            "node_modules/ms": {"version": "2.0.0"},
            "node_modules/react": {"version": "19.0.0"},
            "node_modules/zod": {"version": "3.0.0"},
            "apps/web/node_modules/zod": {"version": "4.0.0"},
        }
    }
)
HASHED = "openai==1.0 \\\n  --hash=sha256:aa\n  # via app\n"


def changes(checkout, before, after, also=(), **options):
    commit = checkout.commit(before)
    checkout.write(after)
    with closing(Commit(checkout.path, commit)) as base:
        found = changed_packages(base, WorkingTree(checkout.path), {*before, *after, *also}, **options)
    return found if found is None else " ".join(sorted(found))


@pytest.mark.parametrize(
    ("path", "text", "old", "new", "expected"),
    [
        ("requirements.txt", "openai==1.0\nFoo_Bar", "Foo_Bar", "foo.bar # the same", ""),
        ("requirements.txt", "openai==1.0", "1.0", "1.0\nruff", "python:ruff"),
        ("requirements.txt", "openai==1.0\nFoo_Bar", "\nFoo_Bar", "", "python:foo-bar"),
        ("requirements.lock", HASHED, "1.0", "1.1", "python:openai"),
        ("requirements.txt", HASHED, "aa", "bb", ""),
        ("requirements.txt", "a @ git+https://example.com/a@v1", "v1", "v2", "python:a"),
        ("requirements.txt", "-e git+https://example.com/a@v1#egg=A", "v1", "v2", "python:a"),
        ("requirements.txt", "./wheels/my_lib-1-py3-none-any.whl", "-1-", "-2-", "python:my-lib"),
        ("requirements.txt", "lib-1.tar.gz", "1", "2", None),
        ("requirements.txt", "-e ./one", "one", "two", None),
        ("requirements.txt", "openai", "openai", "--pre\nopenai", None),
        ("requirements.txt", "-c one.txt\nopenai", "-c one.txt", "", None),
        ("constraints.txt", "httpx<1", "<1", "<2", "python:httpx"),
        ("pyproject.toml", PYPROJECT, "100", "120", ""),
        ("pyproject.toml", PYPROJECT, "[x]", "[y]", "python:foo-bar"),
        ("pyproject.toml", PYPROJECT, '"pytest"', '"pytest", "ruff"', "python:ruff"),
        ("pyproject.toml", PYPROJECT, "aaa", "bbb", "python:core"),
        ("pyproject.toml", PYPROJECT, "^1.5", "^1.6", "python:mkdocs"),
        ("pyproject.toml", PYPROJECT, "^3.10", "^3.12", None),
        ("pyproject.toml", PYPROJECT, ">=3.11", ">=3.12", ""),
        ("pyproject.toml", PYPROJECT, "[project]", "[project", None),
        ("uv.lock", TOML_LOCK, '"0.1"', '"0.2"', ""),
        ("uv.lock", TOML_LOCK, '"1.0"', '"1.1"', "python:openai"),
        ("uv.lock", TOML_LOCK, "one.", "two.", "python:openai"),
        ("uv.lock", TOML_LOCK, ":bb", ":cc", "python:vendored"),
        ("uv.lock", TOML_LOCK, "3.11", "3.12", ""),
        ("poetry.lock", POETRY_LOCK, "aa", "bb", ""),
        ("poetry.lock", POETRY_LOCK, "1.0", "1.1", "python:openai"),
        ("pdm.lock", POETRY_LOCK, "1.0", "1.1", "python:openai"),
        ("Pipfile", '[packages]\nopenai = "*"', "*", "==1", "python:openai"),
        ("Pipfile.lock", PIPFILE_LOCK, "1.0", "1.1", "python:openai"),
        ("Pipfile.lock", PIPFILE_LOCK, "3.11", "3.12", None),
        (".python-version", "3.11", "11", "12", None),
        ("setup.py", "setup(install_requires=['a'])", "'a'", "'b'", None),
        ("go.mod", "require a v1", "v1", "v2", None),
        ("package.json", PACKAGE, "0.1", "0.2", ""),
        ("package.json", PACKAGE, "^1.0", "^2.0", "node:@ai-sdk/openai"),
        ("package.json", PACKAGE, "3.1", "3.2", "node:old node:zod"),
        ("package.json", PACKAGE, "4.0", "4.1", "node:ai node:nanoid"),
        ("package.json", PACKAGE, "5.0", "5.1", "node:@types/node"),
        ("package.json", PACKAGE, "6.0", "6.1", "node:@scope/ms"),
        ("package.json", PACKAGE, '"20"', '"22"', ""),
        ("package.json", PACKAGE, "module", "commonjs", None),
        ("yarn.lock", YARN, "1.0.0", "1.1.0", "node:@ai-sdk/openai"),
        ("yarn.lock", YARN, "zod@^3:", "<<<<<<< HEAD", None),
        ("pnpm-lock.yaml", PNPM_6, "1.0.0", "1.1.0", "node:@ai-sdk/openai"),
        ("pnpm-lock.yaml", PNPM, "4.0.0", "4.1.0", "node:zod"),
        ("pnpm-lock.yaml", PNPM, "true", "false", None),
        ("pnpm-lock.yaml", PNPM, "ms@2.0.0: {}", "ms@2.0.0: {", None),
        ("pnpm-workspace.yaml", "catalog: {zod: ^3}\npackages: [a]", "^3", "^4", "node:zod"),
        ("package-lock.json", NPM, "4.0.0", "4.1.0", "node:zod"),
        ("package-lock.json", NPM, '"0.1"', '"0.2"', ""),
        ("patches/@ai-sdk+openai+1.0.0.patch", "one", "one", "two", "node:@ai-sdk/openai"),
        ("patches/@ai-sdk__openai@1.0.0.patch", "one", "one", "two", "node:@ai-sdk/openai"),
        ("patches/fix.patch", "one", "one", "two", None),
        (".npmrc", "node-linker=hoisted", "hoisted", "isolated", None),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_edit_names_its_packages(checkout, path, text, old, new, expected):
    assert old in text
    assert changes(checkout, {path: text}, {path: text.replace(old, new)}) == expected


@pytest.mark.parametrize(
    ("path", "text"), [("pnpm-lock.yaml", PNPM), ("package-lock.json", NPM)], ids=["pnpm", "npm"]
)
@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [("4.0.0", "4.1.0", ""), ("3.0.0", "3.1.0", "node:zod"), ("2.0.0", "2.1.0", "node:ms")],
    ids=["another app's version", "a dependency's dependency", "through a workspace package"],
)
def test_a_workspace_member_counts_only_the_versions_that_it_gets(checkout, path, text, old, new, expected):
    own = ["package.json", "apps/bot/package.json"]
    assert changes(checkout, {path: text}, {path: text.replace(old, new)}, own) == expected


def test_another_apps_new_package_is_the_only_one_named(checkout):
    added = (
        PNPM.replace("      zod: {sp", "      react: {version: 19.0.0}\n      zod: {sp")
        + "  react@19.0.0: {}"
    )
    found = changes(checkout, {"pnpm-lock.yaml": PNPM}, {"pnpm-lock.yaml": added}, ["apps/bot/package.json"])
    assert found == "node:react"


def test_a_dependency_that_moves_to_a_version_already_locked_counts(checkout):
    moved = PNPM.replace("{zod: 3.0.0}", "{zod: 4.0.0}")
    assert changes(checkout, {"pnpm-lock.yaml": PNPM}, {"pnpm-lock.yaml": moved}) == "node:zod"


def test_a_new_file_names_only_what_it_adds(checkout):
    added = {"requirements-dev.txt": "-r requirements.txt\nruff"}
    assert changes(checkout, {"requirements.txt": "openai"}, added) == "python:ruff"


def test_a_package_brings_those_that_it_constrains_unless_they_are_pinned(checkout):
    installed = {"python:kit": ["python:kit-core", "python:httpx"], "python:kit-core": ["python:jiter"]}
    before, after = ({"requirements.txt": f"kit=={version}\nhttpx==1"} for version in (1, 2))
    found = changes(checkout, before, after, constrained_by=lambda name: installed.get(name, ()))
    assert found == "python:jiter python:kit python:kit-core"
