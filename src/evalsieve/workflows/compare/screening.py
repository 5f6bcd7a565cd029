"""The first look: one sample of each side of every case that can have moved."""

from contextlib import suppress

from evalsieve.errors import CaseError, EvalsieveError, Unusable
from evalsieve.sampling.comparison import BaseUnusable
from evalsieve.sampling.jobs import for_each
from evalsieve.workflows.compare.plan import Plan
from evalsieve.workflows.compare.probe import Probe
from evalsieve.workflows.compare.shares import too_many_lost
from evalsieve.workflows.samples import note_lost_holdout
from evalsieve.workflows.session import Session
from evalsieve.workflows.voting import Vote


async def preflight(plan: Plan) -> None:
    """Skipped where the store holds every sample, so that a replay needs no key and no network."""
    session, pairing = plan.session, plan.pairing
    comparisons = [comparison for probe in plan.probes + plan.holdout for comparison in probe.comparisons]
    try:
        if any(answer is None for comparison in comparisons for _, answer in comparison.known()):
            await _share_provider(plan)
            await session.preflight(pairing.head, [probe.new.case for probe in plan.probes if probe.new])
            try:
                if not all(comparison.identical for comparison in comparisons):
                    await session.preflight(pairing.base, [])
            except Unusable as error:
                plan.give_up_comparing(f"base cannot run. {error}")
        if plan.vote:
            await plan.vote.preflight()
    except EvalsieveError as error:
        plan.error = error


async def _share_provider(plan: Plan) -> None:
    """On OpenRouter, picks a provider that takes the parameters of both sides, if there is one."""
    base, head = plan.pairing.base, plan.pairing.head
    same = base.config.prompt and head.config.prompt and base.model.model == head.model.model
    if same and (extra := base.model.params.keys() - head.model.params.keys()):
        with suppress(Unusable):
            await plan.session.clients[head.model].prepare(extra)


async def screen(session: Session, plans: list[Plan]) -> None:
    async def take(job: tuple[Plan, Probe, bool]) -> None:
        plan, probe, held_out = job
        try:
            await probe.screen()
        except EvalsieveError as error:
            if not held_out:
                # Where both sides fail, head's failure is the one that counts.
                plan.error = error if isinstance(plan.error, BaseUnusable | None) else plan.error
            elif plan.holdout:
                plan.holdout, plan.holdout_size = [], 0
                note_lost_holdout(session, plan.name)
        session.progress.advance()

    jobs = [(plan, probe, False) for plan in plans for probe in plan.probes]
    jobs += [(plan, probe, True) for plan in plans for probe in plan.holdout]
    session.progress.begin("Screening", len(jobs))
    wanted = (job for job in jobs if not job[0].error and (job[0].holdout or not job[2]))
    await for_each(wanted, take, session.options.concurrency)
    for plan in plans:
        if plan.error:
            await vote_if_base_is_gone(plan)
            continue
        _set_errors_aside(plan)
        for vote in (plan.vote, plan.critical_vote):
            if vote and not plan.error:
                await vote.collect()


async def vote_if_base_is_gone(plan: Plan) -> None:
    """A model that head is using is not retired, so its failure on base stays an error."""
    base, head = plan.pairing.base, plan.pairing.head
    if not isinstance(plan.error, BaseUnusable) or (
        base.config.prompt and head.config.prompt and base.model == head.model
    ):
        return
    reason, plan.error = f"base cannot run. {plan.error}", None
    plan.give_up_comparing(reason)
    if plan.vote and not plan.error:
        await plan.vote.collect()


def _set_errors_aside(plan: Plan) -> None:
    """A permanent error on head alone is left for the gate to confirm as a regression."""
    for probe in plan.probes:
        if probe.skipped:
            plan.session.note(probe.skipped)
    probes = [probe for probe in plan.probes if probe.screened]
    lost = [probe.new for probe in probes if probe.new and probe.new.base[0].error]
    if both := [form for form in lost if form.head[0].error]:
        first = both[0]
        plan.error = CaseError(
            f"{len(both)} of {len(probes)} cases could not run on either side. `{first.case.id}`: {first.head[0].error}"
        )
        return
    if plan.session.shards > 1:
        # Only the merge learns whether base loses most of the suite, and it then needs every shard's vote.
        if len(lost) * 4 > len(probes) and not plan.pairing.removed:
            plan.vote = Vote(plan.session, plan.suite)
    elif reason := too_many_lost([str(form.base[0].error) for form in lost], plan.size):
        plan.give_up_comparing(reason)
        return
    uncompared = set(lost)
    plan.probes = [probe for probe in probes if probe.new not in uncompared]
    plan.uncompared = [probe for probe in probes if probe.new in uncompared]
    if critical := [form.case for form in lost if form.case.critical]:
        plan.critical_vote = Vote(plan.session, plan.suite, cases=critical)
