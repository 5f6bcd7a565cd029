"""Says how a new case file joins its suite."""

import json
import posixpath

from evalsieve.plan.generate.suite_cases import names_path
from evalsieve.project.case_sources import patterns_of
from evalsieve.project.cases import STARTER_TAG
from evalsieve.project.project import Project, Suite
from evalsieve.schema import as_list


def how_to_add(project: Project, suite: Suite, path: str) -> str:
    """`project` has the config as it is written, and `suite` only those of its entries that hold cases."""
    written, entries = as_list(project.suites[suite.name].config.cases), as_list(suite.config.cases)
    start = "Next: read each case, and delete any that is wrong."
    new = posixpath.relpath(path, project.folder or ".")
    empty = [entry for entry in written if entry not in entries and not names_path(project, entry, path)]
    if names_path(project, written, path) and not empty:
        return f"{start}\nThe suite's `cases` already takes the file."
    real = {case.file for case in suite.cases if STARTER_TAG not in case.tags}
    staying = [entry for entry in entries if any(names_path(project, entry, file) for file in real)]
    where = f"suites.{suite.name} in {project.path}"
    if all(isinstance(entry, str) for entry in staying):
        replaced = " It replaces the starter cases." if staying != entries else ""
        line = f"cases: {json.dumps([*staying, new], ensure_ascii=False)}"
        return f"{start}\nThen set this under {where}.{replaced}\n  {line}"
    leaving = patterns_of([entry for entry in written if entry not in staying])
    return f"{start}\nThen add {new} to the `cases` of {where}{', in place of ' * bool(leaving)}{', '.join(leaving)}."
