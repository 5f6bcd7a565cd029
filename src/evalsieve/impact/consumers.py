"""The files that use a changed file, and the suites that cover them."""

import re
from functools import cache
from typing import TYPE_CHECKING

from msgspec import Struct

from evalsieve.impact.edges import spread
from evalsieve.impact.environment import is_environment_file
from evalsieve.impact.survey import Survey
from evalsieve.project.project import CONFIG_NAMES

if TYPE_CHECKING:
    from evalsieve.impact.analysis import Analysis

_NOT_PRODUCT = re.compile(
    r"(^|/)(tests?|docs?|\.\w+)/|(^|/)(test_[^/]*|[^/]*_test\.py|conftest\.py|mkdocs\.ya?ml|\.[^/]*\.ya?ml)$"
)


class Consumer(Struct, frozen=True):
    path: str
    chain: list[str]  # from the changed file to `path`
    suites: list[str]  # those whose target uses `path`
    leads_on: bool = False  # another file uses `path` in turn


def consumers(base: "Analysis | None", head: "Analysis", changed: set[str]) -> list[Consumer]:
    """Every file that uses a changed file, directly or not, nearest first."""
    if not changed:
        return []
    covered = {name: head.target_walk(suite).came_from for name, suite in head.project.suites.items()}
    chains, used = _chains(base, head, changed)
    for side in filter(None, (head, base)):
        side.graph.cache.save()
    return [
        Consumer(path, chain, [name for name, files in covered.items() if path in files], path in used)
        for path, chain in sorted(chains.items(), key=lambda item: (len(item[1]), item[0]))
    ]


def notable_consumers(base: "Analysis | None", head: "Analysis", changed: set[str]) -> list[Consumer]:
    """Those worth a reviewer's attention: where a changed prompt or data file enters the product."""
    content = {p for p in changed if not (p.endswith((".py", *CONFIG_NAMES)) or is_environment_file(p))}
    found = [
        consumer
        for consumer in consumers(base, head, content)
        if not any(path.endswith(".py") for path in consumer.chain[:-1])
        and all(is_product(path, head.project.folder) for path in consumer.chain[1:])
    ]
    return [c for c in found if c.suites or not c.leads_on or c.path.endswith(".py")]


def is_product(path: str, home: str) -> bool:
    """False for tests, docs and tools' settings, which need no eval. `home` is the config's folder."""
    return not _NOT_PRODUCT.search(path.removeprefix(f"{home}/"))


def _chains(
    base: "Analysis | None", head: "Analysis", changed: set[str]
) -> tuple[dict[str, list[str]], set[str]]:
    """How each consumer is reached, and which consumers have users of their own."""
    present = head.graph.index.present
    now = Survey(head.graph, changed)
    before = Survey(base.graph, changed - present) if base and changed - present else now

    @cache
    def users(path: str) -> list[str]:
        # Only base knows who used a file that is gone.
        return [user for user in (now if path in present else before).users(path) if user in present]

    chains: dict[str, list[str]] = {}
    for path, used in spread(sorted(changed), users).came_from.items():
        chains[path] = [*chains[used], path] if used else [path]
    found = {path: chain for path, chain in chains.items() if path not in changed}
    for path, chain in chains.items():  # one changed file may use another
        for user in changed.intersection(users(path)):
            if user not in chain:
                found.setdefault(user, [*chain, user])
    return found, set(filter(users, found))
