"""`merge`: adds up the shards' evidence, and decides on the whole. It needs no key and no checkout."""

from collections import Counter
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from evalsieve.commands.shards import Checksummed, Shard, ShardEvidence
from evalsieve.errors import InputError
from evalsieve.report.formatter import listed
from evalsieve.result.attached import contents_to_keep
from evalsieve.result.blame import BlameSearch
from evalsieve.result.model import Part, Result, SuiteResult, add_up_runs
from evalsieve.verdict.decide import decide
from evalsieve.verdict.evidence import merge_evidence
from evalsieve.verdict.statuses import overall_verdict

_NO_BLAME = "A merge of shards makes no call. To find the line, run `evalsieve blame`."


def merge(files: Sequence[tuple[str, Result]]) -> Result:
    """`files` has each file's name, and the result in it."""
    shards = sorted(
        ((name, result, _part(name, result)) for name, result in files), key=lambda s: s[2].number
    )
    identities = [(name, _identity(result, part)) for name, result, part in shards]
    first, expected = identities[0]
    for name, identity in identities:
        if differing := [what for what, value in expected.items() if identity.get(what) != value]:
            raise InputError(
                f"{name} has a different {differing[0]} from {first}. Merge the shards of one run only."
            )
    _require_each_once([part for _, _, part in shards])
    evidence = [_verified_evidence(name, part) for name, _, part in shards]
    suites = [_decide_suite(parts) for parts in zip(*evidence, strict=True)]
    whole = add_up_runs([result for _, result, _ in shards])
    known = {digest: content for _, result, _ in shards for digest, content in result.files.items()}
    kept = contents_to_keep((case for suite in suites for case in suite.cases), known)
    blocked = [suite.name for suite in suites if suite.status == "fail" and whole.command == "check"]
    whole.blame_searches = [BlameSearch(suite=name, outcome="skipped", reason=_NO_BLAME) for name in blocked]
    return replace(whole, shard=None, errors=[], suites=suites, files=kept, verdict=overall_verdict(suites))


def _decide_suite(parts: Sequence[ShardEvidence]) -> SuiteResult:
    evidence = merge_evidence([part.suite for part in parts])
    result = decide(evidence)
    voted = sum(not vote.held_out for vote in evidence.votes)
    if result.not_compared and evidence.floors and voted < evidence.floors.cases:
        problem = (
            "Base could run on some shards and not on others, so they cannot be added up. "
            "Run every shard again with --fresh, or run without --shard."
        )
    elif not result.not_compared and len({part.reached for part in parts}) > 1:
        problem = (
            "The shards disagree on the cases that this change reaches, as only some have seen the target "
            "open a changed file. Name that file in the suite's `uses:`."
        )
    elif len(set(evidence.service_versions)) > len(dict(evidence.service_versions)):
        seen = ", ".join(f"{version} on {side}" for side, version in sorted(set(evidence.service_versions)))
        problem = (
            f"The service changed between the shards, which saw versions {seen}. "
            "Run every shard again when the deployment has finished."
        )
    else:
        return result
    return decide(replace(evidence, errors=[*evidence.errors, problem]))


def _part(name: str, result: Result) -> Part:
    if result.shard:
        return result.shard
    if result.errors:
        raise InputError(f"The shard that wrote {name} could not run: {result.errors[0]}")
    raise InputError(f"{name} is not a shard's result. Write each with --shard I/N, and without --dry-run.")


def _identity(result: Result, part: Part) -> dict[str, object]:
    about = {"command": result.command, "project": result.project, "commit": result.head}
    return {**about, "base": (result.base, result.against), "number of shards": part.count, **part.identity}


def _require_each_once(parts: Sequence[Part]) -> None:
    count, seen = parts[0].count, Counter(part.number for part in parts)
    if repeated := [number for number, times in seen.items() if times > 1]:
        raise InputError(f"Shard {repeated[0]} of {count} is given more than once. Give each shard once.")
    if missing := [str(number) for number in range(1, count + 1) if number not in seen]:
        which = f"Shard {missing[0]}" if len(missing) == 1 else f"Shards {listed(missing[:8], len(missing))}"
        raise InputError(
            f"{which} of {count} left no result. See that every job of the matrix ran and uploaded its file."
        )


def _verified_evidence(name: str, part: Part) -> list[ShardEvidence]:
    try:
        saved = msgspec.json.decode(part.shares, type=Checksummed)
        evidence = msgspec.json.decode(saved.suites, type=list[ShardEvidence])
    except msgspec.DecodeError as error:
        raise InputError(
            f"{name} is damaged, or from another version of evalsieve: {error}. Run that shard again."
        ) from None
    if saved.seal != Shard(part.number, part.count).checksum(saved.suites):
        raise InputError(f"{name} was changed after its shard wrote it. Run that shard again.")
    return evidence
