"""Describes the blast radius: the suites and files that use a changed file, and the files with no eval."""

from typing import NamedTuple

from evalsieve.report.figures import count
from evalsieve.report.formatter import Formatter, sentence
from evalsieve.result.model import Result, SuiteResult

_STATUS_TEXT = {  # worst first
    "fail": "got worse",
    "error": "could not run",
    "unchecked": "went unchecked",
    "accepted": "got worse, which is accepted",
    "pass": "passed",
    "skipped": "did not run",
}


class BlastRadius(NamedTuple):
    changed: dict[str, list[SuiteResult]]  # each changed file, with the suites that it reaches
    without_chain: list[SuiteResult]  # affected, but no known dependency chain leads to them
    uncovered: list[str]  # consumers with no eval


def blast_radius(result: Result) -> BlastRadius:
    """Groups the affected suites by the changed file that reaches them, worst status first."""
    affected = [suite for suite in result.suites if suite.affected and result.command == "check"]
    by_name = {
        suite.name: suite for suite in sorted(affected, key=lambda s: list(_STATUS_TEXT).index(s.status))
    }
    changed: dict[str, dict[str, SuiteResult]] = {}
    for suite in by_name.values():
        if suite.chain:
            changed.setdefault(suite.chain[0], {})[suite.name] = suite
    return BlastRadius(
        {path: list(suites.values()) for path, suites in changed.items()},
        [suite for suite in by_name.values() if not suite.chain and suite.reason],
        [consumer.path for consumer in result.consumers if not consumer.suites],
    )


def describe_blast_radius(result: Result, fmt: Formatter, most: int = 3) -> list[str]:
    """Returns the sentences that summarize it, naming at most `most` items of each kind."""
    changed, without_chain, uncovered = blast_radius(result)
    found = [
        f"{fmt.name(path)} reaches {count(len(suites), 'suite')}: {_describe_statuses(result, suites, fmt)}."
        for path, suites in list(changed.items())[:most]
    ]
    if len(changed) > most:
        found.append(f"Suites also ran for {count(len(changed) - most, 'other changed file')}.")
    for suite in without_chain[:most]:
        why = sentence(fmt.prose(suite.reason or ""))
        found.append(f"{fmt.name(suite.name)} {status_text(result, suite)}. Why it is included: {why}")
    if len(without_chain) > most:
        found.append(f"{count(len(without_chain) - most, 'other suite')} could not be ruled out.")
    if len(uncovered) == 1:
        found.append(f"One consumer, {fmt.names(uncovered)}, has no eval.")
    elif uncovered:
        found.append(f"{len(uncovered):,} consumers have no eval: {fmt.names(uncovered, most)}.")
    if found and result.not_followed:
        found.append(f"Consumers in {fmt.prose(', '.join(result.not_followed))} are not followed.")
    return found


def _describe_statuses(result: Result, suites: list[SuiteResult], fmt: Formatter) -> str:
    groups: dict[str, list[str]] = {}
    for suite in suites:
        groups.setdefault(status_text(result, suite), []).append(suite.name)
    return "; ".join(f"{fmt.names(names)} {words}" for words, names in groups.items())


def status_text(result: Result, suite: SuiteResult) -> str:
    """Returns what happened to a suite, as a phrase to follow its name: "got worse"."""
    if result.estimate and suite.status != "error":
        return "would run"
    if suite.status == "fail" and suite.not_compared:
        return "failed"
    if suite.status == "pass" and not suite.cases:
        return "had no case to run"
    return _STATUS_TEXT[suite.status]


def describe_chains(result: Result, fmt: Formatter, most: int) -> tuple[list[str], int]:
    """Returns up to `most` lines like "a.md → b.py → suite x passed", and how many there are in all."""
    suites = [suite for found in blast_radius(result).changed.values() for suite in found]
    lines = [
        f"{_arrows(suite.chain, fmt)} → suite {fmt.name(suite.name)} {status_text(result, suite)}"
        + (f". {sentence(fmt.prose(suite.reason))}" if suite.reason else "")
        for suite in suites[:most]
    ]
    on_the_way = {path for suite in suites for path in suite.chain}
    others = [c for c in result.consumers if not (c.suites and c.path in on_the_way)]
    for consumer in sorted(others, key=lambda c: bool(c.suites))[: most - len(lines)]:
        covered = f"covered by {fmt.names(consumer.suites)}" if consumer.suites else "no eval"
        lines.append(f"{_arrows(consumer.chain or [consumer.path], fmt)}: {covered}")
    return lines, len(suites) + len(others)


def _arrows(chain: list[str], fmt: Formatter) -> str:
    return " → ".join(map(fmt.name, shorten_chain(chain)))


def shorten_chain(chain: list[str]) -> list[str]:
    """Replaces the middle of a long dependency chain with "…"."""
    return chain if len(chain) <= 8 else [*chain[:4], "…", *chain[-3:]]
