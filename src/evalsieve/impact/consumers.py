"""Finds the consumers of a change: the files that use a changed file, and the suites that cover them."""

import re
from collections.abc import Callable, Collection
from functools import cache, partial

from msgspec import Struct

from evalsieve.impact.analysis import Analysis
from evalsieve.impact.edges import breadth_first
from evalsieve.impact.environment import is_manifest
from evalsieve.impact.inert import is_inert
from evalsieve.impact.languages.other import unfollowed_language
from evalsieve.impact.languages.registry import LANGUAGES, is_code
from evalsieve.impact.reverse_graph import ReverseGraph
from evalsieve.project.project import CONFIG_NAMES

_NOT_PRODUCT = re.compile(r"(^|/)(tests?|docs?|\.\w+)/|(^|/)(test_[^/]*|mkdocs\.ya?ml|\.[^/]*\.ya?ml)$")
_PROMPT_FILE = re.compile(r"prompt|\.(md|txt|j2|jinja2?)$", re.IGNORECASE)


class Consumer(Struct, frozen=True):
    path: str
    chain: list[str]  # from the changed file to `path`
    suites: list[str]  # the suites whose target uses `path`


def consumers(base: Analysis | None, head: Analysis, changed: set[str]) -> list[Consumer]:
    """Returns every file that uses a changed file, directly or not, nearest first."""
    if not changed:
        return []
    covered = {name: head.target_walk(suite).came_from for name, suite in head.project.suites.items()}
    chains = _chains(base, head, changed)
    for side in filter(None, (head, base)):
        side.graph.cache.save()
    return [
        Consumer(path, chain, [name for name, files in covered.items() if path in files])
        for path, chain in sorted(chains.items(), key=lambda item: (len(item[1]), item[0]))
    ]


def content_files(changed: Collection[str]) -> set[str]:
    """Returns the prompts and data among the changed files: all but followed code, configs and manifests."""
    return {p for p in changed if not (is_code(p) or p.endswith(CONFIG_NAMES) or is_manifest(p))}


def is_prompt_file(path: str) -> bool:
    """Whether a file is named like a prompt or a text template, and is no documentation."""
    return bool(_PROMPT_FILE.search(path)) and not is_inert(path)


def notable_consumers(base: Analysis | None, head: Analysis, changed: set[str]) -> list[Consumer]:
    """Returns the consumers to show a reviewer: all that lack an eval, and where a covered file enters the product.

    That is the first source file on each chain, and the templates on the way there.
    """
    # A case file that names an image does not bring it into the product.
    cases = {path for s in head.project.suites.values() for path in (*s.case_files, *s.holdout_files)}
    folder = head.project.folder
    return [
        consumer
        for consumer in consumers(base, head, changed)
        if cases.isdisjoint(consumer.chain[1:]) and is_product(consumer.path, folder)
        if not (consumer.suites and any(map(is_code, consumer.chain[:-1])))
    ]


def unfollowed_files(head: Analysis, changed: Collection[str]) -> dict[str, list[str]]:
    """Returns, by language, the source files that may use the change unseen, or whose own users are not known.

    Shell scripts and MDX pages count only if they changed, since most repositories have some.
    """
    found: dict[str, list[str]] = {}
    for path in sorted({*head.graph.index.files, *changed}) if changed else ():
        if language := unfollowed_language(path):
            is_usual = language in ("Shell", "PowerShell", "MDX")
            if path in changed or (not is_usual and is_product(path, head.project.folder)):
                found.setdefault(language, []).append(path)
    return dict(sorted(found.items()))


def is_product(path: str, config_folder: str) -> bool:
    """Returns False for tests, docs and tool settings, which need no eval."""
    path = path.removeprefix(f"{config_folder}/")
    return not (_NOT_PRODUCT.search(path) or any(language.is_test(path) for language in LANGUAGES))


def _user_finder(base: Analysis | None, head: Analysis, changed: set[str]) -> Callable[[str], list[str]]:
    """Returns a function that gives the direct users of a changed file, or of any consumer."""
    present = head.graph.index.present
    before = ReverseGraph(base.graph, changed - present) if base and changed - present else None

    def find(now: ReverseGraph, path: str) -> list[str]:
        graph = (
            before if before and path not in present else now
        )  # only base knows who used a file that is gone
        return [user for user in graph.users(path) if user in present]

    sought = set(changed)
    while True:  # a data file that names a consumer is one too, so its readers are sought in turn
        users = cache(partial(find, now := ReverseGraph(head.graph, sought)))
        reached = breadth_first(changed, users).came_from
        if not (more := {path for path in reached if not (is_code(path) or path in now.documents)}):
            return users
        sought |= more


def _chains(base: Analysis | None, head: Analysis, changed: set[str]) -> dict[str, list[str]]:
    """Returns the chain from a changed file to each consumer."""
    users = _user_finder(base, head, changed)
    chains: dict[str, list[str]] = {}
    for path, used in breadth_first(sorted(changed), users).came_from.items():
        chains[path] = [*chains[used], path] if used else [path]
    found = {path: chain for path, chain in chains.items() if path not in changed}
    for path, chain in chains.items():  # one changed file may use another
        for user in changed.intersection(users(path)):
            if user not in chain:
                found.setdefault(user, [*chain, user])
    return found
