import asyncio
import os
import shutil
import subprocess

import pytest

from evalsieve.answer import ToolCall, Usage
from evalsieve.errors import CaseError, InputError, Outage
from evalsieve.project.cases import Case

CONVERSATION = Case("c", "one", turns=["two"], vars={"stops": ["Oslo", "Lund"]})


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("def run(q): return '1' if q == 'one' else ' '.join(m['content'] for m in q)", "one 1 two"),
        ("async def run(q, vars): return vars['stops'][1]", "Lund"),
        ("def run(q, history): return f'{q} {len(history)}'", "two 2"),
        ("def run(q, *, turns): return f'{q} {turns}'", "one ['two']"),
        ("def run(q): yield from 'ab'", "ab"),
        ("async def run(q):\n yield 'é'\n yield '\\U0001f600'", "é\U0001f600"),
    ],
)  # fmt: skip
def test_signatures(app, source, expected):
    app.write({"bot.py": source})
    assert app.ask(CONVERSATION).text == expected


def test_a_function_with_history_gets_a_conversation_s_last_message_as_text(app):
    app.write({"bot.py": "def run(q, history): return f'{q} {len(history)}'"})
    said = [
        {"role": role, "content": text} for role, text in (("user", "a"), ("assistant", "b"), ("user", "c"))
    ]
    assert app.ask(Case("c", said)).text == "c 2"


def test_results(app):
    app.write({"bot.py": "def run(q, vars): return vars['result']"})
    call = {"function": {"name": "find", "arguments": '{"id": 7}'}}
    results = [
        "plain",
        {"output": "hi", "tool_calls": ["a", {"name": "b", "arguments": "{oops"}], "cost": 0.5, "other": 1},
        {"output": None, "tool_calls": [call], "usage": {"prompt_tokens": 3, "completion_tokens": 4}},
        *(None, 7, ["a"], {"answer": "a"}, {"output": 7}, {"output": "a", "usage": {"total": 1}}),
    ]
    plain, told, only_calls, *bad = app.ask_each([Case("c", "", vars={"result": r}) for r in results])
    assert (plain.tool_calls, plain.usage, plain.cost, plain.steps) == (None, None, None, None)
    assert (told.tool_calls, told.cost) == ([ToolCall("a", {}), ToolCall("b", "{oops")], 0.5)
    assert (only_calls.text, only_calls.tool_calls) == ("", [ToolCall("find", {"id": 7})])
    assert only_calls.usage == Usage(3, 4)
    assert all(isinstance(error, CaseError) and "Return text" in str(error) for error in bad)


def test_unruly_code_loses_only_its_own_case(app):
    app.configure(python="bot:run", timeout=1)
    source = """
        import os, sys, time
        print("loading")
        def run(q):
            print("x" * 300_000); os.write(1, b"raw"); assert sys.stdin.read() == ""
            if q == "die": os._exit(3)
            if q == "exit": sys.exit(1)
            if q == "hang": time.sleep(60)
            if q == "crash": raise ValueError(os.environ["OPENAI_API_KEY"])
            if q == "huge": return "x" * 17 * 2**20
            return q + os.environ["OPENAI_API_KEY"]
    """
    app.write({"bot.py": source})
    died, exited, hung, crashed, huge, fine = app.ask_each(["die", "exit", "hang", "crash", "huge", "ok "])
    assert [
        CaseError if isinstance(error, CaseError) else type(error)
        for error in (died, exited, hung, crashed, huge)
    ] == [*(CaseError, CaseError, Outage, CaseError, CaseError)]
    assert "exited with status 3" in str(died) and len(str(died)) < 2100
    assert "ValueError: [redacted OPENAI_API_KEY]\n  bot.py:9 in run" in str(crashed)
    assert "16 MB" in str(huge)
    assert fine.text == "ok [redacted OPENAI_API_KEY]"


@pytest.mark.parametrize(
    ("source", "said"),
    [("import absent", "No module named 'absent'"), ("", "'run'"), ("def (", "SyntaxError")],
)
def test_code_that_cannot_load_fails_every_case_after_one_try(app, tmp_path, source, said):
    app.write({"inner.py": source})
    app.write({"bot.py": f"open({str(tmp_path / 'tries')!r}, 'a').write('x')\nimport inner"})
    errors = app.ask_each(["a"] * 20, concurrency=8)
    assert all(isinstance(error, CaseError) and said in str(error) for error in errors)
    assert (tmp_path / "tries").read_text() == "x"


