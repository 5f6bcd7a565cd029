"""Finds a repository's prompts by their names, and the syntax and variables that each needs."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from evalsieve.errors import EvalsieveError
from evalsieve.impact.cache import Cache
from evalsieve.impact.graph import Graph
from evalsieve.onboarding.init.code.javascript_prompts import javascript_prompts
from evalsieve.onboarding.init.code.prompt_names import MENTIONS_PROMPT
from evalsieve.onboarding.init.code.python_prompts import prompts_in
from evalsieve.onboarding.init.code.sources import SourceFiles
from evalsieve.project.cases import Case
from evalsieve.project.config import Config, SuiteConfig
from evalsieve.project.config_file import ConfigFile
from evalsieve.project.documents import read_text
from evalsieve.project.prompt_file import PromptFile
from evalsieve.project.prompt_formats import read_prompt
from evalsieve.project.prompts import Prompt
from evalsieve.project.renderer import strings
from evalsieve.project.revision import Revision, join
from evalsieve.project.templating.jinja import example_variables
from evalsieve.project.templating.placeholders import foreign_placeholders
from evalsieve.project.variables import EXAMPLE
from evalsieve.providers.config import Model

_CHATS = (".json", ".yaml", ".yml")
_TEXTS = (".md", ".txt", ".j2", ".jinja", ".jinja2", ".tmpl", ".prompt", ".prompty")
_PROMPT = re.compile(r"prompt(?!foo)|(^|/)system[^/]*$", re.IGNORECASE)
_NOT_A_PROMPT = re.compile(
    r"(^|/)(\.|readme|licen[cs]e|changelog|requirements|(docs?|tests?|node_modules|vendor|site-packages)/)",
    re.IGNORECASE,
)
_OWN_EXTENSIONS = (".prompt", ".prompty", ".prompt.yml", ".prompt.yaml")
_MAX_SAMPLES = 5
_QUESTIONS = ("input", "question")  # a case's input fills these

Setting = bool | Literal["format"]  # of `template`; False if the prompt does not render with example values
Variables = dict[str, Any]


class FoundPrompt(NamedTuple):
    path: str  # from the config's folder, with `:NAME` for a prompt in code
    variables: Variables  # for cases that have an `input` too
    template: Setting
    samples: Sequence[Variables] = ()  # each a whole case, if the prompt asks its own question
    file: PromptFile | None = None
    kind: str = "prompt"  # the suite's key


def find_prompts(
    revision: Revision, folder: str, sources: SourceFiles
) -> tuple[list[FoundPrompt], dict[str, str]]:
    """Returns the prompts under `folder`, without partials, and for each that no suite could send, why."""
    prefix = f"{folder}/" if folder else ""
    inside = [path.removeprefix(prefix) for path in revision.files if path.startswith(prefix)]
    project = ConfigFile(revision, join(folder, "evalsieve.yaml"), Config({}))
    files, refused = {}, {}
    for path in (prefix + path for path in inside if _may_be_prompt(path)):
        try:
            file = read_prompt(revision, path, path)
            if file.is_chat or file.messages[0]["content"].strip():
                files[path] = file
        except EvalsieveError as error:
            if path.lower().endswith(_TEXTS + _OWN_EXTENSIONS):  # a data file may be no prompt at all
                refused[path] = str(error)
    graph = Graph(revision, folder, Cache(None))
    parts = {path: file.uses or list(graph.walk_prompt(path).came_from)[1:] for path, file in files.items()}
    partials = {part for used in parts.values() for part in used}
    found = []
    for path in sorted(files.keys() - partials):
        try:
            syntaxes = _syntaxes(revision, path, files[path], parts[path])
            found.append(_first_that_renders(project, path.removeprefix(prefix), syntaxes))
        except EvalsieveError as error:
            refused[path] = str(error)
    found += (prompt for path, data in sources.python.items() for prompt in _in_module(project, path, data))
    exported, not_exported = javascript_prompts(sources.javascript)
    found += (FoundPrompt(path, _without_question(variables), True) for path, variables in exported.items())
    refused = {path.removeprefix(prefix): refused[path] for path in sorted(refused.keys() - partials)}
    return found, refused | not_exported


def _may_be_prompt(path: str) -> bool:
    if re.search(r"(^|/)_[^/]*\.prompt$", path):  # a partial
        return False
    if path.lower().endswith(_OWN_EXTENSIONS):  # GitHub's are often kept under .github/
        return not _NOT_A_PROMPT.search(re.sub(r"[^/]*$", "", path.removeprefix(".github/")))
    return bool(
        path.lower().endswith(_CHATS + _TEXTS) and _PROMPT.search(path) and not _NOT_A_PROMPT.search(path)
    )


def _in_module(project: ConfigFile, path: str, data: bytes) -> Iterator[FoundPrompt]:
    is_likely = "prompt" in path.lower() or MENTIONS_PROMPT.search(data)
    for name, variables, is_literal in prompts_in(data, path) if is_likely else ():
        if not is_literal:
            yield FoundPrompt(f"{path}:{name}", _without_question(variables), True)
            continue
        with suppress(EvalsieveError):
            yield _first_that_renders(project, f"{path}:{name}", [([variables], True), ([{}], False)])


def _syntaxes(
    revision: Revision, path: str, file: PromptFile, includes: list[str]
) -> Iterator[tuple[list[Variables], Setting]]:
    """Yields example variables and a `template` setting for each syntax that the file may have, likeliest first."""
    if file.render:
        yield file.samples, True
        return
    texts = list(strings(file.messages))
    written = [each for text in texts for each in foreign_placeholders(text, path, "none")]
    as_jinja, as_format = (
        {each.name: EXAMPLE for each in written if each.filled_by == syntax} for syntax in ("jinja", "format")
    )
    if file.syntax:
        rows = ({name: row.get(name, EXAMPLE) for name in as_jinja} for row in file.samples[:_MAX_SAMPLES])
        yield list(rows) or [as_jinja], True
        return
    if as_format and not as_jinja and "{%" not in "".join(texts):
        yield [as_format], "format"
    with suppress(EvalsieveError):
        yield [example_variables([*texts, *(read_text(revision, part, path) for part in includes)])], True
    yield [{}], False


def _first_that_renders(
    project: ConfigFile, path: str, syntaxes: Iterable[tuple[list[Variables], Setting]]
) -> FoundPrompt:
    """Returns the prompt in the first syntax that renders. If none does, raises the first error."""
    errors = []
    for samples, template in syntaxes:
        try:
            prompt = Prompt(project, SuiteConfig(prompt=path, template=template, cases=[]), path)
            prompt.with_params(Model("openai", EXAMPLE))
            found = FoundPrompt(path, _without_question(samples[0]), template, file=prompt.file)
            if _asks_its_own_question(prompt, samples):
                return found._replace(samples=samples)
            prompt.messages(Case(EXAMPLE, EXAMPLE, vars=found.variables, file=path))
            return found
        except EvalsieveError as error:
            errors.append(error)
    raise errors[0]


def _asks_its_own_question(prompt: Prompt, samples: list[Variables]) -> bool:
    """Whether the file's samples end in a user message, so that a case needs no `input`."""
    if not prompt.file.is_chat or any(samples[0].get(name) == EXAMPLE for name in _QUESTIONS):
        return False
    try:
        return all(prompt.messages(Case("", "", vars=each))[-1]["role"] == "user" for each in samples)
    except EvalsieveError:
        return False


def _without_question(variables: Variables) -> Variables:
    return {name: value for name, value in variables.items() if name not in _QUESTIONS}
