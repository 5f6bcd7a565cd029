"""For the lines that no case notices: do the answers change without them, or does nothing?"""

from collections.abc import Sequence

from evalsieve.answer import Answer, as_text
from evalsieve.plan.likeness import likeness, words
from evalsieve.sampling.coverage.samples import Samples
from evalsieve.stats.coverage.model import WHOLE, CaseFacts, Draw, Reply
from evalsieve.stats.coverage.search import Search
from evalsieve.stats.coverage.yardsticks import usual_difference

_STAGE = "Comparing answers"
_PROOF = 10  # lower than for coverage, since a mistake changes only the advice
_SAMPLES_FOR_A_LINE, _SAMPLES_BESIDES = 8, 24
_REPEATS = 8  # cases with two answers to the whole prompt, from which the noise is measured
_STEADY_REPEATS = 3  # a case that repeats one answer so often is not allowed the noise of the others
_TOO_NOISY = 0.7  # answers that usually lie so far apart have no words that a change could take away
_LEAST_DISTANCE = 0.01  # of two answers with the same words


async def find_effects(samples: Samples, size: int, lines: set[int], cases: Sequence[CaseFacts]) -> None:
    """Runs the search again, with "like the whole prompt's answers" for "passes". Its findings go into `cases`."""
    search = Search(size, lines, cases, _PROOF, is_thorough=False)
    if not (open_lines := search.undecided()):
        return
    effects = _Effects(samples)
    await effects.measure_noise(open_lines)
    if effects.noise >= _TOO_NOISY:
        return
    for at, facts in enumerate(cases):
        noticed = effects.noticed(at)
        passed = [(gone, each) for gone, each in samples.answers[at] if _content(each) not in noticed]
        seen = [(removed, effects.is_usual(at, answer)) for removed, answer in passed if removed]
        facts.seen += [(WHOLE, True)] if seen else []
        facts.seen += [(removed, is_usual) for removed, is_usual in seen if is_usual or removed <= lines]
    unseen = sum(not facts.seen and not open_lines <= facts.cleared for facts in cases)
    most = _SAMPLES_BESIDES + _SAMPLES_FOR_A_LINE * len(open_lines) + 4 * unseen
    await samples.follow(_STAGE, search.rounds(), effects.reply, most)


class _Effects:
    def __init__(self, samples: Samples) -> None:
        self._samples, self.noise = samples, 0.0
        self._references: dict[int, list[str]] = {}
        self._steady: set[int] = set()

    async def measure_noise(self, lines: set[int]) -> None:
        """A case needs no answer to the whole prompt if it said the same with each line and without it."""
        answers, cases = self._samples.answers, range(len(self._samples.cases))
        differing = [at for at in cases if len({_content(answer) for _, answer in answers[at]}) > 1]
        never_kept = [at for at in cases if answers[at] and lines.intersection(*(g for g, _ in answers[at]))]
        lacking = [Draw(at, WHOLE) for at in sorted({*differing, *never_kept}) if not self._wholes(at)]
        await self._samples.round(_STAGE, lacking, self.reply)
        differing = [at for at in cases if len({_content(answer) for _, answer in answers[at]}) > 1]
        if missing := max(_REPEATS - sum(len(self._wholes(at)) > 1 for at in cases), 0):
            again = [Draw(at, WHOLE) for at in differing if len(self._wholes(at)) == 1][:missing]
            await self._samples.round(_STAGE, again, self.reply)
        self._references = {at: list(dict.fromkeys(own)) for at in cases if (own := self._wholes(at))}
        pairs = (self._wholes(at)[:2] for at in cases)
        self.noise = usual_difference([_distance(*pair) for pair in pairs if len(pair) == 2])
        self._steady = {
            at
            for at, own in self._references.items()
            if len(own) == 1 and sum(_content(each) == own[0] for _, each in answers[at]) >= _STEADY_REPEATS
        }

    def noticed(self, case: int) -> set[str]:
        """The answers that a check has marked down, unless it did so with all."""
        graded = self._samples.graded[case]
        can_pass = any(is_good for _, is_good in graded)
        return {_content(answer) for answer, is_good in graded if can_pass and not is_good}

    def is_usual(self, case: int, answer: Answer) -> bool:
        """An answer like one that a check has noticed is no change that the checks miss."""
        references = self._references.setdefault(case, self._wholes(case)[:1] or [_content(answer)])
        known = {*references, *self.noticed(case)}
        noise = 0.0 if case in self._steady else self.noise
        return any(_distance(_content(answer), each) <= noise for each in known)

    async def reply(self, draw: Draw) -> Reply:
        if (
            draw.removed
            and draw.case not in self._references
            and await self.reply(Draw(draw.case, WHOLE)) == "error"
        ):
            return "error"
        if isinstance(drawn := await self._samples.answer(draw), str):
            return drawn
        if not isinstance(drawn[0], Answer):
            return "error"
        return "good" if self.is_usual(draw.case, drawn[0]) else "bad"

    def _wholes(self, case: int) -> list[str]:
        return [_content(answer) for removed, answer in self._samples.answers[case] if not removed]


def _content(answer: Answer) -> str:
    return answer.text.strip() + (as_text(answer.tool_calls) if answer.tool_calls else "")


def _distance(one: str, other: str) -> float:
    return 0.0 if one == other else max(1 - likeness(words(one), words(other)), _LEAST_DISTANCE)
