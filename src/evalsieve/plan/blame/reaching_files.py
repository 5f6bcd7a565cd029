"""The changed files whose parts blame may undo."""

from collections.abc import Sequence

from evalsieve.answer import Answer
from evalsieve.impact.inert import is_for_tools
from evalsieve.plan.model import Compared
from evalsieve.plan.valid_cases import case_files
from evalsieve.result.model import CaseResult
from evalsieve.targets.code.digests import BUILT_FROM, INSTALLED, VARIABLE, may_be_data, path_in
from evalsieve.targets.factory import TargetFactory


def reaching_files(
    targets: TargetFactory, plan: Compared, cases: Sequence[CaseResult], changed: frozenset[str]
) -> set[str]:
    """Those that analysis finds on either side, or that the cases' samples read. No case file is among them."""
    base, head = plan.base.suite, plan.head.suite
    walks = [targets.analysis(suite.project).target_walk(suite) for suite in (base, head)]
    found = {path for walk in walks for path in walk.came_from}
    answers, read = answers_of(cases), files_read(cases)
    folders = {path.removesuffix("/") for path in read if path.endswith("/")}
    # A traced command's answers list all that it read. A function's leave out what its key covers.
    is_listed_in_full = head.config.command and all(a and a.packages is not None for a in answers)
    may_read_any = "" in read or (not is_listed_in_full and any(walk.unknown for walk in walks))
    for path in changed:
        is_listed = path.rpartition("/")[0] in folders and _is_on_one_side(plan, path)
        if path in read or ((is_listed or may_read_any) and _may_be_read(path)):
            found.add(path)
    found.update(targets.edited_manifests(head))
    runs_alike = base.config == head.config and (not head.config.prompt or base.model == head.model)
    if not (runs_alike or plan.info.removed):
        found |= {base.project.path, head.project.path}
    return found.intersection(changed).difference(case_files(base.project), case_files(head.project))


def files_read(cases: Sequence[CaseResult]) -> set[str]:
    """The paths that their samples read. A folder that was listed ends in a slash."""
    names = {name.removeprefix(BUILT_FROM) for answer in answers_of(cases) if answer for name in answer.reads}
    return {path_in(name) for name in names if not name.startswith((VARIABLE, INSTALLED))}


def answers_of(cases: Sequence[CaseResult]) -> list[Answer | None]:
    return [each.answer for case in cases for side in (case.base, case.head) if side for each in side.records]


def _may_be_read(path: str) -> bool:
    """Documentation may be, as by a search over it; tests, manifests, READMEs and tools' settings are not."""
    return may_be_data(path) and not is_for_tools(path)


def _is_on_one_side(plan: Compared, path: str) -> bool:
    return plan.base.suite.project.revision.exists(path) != plan.head.suite.project.revision.exists(path)
