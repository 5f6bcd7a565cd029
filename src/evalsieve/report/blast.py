"""The blast radius: who uses what changed, how their evals fared, and who has none."""

from typing import NamedTuple

from evalsieve.report.figures import count
from evalsieve.report.words import Voice, sentence
from evalsieve.result.model import Result, SuiteResult

FARED = {
    "fail": "got worse",
    "error": "could not run",
    "unchecked": "went unchecked",
    "accepted": "got worse, which is accepted",
    "pass": "passed",
    "skipped": "did not run",
}


class Radius(NamedTuple):
    changed: dict[str, list[SuiteResult]]  # each changed file, with the suites that it reaches
    unexplained: list[SuiteResult]  # ran, though no chain leads to them
    uncovered: list[str]  # consumers with no eval


def radius(result: Result) -> Radius:
    affected = [suite for suite in result.suites if suite.affected and result.command == "check"]
    by_name = {suite.name: suite for suite in sorted(affected, key=lambda s: list(FARED).index(s.status))}
    changed: dict[str, dict[str, SuiteResult]] = {}
    for suite in by_name.values():
        if suite.chain:
            changed.setdefault(suite.chain[0], {})[suite.name] = suite
    return Radius(
        {path: list(suites.values()) for path, suites in changed.items()},
        [suite for suite in by_name.values() if not suite.chain and suite.reason],
        [consumer.path for consumer in result.consumers if not consumer.suites],
    )


def blast_radius(result: Result, voice: Voice, most: int = 3) -> list[str]:
    changed, unexplained, uncovered = radius(result)
    found = [
        f"{voice.name(path)} reaches {count(len(suites), 'suite')}: {_how_they_fared(result, suites, voice)}."
        for path, suites in list(changed.items())[:most]
    ]
    if len(changed) > most:
        found.append(f"Suites also ran for {count(len(changed) - most, 'other changed file')}.")
    for suite in unexplained[:most]:
        why = sentence(voice.prose(suite.reason or ""))
        found.append(f"{voice.name(suite.name)} {fared(result, suite)}. Why it is included: {why}")
    if len(unexplained) > most:
        found.append(f"{count(len(unexplained) - most, 'other suite')} could not be ruled out.")
    if len(uncovered) == 1:
        found.append(f"One consumer, {voice.names(uncovered)}, has no eval.")
    elif uncovered:
        found.append(f"{len(uncovered):,} consumers have no eval: {voice.names(uncovered, most)}.")
    return found


def _how_they_fared(result: Result, suites: list[SuiteResult], voice: Voice) -> str:
    groups: dict[str, list[str]] = {}
    for suite in suites:
        groups.setdefault(fared(result, suite), []).append(suite.name)
    return "; ".join(f"{voice.names(names)} {words}" for words, names in groups.items())


def fared(result: Result, suite: SuiteResult) -> str:
    if result.estimate and suite.status != "error":
        return "would run"
    if suite.status == "fail" and suite.not_compared:
        return "failed"
    if suite.status == "pass" and not suite.cases:
        return "had no case to run"
    return FARED[suite.status]


def chains(result: Result, voice: Voice, most: int) -> tuple[list[str], int]:
    """Each path from a changed file to a suite or a consumer, and how many there are in all."""
    suites = [suite for found in radius(result).changed.values() for suite in found]
    lines = [
        f"{_arrows(suite.chain, voice)} → suite {voice.name(suite.name)} {fared(result, suite)}"
        + (f". {sentence(voice.prose(suite.reason))}" if suite.reason else "")
        for suite in suites[:most]
    ]
    on_the_way = {path for suite in suites for path in suite.chain}
    others = [c for c in result.consumers if not (c.suites and c.path in on_the_way)]
    for consumer in sorted(others, key=lambda c: bool(c.suites))[: most - len(lines)]:
        covered = f"covered by {voice.names(consumer.suites)}" if consumer.suites else "no eval"
        lines.append(f"{_arrows(consumer.chain or [consumer.path], voice)}: {covered}")
    return lines, len(suites) + len(others)


def _arrows(chain: list[str], voice: Voice) -> str:
    return " → ".join(map(voice.name, shortened(chain)))


def shortened(chain: list[str]) -> list[str]:
    return chain if len(chain) <= 8 else [*chain[:4], "…", *chain[-3:]]
