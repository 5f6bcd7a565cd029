"""`cases generate`: new cases for the instructions that no case would miss."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from evalsieve.commands.coverage.command import estimate_between, estimate_search, open_text
from evalsieve.commands.coverage.joining import how_to_add
from evalsieve.commands.coverage.marked import Marked
from evalsieve.errors import EvalsieveError
from evalsieve.plan.generate.chosen_lines import chosen_lines
from evalsieve.plan.generate.drafting_model import drafting_model
from evalsieve.plan.generate.drafts import DraftForm
from evalsieve.plan.generate.examples import Examples
from evalsieve.plan.generate.suite_cases import open_suite
from evalsieve.project.project import Project
from evalsieve.project.revision import WorkingTree
from evalsieve.providers.config import Model
from evalsieve.result.coverage import SearchEstimate
from evalsieve.result.generation import DraftedLine, Generation
from evalsieve.sampling.coverage.run import CoverageRun
from evalsieve.sampling.estimate import CostEstimate
from evalsieve.sampling.generate.drafter import Drafter
from evalsieve.sampling.generate.run import GenerateRun, Wanted
from evalsieve.sampling.generate.trial import LEAST_PAIRS, MOST_PAIRS
from evalsieve.sampling.session import Options, Session, open_session
from evalsieve.traces.case_file import require_new, write_cases

_TAG = "model-generated"


async def generate(
    project: Project,
    name: str,
    out: Path,
    places: Sequence[str],
    model_name: str | None,
    tries: int,
    options: Options,
) -> Generation:
    """A run that has to stop still writes the cases that it had kept."""
    require_new(out)
    assert isinstance(project.revision, WorkingTree)
    path = project.revision.path_of(out.absolute())
    suite = open_suite(project, name, path)
    model, has_cases = drafting_model(suite, model_name), bool(suite.config.cases)
    async with open_session(suite.project, options) as session:
        found, drafter = Generation(suite=name, model=model.model), Drafter(session, model)
        if not options.dry_run:
            await drafter.client.prepare()
        marked = Marked(session.redact.error)
        opened = await open_text(session, suite, is_named=True)
        assert opened
        coverage = CoverageRun(session, *opened, chosen_lines(opened[0], places))
        drafting = GenerateRun(session, coverage.removals, drafter, tries)
        try:
            if has_cases and not options.dry_run:
                await coverage.run(compares_answers=False)
            marked.add(coverage.text, coverage.findings())
            wanted = _wanted(session, coverage, marked, found)
            if options.dry_run:
                found.estimate = _estimate(session, coverage, wanted, model, tries)
            else:
                await drafting.run(wanted)
        except EvalsieveError as error:
            found.errors.append(session.redact.error(str(error)))
        if cases := _described(drafting.kept, found):
            write_cases(out, cases)
            found.out, found.cases, found.next_step = str(out), len(cases), how_to_add(project, suite, path)
        elif not found.errors and any(line.status == "none_kept" for line in found.lines):
            found.errors.append("No draft both passed with its line and failed without it.")
        found.verdict, found.notes = "error" if found.errors else "pass", session.notes()
        found.calls, found.spend = session.budget.calls(), session.budget.spend()
        return found


def _wanted(session: Session, coverage: CoverageRun, marked: Marked, found: Generation) -> list[Wanted]:
    """Lists the instructions that are not covered in `found`, and returns those that a new case could cover."""
    examples, wanted = Examples(coverage.removals, coverage.cases), []
    may_judge = bool(session.head.judge) and not session.planning.skip_judge
    for position, each in zip(coverage.wanted, marked.instructions(), strict=True):
        if each.status == "covered":
            found.covered += 1
            continue
        line = DraftedLine(path=each.path, line=each.line, end_line=each.end_line, text=each.text)
        found.lines.append(line)
        if each.reason == "redundant":
            line.status = "redundant"
        else:
            form = DraftForm(coverage.text, position, examples.nearest(position, each.seen_in), may_judge)
            wanted.append(Wanted(position, form, line))
    return wanted


def _estimate(
    session: Session, coverage: CoverageRun, wanted: Sequence[Wanted], model: Model, tries: int
) -> SearchEstimate:
    """From a first draft kept for each line that is known to be uncovered, to every try for each that may be."""
    has_cases, whole = bool(coverage.text.suite.config.cases), coverage.removals.whole
    search = estimate_search(session, [coverage] if has_cases else [])
    undecided = coverage.search.undecided() if has_cases else set()
    low, high = CostEstimate(session), CostEstimate(session)
    for position, form, _ in wanted:
        draft, sample, request = CostEstimate(session), CostEstimate(session), whole.request(form.example)
        draft.add_call(model, form.messages([]))
        sample.add_sample(request, None, *session.sampler.reusable(request)[:1])
        for total, drafts, pairs in (
            (low, position not in undecided, LEAST_PAIRS),
            (high, tries, MOST_PAIRS),
        ):
            total.add_all(draft, drafts)
            total.add_all(sample, drafts * 2 * pairs)
    for total, calls, cost in zip((low, high), search.calls, search.cost or (None, None), strict=True):
        total.add(calls, cost)
    return estimate_between(low, high, instructions=len(wanted))


def _described(kept: dict[str, dict[str, Any]], found: Generation) -> list[dict[str, Any]]:
    """Returns the cases in the order of their lines, each marked with who wrote it and what for."""
    cases: dict[str, dict[str, Any]] = {}
    for line in found.lines:
        if line.case and line.case not in cases:
            description = f"Model-generated by {found.model}, for {line.path}:{line.line}: {line.text}"
            cases[line.case] = {
                "id": line.case,
                "description": description,
                **kept[line.case],
                "tags": [_TAG],
            }
    return list(cases.values())
