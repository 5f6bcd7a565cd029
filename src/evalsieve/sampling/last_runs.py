"""Each case's latest result, for `show` and `--failed`. A result holds no held-out case, so neither does this."""

import time
from collections.abc import Iterable
from typing import Any, Generic, Literal, TypeVar

from msgspec import Raw, Struct

from evalsieve.result.model import CaseResult, SuiteResult
from evalsieve.sampling.store import LIFETIME, Store

Command = Literal["check", "run"]
R = TypeVar("R")


class LastRun(Struct, Generic[R], array_like=True):
    command: Command
    created: float
    at_fault: bool  # it counted against the verdict
    fails: bool  # on head, even if it does on base too
    result: R  # a `CaseResult`, which is left as JSON when it is read


def last_runs(store: Store, suite: str) -> dict[str, LastRun[Raw]]:
    """By the case's id."""
    found = store.read_compressed(_key(suite), dict[str, LastRun[Raw]]) or {}
    oldest = time.time() - LIFETIME
    return {name: last for name, last in found.items() if last.created > oldest}


def failed_cases(store: Store, suites: Iterable[str], command: Command) -> dict[str, set[str]]:
    """By suite. A case that fails on both sides is nothing for `check` to rerun."""
    return {
        suite: {
            name
            for name, last in last_runs(store, suite).items()
            if last.at_fault or (last.fails and command == "run")
        }
        for suite in suites
    }


def remember(store: Store, suite: SuiteResult, command: Command, is_partial: bool) -> None:
    """Replaces the results of the cases that ran, and keeps those of the others."""
    is_whole = suite.status != "error" and not is_partial
    known: dict[str, LastRun[Any]] = {} if is_whole and command == "run" else last_runs(store, suite.name)
    if not (known or suite.cases):
        return
    for last in known.values():
        if is_whole and last.command == "check":  # the change no longer reaches it, unless replaced below
            last.at_fault = last.fails = False
    now = time.time()
    for case in sorted(suite.cases, key=lambda case: case.old_form):  # an old form is there for its failure
        known[case.id] = LastRun(command, now, is_at_fault(suite, case), case.head.mostly_fails, case)
    store.put_compressed(_key(suite.name), known)


def is_at_fault(suite: SuiteResult, case: CaseResult) -> bool:
    """Whether a case failed or got worse. A block on many slight drops may rest on cases that are only flaky."""
    if case.accepted:
        return False
    if case.status in ("regressed", "failed", "error") or case.pulls_down:
        return True
    base, head = case.base, case.head
    is_lower = base is not None and head.passed * base.samples < base.passed * head.samples
    return is_lower and suite.status == "fail" and not any(c.status == "regressed" for c in suite.cases)


def _key(suite: str) -> bytes:
    return f"last run of {suite}".encode()