def test_missing_key_is_not_the_codes_fault(app):
    app.write({"bot.py": "import os\nos.environ['ACME_API_KEY']"})
    with pytest.raises(InputError, match="ACME_API_KEY is not set"):
        app.ask()


def test_latency_leaves_out_loading_and_waiting(app):
    app.write({"bot.py": "import os, slow\ndef run(q):\n import lazy\n return str(os.getpid())"})
    app.write(dict.fromkeys(["slow.py", "lazy.py"], "import time\ntime.sleep(0.5)"))
    first, second = app.ask_each(["a", "b"])
    assert first.text == second.text and max(first.latency_ms, second.latency_ms) < 500


def test_workers_that_cannot_coexist_leave_the_work_to_the_first(app):
    source = "import time\nopen('lock', 'x')\ndef run(q):\n time.sleep(0.05)\n return q"
    app.write({"bot.py": source})
    assert [answer.text for answer in app.ask_each("abcdefgh", concurrency=4)] == list("abcdefgh")


def test_slow_calls_get_more_workers(app, tmp_path):
    source = f"""
        import os, time
        def run(q):
            open({str(tmp_path)!r} + f"/{{q}}.started", "w").close()
            while sum(name.endswith(".started") for name in os.listdir({str(tmp_path)!r})) < 3:
                time.sleep(0.01)
            return str(os.getpid())
    """
    app.write({"bot.py": source})
    assert len({answer.text for answer in app.ask_each("abc", concurrency=3)}) == 3


@pytest.mark.parametrize("reference", ["pkg/bot.py:Bot.run", "{root}/pkg/bot.py:Bot.run", "pkg.bot:Bot.run"])
def test_references(app, reference):
    app.configure(python=reference.format(root=app.path))
    source = "from .words import WORD\nclass Bot:\n run = staticmethod(lambda q: WORD)"
    app.commit({"pkg/__init__.py": "", "pkg/bot.py": source, "pkg/words.py": "WORD = 'old'"})
    app.write({"pkg/words.py": "WORD = 'new'"})
    assert app.both() == ("old", "new")


def test_checks_get_only_what_they_declare(app):
    source = """
        class Flag:
            def tolist(self): return True
        def some(text, vars): return Flag(), text, vars
        async def every(text, **rest): return rest
        def broken(text): return 1 / 0
    """
    app.write({"checks.py": source})

    async def call():
        async with app.open() as (runner, suite):
            arguments = {"output": "a", "vars": 1, "expected": 2}
            assert (await runner.call(suite, "checks:some", arguments)).value == [True, "a", 1]
            assert (await runner.call(suite, "checks:every", arguments)).value == {"vars": 1, "expected": 2}
            with pytest.raises(CaseError, match="ZeroDivisionError"):
                await runner.call(suite, "checks:broken", arguments)

    asyncio.run(call())


@pytest.mark.parametrize("version", ["3.9", "3.10", "3.12", "3.13"])
def test_other_interpreters(app, version):
    environ = os.environ | {"PYENV_VERSION": version}
    command = [f"python{version}", "-c", "import sys; print(sys.executable)"]
    found = shutil.which(command[0]) and subprocess.run(command, env=environ, capture_output=True, text=True)
    if not found or found.returncode:
        pytest.skip(f"Python {version} is not installed")
    app.configure(python="bot:run", interpreter=found.stdout.strip())
    source = """
        import pathlib, shutil, sys, tempfile
        async def run(q):
            shutil.rmtree(tempfile.mkdtemp())
            return "%d.%d" % sys.version_info[:2] + str(pathlib.Path("absent").exists())
    """
    app.write({"bot.py": source})
    answer = app.ask(files=["bot.py"])
    assert (answer.text, answer.reads["absent"]) == (f"{version}False", None)


def test_unknown_interpreter(app):
    app.configure(python="bot:run", interpreter="env/bin/python")
    with pytest.raises(InputError, match="`interpreter: env/bin/python` is not a program"):
        app.ask()
