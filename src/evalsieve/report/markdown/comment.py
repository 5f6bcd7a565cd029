"""Assembles the comment, with as much detail as fits the size limit."""

import textwrap
from collections.abc import Iterator
from typing import NamedTuple

from evalsieve.report import slices
from evalsieve.report.blame import guilty_parts, search_notes
from evalsieve.report.blast_radius import describe_blast_radius, describe_chains
from evalsieve.report.case_order import SuiteCase, example_cases
from evalsieve.report.crashes import shared_errors
from evalsieve.report.figures import count
from evalsieve.report.footer import footer
from evalsieve.report.formatter import listed
from evalsieve.report.headline import display_status, headline
from evalsieve.report.markdown.links import Links
from evalsieve.report.markdown.syntax import MARKDOWN, bullets, code, fenced, folded, paragraph
from evalsieve.report.markdown.tables import MARKS, example, slice_table
from evalsieve.report.notes import all_edits, notes, run_errors
from evalsieve.report.sanitize import for_terminal, shortened
from evalsieve.report.summary import summary_line
from evalsieve.result.model import Result

_OPEN_ROWS = 8
_OPEN_NOTES = 8
_OPEN_ERRORS = 5
_OPEN_CULPRITS = 5
_DIFF_LINES = 8
_NO_LINKS = Links()


class Budget(NamedTuple):
    """How much of each part of the comment is shown."""

    failing_rows: int
    list_items: int = 0  # items in each list; with 0, only what blocks is shown
    examples: int = 0
    folded_examples: int = 0
    width: int = 120  # characters of each text


def render_markdown(result: Result, links: Links = _NO_LINKS, limit: int = 65_536) -> str:
    """Returns the comment in at most `limit` characters. The verdict and failing slices are cut last."""
    comment = _Comment(result, links)
    for budget in _budgets(comment.failing):
        text = for_terminal("\n\n".join(filter(None, comment.blocks(budget)))) + "\n"
        if len(text) <= limit:
            return text
    title = for_terminal(comment.title)
    # A title is cut before its first name, never inside the code span that escapes the name.
    return title if len(title) <= limit else title.partition("`")[0].rstrip(": ")[: max(limit, 0)]


def _budgets(failing: int) -> Iterator[Budget]:
    """Yields ever smaller budgets, to try until the comment fits."""
    yield Budget(failing, list_items=100, examples=5, folded_examples=20, width=400)
    yield Budget(failing, list_items=40, examples=5, folded_examples=5, width=400)
    yield Budget(failing, list_items=15, examples=5, width=300)
    yield Budget(failing, list_items=5, examples=3, width=200)
    yield Budget(failing, list_items=2, examples=1)
    yield Budget(failing)
    while failing := failing * 3 // 4:
        yield Budget(failing)


def _error_block(message: str, budget: Budget) -> str:
    """Wraps an error message, since a code block scrolls sideways and would hide the fix at its end."""
    lines = message[: 10 * budget.width].split("\n")
    return fenced(
        "\n".join(textwrap.fill(each, 100, break_on_hyphens=False) for each in lines), 5 * budget.width
    )


