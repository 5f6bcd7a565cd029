"""Output for a GitHub or Gitea Actions runner: annotations, the job summary and step outputs."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec.structs import replace

from evalsieve.project.git import git_or_none
from evalsieve.report.blame import guilty_parts
from evalsieve.report.formatter import PLAIN, PROSE_WIDTH
from evalsieve.report.headline import headline
from evalsieve.report.sanitize import for_terminal, one_line, shortened
from evalsieve.result.model import Result, SuiteResult

SUMMARY_LIMIT = 250_000  # code points, within the runner's 1 MiB; it drops a larger summary whole
_MAX_ANNOTATIONS = 10  # of one level in one step; the runner drops the rest
_TITLES = {"fail": "evalsieve: got worse", "error": "evalsieve: could not run"}


def annotations(result: Result) -> Iterator[str]:
    """Yields an error annotation on each guilty line, and for each other blocking suite on a changed file."""
    if result.verdict == "pass":
        return
    blocking = [suite for suite in result.suites if suite.status in _TITLES]
    general = bool(result.errors) or not blocking
    if general:
        yield command("error", headline(result), file=result.project, title=_TITLES[result.verdict])
    parts = [part for part in guilty_parts(result) if part.entries[0].file != "deleted"]
    parts = parts[: _MAX_ANNOTATIONS // 2]
    for part in parts:
        where = part.entries[0]
        words = [shortened(line, PROSE_WIDTH) for line in part.diff(1, PROSE_WIDTH)] if where.sentence else []
        message = "\n".join([f"{part.title(PLAIN)}. {part.effect(PLAIN)}", *words])
        lines = {"line": str(where.line), "endLine": str(where.end_line)}
        yield command("error", message, file=where.path, **lines, title=_TITLES["fail"])
    blamed = {entry.suite for part in parts for entry in part.entries}
    others = [suite for suite in blocking if suite.name not in blamed]
    for suite in others[: _MAX_ANNOTATIONS - general - len(parts)]:
        alone = replace(
            result, verdict="fail" if suite.status == "fail" else "error", errors=[], suites=[suite]
        )
        path = _changed_file(suite) or result.project
        line = _first_changed_line(result.base, path)
        yield command("error", headline(alone), file=path, line=line, title=_TITLES[suite.status])


def command(level: str, message: str, **properties: str) -> str:
    """Returns a workflow command, such as `::error file=a.md::message`."""
    listed = ",".join(
        f"{name}={_escaped(value).replace(':', '%3A').replace(',', '%2C')}"
        for name, value in properties.items()
    )
    return f"::{level} {listed}::{_escaped(message)}"


def append_summary(environ: Mapping[str, str], text: str) -> None:
    _append(environ.get("GITHUB_STEP_SUMMARY"), text + "\n")


def set_outputs(environ: Mapping[str, str], outputs: Mapping[str, str]) -> None:
    lines = (f"{name}={one_line(value, 1_000)}\n" for name, value in outputs.items())
    _append(environ.get("GITHUB_OUTPUT"), "".join(lines))


def _append(path: str | None, text: str) -> None:
    if path:
        with Path(path).open("a", encoding="utf-8") as file:
            file.write(text)


def _escaped(text: str) -> str:
    return for_terminal(text).replace("%", "%25").replace("\n", "%0A")


def _changed_file(suite: SuiteResult) -> str | None:
    return suite.chain[0] if suite.chain else None


def _first_changed_line(base: str | None, path: str) -> str:
    """Returns the file's first changed line, since the diff shows annotations only on lines that it has."""
    options = ("--unified=0", "--no-color", "--no-ext-diff", "--end-of-options")
    diff = base and git_or_none(Path(), "diff", *options, base, "--", f":(top,literal){path}")
    hunk = re.search(r"^@@ \S+ \+(\d+)", diff or "", re.MULTILINE)
    return str(max(int(hunk[1]), 1)) if hunk else "1"
