"""Shares blame's calls among the blocked suites."""

from collections.abc import Sequence

from evalsieve.sampling.blame.run import BlameRun


async def take_turns(runs: Sequence[BlameRun], call_limit: int) -> None:
    """Each suite gets its first cause before any gets a second, and tries the others' causes first.

    They search one after another, since bisecting the same diff side by side would pay for each step twice.
    """

    def rank(run: BlameRun) -> tuple[bool, float]:
        if run.has_cause:
            return True, run.calls_used // (call_limit / len(runs))
        # A suite that has found nothing in half of the calls lets the others try.
        return False, 0 if run.is_confirming else run.calls_used // (call_limit / 2)

    while waiting := [run for run in runs if not run.is_over]:
        run = min(waiting, key=rank)
        run.try_first([other for other in runs if other is not run])
        turn = rank(run)
        while not run.is_over and (rank(run) <= turn or len(waiting) == 1):
            await run.step()
        await run.release()
