"""Gets our hooks into every Node process, also where a script sets NODE_OPTIONS to a value of its own."""

import json
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

from evalsieve.project.revision import Revision
from evalsieve.targets.code.processes import SCRIPTS

PRELOAD = f"--require {json.dumps(str(SCRIPTS / 'node' / 'preload.cjs'), ensure_ascii=False)}"
_WRAPPER = """#!/bin/sh
hooks={hooks}
case $NODE_OPTIONS in *"$hooks"*) ;; *) export NODE_OPTIONS="$hooks $NODE_OPTIONS" ;; esac
exec {node} "$@"
"""


def may_set_node_options(revision: Revision, command: object) -> bool:
    scripts = (path for path in revision.files if path.endswith(("package.json", ".sh", "Makefile")))
    return "NODE_OPTIONS" in str(command) or any(
        b"NODE_OPTIONS" in (revision.read(p) or b"") for p in scripts
    )


def wrap_node(environ: Mapping[str, str], cwd: Path, scratch: Path) -> Path | None:
    """Returns a folder for the front of PATH, with a `node` that restores the hooks. None if there is no Node."""
    if not (found := shutil.which("node", path=environ.get("PATH"))):
        return None
    # A version manager's `node` may search PATH again, and would find the wrapper.
    command = [found, "-p", "process.execPath"]
    asked = subprocess.run(
        command, cwd=cwd, env={**environ, "NODE_OPTIONS": ""}, capture_output=True, text=True
    )
    if asked.returncode:
        return None
    # spawns.cjs knows the prefix.
    wrapper = Path(tempfile.mkdtemp(prefix="evalsieve-node-", dir=scratch), "node")
    node = shlex.quote(asked.stdout.strip())
    wrapper.write_text(_WRAPPER.format(hooks=shlex.quote(PRELOAD), node=node), encoding="utf-8")
    wrapper.chmod(0o755)
    return wrapper.parent
