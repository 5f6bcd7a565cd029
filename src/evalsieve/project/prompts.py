"""Builds the messages and tools that a prompt suite sends to its model."""

from typing import Any

from evalsieve.errors import InputError
from evalsieve.project.cases import Case, Message
from evalsieve.project.config import SuiteConfig
from evalsieve.project.config_file import ConfigFile
from evalsieve.project.documents import parse_document, read_document, read_text
from evalsieve.schema import as_list
from evalsieve.spelling import suggest

_ROLES = ("system", "developer", "user", "assistant", "tool")


class Prompt:
    """A suite's prompt file and tools. A JSON or YAML file lists messages; any other is the system prompt."""

    def __init__(self, config_file: ConfigFile, config: SuiteConfig, where: str) -> None:
        assert config.prompt
        self.path = config_file.locate(config.prompt)
        self.tools = _read_tools(config_file, config, f"{where}.tools")  # each has a name and parameters
        self._renderer = config_file.renderer if config.template else None
        self._is_chat = self.path.lower().endswith((".json", ".yaml", ".yml"))
        self._constant: list[Message] | None = None  # the rendered messages, if they use no variable
        text = read_text(config_file.revision, self.path, f"{where}.prompt")
        if self._is_chat:
            self._source = parse_document(text, self.path)
            check_messages(self._source, self.path)
        else:
            self._source = [
                {"role": "system", "content": text.removesuffix("\n") if config.template else text}
            ]

    def messages(self, case: Case) -> list[Message]:
        """Returns the messages for a case. Its input comes last, unless the listed messages use `{{ input }}`."""
        used: set[str] = set()
        messages = self._constant if self._constant is not None else self._render(case, used)
        if case.input and not (self._is_chat and "input" in used):
            messages = messages + (
                [{"role": "user", "content": case.input}] if isinstance(case.input, str) else case.input
            )
        if all(message["role"] in ("system", "developer") for message in messages):
            raise InputError(f"{case.place}: nothing is asked of the model. Give the case an `input`.")
        return messages

    def _render(self, case: Case, used: set[str]) -> list[Message]:
        """Renders the prompt for a case, and adds the variables that it read to `used`."""
        messages: list[Message] = self._source
        if self._renderer:
            try:
                messages = self._renderer.fill(messages, self.path, {"input": case.input, **case.vars}, used)
            except InputError as error:
                raise InputError(f"{error} ({case.place})") from None
        if not self._is_chat and not messages[0]["content"].strip():
            messages = []  # some APIs refuse an empty system message
        if not used:
            self._constant = messages
        return messages


def check_messages(messages: Any, where: str) -> None:
    """Raises InputError unless `messages` is a list of well-formed chat messages."""
    if not isinstance(messages, list) or not messages:
        raise InputError(f"{where}: expected a list of messages, each with a `role` and a `content`.")
    for number, message in enumerate(messages, 1):
        if (
            not isinstance(message, dict)
            or "role" not in message
            or not message.keys() & {"content", "tool_calls"}
        ):
            raise InputError(f"{where}: message {number} needs a `role` and a `content`.")
        if not _is_well_formed(message):
            raise InputError(
                f"{where}: message {number} needs text or a list of typed parts as its `content`. "
                "Only an assistant's may have `tool_calls` instead, each with a `function`."
            )
        if message["role"] not in _ROLES:
            role = str(message["role"])
            raise InputError(
                f"{where}: message {number} has the unknown role `{role}`. {suggest(role, _ROLES)}"
            )


def _is_well_formed(message: Message) -> bool:
    content, calls = message.get("content"), message.get("tool_calls") or []
    if not isinstance(calls, list) or not all(
        isinstance(c, dict) and isinstance(c.get("function"), dict) for c in calls
    ):
        return False
    if isinstance(content, list):
        return all(isinstance(part, dict) for part in content)
    return isinstance(content, str) or (content is None and bool(calls) and message["role"] == "assistant")


def _read_tools(config_file: ConfigFile, config: SuiteConfig, where: str) -> list[dict[str, Any]]:
    tools: dict[str, dict[str, Any]] = {}
    for path in config_file.expand(config.tools, where):
        for written in as_list(read_document(config_file.revision, path, where)):
            tool = _as_tool(written, path)
            if tools.setdefault(tool["name"], tool) is not tool:
                raise InputError(f"{path}: the tool `{tool['name']}` is defined twice. Keep one.")
    return list(tools.values())


def _as_tool(written: Any, path: str) -> dict[str, Any]:
    """Normalises a tool in OpenAI's or Anthropic's format, or a bare JSON Schema, named after its file."""
    if not isinstance(written, dict):
        raise InputError(f"{path}: expected a tool, with a `name`, a `description` and `parameters`.")
    tool = dict(written.get("function", written))
    if "name" not in tool:
        if tool.get("type") != "object":
            raise InputError(f"{path}: a tool needs a `name`, or must be a JSON Schema of `type: object`.")
        *_, folder, file = f"/{path}".split("/")
        stem = file.partition(".")[0]
        described = {"description": tool["description"]} if "description" in tool else {}
        return {"name": folder if stem == "schema" and folder else stem, **described, "parameters": tool}
    tool.pop("type", None)
    tool.setdefault("parameters", tool.pop("input_schema", {"type": "object", "properties": {}}))
    return tool
