"""Tells whether the variables of an `--env` candidate make any difference to the user's code."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress

from evalsieve.errors import InputError
from evalsieve.impact.mentions import mentioned_variables
from evalsieve.plan.model import Variant
from evalsieve.project.cases import Case
from evalsieve.result.model import Sample
from evalsieve.sampling.session import Session
from evalsieve.targets.code.digests import UNSEEN
from evalsieve.targets.code.runtimes import is_traceable
from evalsieve.targets.code.target import CodeTarget

Samples = Mapping[int, Sample]  # by draw


def sends_the_same(session: Session, one: Samples, other: Samples) -> bool | None:
    """Whether each sample's first model call is the same for both. None if no call was recorded."""

    def first_call(sample: Sample) -> object:
        name = sample.answer.sent if sample.answer else sample.sent
        logged = session.sampler.log.read(name) if name else None
        return (logged.requests[0].url, logged.requests[0].body) if logged and logged.requests else None

    calls = [(first_call(one[draw]), first_call(other[draw])) for draw in one.keys() & other.keys()]
    return all(first == second for first, second in calls) if any(map(any, calls)) else None


def names_any(variant: Variant, samples: Samples, names: Collection[str]) -> bool:
    """Whether the code that ran names one of the variables, or a prefix from which it may build the name."""
    target, config = variant.target, variant.suite.config
    assert isinstance(target, CodeTarget)
    paths = {*target.files, *(path for s in samples.values() if s.answer for path in s.answer.reads)}
    texts = [str(config.command), str(config.setup)]
    for path in paths.intersection(target.revision.files):
        with suppress(InputError):  # too large to be code
            texts.append(target.revision.source(path))
    prefixes = [name[: at + 1] for name in names for at, letter in enumerate(name) if letter == "_"]
    spelt = re.compile("|".join([*(rf"\b{name}\b" for name in names), *(rf"\b(?i:{p})\W" for p in prefixes)]))
    return any(spelt.search(text) or not mentioned_variables(text, names).isdisjoint(names) for text in texts)


async def is_seen_to_ignore(session: Session, variant: Variant, case: Case, names: Collection[str]) -> bool:
    """Whether a trace of one case, libraries and all, shows no look-up of the variables."""
    assert isinstance(variant.target, CodeTarget)
    if not is_traceable(variant.suite.config, variant.target.files):
        return False
    loaded = await session.planning.trace(variant, [case], True)
    saw_all = loaded.is_traced and not loaded.failure and UNSEEN not in loaded.reads
    return saw_all and loaded.variables.isdisjoint(names)
