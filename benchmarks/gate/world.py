"""A simulated model whose true pass rates are known, and the product's gate run against it."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from msgspec.structs import replace

from evalsieve.stats.findings import conclude
from evalsieve.stats.gate import Gate
from evalsieve.stats.model import PASSED, Draw, Finding, Observation, Rule, ScreenedCase

MAX_DROP = 0.03
OBSERVATIONS = (Observation({PASSED: False}), Observation({PASSED: True}))

Sampler = Callable[[int], Observation]


@dataclass
class World:
    stored: np.ndarray  # each case's pass rate when base's samples were stored
    base: np.ndarray
    head: np.ndarray
    slices: list[np.ndarray]  # suites as a whole among them
    history: int = 1  # stored base samples of each case
    critical: Sequence[int] = field(default_factory=list)


@dataclass
class Run:
    blocked: bool
    calls: int
    rounds: int = 0  # after the screen
    findings: Sequence[Finding] = ()
    regressed: Sequence[int] = ()  # the cases so marked, when asked for


def drive(gate: Gate, base: Sampler, head: Sampler) -> tuple[int, int]:
    """Answers the gate until it is done. Returns the calls and the rounds."""
    calls = rounds = 0
    while asks := gate.next_round():
        gate.record(
            [
                (
                    a,
                    Draw(
                        base(a.case) if a.sides != "head" else None,
                        head(a.case) if a.sides != "base" else None,
                    ),
                )
                for a in asks
            ]
        )
        calls += sum(2 if ask.sides == "pair" else 1 for ask in asks)
        rounds += 1
    return calls, rounds


def sampler(rng: random.Random, rates: np.ndarray) -> Sampler:
    listed = rates.tolist()
    return lambda case: OBSERVATIONS[rng.random() < listed[case]]


def evalsieve(rng: np.random.Generator, world: World, shards: int = 1, name_cases: bool = False) -> Run:
    coins = random.Random(int(rng.integers(2**62)))
    evidence, calls, rounds = [], len(world.base) * (1 if world.history else 2), 0
    regressed = []
    rules = [
        Rule("drop", [(case, PASSED) for case in rows.tolist()], len(rows), MAX_DROP) for rows in world.slices
    ]
    rules += [Rule("critical", [(case, PASSED)], 1, MAX_DROP) for case in world.critical]
    for shard in range(shards):
        stored, base, head = (
            sampler(coins, r[shard::shards]) for r in (world.stored, world.base, world.head)
        )
        cases = [
            ScreenedCase(
                [stored(case) for _ in range(world.history)] or [base(case)], [head(case)], world.history > 0
            )
            for case in range(len(world.base[shard::shards]))
        ]
        own = {case: case // shards for case in range(shard, len(world.base), shards)}
        parts = (rule.restricted_to(own) for rule in rules)
        gate = Gate(cases, [replace(part, share=len(part.members) / part.size) for part in parts], 1 / shards)
        made, waited = drive(gate, base, head)
        calls, rounds = calls + made, max(rounds, waited)
        evidence.append(gate.evidence())
        if name_cases:
            found = enumerate(gate.case_findings())
            regressed += [at * shards + shard for at, case in found if case.status == "regressed"]
    findings = [conclude(rule, found) for rule, *found in zip(rules, *evidence, strict=True)]
    return Run(any(finding.status == "fail" for finding in findings), calls, rounds, findings, regressed)
