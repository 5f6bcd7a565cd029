"""A change to the version of Python, Node or another runtime that a suite's code runs on."""

import asyncio
import re
from collections.abc import Collection

from msgspec.structs import replace

from evalsieve.errors import InputError, Outage
from evalsieve.impact.ci.names import edits_ci_files
from evalsieve.impact.ci_variables import pins_in_ci
from evalsieve.impact.runtime_pins import PIN_FILES, RUNTIMES, Pin, Version, allows, pins_in_files
from evalsieve.plan.context import PlanContext
from evalsieve.plan.matching import SuiteMatch
from evalsieve.plan.model import CodeReach
from evalsieve.project.project import Suite
from evalsieve.result.model import Caveat
from evalsieve.schema import as_list
from evalsieve.targets.code.runtimes import runtimes_of
from evalsieve.targets.code.target import CodeTarget


class RuntimeChange:
    """Pins say what a side asks for. Whether the runtime really changes is told by the one that head runs on."""

    def __init__(
        self, context: PlanContext, match: SuiteMatch, files: Collection[str], function: str | None = None
    ) -> None:
        """`files` are the code's. A prompt suite has no code target, so one of its functions stands for that."""
        self._function = function
        self._targets, self._base, self._head, self._files = context.targets, match.base, match.head, files
        self._programs: dict[str, str] = {}  # base's own, by runtime

    async def added_to(self, reach: CodeReach, changed: frozenset[str]) -> CodeReach:
        base, head = self._base, self._head
        if not (
            any(p.endswith(PIN_FILES) for p in changed) or edits_ci_files(head.project.revision, changed)
        ):
            return reach
        ci_before, ci_now = pins_in_ci(base.project.revision, head.project.revision)
        before, now = (
            pins_in_files(side.project.revision, [side.project.path, *self._files]) | in_ci
            for side, in_ci in ((base, ci_before), (head, ci_now))
        )
        in_use = RUNTIMES if head.config.http else runtimes_of(head.config, self._files)
        for runtime in sorted({pin.runtime for pin in before.keys() ^ now.keys()}.intersection(in_use)):
            gone, added = (
                {pin: path for pin, path in own.items() if pin.runtime == runtime and pin not in other}
                for own, other in ((before, now), (now, before))
            )
            if head.config.http or base.config.http:  # each side is deployed on its own
                reach = _reached(reach, f"its {runtime.title()} changed", min((gone | added).values()))
            else:
                settled = [pin for pin in ci_before.keys() & ci_now.keys() if pin.runtime == runtime]
                reach = await self._with_runtime(reach, runtime, gone, added, settled)
        return reach

    async def _with_runtime(
        self, reach: CodeReach, runtime: str, gone: dict[Pin, str], added: dict[Pin, str], settled: list[Pin]
    ) -> CodeReach:
        """`settled` are the pins of the CI job that the change leaves alone."""
        version = await self._version(self._head, runtime)
        if version and (untried := [pin for pin in added if allows(pin.versions, version) is False]):
            advice = f"{added[untried[0]]} asks for it, but both sides ran on {_dotted(version)}. Install it first."
            reach = _with_caveat(reach, Caveat(f"did not run on {_named(untried[0])}", advice))
            if len(untried) == len(added):
                return reach
        left = [pin for pin in gone if not (version and allows(pin.versions, version))]
        if not left or (version and any(allows(pin.versions, version) for pin in settled)):
            return reach
        other_series = [pin for pin in left if not _stays_in_series(pin, version, added)]
        pin = (other_series or left)[0]
        moved = _reached(reach, f"it moves from {_named(pin)} to {_dotted(version) or 'another'}", gone[pin])
        if version and await self._give_base_its_own(pin, version):
            return moved
        if not other_series:  # too small a step to pay for samples that cannot compare it
            advice = (
                f"The move from it is within its series. Install {_named(pin)} beside head's to compare them."
            )
            return _with_caveat(reach, Caveat(f"was not compared with its old {_named(pin)}", advice))
        advice = f"Both sides ran on head's, so what it does to cost and latency is not gated. Install {_named(pin)}."
        moved = _with_caveat(moved, Caveat(f"ran base without its {_named(pin)}", advice))
        return replace(moved, because=f"{moved.because}, on both sides", missing_runtime=_named(pin))

    async def _give_base_its_own(self, pin: Pin, heads: Version) -> bool:
        """Returns whether base then runs on another version than head. Its `setup` or a shim may see to that."""
        from evalsieve.targets.code.packages.installed_runtimes import find_runtime

        is_named = pin.runtime == "python" and self._base.config.interpreter != self._head.config.interpreter
        if not is_named and (
            program := await asyncio.to_thread(find_runtime, pin.runtime, pin.versions, self._targets.environ)
        ):
            try:
                self._targets.set_runtimes(self._base, self._head, self._programs | {pin.runtime: program})
                if await self._version(self._base, pin.runtime) not in (heads, None):
                    self._programs[pin.runtime] = program
                    return True
            except (InputError, Outage):  # its packages cannot be installed for that one
                pass
            self._targets.set_runtimes(self._base, self._head, self._programs)
        return await self._version(self._base, pin.runtime) not in (heads, None)

    async def _version(self, suite: Suite, runtime: str) -> Version | None:
        """The version that a side's code gets in its copy. Only Python and Node are asked."""
        from evalsieve.targets.code.packages.installed_runtimes import version_of

        targets, config = self._targets, suite.config
        target = targets.function(suite, self._function) if self._function else targets.target(suite)
        if runtime not in ("python", "node") or not isinstance(target, CodeTarget):
            return None
        workspace = (await target.open_launcher()).workspace
        if named := re.search(
            rf"(?<!\S)(\S*/)?{runtime}[\d.]*(?=\s)", " ".join(as_list(config.command or []))
        ):
            program = named[0]
        else:
            program = workspace.python(config) if runtime == "python" else runtime
        return await asyncio.to_thread(version_of, program, workspace.environ(config), workspace.folder)


def _stays_in_series(old: Pin, heads: Version | None, added: Collection[Pin]) -> bool:
    series = old.without_patch()
    return bool(allows(series.versions, heads)) if heads else series in map(Pin.without_patch, added)


def _reached(reach: CodeReach, because: str, path: str) -> CodeReach:
    return replace(
        reach, unreached=False, because=because, changed_file=path, is_seen=False, runtime_differs=True
    )


def _with_caveat(reach: CodeReach, caveat: Caveat) -> CodeReach:
    return replace(reach, caveats=(*reach.caveats, caveat))


def _named(pin: Pin) -> str:
    return f"{pin.runtime.title()} {' or '.join(each.strip('=v.*') for each in pin.versions)}"


def _dotted(version: Version | None) -> str:
    return ".".join(map(str, version or ()))
