"""Renders the output of `evalsieve affected`, as a text tree or a Mermaid graph."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from evalsieve.report.figures import count
from evalsieve.report.sanitize import for_terminal, one_line
from evalsieve.result.model import Consumer

_MAX_SHOWN = 100  # consumers, nearest first
_WIDTH = 300


class Affected(NamedTuple):
    """The suites and files that a change reaches."""

    changed: list[str]
    chains: dict[str, list[str]]  # by affected suite: the files from a changed one to its target
    reasons: dict[str, str]
    consumers: list[Consumer]
    uncovered: list[str]  # the consumers that deserve an eval and have none
    suites: int  # how many the config has
    not_followed: dict[str, list[str]]  # by language: the source files that were not analysed


class _Suite(NamedTuple):
    name: str


_Tree = dict["str | _Suite", "_Tree"]


def _paths(affected: Affected) -> Iterator[Sequence[str | _Suite]]:
    for name, chain in affected.chains.items():
        if chain:
            yield [*chain, _Suite(name)]
    yield from (consumer.chain for consumer in affected.consumers[:_MAX_SHOWN])


def render_tree(affected: Affected) -> str:
    tree: _Tree = {}
    for path in _paths(affected):
        branch = tree
        for step in path if len(path) < 40 else [*path[:20], "…", *path[-10:]]:
            branch = branch.setdefault(step, {})
    lines = [
        line for root, below in tree.items() for line in (str(root), *_branches(below, "", affected), "")
    ]
    if (hidden := len(affected.consumers) - _MAX_SHOWN) > 0:
        lines += [f"Not shown: {count(hidden, 'further consumer')}. --json lists them all.", ""]
    for name, chain in affected.chains.items():
        if not chain:
            lines += [
                f"suite {name} runs, because {affected.reasons.get(name, 'it cannot be ruled out')}.",
                "",
            ]
    lines.append(_summary(affected))
    lines += _not_followed(affected)
    if affected.uncovered:
        lines += ["No eval covers:", *(f"  {path}" for path in affected.uncovered[:_MAX_SHOWN])]
        if (hidden := len(affected.uncovered) - _MAX_SHOWN) > 0:
            lines.append(f"  and {hidden:,} more")
    return for_terminal("".join(line.replace("\n", " ") + "\n" for line in lines))


def _branches(tree: _Tree, indent: str, affected: Affected) -> Iterator[str]:
    for number, (step, below) in enumerate(tree.items(), 1):
        is_last = number == len(tree)
        if isinstance(step, _Suite):
            reason = affected.reasons.get(step.name)
            step = f"suite {step.name}" + (f" ({reason})" if reason else "")
        yield f"{indent}{'└── ' if is_last else '├── '}{step}"
        yield from _branches(below, indent + ("    " if is_last else "│   "), affected)


def _summary(affected: Affected) -> str:
    suites = f"{len(affected.chains):,} of {count(affected.suites, 'suite')} affected · " * bool(
        affected.suites
    )
    files, users = count(len(affected.changed), "changed file"), count(len(affected.consumers), "consumer")
    if affected.not_followed:
        users = f"at least {users}" if affected.consumers else "consumers not known"
    return f"{files} · {suites}{users}"


def _not_followed(affected: Affected) -> list[str]:
    names = [f"{name} ({count(len(paths), 'file')})" for name, paths in affected.not_followed.items()]
    return [f"Not followed: {', '.join(names)}. Any consumers there are not listed."] if names else []


def render_mermaid(affected: Affected) -> str:
    paths = list(_paths(affected))
    paths += [[_Suite(name)] for name in affected.chains]
    ids = {step: f"n{n}" for n, step in enumerate(dict.fromkeys(step for path in paths for step in path))}
    changed, uncovered = set(affected.changed), set(affected.uncovered)
    lines = []
    for step, node in ids.items():
        if isinstance(step, _Suite):
            lines.append(f'{node}(["suite {_label(step.name)}"])')
        elif step in changed:
            lines.append(f'{node}[["{_label(step)}"]]')
        else:
            lines.append(f'{node}["{_label(step)}{" (no eval)" if step in uncovered else ""}"]')
    lines += dict.fromkeys(f"{ids[used]} --> {ids[user]}" for path in paths for used, user in pairwise(path))
    if (hidden := len(affected.consumers) - _MAX_SHOWN) > 0:
        lines.append(f'more["and {count(hidden, "further consumer")}"]')
    lines += [f'unknown["{_label(line)}"]' for line in _not_followed(affected)]
    return "flowchart LR\n" + "".join(f"    {line}\n" for line in lines)


def _label(text: str) -> str:
    """Escapes punctuation as entity codes, since Mermaid interprets quotes, HTML and Markdown in a label."""
    return re.sub(r"[^\w ./-]|__", lambda m: "".join(f"#{ord(c)};" for c in m[0]), one_line(text, _WIDTH))
