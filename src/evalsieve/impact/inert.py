"""Files that a target is taken not to read, unless analysis or a trace shows that it does."""

import re

from evalsieve.impact.environment import is_manifest
from evalsieve.impact.languages.registry import LANGUAGES, is_code
from evalsieve.project.project import CONFIG_NAMES

_ABOUT_THE_REPOSITORY = re.compile(
    r"""( (^|/)(readme|changelog|licen[cs]e|contributing|code_of_conduct|codeowners)([._-][\w-]+(?=\.))?
        | ^(changes|history|notice|security|licen[cs]e-\w+)
        )(\.(mdx?|markdown|rst|txt|adoc))?$""",
    re.IGNORECASE | re.VERBOSE,
)
_TOOL_SETTINGS = r"""(^|/)\.(changeset|circleci|devcontainer|husky|idea|vscode)/
    | (^|/)\.git(hub|ea|lab)/(?!prompts/|instructions/|skills/|agents/)
    | (^|/)( \.[^/]+ | (docker|container|make|just|jenkins|proc)file | dockerfile\.\w+
           | ((docker-)?compose(\.\w+)?|mkdocs|codecov|taskfile)\.ya?ml | renovate\.json5?
           | (tox|pytest|mypy)\.ini | ruff\.toml )$"""
_DOCS = r"(^|/)(docs?|documentation)/"
_FOR_DEVELOPERS = re.compile(
    rf"""{_TOOL_SETTINGS}
    | {_DOCS}
    | (^|/)(tests?|__tests__)/
    | (^|/)(test_[^/]*|[^/]*\.(test|spec)\.\w+)$
    | \.(png|jpe?g|gif|svg|ico|css)$""",
    re.IGNORECASE | re.VERBOSE,
)
_PROMPT_FOLDER = re.compile(r"(^|/)(prompts?|skills|instructions|knowledge)/", re.IGNORECASE)
_TOP_LEVEL_PROSE = re.compile(r"[^/]+\.(md|rst)")
_FOR_A_MODEL = re.compile(
    "prompt|agent|claude|gemini|system|instruction|skill|rule|persona|polic", re.IGNORECASE
)


def is_about_the_repository(path: str) -> bool:
    """Whether a file is a README, a changelog, a licence or the like."""
    return bool(_ABOUT_THE_REPOSITORY.search(path))


def is_inert(path: str) -> bool:
    """Whether a file is documentation, a test, a manifest, or a setting of a development tool."""
    if is_about_the_repository(path) or path.endswith(CONFIG_NAMES):
        return True
    if _TOP_LEVEL_PROSE.fullmatch(path):
        return not _FOR_A_MODEL.search(path)
    if folder := _PROMPT_FOLDER.search(path):  # a prompt may have any name, such as `test_writer.md`
        return bool(_FOR_DEVELOPERS.search(path[: folder.end()]))
    if _FOR_DEVELOPERS.search(path) or is_manifest(path):
        return True
    return any(language.is_test(path) for language in LANGUAGES)


def is_for_tools(path: str) -> bool:
    """Whether a file is a test's code or a development tool's settings. Documents and fixtures are not."""
    is_setting = re.search(_TOOL_SETTINGS, path, _FOR_DEVELOPERS.flags) and not path.endswith(".md")
    is_test = is_code(path) and not re.search(_DOCS, path, re.IGNORECASE)
    return bool(is_setting or is_test) and is_inert(path)
