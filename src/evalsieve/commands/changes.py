"""What a result says about the change itself: the files that reach a suite, their diffs, consumers and new lines."""

from collections.abc import Sequence

from msgspec.structs import replace

from evalsieve import limits
from evalsieve.impact.analysis import Analysis
from evalsieve.impact.consumers import content_files, is_prompt_file, notable_consumers, unfollowed_files
from evalsieve.impact.environment import is_manifest
from evalsieve.impact.languages.registry import is_code
from evalsieve.impact.reach import every_chain
from evalsieve.plan.baseline import Baseline
from evalsieve.plan.blame.reaching_files import files_read, reaching_files
from evalsieve.plan.file_diff import with_diff
from evalsieve.plan.model import Compared, Skipped, SuitePlan
from evalsieve.plan.valid_cases import case_files
from evalsieve.result.changes import FileChange
from evalsieve.result.model import Consumer, Result
from evalsieve.sampling.session import Session


def with_changes(session: Session, baseline: Baseline, plans: Sequence[SuitePlan], result: Result) -> Result:
    reached = [plan for plan in plans if not isinstance(plan, Skipped)]
    changes = _with_diffs(session, baseline, _reaching(session, baseline, reached, result)) if reached else []
    # A prompt that no eval covers is worth a reviewer's attention; any other such file is not.
    used = content_files(baseline.changed) if reached else set(filter(is_prompt_file, baseline.changed))
    used |= {change.path for change in changes if is_code(change.path) and any(change.chains.values())}
    if not used:
        return replace(result, changes=changes)
    base, head = _analyses(session, baseline)
    consumers = [Consumer(each.path, each.chain, each.suites) for each in notable_consumers(base, head, used)]
    result = replace(
        result, changes=changes, consumers=consumers, not_followed=list(unfollowed_files(head, used))
    )
    from evalsieve.commands.untested import with_untested

    return with_untested(session, baseline, plans, result)


def _analyses(session: Session, baseline: Baseline) -> tuple[Analysis | None, Analysis]:
    analysis = session.targets.analysis
    return analysis(baseline.project) if baseline.project else None, analysis(session.head)


def _reaching(
    session: Session, baseline: Baseline, plans: Sequence[SuitePlan], result: Result
) -> list[FileChange]:
    """Returns the changed files that analysis or a sample's trace connects with a suite, manifests last."""
    base, head = _analyses(session, baseline)
    projects = [side.project for side in (base, head) if side]
    hidden = {path for project in projects for path in case_files(project)}
    holding_out = {
        name for project in projects for name, suite in project.config.suites.items() if suite.holdout
    }
    changed = set(baseline.changed)
    found: dict[str, FileChange] = {}
    for plan in plans:
        name = plan.info.name
        chains, possible = list(every_chain(base, head, name, changed)), set()
        if name not in holding_out:  # or these could be files that only held-out cases use
            cases = [case for suite in result.suites if suite.name == name for case in suite.cases]
            chains = [plan.info.chain, *chains, *([path] for path in sorted(changed & files_read(cases)))]
            if isinstance(plan, Compared):
                possible = reaching_files(session.targets, plan, cases, baseline.changed)
        known = ((c[0], c) for c in chains if c and c[0] in changed and hidden.isdisjoint(c))
        for path, chain in (*known, *((path, []) for path in sorted(possible))):
            found.setdefault(path, FileChange(path, {})).chains.setdefault(name, chain)
    return sorted(
        found.values(), key=lambda change: (is_manifest(change.path), not any(change.chains.values()))
    )


def _with_diffs(session: Session, baseline: Baseline, changes: list[FileChange]) -> list[FileChange]:
    assert baseline.revision
    found, room = [], limits.DIFF_CHARS
    for change in changes:
        own_room = min(room, limits.DIFF_CHARS // 4)  # so that one file leaves room for others
        found.append(
            with_diff(change, baseline.revision, session.head.revision, session.redact.error, own_room)
        )
        room -= sum(len(line) for hunk in found[-1].hunks for line in hunk.lines)
    return found