class _Comment:
    def __init__(self, result: Result, links: Links) -> None:
        self.result = result
        self.links = links
        self.compared = result.command == "check"
        self.title = f"### {MARKS[display_status(result)]} {headline(result, MARKDOWN)}"
        self.rows = [row for row in slices.rows(result) if row.state != "error" or row.slice.head is not None]
        self.failing = sum(row.state == "fail" for row in self.rows)
        self.cases = example_cases(result)
        self.shared_errors = shared_errors(result)
        self.notes = [f"**{topic}:** {text}" for topic, text in notes(result, self.rows, MARKDOWN)]
        self.notes += [f"**Blame:** {text}" for text in search_notes(result, MARKDOWN)]
        self.edits = all_edits(result, MARKDOWN)

    def blocks(self, budget: Budget) -> Iterator[str]:
        open_rows, other_rows = self._split_rows(budget)
        open_cases, other_cases = self._split_cases(budget)
        yield self.title
        yield from self._shared_errors(budget)
        yield from self._blame(budget)
        yield paragraph(summary_line(self.result, MARKDOWN))
        yield from self._errors(budget)
        yield slice_table(open_rows, self.compared)
        if self.failing > budget.failing_rows:
            yield f"{count(self.failing - budget.failing_rows, 'more failing slice')} left out."
        yield from self._notes(budget)
        if budget.list_items and (radius := describe_blast_radius(self.result, MARKDOWN)):
            yield "**Blast radius.** " + " ".join(radius)
        yield from (example(*found, self.links, budget.width) for found in open_cases)
        yield self._other_examples(other_cases, bool(open_cases), budget)
        if budget.list_items:
            yield self._details(other_rows, bool(open_rows), budget)
        if footer_text := " · ".join(filter(None, [footer(self.result, MARKDOWN), *self.links.to_report()])):
            yield f"<sub>{footer_text}</sub>"

    def _shared_errors(self, budget: Budget) -> Iterator[str]:
        shown = self.shared_errors[: min(budget.list_items, _OPEN_ERRORS)]
        for error in shown:
            yield f"**Error:** {error.title(MARKDOWN)}:"
            yield _error_block(error.message, budget)
        if left := len(self.shared_errors) - len(shown):
            yield f"{count(left, 'error')} of several cases left out."

    def _blame(self, budget: Budget) -> Iterator[str]:
        parts = guilty_parts(self.result)
        shown = parts[: min(budget.list_items, _OPEN_CULPRITS)]
        for part in shown:
            first = part.entries[0]
            link = [] if first.file == "deleted" else self.links.to_line("line", first.path, first.line)
            yield " · ".join([f"**Blame:** {part.title(MARKDOWN)}", *link])
            if lines := [shortened(line, budget.width) for line in part.diff(_DIFF_LINES, budget.width)]:
                yield fenced("\n".join(lines), len(lines) * (budget.width + 1), "diff")
            yield part.effect(MARKDOWN)
        if shown and parts[len(shown) :]:
            yield f"{count(len(parts) - len(shown), 'more cause')} left out."

    def _errors(self, budget: Budget) -> Iterator[str]:
        if self.result.verdict == "error" and self.failing:
            yield "Some evals have no verdict. Of those that have one, the slices marked ❌ block."
        elif self.result.verdict == "error":
            yield "There is no verdict. This does not mean that anything got worse."
        found = run_errors(self.result)
        shown = found[: min(max(budget.list_items, 1), _OPEN_ERRORS)]
        for suite, message in shown:
            yield "" if suite is None else f"**Could not run** {code(suite)}:"
            yield _error_block(message, budget)
        if len(found) > len(shown):
            yield f"{count(len(found) - len(shown), 'more error')} left out."

    def _notes(self, budget: Budget) -> Iterator[str]:
        shown = self.notes[: budget.list_items]
        yield bullets(shown[:_OPEN_NOTES])
        yield folded("More notes", bullets(shown[_OPEN_NOTES:]))
        if left := len(self.notes) - len(shown):
            yield f"{count(left, 'note')} left out."

    def _split_rows(self, budget: Budget) -> tuple[list[slices.Row], list[slices.Row]]:
        """Returns the rows to show, and those to fold away."""
        quiet = self.result.verdict == "pass" and self.compared
        shown = max(self.failing, _OPEN_ROWS) if budget.list_items else budget.failing_rows
        # A few passing rows give context. After several failing rows, they would only distract.
        passing_until = 0 if quiet else _OPEN_ROWS // 2 if self.compared else _OPEN_ROWS
        opened: list[slices.Row] = []
        others: list[slices.Row] = []
        for index, row in enumerate(self.rows):
            overfits = row.kind == "holdout" and row.suite.overfitting and budget.list_items > 0
            until = (
                shown
                if row.needs_attention or (row.kind == "holdout" and not quiet)
                else min(shown, passing_until)
            )
            is_open = overfits or index < until
            (opened if is_open else others).append(row)
        return opened, others

    def _split_cases(self, budget: Budget) -> tuple[list[SuiteCase], list[SuiteCase]]:
        """Returns the cases to show, and those to fold away.

        A passing comment folds its fixed cases, unless a review is required.
        """
        quiet = self.result.verdict == "pass" and self.result.review == "optional"
        worse = sum(case.status != "fixed" for _, case in self.cases)
        shown = min(budget.examples, min(worse, 3) if quiet else 3)
        return self.cases[:shown], self.cases[shown:]

    def _other_examples(self, cases: list[SuiteCase], more: bool, budget: Budget) -> str:
        if not cases:
            return ""
        fixed = sum(case.status == "fixed" for _, case in cases)
        lower = sum(bool(case.pulls_down) and case.status != "fixed" for _, case in cases)
        tally = (
            (len(cases) - fixed - lower, "failing case"),
            (lower, "lower-scoring case"),
            (fixed, "fixed case"),
        )
        label = " and ".join(count(n, f"more {noun}" if more else noun) for n, noun in tally if n)
        shown = [example(*found, self.links, budget.width) for found in cases[: budget.folded_examples]]
        if not shown:
            return f"{label} left out; the HTML report has every case."
        if left := len(cases) - len(shown):
            shown.append(f"{count(left, 'more case')} left out; the HTML report has every case.")
        return folded(label, "\n\n".join(shown))

    def _details(self, rows: list[slices.Row], more: bool, budget: Budget) -> str:
        parts = {}
        if rows:
            label = count(len(rows), "more slice" if more else "slice")
            parts[label] = slice_table(rows[: budget.list_items], self.compared)
            if left := len(rows[budget.list_items :]):
                parts[label] += f"\n\n{count(left, 'more slice')} left out."
        chains, total = describe_chains(self.result, MARKDOWN, budget.list_items)
        if chains:
            parts["what the change reaches"] = "From each changed file:\n\n" + bullets(chains, total)
        if self.edits:
            edits = bullets(self.edits[: budget.list_items], len(self.edits))
            parts["every edit to the evals"] = f"Edits:\n\n{edits}"
        return folded(listed(list(parts)).capitalize(), "\n\n".join(parts.values()))
