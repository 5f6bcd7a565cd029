"""A simulated prompt, its cases and a model for them, in which it is known which case needs which line."""

import random
import threading
from collections import Counter
from typing import NamedTuple

LINES, CASES = 40, 100
# A flaky case's pass rate with the lines that it needs, and without one.
NOISES = {
    "misses": lambda rng: (rng.uniform(0.5, 0.9), 0.0),
    "flips": lambda rng: (rate := rng.uniform(0.7, 0.9), 1 - rate),
    "coin": lambda rng: (0.5, 0.5),
}


class Scenario(NamedTuple):
    covered: int  # lines
    cases_each: int  # that need each covered line
    noise: str = "misses"
    words: str = "none"  # that a case shares with lines: "none", its "own" and another, or only an "other"
    needs: int = 1  # lines, for each case that needs any
    guesses: float = 0.0  # how often a steady case passes without its line
    varies: bool = False  # no two answers have the same wording


class World:
    """A tenth of the cases are flaky, whether they need a line or not. A case that is a coin toss covers nothing."""

    def __init__(self, scenario, seed):
        self.scenario, self._seed = scenario, seed
        rng, cases = random.Random(seed), range(CASES)
        lines = rng.sample(range(LINES), scenario.covered) * scenario.cases_each
        self.needs = [set(lines[at * scenario.needs : (at + 1) * scenario.needs]) for at in cases]
        rng.shuffle(self.needs)
        flaky = set(rng.sample(cases, CASES // 10))
        self.rates = [NOISES[scenario.noise](rng) if at in flaky else (1, scenario.guesses) for at in cases]
        self.covered = {
            line for at in cases if self.rates[at][0] > self.rates[at][1] for line in self.needs[at]
        }
        subjects = [_word(rng) for _ in range(LINES)]
        self.lines = [f"Always mention {subject} {_word(rng)}." for subject in subjects]
        self.questions = []
        for own in self.needs:
            other = rng.choice([line for line in range(LINES) if line not in own])
            shared = {"none": [], "own": [*own, other], "other": [other]}[scenario.words]
            self.questions.append(" ".join(["What about", _word(rng), *(subjects[at] for at in shared)]))
        self._asked, self._lock = Counter(), threading.Lock()

    @property
    def prompt(self):
        return "".join(f"- {line}\n" for line in self.lines)

    def answer(self, call):
        """A line works only as written. Each request has its own seeded stream, whatever order calls come in."""
        with self._lock:
            self._asked[call.system, call.user] += 1
            rng = random.Random(
                f"{self._seed} {call.system} {call.user} {self._asked[call.system, call.user]}"
            )
        case = self.questions.index(call.user)
        is_lacking = any(self.lines[line] not in call.system for line in self.needs[case])
        gist = (
            "Here is the correct answer" if rng.random() < self.rates[case][is_lacking] else "I do not know"
        )
        return f"{gist} {_word(rng)} {_word(rng)}" if self.scenario.varies else gist


def _word(rng):
    return "".join(rng.choices("bcdfghjklmnpqrstvwxz", k=8))
