"""A shard's own result. Its verdict is "error", so that nothing can take it for the verdict of the whole."""

from collections.abc import Sequence

import msgspec
from msgspec import Raw, Struct

from evalsieve import __version__
from evalsieve.digest import digest
from evalsieve.project.project import Project
from evalsieve.result.model import Part, Result
from evalsieve.workflows.session import Session


class Sealed(Struct):
    """A shard's findings, with a checksum: a relabelled or edited file could otherwise merge into a pass."""

    suites: Raw
    seal: str


def seal_of(number: int, count: int, suites: Raw) -> str:
    """Reformatting the JSON does not change it."""
    return digest(number, count, msgspec.json.decode(suites)).hex()


def as_part(
    session: Session, result: Result, shares: Sequence[object], errors: Sequence[str], arguments: object
) -> Result:
    """`errors` are those that the merged result is sure to have. `arguments` are the command's own."""
    shard = session.options.shard
    assert shard
    gate = session.head.config.gate
    if errors and (cap := session.options.max_spend or gate.max_spend):
        session.note(f"Each of the {shard.count} shards may spend an equal part of `max_spend` (${cap:g}).")
    suites = Raw(msgspec.json.encode(shares))
    result.shard = Part(
        shard.number,
        shard.count,
        _identity(session, arguments),
        Raw(msgspec.json.encode(Sealed(suites, seal_of(shard.number, shard.count, suites)))),
        list(errors),
    )
    result.verdict, result.suites = "error", []
    result.errors = [
        f"This is only shard {shard.number} of {shard.count}. `evalsieve merge` gives the verdict of them all."
    ]
    return result


def _identity(session: Session, arguments: object) -> dict[str, str]:
    """What all the shards must agree on, by the name that an error gives it."""
    project, options = session.head, session.options
    suites, analysis = project.suites.values(), session.analysis(project)
    files = sorted({path for suite in suites for path in analysis.target_dependencies(suite).files})
    return {
        "version of evalsieve": digest(__version__).hex(),
        **evals_identity(project),
        "prompt or code": digest([project.revision.digest(path) for path in files]).hex(),
        "set of options": digest(arguments, options.tier, options.fresh, options.max_spend).hex(),
    }


def evals_identity(project: Project) -> dict[str, str]:
    cases = [(suite.cases, suite.holdout) for suite in project.suites.values()]
    return {"config": digest(project.config).hex(), "set of cases": digest(cases).hex()}
