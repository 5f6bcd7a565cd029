"""A suite's instructions: those of its prompt, its includes, its tools, and the prompt files that its code reads."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from functools import cache

from msgspec import Struct

from evalsieve.digest import digest
from evalsieve.errors import InputError
from evalsieve.impact.consumers import content_files
from evalsieve.impact.inert import is_about_the_repository
from evalsieve.impact.languages.registry import is_code
from evalsieve.plan.coverage.text.code_file import CodeFile
from evalsieve.plan.coverage.text.literals import EXPRESSION, Literal
from evalsieve.plan.coverage.text.source import Source
from evalsieve.plan.coverage.text.text_file import TextFile
from evalsieve.plan.valid_cases import case_files
from evalsieve.project.encoding import decode, decode_exactly
from evalsieve.project.project import Suite
from evalsieve.project.renderer import strings
from evalsieve.targets.factory import TargetFactory

_PROMPT_NAME = re.compile(r"prompt|system|instruction|persona|policy|rules|\bcontent\b", re.IGNORECASE)
_TEXT_FILE = re.compile(r"\.(?:md|mdx|txt|j2|jinja2?|prompty?|te?mpl|hbs|mustache)$", re.IGNORECASE)
# Where a string is not sent as it is written: a placeholder, or the label of a parameter in a docstring.
_GAP = re.compile(
    rf"\{{[^{{}}]*\}}+|[{{}}]|%[sd]|{EXPRESSION.pattern[1:-1]}|\n[ \t]*(?::param )?\w+(?: \(.*?\))?:(?=\s)"
)
_SENTENCE_WORDS, _STOPS = 5, tuple(".!?。！？")
_DATA = (".json", ".yaml", ".yml")
_MOST_BYTES = 2**20
_CORPUS = 5  # so many text files in a folder, none named like a prompt, are documents to search
_CASES_TO_RENDER = 200


class Instruction(Struct, frozen=True):
    path: str
    position: int  # among its file's
    text: str  # on one line
    line: int
    end_line: int
    id: str  # the same wherever it stands, and however it is wrapped


class SuiteText:
    def __init__(
        self,
        targets: TargetFactory,
        suite: Suite,
        read: Iterable[str] = (),
        sent: str = "",
        only: Collection[str] | None = None,
    ) -> None:
        """`read` has the files that the suite's code was seen to open, and `sent` what it told the model.

        With `only`, other files are left out. Call `targets.target(suite)` first.
        """
        self.suite, self._revision = suite, suite.project.revision
        self.sources = {
            path: source for path, source in _sources(targets, suite, read, sent, only) if source.spans
        }
        self.instructions: list[Instruction] = []
        repeats: Counter[str] = Counter()
        for path, source in self.sources.items():
            for position, (span, wording) in enumerate(zip(source.spans, source.wordings, strict=True)):
                text = " ".join(wording.split())
                line, end_line = (source.text.count("\n", 0, at) + 1 for at in (span[0], span[1] - 1))
                name = digest(text, repeats[text]).hex()[:16]
                repeats[text] += 1
                self.instructions.append(Instruction(path, position, text, line, end_line, name))

    def contents(self, removed: Collection[int]) -> dict[str, bytes]:
        """Returns the files that differ without the instructions at these positions of `instructions`."""
        by_file: dict[str, list[int]] = {}
        for each in (self.instructions[at] for at in removed):
            by_file.setdefault(each.path, []).append(each.position)
        return {path: self._encoded(path, self.sources[path].without(own)) for path, own in by_file.items()}

    def _encoded(self, path: str, text: str) -> bytes:
        """The user's code expects the file's own encoding."""
        original, encoding = decode_exactly(self._revision.read(path) or b"", path)
        return (text.replace("\n", "\r\n") if "\r\n" in original else text).encode(encoding, "replace")


def candidate_files(targets: TargetFactory, suite: Suite, read: Iterable[str] = ()) -> list[str]:
    """Returns the files that may hold the suite's instructions. No case's own file is among them."""
    project = suite.project
    found = [*targets.analysis(project).target_walk(suite).came_from, *sorted(read)]
    hidden = {*case_files(project), *suite.variable_files, *project.param_files(suite.config.model)}
    return [path for path in dict.fromkeys(found) if path not in hidden and project.revision.exists(path)]


def _sources(
    targets: TargetFactory, suite: Suite, read: Iterable[str], sent: str, only: Collection[str] | None
) -> Iterable[tuple[str, Source]]:
    project, config = suite.project, suite.config
    paths = candidate_files(targets, suite, read)
    tools = project.expand(config.tools, f"{suite.where}.tools")
    own = (
        set(targets.analysis(project).prompt_files(suite).came_from)
        if config.prompt or config.input
        else set()
    )
    is_rendered, is_prompt_text = _is_rendered(suite), _is_prompt_text(sent)
    prompts = _prompt_files(content_files(paths))
    for path in (path for path in paths if only is None or path in only):
        data = project.revision.read(path) or b""
        is_loaded = path in own and suite.prompt.is_computed  # by the code of a prompt, which may not send it
        is_wanted = path in tools or (path in own and not is_loaded)
        if not is_wanted and (len(data) > _MOST_BYTES or (config.prompt and not is_loaded)):
            continue
        try:
            if is_code(path):
                yield (
                    path,
                    CodeFile(decode(data, path), path, is_rendered if path in own else is_prompt_text),
                )
            elif path.lower().endswith(_DATA):
                from evalsieve.plan.coverage.text.data_file import DataFile

                has_tools = path in tools or bool(re.search(rb"\b(parameters|input_schema)\"?:", data))
                yield path, DataFile(decode(data, path), path, has_tools)
            elif is_wanted or path in prompts:
                yield path, TextFile(decode(data, path), path)
        except InputError:  # code may read any file, in any syntax
            if is_wanted:
                raise


def _prompt_files(paths: Collection[str]) -> set[str]:
    texts = [path for path in paths if _TEXT_FILE.search(path) and not is_about_the_repository(path)]
    sizes = Counter(map(posixpath.dirname, texts))
    return {path for path in texts if _PROMPT_NAME.search(path) or sizes[posixpath.dirname(path)] < _CORPUS}


def _is_prompt_text(sent: str) -> Callable[[Literal], bool]:
    """Tells the prompts of a code target from its other strings, by their names or by what it sent."""
    sent = " ".join(sent.split())

    def is_prompt_text(literal: Literal) -> bool:
        if _PROMPT_NAME.search(literal.names):
            return True
        # A phrase that the code compares with may stand in the prompt too.
        is_sentence = len(literal.value.split()) >= _SENTENCE_WORDS or literal.value.rstrip().endswith(_STOPS)
        return (is_sentence or "descri" in literal.names.lower()) and _is_mostly_in(sent, literal)

    return is_prompt_text


def _is_rendered(suite: Suite) -> Callable[[Literal], bool]:
    """Tells the strings of a prompt in code from the module's others, by the messages that it gives."""

    @cache
    def sent() -> str:
        render = (
            suite.prompt.messages if suite.config.prompt else lambda case: suite.prompt.filled(case).prompt
        )
        cases = map(suite.with_own_files, suite.cases[:_CASES_TO_RENDER])
        return " ".join(" ".join({text for case in cases for text in strings(render(case))}).split())

    return lambda literal: _is_mostly_in(sent(), literal)


def _is_mostly_in(text: str, literal: Literal) -> bool:
    fixed = [" ".join(piece.split()) for piece in _GAP.split(literal.value)]
    return 2 * sum(len(piece) for piece in fixed if piece in text) > sum(map(len, fixed))
