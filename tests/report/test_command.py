"""`evalsieve report`, and the output options that it shares with `check` and `run`."""

import os
import subprocess
import sys

import pytest

from evalsieve.cli.outputs import Outputs
from evalsieve.errors import InputError
from evalsieve.result.files import decode_result, encode_result
from tests.report.results import NOW, blocked, case, one_revision, result, suite

KINDS = ("json", "markdown", "html", "junit")


@pytest.fixture
def report(tmp_path):
    def run(found, *arguments, stdout=subprocess.PIPE, **env):
        (tmp_path / "result.json").write_bytes(found if isinstance(found, bytes) else encode_result(found))
        inherited = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
        return subprocess.run(
            [sys.executable, "-m", "evalsieve", "report", "result.json", *arguments],
            cwd=tmp_path,
            env=inherited | {"COLUMNS": "200", "TERM": "xterm", "PYTHONIOENCODING": "utf-8"} | env,
            stdout=stdout,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )

    return run


def test_writes_every_format_into_new_folders(report, tmp_path):
    done = report(blocked(), *(f"--{kind}=out/deep/{kind}" for kind in KINDS))
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert all(NOW in (tmp_path / "out/deep" / kind).read_text("utf-8") for kind in KINDS)


def test_the_terminal_shows_failures_first_and_a_trace_for_each_case(report):
    shown = report(one_revision()).stdout
    parts = [
        NOW,
        "FAIL  xxx  broken",
        "ok    ..x  wobbly",
        "67%, below its floor of 90%",
        "71 calls, 140 reused · $0.04 · 9.2 s",
    ]
    places = [shown.index(part) for part in parts]
    assert places == sorted(places)
    assert "\x1b" not in shown


def test_a_console_that_is_not_utf8(report):
    found = blocked()
    found.suites[0].cases.append(case(now="返金 🙂"))
    done = report(found, PYTHONIOENCODING="ascii")
    assert done.returncode == 0
    assert " -42 " in done.stdout


@pytest.mark.parametrize(("env", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_on_a_terminal(report, env, coloured):
    reader, writer = pytest.importorskip("pty").openpty()
    with os.fdopen(reader, "rb", buffering=0) as screen, os.fdopen(writer, "wb") as terminal:
        report(result(suite()), stdout=terminal, **env)
        assert (b"\x1b[32m" in screen.read(4096)) == coloured


@pytest.mark.parametrize(
    ("content", "arguments", "message"),
    [
        (b"{}", ["--html", "r.html"], "result.json is not a result"),
        (blocked(), ["--html", "result.json"], "is the result itself"),
        (blocked(), ["--html", "a", "--junit", "./a"], "a file of its own"),
        (blocked(), ["--markdown", "-"], "/dev/stdout"),
        (blocked(), ["--html", "result.json/r.html"], "--html: cannot write"),
    ],
)
def test_bad_input(report, tmp_path, content, arguments, message):
    done = report(content, *arguments)
    assert done.returncode == 2
    assert message in done.stderr
    assert "Traceback" not in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["result.json"]


def test_a_killed_run_leaves_no_earlier_pass(tmp_path):
    outputs = Outputs({kind: tmp_path / kind for kind in KINDS})
    outputs.write(result(suite()))
    outputs.prepare()
    assert decode_result((tmp_path / "json").read_bytes(), "json").verdict == "error"
    assert all("Could not run" in (tmp_path / kind).read_text("utf-8") for kind in KINDS[1:])


def test_one_bad_path_fails_early_and_still_clears_the_others(tmp_path):
    (tmp_path / "junit").write_text("green")
    with pytest.raises(InputError, match="--json: cannot write"):
        Outputs({"json": tmp_path, "junit": tmp_path / "junit"}).prepare()
    assert "<error" in (tmp_path / "junit").read_text("utf-8")


def test_the_terminal_and_the_comment_import_no_heavy_library():
    code = "import sys, evalsieve.cli.outputs, evalsieve.report.markdown; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"rich", "jinja2", "numpy"} & set(loaded)
