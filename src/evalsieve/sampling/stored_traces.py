"""Traces of a target that has no stored answers, kept for as long as what they loaded stands."""

from collections.abc import Sequence

from evalsieve.digest import digest
from evalsieve.plan.model import Variant
from evalsieve.project.cases import Case
from evalsieve.sampling.store import Store
from evalsieve.targets.code.rehearsal import Loaded
from evalsieve.targets.code.target import CodeTarget
from evalsieve.targets.factory import TargetFactory


async def stored_trace(
    targets: TargetFactory, store: Store, variant: Variant, cases: Sequence[Case], afresh: bool
) -> Loaded:
    """With `afresh`, it is traced again, and its environment variables are watched too."""
    assert isinstance(variant.target, CodeTarget)
    cases = [variant.suite.for_target(variant.request(case).case) for case in cases]
    key = digest("rehearsal", [variant.target.key(case) for case in cases])
    for loaded in [] if afresh else store.read("memos", key, Loaded):
        # Ignored files come and go with the checkout, but the reads cover what `setup` builds from.
        if variant.target.still_holds(loaded.reads) and (variant.suite.config.setup or not loaded.untracked):
            return loaded
    loaded = await targets.rehearse(variant.suite, variant.target, cases, afresh)
    if not loaded.failure:
        store.put("memos", key, loaded)
    return loaded
