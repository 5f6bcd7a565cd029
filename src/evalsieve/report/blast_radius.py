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
    chains: list[tuple[list[str], SuiteResult]]  # from each changed file to each suite that it reaches


def blast_radius(result: Result) -> BlastRadius:
    """Groups the affected suites by the changed files that reach them, worst status first."""
    affected = [suite for suite in result.suites if suite.affected and result.command == "check"]
    by_name = {
        suite.name: suite for suite in sorted(affected, key=lambda s: list(_STATUS_TEXT).index(s.status))
    }
    chains = [(chain, suite) for suite in by_name.values() for chain in _chains(result, suite)]
    changed: dict[str, list[SuiteResult]] = {}
    for chain, suite in chains:
        changed.setdefault(chain[0], []).append(suite)
    blamed = {culprit.suite for culprit in result.blame}
    return BlastRadius(
        changed,
        [
            suite
            for suite in by_name.values()
            if not suite.chain and suite.reason and suite.name not in blamed
        ],
        [consumer.path for consumer in result.consumers if not consumer.suites],
        chains,
    )


def _chains(result: Result, suite: SuiteResult) -> list[list[str]]:
    """Returns a chain from each changed file that reaches the suite, first those that blame names."""
    found = [suite.chain, *(change.chains.get(suite.name, []) for change in result.changes)]
    guilty = {culprit.path: [culprit.path] for culprit in result.blame if culprit.suite == suite.name}
    by_file = guilty | {chain[0]: chain for chain in found if chain}
    return list(by_file.values())


def describe_blast_radius(result: Result, fmt: Formatter, most: int = 3) -> list[str]:
    """Returns the sentences that summarize it, naming at most `most` items of each kind."""
    changed, without_chain, uncovered, _ = blast_radius(result)
    alike: dict[tuple[str, ...], list[str]] = {}  # files that reach the same suites share a sentence
    for path, suites in changed.items():
        alike.setdefault(tuple(suite.name for suite in suites), []).append(path)
    groups, found = list(alike.values()), []
    for paths in groups[:most]:
        suites, reach = changed[paths[0]], "reach" if paths[1:] else "reaches"
        statuses = _describe_statuses(result, suites, fmt)
        found.append(f"{fmt.names(paths, max(most, 5))} {reach} {count(len(suites), 'suite')}: {statuses}.")
    if others := sum(map(len, groups[most:])):
        found.append(f"Suites also ran for {count(others, 'other changed file')}.")
    if changed and (possible := [c for c in result.changes if c.path not in changed]):
        readers = list(dict.fromkeys(name for change in possible for name in change.chains))
        found.append(
            f"{fmt.names(readers, most)} may also read {fmt.names([c.path for c in possible], most)}."
        )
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
    chains = blast_radius(result).chains
    lines = [
        f"{_arrows(chain, fmt)} → suite {fmt.name(suite.name)} {status_text(result, suite)}"
        + (f". {sentence(fmt.prose(suite.reason))}" if suite.reason and chain == suite.chain else "")
        for chain, suite in chains[:most]
    ]
    on_the_way = {path for chain, _ in chains for path in chain}
    others = [c for c in result.consumers if not (c.suites and c.path in on_the_way)]
    for consumer in sorted(others, key=lambda c: bool(c.suites))[: most - len(lines)]:
        covered = f"covered by {fmt.names(consumer.suites)}" if consumer.suites else "no eval"
        lines.append(f"{_arrows(consumer.chain or [consumer.path], fmt)}: {covered}")
    return lines, len(chains) + len(others)


def _arrows(chain: list[str], fmt: Formatter) -> str:
    return " → ".join(map(fmt.name, shorten_chain(chain)))


def shorten_chain(chain: list[str]) -> list[str]:
    """Replaces the middle of a long dependency chain with "…"."""
    return chain if len(chain) <= 8 else [*chain[:4], "…", *chain[-3:]]
