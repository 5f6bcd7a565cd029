"""One suite's part in a check: what is to be sampled, and then how that went."""

from functools import cached_property
from typing import Any

from msgspec.structs import replace

from evalsieve.digest import digest
from evalsieve.errors import EvalsieveError
from evalsieve.project.cases import Case
from evalsieve.project.config import DEFAULT_FLOOR
from evalsieve.project.project import Suite
from evalsieve.project.thresholds import Thresholds
from evalsieve.result.model import Edit
from evalsieve.workflows.compare.accepts import Accepts
from evalsieve.workflows.compare.matching import Pairing
from evalsieve.workflows.compare.probe import Probe
from evalsieve.workflows.session import Session
from evalsieve.workflows.voting import Vote


class Plan:
    def __init__(self, session: Session, pairing: Pairing, accepts: Accepts) -> None:
        self.session, self.pairing, self.accepts = session, pairing, accepts
        self.suite, self.name = pairing.head, pairing.head.name
        self.cases: list[tuple[Case | None, Case | None]] = []  # head's definition and base's
        self.probes: list[Probe] = []
        self.holdout: list[Probe] = []
        self.elsewhere: list[Probe] = []  # those that other shards sample
        self.holdout_size = 0  # over all shards
        self.planned = ""  # a digest of every shard's probes
        self.uncompared: list[Probe] = []  # base cannot run these
        self.edits: list[Edit] = []
        self.not_compared: str | None = None
        self.vote: Vote | None = None  # of the whole suite, if it is not compared or may not be
        self.critical_vote: Vote | None = None  # of the critical cases in `uncompared`
        self.target_gone: str | None = None  # why a removed suite cannot run on head
        self.opened: str | None = None  # a changed file that only a run showed the target to read
        self.error: EvalsieveError | None = None

    @property
    def affected(self) -> bool:
        return bool(
            self.probes
            or self.elsewhere
            or self.holdout_size
            or self.uncompared
            or self.not_compared
            or self.target_gone
            or self.error
        )

    @property
    def size(self) -> int:
        return sum(bool(new or self.pairing.removed) for new, _ in self.cases)

    @cached_property
    def new_variables(self) -> dict[str, Any]:
        """Those that this change introduces, each with one case's value, to lend to a case that it removes."""
        suites = self.session.head.suites.values() if self.pairing.removed else [self.suite]
        known = {name for _, old in self.cases if old for name in old.vars}
        cases = (case for suite in suites for case in reversed(suite.cases))
        return {name: value for case in cases for name, value in case.vars.items() if name not in known}

    def thresholds(self, tag: str | None = None) -> Thresholds:
        """The stricter of base's and head's."""
        return self.suite.thresholds(tag).stricter(
            (self.pairing.earlier or self.pairing.base).thresholds(tag)
        )

    def vote_allowance(self, tag: str | None = None) -> Thresholds:
        """Where base set no floor, the default one was base's."""
        allowance, earlier = self.thresholds(tag), self.pairing.earlier
        if tag is None and earlier and earlier.thresholds().min_pass_rate is None:
            return allowance.stricter(replace(allowance, min_pass_rate=DEFAULT_FLOOR))
        return allowance

    def take(self, probes: list[Probe], holdout: list[Probe]) -> None:
        """Keeps this shard's part of what is to be sampled."""
        self.probes, self.elsewhere = self.session.deal(self.name, probes)
        self.holdout, self.holdout_size = self.session.deal(self.name, holdout, True)[0], len(holdout)
        if self.session.shards > 1:
            self.planned = digest([probe.forms[0].case.id for probe in probes], len(holdout)).hex()

    def give_up_comparing(self, reason: str, avoidable: bool = False) -> None:
        """Head is put to a vote. If the change itself is what stops base, the cases that it removes vote too."""
        self.probes, self.elsewhere, self.uncompared = [], [], []
        self.holdout, self.holdout_size = [], 0
        cases = [
            replace(new, critical=new.critical or bool(old and old.critical))
            for new, old in self.cases
            if new
        ]
        for new, old in self.cases if avoidable else ():
            # Base's `python` checks would need base's environment.
            if old and not new and (checks := [check for check in old.checks if not check.code]):
                cases.append(replace(old, checks=checks, vars=self.new_variables | old.vars))
        if not cases:
            self.session.note(f"The removed suite {self.name} was not compared: {reason}")
            return
        voters = Suite(self.suite.project, self.name, self.suite.config)
        voters.cases, voters.holdout = cases, [] if self.pairing.removed else self.suite.holdout
        self.not_compared, self.vote = reason, Vote(self.session, voters)
