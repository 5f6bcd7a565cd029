"""How often the `pairwise` check blocks, and at how many calls.

    EVALSIEVE_DATA=DIR python -m benchmarks.pairwise [--runs 500] [--cases 5 20 100] [--only REGEX]

It runs evalsieve's own ordering, prompt, parsing, scores, default limit and gate. Only the models are simulated.
DIR holds wildbench_scores.csv, from allenai/WildBench: the scores that judges gave to six models' answers. Without
it, only the rows that need no data are measured.
"""

import argparse
import asyncio
import csv
import json
import os
import random
import re
from collections import Counter
from pathlib import Path
from statistics import fmean
from types import SimpleNamespace

from evalsieve.answer import Answer
from evalsieve.checks.grader import Grader
from evalsieve.checks.kinds.pairwise import Pairwise
from evalsieve.project.cases import Case
from evalsieve.project.thresholds import Thresholds
from evalsieve.project.win_rates import pairwise_drop
from evalsieve.providers.config import Model
from evalsieve.result.model import Sample
from evalsieve.sampling.preferences import as_yardstick, held_against
from evalsieve.stats.gate import Gate
from evalsieve.stats.model import PASSED, Draw, Observation, ScoreKey, ScreenedCase
from evalsieve.verdict.means import rules_in_force
from evalsieve.verdict.rules import Definition, Member, suite_rules

JUDGE = Model("openai", "judge")
STRONG, PEER = "Qwen1.5-72B-Chat-greedy", "reka-flash-20240226"
WEAKER = ("gpt-3.5-turbo-0125", "gemma-7b-it", "gemma-2b-it")
_QUALITY = re.compile(r"<answer_[AB]-\w+>\n(\d+)")
_NO_PROMPT = SimpleNamespace(spare=(), base=SimpleNamespace(variant=SimpleNamespace(suite=None), case=None))

# A judge is a function from the prompt, and chance, to the winner.
BLIND = {
    "The judge always prefers the first answer": lambda prompt, chance: "A",
    "The judge picks at random": lambda prompt, chance: chance.choice("AB"),
    "The same, but it repeats itself": lambda prompt, chance: random.Random(prompt).choice("AB"),
}
# It ignores the rest of the request, so nothing tells its chance preferences from real ones.
STUBBORN = {
    "The same, for the same two answers in one order": lambda prompt, chance: random.Random(
        re.sub(r"-\w{8}>", ">", prompt)
    ).choice("AB")
}


def some_differ(share, may_win):
    """Draws a case whose answers tie, but for this share. There base wins, or a coin does, as at temperature 0."""

    def qualities(chance):
        if chance.random() >= share:
            return [5], [5]
        return ([5], [6]) if may_win and chance.random() < 0.5 else ([5], [4])

    return qualities


STEADY = {
    "Harmless, with 70% ties": (0.3, True),
    "Harmless, with no ties": (1, True),
    "Base wins 15%, and the rest tie": (0.15, False),
    "Base wins 35%, and the rest tie": (0.35, False),
}


def errs(prompt, chance):
    """A weak judge, which picks the worse of two answers 19% of the time."""
    return chance.choice("AB") if chance.random() < 0.38 else by_score(prompt, chance)


def by_score(prompt, chance):
    a, b = map(int, _QUALITY.findall(prompt))
    return "A" if a > b else "B" if b > a else "tie"


class Client:
    """Stands in for the judge's client and for the store of verdicts."""

    identity = "judge"

    def __init__(self, judge, chance):
        self.judge, self.chance, self.calls = judge, chance, 0

    def __getitem__(self, model):
        return self

    async def get(self, key, judge, ask):
        return await ask(lambda call: call())

    async def complete_json(self, messages, schema):
        self.calls += 1
        return Answer(json.dumps({"winner": self.judge(messages[-1]["content"], self.chance)}))


