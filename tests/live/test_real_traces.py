"""Traces that the real instrumentors write, of an agent that asks a model on loopback, import as the same cases."""

import os
import subprocess
import sys

import pytest

from tests.live.test_sdk_requests import SDKS, installed
from tests.support.model_server import Raw, Say
from tests.traces.conftest import imported  # noqa: F401
from tests.traces.exports import said, user

pytestmark = pytest.mark.live

CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
LATEST = {"OTEL_SEMCONV_STABILITY_OPT_IN": "gen_ai_latest_experimental"}
OFFICIAL, OPENLLMETRY = "opentelemetry.instrumentation.openai_v2", "opentelemetry.instrumentation.openai"
OPENINFERENCE = "openinference.instrumentation.openai"
SETUPS = {
    "content on spans": ("tracing.txt", OFFICIAL, LATEST | {CAPTURE: "SPAN_ONLY"}),
    "content in one event": ("tracing.txt", OFFICIAL, LATEST | {CAPTURE: "EVENT_ONLY"}),
    "an event for each message": ("tracing.txt", OFFICIAL, {CAPTURE: "true"}),
    "OpenLLMetry": ("tracing.txt", OPENLLMETRY, {}),
    "older OpenLLMetry": ("tracing-older.txt", OPENLLMETRY, {}),
    "OpenInference": ("tracing.txt", OPENINFERENCE, {}),
}


def model(call):
    if "breaks" in call.user:
        return Raw(400, {"error": {"message": "Bad request"}})
    is_new = "order" in call.user and call.body["messages"][-1]["role"] == "user"
    return Say(None, [("track", {"order": 7021})]) if is_new else "Fine."


def traces(server, manifest, instrumentor, settings, exporter="otlp"):
    folder = installed(manifest, f'"{sys.executable}" -m venv venv', f"venv/bin/pip install -q -r {manifest}")
    server.script = model
    environ = os.environ | settings | {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "not-a-real-key"}
    command = [folder / "venv/bin/python", SDKS / "traced_app.py", instrumentor, exporter]
    return subprocess.run(
        command, env=environ | {"TRACELOOP_TELEMETRY": "false"}, stdout=subprocess.PIPE, check=True
    ).stdout


@pytest.mark.parametrize("exporter", ["otlp", "console"])
@pytest.mark.parametrize("setup", SETUPS)
def test_each_request_becomes_one_case(imported, server, setup, exporter):  # noqa: F811
    ran = imported(traces(server, *SETUPS[setup], exporter))
    assert [(case["input"], case.get("tags"), case.get("tool_results")) for case in ran.cases] == [
        ("This one breaks the model.", ["error"], None),
        ([user("Do you sell tents?"), said("Yes."), user("Which is the lightest?")], None, None),
        (
            "Where is order 7021? I am [email 1].",
            None,
            {"track": '{"status": "sent", "courier": "[phone 1]"}'},
        ),
    ]
    assert (ran.counts["traces"], ran.counts["broken"]) == (3, 0)


@pytest.mark.parametrize(
    ("instrumentor", "settings", "variable"),
    [
        (OFFICIAL, {}, CAPTURE),
        (OPENINFERENCE, {"OPENINFERENCE_HIDE_INPUTS": "true"}, "OPENINFERENCE_HIDE_INPUTS"),
    ],
)
def test_without_content_the_error_names_the_variable(imported, server, instrumentor, settings, variable):  # noqa: F811
    ran = imported(traces(server, "tracing.txt", instrumentor, settings))
    assert (ran.code, variable in ran.text) == (2, True)
