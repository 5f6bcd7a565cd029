"""Servers that both sides may ask, and that the change may alter. A pass names them, since no run can tell."""

import posixpath
import re
from collections.abc import Collection
from functools import lru_cache

from evalsieve.impact.environment import is_manifest
from evalsieve.impact.inert import is_for_tools, is_inert
from evalsieve.project.project import Suite
from evalsieve.project.revision import Revision
from evalsieve.result.model import Caveat
from evalsieve.targets.code.digests import may_be_data

_SERVES_A_MODEL = re.compile(  # a route of a model's API, or the settings of LiteLLM's proxy
    rb"""(app|router|server)\.(post|route)\(\s*["'][\w/]*/(chat/completions|v1/messages|v1/responses)|^model_list:""",
    re.MULTILINE,
)
_DEPLOYS = re.compile(r"(^|/)(dockerfile|containerfile|(docker-)?compose\.)[^/]*$", re.IGNORECASE)


def named_server_caveats(head: Suite, changed: Collection[str], servers: Collection[str]) -> list[Caveat]:
    """`servers` are those that the code names, as `shared` would list them."""
    edits = set(changed).difference(head.case_files, head.holdout_files)
    if head.config.base_env or not any(map(_may_alter_a_server, edits)):
        return []
    advice = (
        "If it runs this repository's code or holds its data, the change to that was not tested: give base the address "
        "of its own in base_env. If not, add it to the suite's shared list."
    )
    return [
        Caveat(f"may ask {server}, which is the same for both sides", advice) for server in sorted(servers)
    ]


def gateway_caveats(head: Suite, changed: frozenset[str]) -> list[Caveat]:
    """The change edits a server that looks like a model, so a suite's model calls may go through it."""
    if (
        head.config.http
        or head.config.base_env
        or not (path := _edited_gateway(head.project.revision, changed))
    ):
        return []
    advice = (
        "If the suite's model is served from it, start one for each side, and use base_env or an http target."
    )
    return [Caveat(f"did not start the model server in {path}", advice)]


def _may_alter_a_server(path: str) -> bool:
    return is_manifest(path) or bool(_DEPLOYS.search(path)) or (may_be_data(path) and not is_for_tools(path))


@lru_cache(maxsize=1)  # the same for every suite
def _edited_gateway(revision: Revision, changed: frozenset[str]) -> str | None:
    for path in sorted(changed):
        is_source = path.endswith((".py", ".js", ".mjs", ".ts", ".yaml", ".yml")) and not is_inert(path)
        if posixpath.basename(path) == "Modelfile" or (
            is_source and _SERVES_A_MODEL.search(revision.read(path) or b"")
        ):
            return path
    return None
