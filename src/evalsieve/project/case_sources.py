"""Finds the files that a suite's `cases` or `holdout` names, each with its entry in the config."""

import posixpath
import re
from typing import Literal

import msgspec

from evalsieve.project.config import CaseFile, CaseFiles, SuiteConfig
from evalsieve.project.config_file import ConfigFile
from evalsieve.project.datasets.model import Source, SuiteNeeds
from evalsieve.project.prompt_formats import code_reference
from evalsieve.project.revision import is_glob
from evalsieve.schema import as_list
from evalsieve.spelling import letters

_CHAT_FILE = re.compile(r"\.(?:json|ya?ml|prompty|prompt)$", re.IGNORECASE)


def case_sources(
    config_file: ConfigFile, suite: SuiteConfig, where: str, key: Literal["cases", "holdout"]
) -> list[Source]:
    """A glob in `cases` skips every suite's held-out files, and the judge's labels.

    Where several entries match a file or a sheet, one with a mapping counts, and else the first.
    """
    where, needs, written = f"{where}.{key}", needs_of(suite), getattr(suite, key)
    sources: dict[tuple[str, object], Source] = {}
    for item in as_list(written):
        entry = CaseFile(item) if isinstance(item, str) else item
        for path in config_file.expand(entry.file, where):
            known = sources.get((path, entry.sheet))
            is_lock = posixpath.basename(path).startswith("~$")  # Excel's, beside a workbook that is open
            if not is_lock and (not known or (known.is_plain and entry is item)):
                sources[path, entry.sheet] = Source(path, entry, entry is not item, needs, where)
    named = {config_file.locate(path) for path in patterns_of(written) if not is_glob(path)}
    if key == "holdout" or named.issuperset(path for path, _ in sources):  # the repository need not be listed
        return list(sources.values())
    patterns = {
        pattern for each in config_file.config.suites.values() for pattern in patterns_of(each.holdout)
    }
    patterns |= {config_file.judge.labels} if config_file.judge else set()
    others = {path for pattern in patterns for path in config_file.revision.glob(config_file.locate(pattern))}
    return [source for source in sources.values() if source.path in named or source.path not in others]


def patterns_of(written: CaseFiles) -> list[str]:
    return [item if isinstance(item, str) else item.file for item in as_list(written)]


def needs_of(suite: SuiteConfig) -> SuiteNeeds:
    checks = msgspec.json.encode(suite.checks, enc_hook=str).decode()
    templates = " ".join(re.findall(r"\{[{%].*?[%}]\}", checks))
    prompt = suite.prompt or suite.input or ""
    builds_question = bool(
        suite.template == "promptfoo" or _CHAT_FILE.search(prompt) or (prompt and code_reference(prompt))
    )
    return SuiteNeeds(
        has_checks=bool(suite.checks),
        grades_alone=any(check.pairwise is msgspec.UNSET for check in suite.checks),
        check_words=frozenset(map(letters, re.findall(r"\w+", templates))),
        reads_expected=bool(re.search(r"(?<![.\w])expected\b", templates))
        or '"judge":"factuality"' in checks,
        needs_input=bool(prompt) and not builds_question,
        asks_by_variables=builds_question,
    )
