"""`merge`: the results of all the shards as one. It needs no key and no checkout."""

from collections import Counter
from collections.abc import Sequence
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from evalsieve.answer import total_cost
from evalsieve.errors import InputError
from evalsieve.report.formatter import listed
from evalsieve.result.model import Calls, Part, Result, Spend
from evalsieve.workflows.compare.shares import SuiteShare, join_shares
from evalsieve.workflows.polls import Poll, count_polls
from evalsieve.workflows.shards.parts import Sealed, seal_of
from evalsieve.workflows.statuses import verdict_of

T = TypeVar("T")
Named = tuple[str, Result]  # a file's name, and what it holds


def merge(files: Sequence[Named]) -> Result:
    for name, result in files:
        _require_part(name, result)
        _require_same_run(files[0], (name, result))
    _require_each_once([_part(result) for _, result in files])
    files = sorted(files, key=lambda file: _part(file[1]).number)
    results = [result for _, result in files]
    if results[0].command == "run":
        suites = [count_polls(polls) for polls in _by_suite(files, list[Poll])]
    else:
        suites = [join_shares(shares) for shares in _by_suite(files, list[SuiteShare])]
    calls, spends = [result.calls for result in results], [result.spend for result in results]
    return replace(
        results[0],
        shard=None,
        errors=[],
        suites=suites,
        verdict=verdict_of(suites),
        notes=list(dict.fromkeys(note for result in results for note in result.notes)),
        calls=Calls(sum(c.made for c in calls), sum(c.reused for c in calls), sum(c.judge for c in calls)),
        spend=Spend(
            total_cost(s.target for s in spends),
            total_cost(s.judge for s in spends),
            sum(s.tokens for s in spends),
        ),
        seconds=max(result.seconds for result in results),
        created=max(result.created for result in results),
    )


def _part(result: Result) -> Part:
    assert result.shard
    return result.shard


def _require_part(name: str, result: Result) -> None:
    if result.shard:
        return
    if result.errors:
        raise InputError(f"The shard that wrote {name} could not run: {result.errors[0]}")
    raise InputError(f"{name} is not a shard's result. Write each with --shard I/N, and without --dry-run.")


def _identity(result: Result) -> dict[str, object]:
    return {
        "command": result.command,
        "project": result.project,
        "commit": result.head,
        "base": (result.base, result.against),
        "number of shards": _part(result).count,
        **_part(result).identity,
    }


def _require_same_run(first: Named, other: Named) -> None:
    expected, found = _identity(first[1]), _identity(other[1])
    for what, value in expected.items():
        if found.get(what) != value:
            raise InputError(
                f"{other[0]} has a different {what} from {first[0]}. Merge the shards of one run only."
            )


def _require_each_once(parts: Sequence[Part]) -> None:
    count, seen = parts[0].count, Counter(part.number for part in parts)
    if repeated := [number for number, times in seen.items() if times > 1]:
        raise InputError(f"Shard {repeated[0]} of {count} is given more than once. Give each shard once.")
    if missing := [str(number) for number in range(1, count + 1) if number not in seen]:
        which = f"Shard {missing[0]}" if len(missing) == 1 else f"Shards {listed(missing[:8], len(missing))}"
        raise InputError(
            f"{which} of {count} left no result. See that every job of the matrix ran and uploaded its file."
        )


def _by_suite(files: Sequence[Named], kind: type[list[T]]) -> list[tuple[T, ...]]:
    shares = []
    for name, result in files:
        part = _part(result)
        try:
            sealed = msgspec.json.decode(part.shares, type=Sealed)
            shares.append(msgspec.json.decode(sealed.suites, type=kind))
        except msgspec.DecodeError as error:
            raise InputError(f"{name} is damaged: {error}. Run that shard again.") from None
        if sealed.seal != seal_of(part.number, part.count, sealed.suites):
            raise InputError(f"{name} was changed after its shard wrote it. Run that shard again.")
        if not shares[-1] or len(shares[-1]) != len(shares[0]):
            raise InputError(f"{name} lacks a suite. Run that shard again.")
    return list(zip(*shares, strict=True))
