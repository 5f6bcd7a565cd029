"""The files that use a changed file, and the suites that cover them."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct

from evalsieve.impact.edges import spread
from evalsieve.impact.environment import is_environment_file
from evalsieve.impact.graph import Graph
from evalsieve.project.project import CONFIG_NAMES

if TYPE_CHECKING:
    from evalsieve.impact.analysis import Analysis

_NOT_PRODUCT = re.compile(
    r"(^|/)(tests?|docs?|\.github)/|(^|/)(test_[^/]*|[^/]*_test\.py|conftest\.py|mkdocs\.ya?ml|\.[^/]*\.ya?ml)$"
)


class Consumer(Struct, frozen=True):
    path: str
    chain: list[str]  # from the changed file to `path`
    suites: list[str]  # those whose target uses `path`


def consumers(base: "Analysis | None", head: "Analysis", changed: set[str]) -> list[Consumer]:
    """Every file that uses a changed file, directly or not, nearest first."""
    if not changed:
        return []
    covered = {name: head.target_walk(suite).came_from for name, suite in head.project.suites.items()}
    return find_consumers(base.graph if base else None, head.graph, changed, covered)


def notable_consumers(base: "Analysis | None", head: "Analysis", changed: set[str]) -> list[Consumer]:
    """Those worth a reviewer's attention: where a changed prompt or data file enters the product."""
    content = {p for p in changed if not (p.endswith((".py", *CONFIG_NAMES)) or is_environment_file(p))}
    return [
        consumer
        for consumer in consumers(base, head, content)
        if not any(path.endswith(".py") for path in consumer.chain[:-1])
        and not any(
            _NOT_PRODUCT.search(path.removeprefix(f"{head.project.folder}/")) for path in consumer.chain[1:]
        )
        and (consumer.path.endswith(".py") or consumer.suites or not head.graph.users.get(consumer.path))
    ]


def find_consumers(
    base: Graph | None, head: Graph, changed: set[str], covered: Mapping[str, Collection[str]]
) -> list[Consumer]:
    """`covered` holds the files that each suite's target uses."""
    present = head.index.present
    # A user that the change left alone is in head's graph too, unless the file that it used is gone.
    gone = changed - present

    def users(path: str) -> Sequence[str]:
        found = base.users.get(path, ()) if base and path in gone else head.users.get(path, ())
        return [
            user for user in found if user in present and user != path and not user.endswith(CONFIG_NAMES)
        ]

    walk = spread(sorted(changed), users)
    chains = {path: walk.chain(path)[::-1] for path in walk.came_from if path not in changed}
    for path in walk.came_from:  # one changed file may use another
        for user in changed.intersection(users(path)):
            if user not in (chain := walk.chain(path)[::-1]):
                chains.setdefault(user, [*chain, user])
    for graph in filter(None, (head, base)):
        graph.cache.save()
    return [
        Consumer(path, chain, [name for name, files in covered.items() if path in files])
        for path, chain in sorted(chains.items(), key=lambda item: (len(item[1]), item[0]))
    ]
