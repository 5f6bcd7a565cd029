"""Runs a workflow under `act`, in a network namespace that has only loopback.

Packages come from folders that are filled beforehand. GitHub's setup and cache actions are the real ones, at their
pinned commits, if EVALSIEVE_ACTIONS names a folder with clones of them. Any other action is a stand-in that does
nothing, and `act` copies the checkout itself.
"""

import json
import os
import platform
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.forges.shell import commit, git, write

ROOT = Path(__file__).parents[2]
TOOLS = Path(tempfile.gettempdir()) / "evalsieve-live"
CLONES = os.environ.get("EVALSIEVE_ACTIONS")
STAND_IN = (
    "name: x\ndescription: x\nruns: {using: composite, steps: [{shell: bash, run: 'echo stand-in for NAME'}]}"
)


class Done(NamedTuple):
    code: int
    log: str
    comments: list
    status: str | None


def download(what, *command, **options):
    try:
        subprocess.run(command, check=True, capture_output=True, **options)
    except (OSError, subprocess.CalledProcessError) as error:
        pytest.skip(f"{what} cannot be downloaded: {error}")


def from_conda(name, program, *packages):
    """Returns the prefix in which the packages are installed."""
    if not ((prefix := TOOLS / name) / "bin" / program).exists():
        download(name, "micromamba", "create", "-q", "-y", "-p", prefix, "-c", "conda-forge", *packages)
    return prefix


class Runner:
    """Its caches last from one run to the next. Each run has a new home folder, as on a hosted runner."""

    def __init__(self, act, wheels, folder):
        self.act, self.folder = act, folder
        self.node = from_conda("node-24", "node", "nodejs=24")
        self.variables = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": wheels, "PIP_COMPILE": "0"}

    def run(self, repository, change, workflow, *local_actions, event="pull_request"):
        """Runs it on a pull request that makes `change` to main."""
        git(repository, "checkout", "--quiet", "main")
        base = commit(repository, {})
        git(repository, "checkout", "--quiet", "-B", "topic")
        head = commit(repository, change)
        pull = {"number": 7, "head": {"sha": head, "ref": "topic"}, "base": {"sha": base, "ref": "main"}}
        write(self.folder, {"event.json": json.dumps({"number": 7, "pull_request": pull})})
        actions = (*local_actions, *self._actions((repository / workflow).read_text()))
        command = [
            *(
                self.act,
                event,
                "-C",
                repository,
                "-W",
                repository / workflow,
                "-e",
                self.folder / "event.json",
            ),
            *("-P", "ubuntu-latest=-self-hosted", "--action-offline-mode"),
            *("--cache-server-addr=127.0.0.1", "--artifact-server-addr=127.0.0.1"),
            f"--cache-server-path={self.folder / 'caches'}",
            f"--action-cache-path={self._with_tool_cache(self.folder / 'act')}",
            *(f"--env={name}={value}" for name, value in self.variables.items()),
            *(f"--local-repository={mapping}" for mapping in actions),
        ]
        isolated = ["unshare", "--net", *["--map-root-user"] * (os.geteuid() != 0)]
        isolated += ["sh", "-c", 'rm -rf "$HOME" && mkdir "$HOME" && ip link set lo up && exec "$@"', "sh"]
        path = os.pathsep.join(
            map(str, (Path(sys.executable).parent, self.node / "bin", os.defpath, "/sbin"))
        )
        environ = {"PATH": path, "HOME": str(self.folder / "home"), "ACT_DISABLE_VERSION_CHECK": "1"}
        driver = [sys.executable, "-m", "tests.forges.act", head]
        done = subprocess.run(
            [*isolated, *driver, *command], cwd=ROOT, env=environ, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        ran = Done(*json.loads(done.stdout))
        print(ran.log)  # pytest shows it if the test fails
        return ran

    def _actions(self, workflow):
        for action, pin in re.findall(r"uses: actions/((?!checkout)\S+)@(\w+)", workflow):
            name = action.partition("/")[0]
            folder = self.folder / "actions" / name
            if not (CLONES and Path(CLONES, name).exists()):
                write(self.folder / "actions", {f"{action}/action.yml": STAND_IN.replace("NAME", action)})
            elif not folder.exists():
                folder.mkdir(parents=True)
                git(Path(CLONES, name), "archive", f"--output={folder}.tar", pin)
                subprocess.run(["tar", "-xf", f"{folder}.tar", "-C", folder], check=True)
            yield f"actions/{name}@{pin}={folder}"

    def _with_tool_cache(self, folder):
        """The setup actions look there before they download."""
        node = subprocess.check_output([self.node / "bin/node", "-p", "process.versions.node"], text=True)
        arch = "x64" if platform.machine() == "x86_64" else "arm64"
        for tool, prefix in (
            (f"node/{node.strip()}", self.node),
            (f"Python/{platform.python_version()}", sys.base_prefix),
        ):
            write(folder, {f"tool_cache/{tool}/{arch}.complete": ""})
            if not (link := folder / "tool_cache" / tool / arch).exists():
                link.symlink_to(prefix)
        return folder
