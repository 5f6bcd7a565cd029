"""Finds the environment variables that a project's code needs: from its lookups, its SDKs and `.env.example`."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from evalsieve.impact.index import ancestors
from evalsieve.impact.mentions import mentioned_variables
from evalsieve.onboarding.needs.code import Code, imports_of, package_names
from evalsieve.onboarding.needs.sdk_keys import sdk_key
from evalsieve.onboarding.stack import GATEWAY_KEY, find_stack
from evalsieve.project.project import Project
from evalsieve.project.revision import Revision
from evalsieve.providers.registry import PROVIDERS
from evalsieve.sampling.keys import dotenv_variables
from evalsieve.secret_values import is_secret_name, is_template
from evalsieve.targets.code.env_files import is_env_example, parse_env_file
from evalsieve.targets.code.environment import SELECTS_ENDPOINT

_SET_BY_THE_JOB = re.compile(
    r"(GITHUB|GITEA|GITLAB|RUNNER|CI|EVALSIEVE|NODE|PYTHON|PIP|UV|NPM_CONFIG)_.*|PYTHON\w*"
    r"|CI|PATH|PWD|HOME|USER|SHELL|LANG|TERM|TMPDIR|VIRTUAL_ENV"
)
_HOLDS_A_LOGIN = re.compile(r"(DATABASE|DB|POSTGRES\w*|MYSQL|REDIS|MONGO\w*|AMQP)_UR[LI]$|CONNECTION_STRING$")
_PLACEHOLDER = re.compile(r"your|example|change.?me|xxx|\.\.\.|<|localhost|127\.0\.0\.1", re.IGNORECASE)
_PLAIN_VALUE = re.compile(r"[\w.,:/@=+ -]+")
_UNPACKED = re.compile(r"\{([^{}]*)\}\s*=\s*process\.env\b")
_GIVES_A_KEY = re.compile(r"\bapi_?key\s*[=:,}]", re.IGNORECASE)
# The other services take no key, or usually sign in without one.
_TAKE_A_KEY = ("openai", "anthropic", "openrouter", "azure", "gemini")
_KEY_OF = {name: PROVIDERS[name].default_key_variable for name in _TAKE_A_KEY} | {"gateway": GATEWAY_KEY}
_REGISTRY_SETTINGS = (".npmrc", ".yarnrc.yml", "bunfig.toml", "requirements.txt", "Pipfile")
_FEW_FILES = 20

Examples = dict[str, tuple[str, str]]  # the file and the value, by name


class Variable(NamedTuple):
    name: str
    why: str  # such as "app/llm.py reads it"
    is_secret: bool = True
    is_required: bool = False  # the code crashes without it
    is_optional: bool = False  # the code has a default
    is_model_key: bool = False
    example: str = ""  # a setting's value in the example env file, unless that is a placeholder


def code_variables(project: Project, code: list[Code]) -> list[Variable]:
    """Returns the variables that the code needs, without those that `env` or a committed `.env` sets."""
    committed = {name for name in dotenv_variables(project, {}, in_git=True) if not is_secret_name(name)}
    found: dict[str, Variable] = {}
    for each in code:
        for variable in _of_code(project, each):
            is_set = variable.name in committed or variable.name in each.suite.config.env
            if not is_set and not _SET_BY_THE_JOB.fullmatch(variable.name):
                known = found.get(variable.name, variable)
                best = max(known, variable, key=lambda one: (one.is_required, not one.is_optional))
                found[variable.name] = best._replace(is_model_key=known.is_model_key or variable.is_model_key)
    return [found[name] for name in sorted(found)]


def registry_secrets(revision: Revision, manifests: list[str]) -> list[str]:
    """Returns the variables with which the package managers sign in to a private registry."""
    files = (
        posixpath.join(posixpath.dirname(path), name) for path in manifests for name in _REGISTRY_SETTINGS
    )
    names = {name for path in files for name in re.findall(r"(?m)^[^#;\n]*\$\{(\w+)", revision.source(path))}
    return sorted(name for name in names if is_secret_name(name) and not name.startswith("GITHUB_"))


def _of_code(project: Project, code: Code) -> list[Variable]:
    revision = project.revision
    examples = _examples(revision, [code.entry, project.path])
    found: list[Variable] = []
    for path in code.files:
        text = revision.source(path)
        variables = list(_of_file(path, text, examples))
        is_far = len(code.files) > _FEW_FILES and path != code.entry
        found += _if_likely(variables, text, examples) if is_far else variables
    imported = " ".join(imports_of(revision, code)).upper()
    for name, (path, _) in examples.items():  # a library may read it, as one for Tavily reads TAVILY_API_KEY
        vendor = name.partition("_")[0]
        is_used = len(vendor) > 3 and vendor in imported and all(each.name != name for each in found)
        if is_used and (_is_secret(name) or SELECTS_ENDPOINT.search(name)):
            found.append(_variable(name, f"{path} lists it", examples)._replace(is_optional=True))
    if code.is_target and not any(each.is_model_key for each in found):  # as through LiteLLM or a gateway
        service = find_stack(revision, project.folder).service
        if (key := _KEY_OF.get(str(service))) and not any(_names_a_model_key(each.name) for each in found):
            found.append(Variable(key, "its model seems to need it"))
    return found


def _if_likely(variables: list[Variable], text: str, examples: Examples) -> Iterator[Variable]:
    """Filters the variables of a large program by its example env file, since much of its code never runs."""
    for variable in variables:
        if re.search(rf"(?m)^\S.*\b{variable.name}\b", text) and not variable.is_optional:  # read on import
            yield variable
        elif variable.name in examples or (not examples and variable.is_model_key):
            yield variable._replace(is_required=False)
        elif not examples:
            yield variable._replace(is_required=False, is_optional=True)


def _of_file(path: str, text: str, examples: Examples) -> Iterator[Variable]:
    text = re.sub(r"(?m)^[ \t]*(#|//).*", "", text)
    # Only a settings class reads a variable by a lower-case name.
    known = examples if "BaseSettings" in text else [name for name in examples if name in text]
    unpacked = (
        name for names in _UNPACKED.findall(text) for name in re.findall(r"\b[A-Z][A-Z0-9_]+\b", names)
    )
    read = {*mentioned_variables(text, known), *unpacked}
    for name in read:
        variable = _variable(name, f"{path} reads it", examples)._replace(
            is_required=_is_required(name, text), is_optional=_has_default(name, text)
        )
        is_setting = not variable.is_optional and (name in examples or SELECTS_ENDPOINT.search(name))
        if variable.is_secret or variable.is_required or is_setting:
            yield variable
    gives_own_key = bool(_GIVES_A_KEY.search(text)) and any(map(is_secret_name, read))
    for package in package_names(path, text):
        if (key := sdk_key(package, text)) and (key in read or not gives_own_key):
            yield Variable(key, f"{path} imports {package}", is_model_key=True)


def _variable(name: str, why: str, examples: Examples) -> Variable:
    value = examples.get(name, ("", ""))[1]
    is_secret = _is_secret(name) or bool(re.search(r"://[^/]*@", value))
    is_real = _PLAIN_VALUE.fullmatch(value) and not (_PLACEHOLDER.search(value) or is_template(value))
    return Variable(name, why, is_secret, example=value if is_real and not is_secret else "")


def _is_secret(name: str) -> bool:
    return is_secret_name(name) or bool(_HOLDS_A_LOGIN.search(name))


def _names_a_model_key(name: str) -> bool:
    return is_secret_name(name) and bool(re.search("OPENAI|ANTHROPIC|OPENROUTER|GEMINI|GOOGLE|LLM|AI_", name))


def _is_required(name: str, text: str) -> bool:
    """Whether Python subscripts the environment, and nowhere tests or sets the variable."""
    quoted = rf"""["']{name}["']"""
    is_guarded = re.search(rf"{quoted}\s+(not\s+)?in\b|\(\s*{quoted}|\[{quoted}\]\s*=(?!=)|KeyError", text)
    return bool(re.search(rf"environ\[{quoted}\]", text)) and not is_guarded


def _has_default(name: str, text: str) -> bool:
    lookup = rf"""{name}["']?(\s*,(?=\s*(default\s*=\s*)?["'\d])|[)\]]*\s*(or\b|\?\?|\|\|))"""
    field = rf"(?im)^\s+{name}\s*:[^=\n]+=(?!\s*Field\((\.\.\.|alias|description|env))"
    return bool(re.search(rf"(environ|getenv|env)\S*\s*{lookup}", text) or re.search(field, text))


def _examples(revision: Revision, paths: list[str]) -> Examples:
    """Returns the variables of the example env files beside or above `paths`."""
    folders = {folder for path in paths for folder in ancestors(path)}
    files = (path for path in revision.files if posixpath.dirname(path) in folders and is_env_example(path))
    return {
        name: (path, value)
        for path in sorted(files, key=lambda path: path.count("/"))
        for name, value in parse_env_file(revision.read(path) or b"", {}).items()
        if re.fullmatch(r"[A-Z][A-Z0-9_]*", name)
    }
