"""Picks the cases whose answers the HTML report shows side by side."""

from heapq import nlargest

from evalsieve.answer import as_text
from evalsieve.project.cases import Case
from evalsieve.result.comparison import ComparedAnswers, ShownAnswer
from evalsieve.result.model import Sample
from evalsieve.sampling.compare.draws import score_of
from evalsieve.sampling.compare.run import ContestRun
from evalsieve.stats.compare.scoreboard import SCORE

_MOST_CASES = 100
_MOST_CHARACTERS = 4000  # of one text


def compared_answers(run: ContestRun) -> list[ComparedAnswers]:
    """Those on which the two that went furthest differ come first, and then those on which any do."""
    board, contest = run.board, run.contest
    ranked = sorted(board.candidates, key=lambda each: -board.draws(each))

    def interest(at: int) -> tuple[float, float, int]:
        scores = [board.seen[each][at].scores[SCORE] for each in ranked if at in board.seen[each]]
        return max(scores[:2]) - min(scores[:2]), max(scores) - min(scores), len(scores)

    def shown(at: int) -> ComparedAnswers:
        case, samples = contest.cases[at], run.drawn.samples
        answers = {
            contest.candidates[c].name: _answer(case, samples[c][at]) for c in ranked if at in samples[c]
        }
        asked = "\n".join([as_text(case.input or case.vars), *case.turns])
        return ComparedAnswers(case.id, _cut(asked), case.tags, answers)

    sampled = {draw for each in ranked for draw in board.seen[each] if draw < board.cases}
    return list(map(shown, nlargest(_MOST_CASES, sorted(sampled), key=interest)))


def _answer(case: Case, sample: Sample) -> ShownAnswer:
    answer, failed = sample.answer, [check for check in sample.checks if check.passed is False]
    calls = [f"{call.name}({as_text(call.arguments)})" for call in answer.tool_calls or ()] if answer else []
    reason = sample.error or "\n".join(": ".join(filter(None, (c.name, c.reason))) for c in failed)
    text = "\n".join([*calls, answer.text if answer else ""])
    return ShownAnswer(_cut(text), score_of(case, sample), sample.passed, _cut(reason))


def _cut(text: str) -> str:
    return text if len(text) <= _MOST_CHARACTERS else text[:_MOST_CHARACTERS] + "…"
