"""Real SDKs send the same requests with and without evalsieve, and are recorded or stood in for.

Some SDKs behave differently on a provider's own host. Those calls go through an HTTPS proxy on loopback,
which answers them itself.
"""

import json
import shutil
import ssl
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from evalsieve.answer import ToolCall, Usage
from evalsieve.digest import digest
from evalsieve.project.cases import Case
from tests.targets.conftest import app, upstream  # noqa: F401
from tests.targets.test_rehearsal import rehearse

pytestmark = pytest.mark.live

SDKS = Path(__file__).parent / "sdks"
CACHE = Path(tempfile.gettempdir()) / "evalsieve-live"  # as for the live servers
OPENAI, ANTHROPIC = "api.openai.com", "api.anthropic.com"
AZURE = "/openai/deployments/gpt-4o-mini/chat/completions?api-version=2024-10-21"
ADDRESSES = {  # the host, if it is not the test's server, and the path
    "py:azure": (None, AZURE),
    "py:late_dotenv": (None, "/gateway/chat/completions"),
    "py:anthropic": (ANTHROPIC, "/v1/messages"),
    "py:litellm": (OPENAI, "/v1/chat/completions"),
    "py:litellm_async": (None, "/v1/messages"),
    "py:langchain_openai": (OPENAI, "/v1/chat/completions"),
    "py:langchain_anthropic": (ANTHROPIC, "/v1/messages"),
    "mjs:azure": (None, AZURE),
    "mjs:undici": (None, "/v1/chat/completions"),
    "mjs:node_fetch": (None, "/v1/chat/completions"),
    "mjs:vercel_openai": (OPENAI, "/v1/responses"),
    "mjs:vercel_openai_stream": (OPENAI, "/v1/responses"),
    "mjs:vercel_anthropic": (ANTHROPIC, "/v1/messages"),
}
OFFLINE = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LANGSMITH_TRACING": "false",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_ACCESS_KEY_ID": "test-id",
    "AWS_SECRET_ACCESS_KEY": "test-secret",
    "AWS_REGION": "us-east-1",
    "AWS_DEFAULT_REGION": "us-east-1",
}


def installed(manifest, *commands):
    """Returns a folder outside the repository in which `commands` have installed a manifest's packages."""
    folder = CACHE / f"sdks-{digest((SDKS / manifest).read_text(), sys.version).hex()[:12]}"
    if not (folder / "ready").exists():
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(SDKS / manifest, folder)
        for command in commands:
            done = subprocess.run(command, shell=True, cwd=folder, capture_output=True, text=True)
            if done.returncode:
                pytest.skip(f"The SDKs cannot be installed: {done.stderr.strip()[-300:]}")
        (folder / "ready").touch()
    return folder


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    file = tmp_path_factory.mktemp("tls") / "providers.pem"
    command = "openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=test -addext"
    names = f"subjectAltName=DNS:{OPENAI},DNS:{ANTHROPIC}"
    subprocess.run([*command.split(), names, "-keyout", file, "-out", file], check=True, capture_output=True)
    return file


@pytest.fixture
def use_sdk(app, upstream, certificate):  # noqa: F811
    """Returns a function that sets an SDK's application up, and returns its case and its command."""
    upstream.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    upstream.tls.load_cert_chain(certificate)
    del app.environ["OPENAI_BASE_URL"], app.environ["ANTHROPIC_BASE_URL"]
    app.environ |= OFFLINE | {"UPSTREAM": upstream.url, "HTTPS_PROXY": upstream.url, "NO_PROXY": "127.0.0.1"}
    app.environ["NODE_USE_ENV_PROXY"] = "1"  # Node 26's fetch ignores the dispatcher of an older undici
    app.environ |= dict.fromkeys(["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"], str(certificate))
    gateway = f"OPENAI_BASE_URL={upstream.url}/gateway\nOPENAI_API_KEY=gateway-key\n"
    app.write({".env.local": gateway, ".gitignore": ".env.local\nnode_modules\n"})

    def use(name):
        language, sdk = name.split(":")
        shutil.copy(SDKS / f"app.{language}", app.path)
        if language == "py":
            install = "venv/bin/pip install -q -r requirements.txt"
            python = (
                installed("requirements.txt", f'"{sys.executable}" -m venv venv', install) / "venv/bin/python"
            )
            command = [str(python), "app.py"]
            app.configure(python="app:run", interpreter=str(python))
        else:
            folder = installed("package.json", "npm install --no-audit --no-fund --ignore-scripts")
            (app.path / "node_modules").symlink_to(folder / "node_modules")
            command = ["node", "app.mjs"]
            app.configure(command=command)
        return Case("c", "A-17", vars={"sdk": sdk}), command

    return use


