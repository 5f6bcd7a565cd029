"""Builds the messages, tools and tool results that a prompt suite sends to its model."""

from typing import TYPE_CHECKING, Any

from evalsieve.errors import InputError
from evalsieve.project.cases import Case, Filled, Message, with_default_vars
from evalsieve.project.cells import as_data
from evalsieve.project.config import SuiteConfig
from evalsieve.project.config_file import ConfigFile
from evalsieve.project.documents import read_text
from evalsieve.project.message_template import MessageTemplate
from evalsieve.project.prompt_file import PromptFile, Rendered
from evalsieve.project.prompt_formats import code_reference, prompt_path, read_prompt
from evalsieve.project.prompt_params import with_file_params
from evalsieve.project.recorded_calls import recorded_calls
from evalsieve.project.renderer import Usage
from evalsieve.project.tools import read_tools
from evalsieve.providers.config import Model
from evalsieve.schema import is_javascript
from evalsieve.spelling import letters

if TYPE_CHECKING:
    from evalsieve.project.formats.code_prompt import Evaluate

_NOT_EVALUATED = PromptFile([], is_chat=True)


class Prompt:
    """A suite's prompt file and tools."""

    def __init__(self, config_file: ConfigFile, config: SuiteConfig, where: str) -> None:
        written, key = (config.prompt, "prompt") if config.prompt else (config.input, "input")
        assert written
        self.path = prompt_path(config_file, written) or written
        self.reference = code_reference(written)  # the module and the name, for a prompt in code
        self._config_file, self._template = config_file, config.template
        self._results = config.tool_results if isinstance(config.tool_results, dict) else {}
        self.promptfoo = None
        if config.template == "promptfoo":
            from evalsieve.project.formats.promptfoo import PromptfooPrompt

            self.promptfoo = PromptfooPrompt(config_file, config, self.path, bool(self.reference))
        self._use(self.promptfoo.file if self.promptfoo else self._read(written, f"{where}.{key}"))
        self.is_computed = self.needs_worker
        self.tools = read_tools(config_file, config, self.file, f"{where}.tools")

    @property
    def needs_worker(self) -> bool:
        """Whether it is code that has to run. It gives no messages until `evaluate_with` is called."""
        return self.promptfoo.needs_worker if self.promptfoo else self.file is _NOT_EVALUATED

    def evaluate_with(self, evaluate: "Evaluate") -> None:
        from evalsieve.project.formats.code_prompt import from_worker

        self._use(from_worker(evaluate, ":".join(self.reference or ())))

    def messages(self, case: Case) -> list[Message]:
        """Returns the messages for a case. Its input comes last, unless the prompt has a place for it."""
        assert not self.needs_worker
        try:
            messages, has_input = self._rendered_by_format(case) if self.file.render else self._rendered(case)
        except InputError as error:
            raise InputError(f"{error} ({case.place})") from None
        if case.input and not has_input:
            messages = messages + (
                [{"role": "user", "content": case.input}] if isinstance(case.input, str) else case.input
            )
        if case.files and not _has_place_for_files(messages, case):
            messages = [*messages, {"role": "user", "content": ""}]
        # Prompty's text is the system's until a line says otherwise, so a whole request may be just that.
        is_whole = (
            messages
            and self.file.render
            and (self.promptfoo or not self.reference)
            and (has_input or case.vars)
        )
        if not is_whole and all(message["role"] in ("system", "developer") for message in messages):
            raise InputError(
                f"{case.place}: nothing is asked of the model. "
                "Give the case an `input`, or name its column under `fields`."
            )
        return messages

    def filled(self, case: Case) -> Filled:
        """Returns the prompt for code: the messages, or the text of a lone user message."""
        if self.promptfoo:
            return self.promptfoo.fill(case)
        messages = self.messages(case)
        is_text = (
            len(messages) == 1 and messages[0]["role"] == "user" and isinstance(messages[0]["content"], str)
        )
        return Filled(messages[0]["content"] if is_text else messages, case.vars)

    def tool_results(self, case: Case) -> dict[str, Any]:
        """Returns the fixed result of each tool, the case's before the suite's, with its variables filled in."""
        if not (written := self._results | case.tool_results):
            return {}
        renderer, path, variables = self._config_file.renderer, self._config_file.path, case.variables
        try:
            return {
                name: result
                if recorded_calls(result)
                else renderer.fill_if_named(result, path, variables, as_data)
                for name, result in written.items()
            }
        except InputError as error:
            raise InputError(f"`tool_results` in {error} ({case.place})") from None

    def with_params(self, model: Model) -> Model:
        """Returns the model with the parameters that the prompt file sets."""
        return with_file_params(model, self.file, self.path)

    def _read(self, written: str, where: str) -> PromptFile:
        if not self.reference:
            return read_prompt(self._config_file.revision, self.path, where)
        if is_javascript(self.path):
            read_text(self._config_file.revision, self.path, where)  # raises if it is missing
            return _NOT_EVALUATED
        from evalsieve.project.formats.code_prompt import from_constant
        from evalsieve.project.formats.python_source import read_literal

        value = (
            None
            if self.path == written
            else read_literal(self._config_file, self.path, self.reference[1], where)
        )
        return _NOT_EVALUATED if value is None else from_constant(value, written)

    def _use(self, file: PromptFile) -> None:
        self.file = file
        self._messages = MessageTemplate(
            self._config_file, file, self.path, self._template, bool(self.reference)
        )

    def _rendered_by_format(self, case: Case) -> Rendered:
        """Only the result can tell whether the file reads the input by its dataset's name for it."""
        assert self.file.render
        if not case.input_column:
            return self.file.render(case)
        messages, has_input = self.file.render(with_default_vars(case, {case.input_column: case.input}))
        other = with_default_vars(case, {case.input_column: f"not {case.input}"})
        return Rendered(messages, has_input or self.file.render(other).messages != messages)

    def _rendered(self, case: Case) -> Rendered:
        usage = Usage()
        messages = self._messages.fill(
            {case.input_column or "input": case.input, "input": case.input, **case.vars}, usage
        )
        if case.input_column and letters(case.input_column) in map(letters, usage.variables):
            usage.variables.add("input")
        if self.file.is_chat:
            return Rendered(messages, "input" in usage.variables)
        if not (text := messages[0]["content"]).strip():
            return Rendered([], False)  # some APIs refuse an empty system message
        holds_question = "input" in usage.variables if case.input else usage.variables
        if self.reference and holds_question and isinstance(case.input, str):
            return Rendered([{"role": "user", "content": text}], True)
        return Rendered(messages, False)


def _has_place_for_files(messages: list[Message], case: Case) -> bool:
    """Whether the user's last message is the case's question, and not one of the prompt's examples."""
    return any(message["role"] == "user" for message in (messages if case.input else messages[-1:]))
