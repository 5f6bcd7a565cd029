"""`--shard`: keeps this machine's part of each plan, and saves its evidence for `merge` in place of a verdict."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from evalsieve import __version__
from evalsieve.digest import digest
from evalsieve.plan.model import Compared, SuitePlan, Uncompared
from evalsieve.project.project import Project
from evalsieve.result.attached import contents_to_keep
from evalsieve.result.model import Part, Result
from evalsieve.sampling.gather import gather_evidence
from evalsieve.sampling.session import Session
from evalsieve.sampling.transcripts import add_transcripts
from evalsieve.verdict.evidence import SuiteEvidence


class ShardEvidence(Struct):
    suite: SuiteEvidence
    reached: str  # a digest of the cases that this shard planned to compare, on all shards


class Checksummed(Struct):
    """A list of `ShardEvidence`, with a checksum: a relabelled or edited file could otherwise merge into a pass."""

    suites: Raw
    seal: str  # the checksum


class Shard(Struct, frozen=True):
    number: int  # from 1
    count: int

    def select(self, plans: Sequence[SuitePlan]) -> list[SuitePlan]:
        """Returns this shard's part of each plan. Cases are dealt round-robin, across all the suites."""
        starts = accumulate((plan.info.size for plan in plans), initial=0)
        return [self._part_of(plan, start) for plan, start in zip(plans, starts, strict=False)]

    async def run(
        self, session: Session, plans: Sequence[SuitePlan], same_on_all: object, **fields: Any
    ) -> Result:
        """Samples this shard's cases. The verdict is "error", so that nothing takes it for that of the whole."""
        evidence = await gather_evidence(session, self.select(plans))
        errors = [
            f"{e.info.name}: {e.errors[0]}" for e in evidence if e.errors and not e.info.may_go_unchecked
        ]
        if errors and (cap := session.options.max_spend or session.head.config.gate.max_spend):
            session.note(
                f"Each of the {self.count} shards may spend an equal part of `max_spend` (${cap:g})."
            )
        reached = (
            [case.position for case in plan.cases] if isinstance(plan, Compared) else [] for plan in plans
        )
        shown = [c.result for e in evidence for c in (*e.cases, *e.uncompared, *e.votes) if not c.held_out]
        add_transcripts(session.sampler.log, shown)
        own = [
            ShardEvidence(suite, digest(cases).hex()) for suite, cases in zip(evidence, reached, strict=True)
        ]
        suites = Raw(msgspec.json.encode(own))
        shares = Raw(msgspec.json.encode(Checksummed(suites, self.checksum(suites))))
        return session.result(
            "error",
            errors=[
                f"This is only shard {self.number} of {self.count}. `evalsieve merge` gives the verdict of them all."
            ],
            shard=Part(self.number, self.count, _identity(session, same_on_all), shares, errors),
            files=contents_to_keep(shown),
            **fields,
        )

    def checksum(self, suites: Raw) -> str:
        """Returns the checksum of this shard's evidence. Reformatting the JSON does not change it."""
        return digest(self.number, self.count, msgspec.json.decode(suites)).hex()

    def _part_of(self, plan: SuitePlan, start: int) -> SuitePlan:
        own = slice((self.number - 1 - start) % self.count, None, self.count)
        if isinstance(plan, Uncompared):
            return replace(plan, cases=plan.cases[own])
        if not isinstance(plan, Compared):
            return plan
        kept = {case.position: case.position for case in plan.cases[own]}
        rules = ((rule.restricted_to(kept), len(rule.members)) for rule in plan.rules)
        return replace(
            plan,
            cases=plan.cases[own],
            rules=[
                replace(rule, share=len(rule.members) / members) for rule, members in rules if rule.members
            ],
            fallback=lambda reason: self._part_of(plan.fallback(reason), start),
        )


def evals_identity(project: Project) -> dict[str, str]:
    cases = [(suite.cases, suite.holdout) for suite in project.suites.values()]
    return {"config": digest(project.config).hex(), "set of cases": digest(cases).hex()}


def _identity(session: Session, same_on_all: object) -> dict[str, str]:
    """What all the shards must agree on, by the name that an error gives it."""
    project, options = session.head, session.options
    suites, analysis = project.suites.values(), session.targets.analysis(project)
    files = sorted({path for suite in suites for path in analysis.target_dependencies(suite).files})
    return {
        "version of evalsieve": digest(__version__).hex(),
        **evals_identity(project),
        "prompt or code": digest([project.revision.digest(path) for path in files]).hex(),
        "set of options": digest(same_on_all, options.tier, options.fresh, options.max_spend).hex(),
    }