@pytest.mark.parametrize("sdk", ADDRESSES)
def test_same_requests_with_and_without_recording(app, upstream, use_sdk, sdk):  # noqa: F811
    case, command = use_sdk(sdk)
    feed = json.dumps({"input": case.input, "vars": case.vars})
    alone = subprocess.run(command, input=feed, cwd=app.path, env=app.environ, capture_output=True, text=True)
    assert alone.stdout.strip() == "done", alone.stderr
    answer = app.ask(case)
    plain, recorded = upstream.requests
    assert recorded == plain
    (host, path), headers = ADDRESSES[sdk], {name.lower(): value for name, value in plain[1].items()}
    assert (headers["host"], plain[0]) == (host or upstream.url.removeprefix("http://"), path)
    assert (answer.usage, answer.steps) == (Usage(2000, 10, 1500), 1) and answer.cost
    assert answer.tool_calls == [ToolCall("look_up", {"order": "A-17"})]


@pytest.mark.parametrize("sdk", ["py:azure", "py:litellm_async", "mjs:azure", "mjs:undici", "mjs:node_fetch"])
def test_a_request_that_misses_the_proxy_goes_nowhere(app, upstream, use_sdk, sdk):  # noqa: F811
    """The test's own server, under a name, stands for a provider's host."""
    case, command = use_sdk(sdk)
    named = {"UPSTREAM": upstream.url.replace("127.0.0.1", "localhost"), "NO_PROXY": "localhost"}
    feed = json.dumps({"input": case.input, "vars": case.vars})
    ran = subprocess.run(
        command, input=feed, cwd=app.path, env=app.environ | named, capture_output=True, text=True
    )
    assert "missed the test's proxy" in ran.stderr and not upstream.requests, ran.stderr


def test_signed_calls_are_seen_and_their_throttling_is_retried(app, upstream, use_sdk):  # noqa: F811
    app.environ["AWS_MAX_ATTEMPTS"] = "1"
    upstream.script = [(429, {"message": "Too many requests"}, [("x-amzn-ErrorType", "ThrottlingException")])]
    output = {"message": {"role": "assistant", "content": [{"text": "Hi"}]}}
    usage = {"inputTokens": 7, "outputTokens": 2, "totalTokens": 9}
    upstream.fallback = (200, {"output": output, "usage": usage, "stopReason": "end_turn"})
    answer = app.ask(use_sdk("py:bedrock")[0])
    assert (answer.steps, answer.usage, len(upstream.requests)) == (1, Usage(7, 2), 2)
    assert upstream.requests[1][1]["Authorization"].startswith("AWS4-HMAC-SHA256")


def test_http2_calls_are_seen(app, use_sdk):  # noqa: F811
    answer = app.ask(use_sdk("mjs:bedrock")[0])
    assert (answer.text, answer.steps, answer.usage) == ("done", 1, Usage(7, 2))


@pytest.mark.parametrize("sdk", [*ADDRESSES, "py:bedrock", "py:bedrock_stream", "mjs:bedrock"])
def test_a_rehearsal_sends_nothing(app, upstream, use_sdk, sdk):  # noqa: F811
    loaded = rehearse(app, use_sdk(sdk)[0])
    assert (loaded.failure, loaded.complete, upstream.requests) == (None, False, [])
