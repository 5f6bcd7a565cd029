import os
import socket
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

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
