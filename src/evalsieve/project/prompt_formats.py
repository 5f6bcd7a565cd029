"""The formats of prompt files: how each is recognised, and how it is read if it can be."""

import re
from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple

from evalsieve.errors import InputError
from evalsieve.project.config_file import ConfigFile
from evalsieve.project.documents import parse_document, read_text
from evalsieve.project.messages import check_messages
from evalsieve.project.prompt_file import PromptFile, Source
from evalsieve.project.revision import Revision
from evalsieve.schema import is_javascript


class Format(NamedTuple):
    description: str
    file_name: str  # a pattern for the end of the path
    content: str = ""  # a pattern that the text must match too
    read: Callable[[Source], PromptFile] | None = None  # None: it is refused


def _reader(name: str) -> Callable[[Source], PromptFile]:
    """Returns the `read` of a module in `formats`, which is imported only for a file of that format."""
    return lambda source: import_module(f"evalsieve.project.formats.{name}").read(source)


def _read_messages(source: Source) -> PromptFile:
    messages = parse_document(source.text, source.path)
    check_messages(messages, source.path)
    return PromptFile(messages, is_chat=True)


def _read_system_prompt(source: Source) -> PromptFile:
    return PromptFile([{"role": "system", "content": source.text}], is_chat=False)


def _has_key(keys: str) -> str:
    """Returns a pattern for a JSON or YAML mapping, not a list of messages, that has one of these keys."""
    return rf'\A\s*\{{(?s:.*)"(?:{keys})"\s*:|^(?:{keys}):'


_DATA = r"\.(?:json|ya?ml)"
_CODE = r"\.(?:py|ipynb|[cm]?[jt]s|[jt]sx|go|rb|java|kt|cs|rs|php|swift|scala|exs?|dart|sh)(?::[\w.]+)?"
_ROLE = r"(?i:system|developer|user|assistant)"
_ROLE_LINE = rf"[ \t]*#?[ \t]*{_ROLE}(?:\[.*\])?:[ \t]*$"
_FRONT_MATTER = r"\A\s*(?:---|\+\+\+)[ \t]*\n"
_IN_FRONT_MATTER = _FRONT_MATTER + r"(?:(?!---|\+\+\+).*\n)*?"
_SETTING = r"(?:model|provider|inputs?|config|temperature|max_?[tT]okens|tools|parameters)[ \t]*[:=]"
# A `.prompt` file with neither front matter nor Handlebars of its own is text.
_DOTPROMPT = r"\A(?:(?:#.*|[ \t\r]*)\n)*?---\s*$|"
_DOTPROMPT += r"\{\{~?(?:\s*(?:[#>!@]|(?:role|media|json|section) +[\w\"']|history\}\}))"

# The first that matches applies.
FORMATS = (
    Format("a GitHub prompt", r"\.prompt\.ya?ml", _has_key("messages"), _reader("github")),
    Format("a Semantic Kernel prompt", _DATA, _has_key("execution_settings")),
    Format("a LangChain prompt", _DATA, _has_key("_type|lc")),
    Format("a LangChain or Semantic Kernel prompt", _DATA, _has_key("template|input_variables")),
    Format("a list of messages", _DATA, read=_read_messages),
    Format("source code", _CODE),
    Format("a Prompty file", r"\.prompty", read=_reader("prompty")),
    Format("a Dotprompt file", r"\.prompt", _DOTPROMPT, _reader("dotprompt")),
    Format("a Semantic Kernel prompt", r"(?:^|/)skprompt\.txt"),
    Format("a BAML or POML file", r"\.(?:baml|poml)"),
    Format("a data file", rf"\.(?:toml|jsonl)|{_DATA}\.(?:j2|jinja2?)"),
    Format("a prompt with settings in its front matter", "", _IN_FRONT_MATTER + _SETTING),
    Format("a prompt with role markers", "", rf"{_FRONT_MATTER}(?s:.*?)^{_ROLE_LINE}|\A\s*^{_ROLE_LINE}"),
    Format("a prompt with role markers", "", rf"\A\s*<(?:message role=.|\|im_start\|>|\|){_ROLE}"),
    Format("text", "", read=_read_system_prompt),
)


def read_prompt(revision: Revision, path: str, named_by: str) -> PromptFile:
    """Reads a prompt file by its format. Raises InputError for a format that would not be sent as it should."""
    named = [each for each in FORMATS if re.search(f"(?:{each.file_name})$", path, re.IGNORECASE)]
    by_name_alone = not (named[0].content or named[0].read)  # `prompts.go:System` is no file to read
    text = "" if by_name_alone else read_text(revision, path, named_by)
    found = next(each for each in named if re.search(each.content, text, re.MULTILINE))
    if path.endswith(".py"):
        raise InputError(f"{named_by}: {path} is source code. Name its constant or function: `{path}:NAME`.")
    if not found.read:
        raise InputError(
            f"{path} is {found.description}, which evalsieve cannot render as your application does. "
            "Gate the code that loads it with a `python`, `javascript` or `command` target, or move the prompt "
            "to a text file or a YAML list of messages."
        )
    return found.read(Source(revision, path, text))


def code_reference(prompt: str) -> tuple[str, str] | None:
    """Returns the module or file and the name, if `prompt` is like `prompts.ts:system` or `app.prompts:build`."""
    if is_javascript(prompt):
        return prompt, "default"
    module, _, name = prompt.rpartition(":")
    is_module = re.fullmatch(r"\w+(\.\w+)*", module) and not re.search(f"{_CODE}$", module)
    return (module, name) if (is_module or _is_file(module)) and re.fullmatch(r"\w+(\.\w+)*", name) else None


def prompt_path(config_file: ConfigFile, prompt: str) -> str | None:
    """Returns the file that a suite's `prompt` names, or None for a module that only an import could find."""
    module, _ = code_reference(prompt) or (None, None)
    if module is None or _is_file(module):
        return config_file.locate(module or re.sub(r"(\.txt|\.jsonl)#\d+$", r"\1", prompt))
    return python_module_path(config_file, module)


def python_module_path(config_file: ConfigFile, module: str) -> str | None:
    """Returns the file of a module in the config's folder or its `src/`."""
    stem = module.replace(".", "/")
    paths = (
        config_file.locate(f"{root}{stem}{end}") for root in ("", "src/") for end in ("/__init__.py", ".py")
    )
    return next(filter(config_file.revision.exists, paths), None)


def _is_file(module: str) -> bool:
    return module.endswith(".py") or is_javascript(module)
