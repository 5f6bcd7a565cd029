"""Words what `cases generate` made, for a terminal."""

from collections import Counter
from collections.abc import Iterator

from evalsieve.report.coverage import describe_search
from evalsieve.report.figures import count
from evalsieve.report.formatter import PLAIN, listed
from evalsieve.report.plain import page, usage, wrapped
from evalsieve.result.generation import Draft, DraftedLine, Generation

_DROPPED = {
    "malformed": "malformed",
    "duplicate": "repeated a case or a draft",
    "unsent": "never sent the line",
    "unrunnable": "could not run",
    "fails_with": "failed with the line",
    "passes_without": "passed without the line",
}
_MARKS = {"kept": "+", "none_kept": "-", "redundant": "=", "unfinished": "?"}


def render_generation(found: Generation, width: int) -> str:
    if found.estimate:
        return page([[f"Dry run, nothing drafted: {describe_search(found.estimate)}"], found.notes])
    files: dict[str, list[str]] = {}
    for line in (each for each in found.lines if each.drafts or each.status != "unfinished"):
        rows = files.setdefault(line.path, [PLAIN.name(line.path)])
        rows += wrapped(PLAIN.prose(line.text), width, f"{line.line:>4} {_MARKS[line.status]} ")
        rows += wrapped(_remark(line), width, " " * 9 + "^ ")
    summary = [
        row for text in (*map(PLAIN.prose, found.notes), *_summary(found)) for row in wrapped(text, width)
    ]
    errors = [row for error in found.errors for row in f"Error: {error}".splitlines()]
    return page(
        [*files.values(), [*summary, usage(found.calls, found.spend)], found.next_step.splitlines(), errors]
    )


def _remark(line: DraftedLine) -> str:
    if line.case:
        return f"kept {PLAIN.name(line.case)}"
    if line.status == "redundant":
        return "no draft, since another line makes up for it"
    start = "nothing kept" if line.status == "none_kept" else "not finished"
    problem = next((f" ({PLAIN.prose(each.problem)})" for each in line.drafts if each.problem), "")
    return f"{start}: {_dropped(line.drafts)}{problem}"


def _dropped(drafts: list[Draft]) -> str:
    outcomes = Counter[str](each.outcome for each in drafts)
    return listed([f"{outcomes[name]:,} {words}" for name, words in _DROPPED.items() if outcomes[name]])


def _summary(found: Generation) -> Iterator[str]:
    if drafts := [draft for line in found.lines for draft in line.drafts]:
        dropped = _dropped(drafts)
        yield f"{PLAIN.name(found.model)} wrote {count(len(drafts), 'draft')}{': ' * bool(dropped)}{dropped}."
    if found.lines:
        kept = sum(line.status == "kept" for line in found.lines)
        yield (
            f"Kept a case for {kept:,} of {count(len(found.lines), 'uncovered instruction')}; "
            f"{found.covered:,} needed none."
        )
    elif not found.errors:
        yield f"{found.covered:,} of {count(found.covered, 'instruction')} covered, so there is nothing to draft."
    if found.out:
        yield f"Wrote {count(found.cases, 'model-generated case')} to {found.out}."
    else:
        yield "No file was written."
    if any(line.status == "none_kept" for line in found.lines):
        yield (
            "Where nothing was kept, try a stronger --model or more --tries, or write the case yourself. "
            "If drafts pass without a line, the model may not need it."
        )
