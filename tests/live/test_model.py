"""The example's wrong refund window, on a real model, in both wire formats."""

import asyncio
import threading
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from evalsieve.onboarding.demo.changes import WRONG_WINDOW
from evalsieve.project.yaml_text import parse_yaml

pytestmark = pytest.mark.live
EXAMPLE = Path(__file__).parents[2] / "examples/support-bot"


class Relay:
    """A port that leads to the model, and that can be closed while the model stays up for other tests."""

    def __init__(self, url):
        self.target, self.sent = urlsplit(url), b""
        self.loop = asyncio.new_event_loop()
        self.server = self.loop.run_until_complete(asyncio.start_server(self.connect, "127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self.server.sockets[0].getsockname()[1]}/v1"
        self.thread = threading.Thread(target=self.loop.run_forever, daemon=True)
        self.thread.start()

    async def connect(self, from_client, to_client):
        from_model, to_model = await asyncio.open_connection(self.target.hostname, self.target.port)
        await asyncio.gather(self.pipe(from_client, to_model, note=True), self.pipe(from_model, to_client))

    async def pipe(self, reader, writer, note=False):
        with suppress(ConnectionError):
            while data := await reader.read(65536):
                self.sent += data if note else b""
                writer.write(data)
        writer.close()

    def stop(self):
        if self.thread.is_alive():
            self.loop.call_soon_threadsafe(self.loop.stop)
            self.thread.join()
            self.server.close()
            self.loop.close()


@pytest.fixture
def relay(live_model):
    opened = Relay(live_model.url)
    yield opened
    opened.stop()


def read(name):
    return (EXAMPLE / name).read_text(encoding="utf-8")


def refunds_project(**model):
    """The example's refund cases alone, since the model answers about once a second."""
    config = parse_yaml(read("evalsieve.yaml"), "evalsieve.yaml")
    cases = parse_yaml(read("evals/support.yaml"), "support.yaml")
    return {
        "evalsieve.yaml": {
            "models": {"chat": config["models"]["chat"] | model},
            "suites": {"support": config["suites"]["support"]},
        },
        "evals/support.yaml": [case for case in cases if "refunds" in case["tags"]],
        **{name: read(name) for name in ("prompts/support.md", "prompts/policy.md")},
    }


@pytest.mark.parametrize(
    ("provider", "path"), [("openai", "/v1/chat/completions"), ("anthropic", "/v1/messages")]
)
def test_a_wrong_refund_window_is_blocked(repo, relay, live_model, provider, path):
    repo.commit(refunds_project(provider=provider, base_url=relay.url, model=live_model.name, retries=1))
    repo.write({WRONG_WINDOW.file: read(WRONG_WINDOW.file).replace(WRONG_WINDOW.old, WRONG_WINDOW.new)})

    first = repo.check("--concurrency", 4)
    assert first.code == 1, first.text
    assert first.slice("refunds")["status"] == "fail"
    lines = first.comment.splitlines()
    assert any("Before" in line and "14 days" in line for line in lines), first.comment
    assert any("Now" in line and "30 days" in line for line in lines), first.comment
    made = first.result["calls"]["made"]
    assert relay.sent.count(f"POST {path} ".encode()) == made > 0

    sent = relay.sent
    again = repo.check("--concurrency", 4)
    assert (again.code, again.result["calls"]["made"], relay.sent) == (1, 0, sent)
    assert again.suite()["cases"] == first.suite()["cases"]

    relay.stop()
    down = repo.check("--fresh")
    assert (down.code, down.result["verdict"]) == (2, "error")
    assert "Could not run" in down.comment
