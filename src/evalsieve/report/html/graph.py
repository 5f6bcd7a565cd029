"""Builds the blast radius as trees, each from a changed file to the suites and consumers that it reaches."""

from msgspec import Struct

from evalsieve.report.blast_radius import blast_radius, shorten_chain, status_text
from evalsieve.result.model import Result

_MOST_CONSUMERS = 100  # the nearest


class Node(Struct):
    label: str
    kind: str = "file"  # or "uncovered", or a suite's status
    caption: str = ""
    children: dict[tuple[str, str], "Node"] = {}


def graph(result: Result) -> list[Node]:
    root = Node("")
    for chain, suite in blast_radius(result).chains:
        leaf = Node(suite.name, suite.status, f"suite · {status_text(result, suite)}")
        _follow(root, chain).children["suite", suite.name] = leaf
    for consumer in result.consumers[:_MOST_CONSUMERS]:
        chain = consumer.chain if consumer.chain[-1:] == [consumer.path] else [*consumer.chain, consumer.path]
        node = _follow(root, chain)
        if not consumer.suites:
            node.kind, node.caption = "uncovered", "no eval"
        elif not node.children:
            node.caption = "covered by " + ", ".join(consumer.suites)
    for changed in root.children.values():
        changed.kind, changed.caption = "changed", "changed"
    return list(root.children.values())


def _follow(node: Node, chain: list[str]) -> Node:
    """Returns the node at the end of a chain, adding the nodes that are missing."""
    for path in shorten_chain(chain):
        node = node.children.setdefault(("file", path), Node(path))
    return node
