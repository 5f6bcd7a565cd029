"""Draws what the gate asks for, round by round, until it has decided."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from evalsieve.errors import CaseError, EvalsieveError
from evalsieve.result.model import Sample
from evalsieve.sampling.jobs import for_each
from evalsieve.stats.model import Ask, Draw
from evalsieve.workflows.compare.plan import Plan
from evalsieve.workflows.compare.probe import Probe
from evalsieve.workflows.session import Session

if TYPE_CHECKING:
    from evalsieve.stats.gate import Gate


class OutOfSamples(Exception):
    """A case can give no more draws. If that leaves the gate in doubt, it ends undecided."""


async def confirm(session: Session, gate: "Gate", cases: Sequence[tuple[Plan, Probe]]) -> None:
    """`cases` are in the gate's order."""
    while asks := gate.next_round():
        session.progress.begin("Confirming", len(asks))
        gate.record(await _draw_round(session, asks, cases))
        if any(cases[ask.case][0].error for ask in asks):
            gate.abandon(index for index, (plan, _) in enumerate(cases) if plan.error)
    for plan, probe in cases:
        if not plan.error and (problem := probe.lost_base()):
            plan.error = CaseError(problem)


async def _draw_round(
    session: Session, asks: Sequence[Ask], cases: Sequence[tuple[Plan, Probe]]
) -> list[tuple[Ask, Draw]]:
    drawn: dict[int, list[tuple[Sample | None, Sample | None]]] = {}

    async def take(position: int) -> None:
        plan, probe = cases[asks[position].case]
        try:
            if not plan.error:
                drawn[position] = await probe.draw(asks[position].sides)
        except OutOfSamples:
            pass
        except EvalsieveError as error:
            plan.error = plan.error or error
        session.progress.advance()

    await for_each(range(len(asks)), take, session.options.concurrency)
    return [(asks[at], cases[asks[at].case][1].record(drawn[at])) for at in sorted(drawn)]