async def check(size, seed, judge, qualities=lambda chance: ([5], [5])):
    """Returns the status of one run and its calls. `qualities` gives those that a case's answers have on each side."""
    chance = random.Random(seed)
    client = Client(judge, chance)
    grader = Grader(client, client, None, None, False)
    cases = [Case(str(n), f"Question {seed}-{n}", [Pairwise(True, model=JUDGE)]) for n in range(size)]
    pools, drawn = [qualities(chance) for _ in cases], Counter()
    unscored = await grader.grade(cases[0], Answer("Any"))

    async def pair(at):
        drawn[at] += 1
        base, head = (
            Sample(True, unscored, Answer(f"{chance.choice(pool)} from side {side}"))
            for side, pool in enumerate(pools[at])
        )
        head = await held_against(grader, cases[at], _NO_PROMPT, base, head, drawn[at])
        scores = (sample.scores["pairwise"] for sample in (as_yardstick(cases[at], base), head))
        return [Observation({PASSED: 1.0, ScoreKey("metric", "pairwise"): score}) for score in scores]

    limits = Thresholds().with_means(["pairwise"], {"pairwise": pairwise_drop(size, None)})
    suite = Definition(cases, [Member(*each) for each in enumerate(cases)], lambda tag: limits)
    rules = [r for r in rules_in_force(list(suite_rules(suite)), {"pairwise"}) if r.is_suite_quality]
    gate = Gate([ScreenedCase(*([seen] for seen in await pair(at))) for at in range(size)], rules)
    while requests := gate.next_round():
        assert all(request.sides == "pair" for request in requests)
        gate.record([(request, Draw(*await pair(request.case))) for request in requests])
    statuses = {finding.status for finding in gate.findings()}
    return next(
        s for s in ("fail", "too_few", "too_close", "pass") if s in statuses
    ), 2 * drawn.total() + client.calls


def measure(size, runs, *world):
    """Returns the shares of runs that block, have too few cases and are too close to call, and their mean calls."""

    async def every_run():
        return [await check(size, seed, *world) for seed in range(runs)]

    statuses, calls = zip(*asyncio.run(every_run()), strict=True)
    return *(statuses.count(each) / runs for each in ("fail", "too_few", "too_close")), fmean(calls)


def wildbench_worlds(file):
    """Yields each scenario's name, and how it draws a case. The judge prefers the answer that GPT-4o scored higher."""
    with file.open(encoding="utf-8") as text:
        rows = list(csv.DictReader(text))

    def scores(base, head):
        return [[int(row[f"{name} by gpt-4o-2024-05-13"]) for name in (base, head)] for row in rows]

    peers = scores(STRONG, PEER)
    yield "Harmless, on a sampling model", lambda chance: [chance.choice(peers)] * 2
    yield "Harmless, at temperature 0", lambda chance: [[q] for q in chance.sample(chance.choice(peers), 2)]
    for weaker in WEAKER:
        pairs = scores(STRONG, weaker)
        lost, won = fmean(a > b for a, b in pairs), fmean(a < b for a, b in pairs)
        name = f"To {weaker}: base preferred {lost:.0%} to {won:.0%}"
        yield name, lambda chance, pairs=pairs: [[q] for q in chance.choice(pairs)]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--cases", type=int, nargs="+", default=[5, 20, 100])
    parser.add_argument("--only", default="", help="a regular expression for the rows' names")
    options = parser.parse_args()
    worlds = {name: (judge,) for name, judge in (BLIND | STUBBORN).items()}
    worlds |= {name: (by_score, some_differ(*how)) for name, how in STEADY.items()}
    worlds["Base is always better, and the judge errs 19% of the time"] = errs, some_differ(1, False)
    if data := os.environ.get("EVALSIEVE_DATA"):
        worlds |= {name: (by_score, q) for name, q in wildbench_worlds(Path(data, "wildbench_scores.csv"))}
    print(
        "| Blocked / too few / too close to call / calls |",
        " | ".join(f"{n} cases" for n in options.cases),
        "|",
    )
    for name, world in worlds.items():
        if not re.search(options.only, name):
            continue
        cells = (
            "{:.1%} / {:.1%} / {:.0%} / {:.0f}".format(*measure(n, options.runs, *world))
            for n in options.cases
        )
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
