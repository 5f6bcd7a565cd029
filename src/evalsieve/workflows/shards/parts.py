"""A shard's own result. Its verdict is "error", so that nothing can take it for the verdict of the whole."""

from collections.abc import Sequence

import msgspec

from evalsieve import __version__
from evalsieve.digest import digest
from evalsieve.result.model import Part, Result
from evalsieve.workflows.session import Session


def as_part(
    session: Session, result: Result, shares: Sequence[object], errors: Sequence[str], arguments: object
) -> Result:
    """`errors` are those that the merged result is sure to have. `arguments` are the command's own."""
    shard = session.options.shard
    assert shard
    gate = session.head.config.gate
    if errors and (cap := session.options.max_spend or gate.max_spend):
        session.note(f"Each of the {shard.count} shards may spend an equal part of `max_spend` (${cap:g}).")
    result.shard = Part(
        shard.number,
        shard.count,
        _identity(session, arguments),
        msgspec.Raw(msgspec.json.encode(shares)),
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
    parts = {
        "version of evalsieve": __version__,
        "config": project.config,
        "set of cases": [(suite.cases, suite.holdout) for suite in suites],
        "prompt or code": [project.revision.digest(path) for path in files],
        "set of options": (arguments, options.tier, options.fresh, options.max_spend),
    }
    return {name: digest(value).hex() for name, value in parts.items()}
