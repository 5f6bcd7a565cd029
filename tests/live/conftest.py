import hashlib
import os
import shutil
import socket
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.forges.shell import commit
from tests.live.runner import ROOT, TOOLS, Runner, download, from_conda

SCRIPT = Path(__file__).parents[2] / "scripts/live/start-model.sh"
PORT = 18434


@dataclass(frozen=True)
class LiveModel:
    url: str = f"http://127.0.0.1:{PORT}/v1"
    name: str = "smollm2-360m"


@pytest.fixture(scope="session")
def live_model():
    """The real model, in the OpenAI and the Anthropic format. A server that was already up is left up."""
    with socket.socket() as probe:
        already_up = probe.connect_ex(("127.0.0.1", PORT)) == 0
    if already_up:
        yield LiveModel()
        return
    environ = {**os.environ, "PORT": str(PORT)}
    try:
        started = subprocess.run([SCRIPT], env=environ, capture_output=True, text=True)
        if started.returncode == 3:
            pytest.skip(f"The model or its server cannot be downloaded: {started.stderr.strip()}")
        assert started.returncode == 0, started.stderr
        yield LiveModel()
    finally:
        subprocess.run([SCRIPT, "stop"], env=environ, check=True)


@pytest.fixture(scope="session")
def tools():
    names = ("act", "actionlint", "zizmor", "shellcheck")
    return from_conda("actions", names[-1], *names) / "bin"


@pytest.fixture(scope="session")
def wheels():
    """A folder with all that the jobs under `act` install by pip."""
    folder, pip = TOOLS / "wheels", (sys.executable, "-m", "pip", "download", "--quiet", "--dest")
    locks = [ROOT / f"requirements{extra}.lock" for extra in ("", "-azure", "-bedrock", "-vertex")]
    stamp = folder / hashlib.sha256(b"".join(lock.read_bytes() for lock in locks)).hexdigest()
    if not stamp.exists():
        for lock in locks:
            download("The dependencies", *pip, folder, "--require-hashes", "-r", lock)
        download("The other packages", *pip, folder, "hatchling", "openai", "uv")
        stamp.touch()
    return folder


@pytest.fixture(scope="session")
def product(tmp_path_factory):
    """The working tree, as a repository that can be pinned."""
    folder = tmp_path_factory.mktemp("product")
    shutil.copytree(ROOT / "src", folder / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("action.yml", "pyproject.toml", "README.md", "LICENSE", *ROOT.glob("requirements*.lock")):
        shutil.copy(ROOT / name, folder)
    commit(folder, {})
    return folder


@pytest.fixture
def runner(tools, wheels, tmp_path):
    return Runner(tools / "act", wheels, tmp_path)
