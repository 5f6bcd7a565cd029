"""The Node worker, on plain JavaScript. tests/live/test_typescript.py has the loaders and the AI SDK."""

import asyncio
import shutil
import sys

import pytest

from evalsieve.answer import NEEDS_FIELDS, ToolCall, Usage
from evalsieve.api import Evals
from evalsieve.errors import CaseError, InputError, Outage
from evalsieve.project.cases import Case
from tests.support.model_server import Say, busy
from tests.support.projects import case, project
from tests.targets.sides import answers, check, configure

pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="needs Node")

CONVERSATION = Case("c", "one", turns=["two"], vars={"stops": ["Oslo", "Lund"]})
ASKS_A_MODEL = """
import { readFileSync } from "node:fs";
export async function run(question) {
  const messages = [{ role: "system", content: readFileSync("prompt.txt", "utf8") }, { role: "user", content: question }];
  const reply = await fetch("URL/chat/completions", { method: "POST", body: JSON.stringify({ model: "gpt-4o-mini", messages }) });
  return (await reply.json()).choices?.[0].message.content ?? "a fallback";
}
"""  # noqa: E501


@pytest.fixture
def app(app):
    app.configure(javascript="bot.mjs:run")
    return app


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        ("q => q === 'one' ? '1' : q.map((m) => m.content).join(' ')", "one 1 two"),
        ("async (q, { vars }) => vars.stops[1]", "Lund"),
        ("function (q /* , a */, vars) { return vars.stops[0] }", "Oslo"),
        ("(q, context = {}) => `${q} ${context.history.length}`", "two 2"),
        ("(q, { turns } = {}) => `${q} ${turns}`", "one two"),
        ("(q, context) => ({ ...context }).vars.stops[0] + q.length", "Oslo3"),
        ("(q, model = 'small', history) => model + history.length", "small2"),
        ("(q, system) => system ?? 'the default'", "the default"),
        ("(q, options = {}) => JSON.stringify({ model: 'm', ...options })", '{"model":"m"}'),
        ("(q, stops, limit) => stops.slice(0, limit).join()", "Oslo,Lund"),
        ("(q, $c) => $c?.vars.stops[0]", "Oslo"),
        ("(q, given) => { const { vars: { stops } } = given; return stops[1] }", "Lund"),
        ("(q, ctx) => ((all) => all.vars.stops[1])(ctx)", "Lund"),
        ("() => ({ text: 'hi', object: undefined, usage: {}, finishReason: 'stop', warnings: [] })", "hi"),
        ("() => ({ _getType() {}, content: [{ type: 'thinking' }, { type: 'text', text: 'hi' }] })", "hi"),
        ("() => (function* () { for (const content of 'ab') yield { _getType() {}, content } })()", "ab"),
        ("function* () { yield* 'ab' }", "ab"),
        ("async function* () { yield 'é'; yield '😀' }", "é😀"),
        ("() => new Response('é').body", "é"),
        ("() => new Response('text')", "text"),
        ("() => ({ output: new Blob(['in']).stream() })", "in"),
        ("() => '😀\\\\ud83d😀'.slice(0, -1)", "😀\\ud83d\ufffd"),
    ],
)
def test_signatures(app, function, expected):
    app.write({"bot.mjs": f"export const run = {function};"})
    assert app.ask(CONVERSATION).text == expected


@pytest.mark.parametrize(
    ("function", "expected"),
    [("(q, { history }) => q + history.length", "c2"), ("(q, history) => q + history.length", "c2"),
     ("(history, { vars }) => `${history.length}`", "3")],
)  # fmt: skip
def test_a_function_with_history_gets_a_conversation_s_last_message_as_text(app, function, expected):
    app.write({"bot.mjs": f"export const run = {function};"})
    said = [
        {"role": role, "content": text} for role, text in (("user", "a"), ("assistant", "b"), ("user", "c"))
    ]
    assert app.ask(Case("c", said)).text == expected


@pytest.mark.parametrize(
    ("reference", "source"),
    [
        ("bot.mjs", "export default () => 'hi';"),
        ("bot.cjs", "module.exports = () => 'hi';"),
        ("bot.js:default", "exports.__esModule = true; exports.default = () => 'hi';"),
        ("bot.cjs:run", "const word = 'hi'; module.exports = { word, run() { return this.word } };"),
        ("bot.cjs:run", "module.exports = new (class { #word = 'hi'; run() { return this.#word } })();"),
        ("bot.mjs:bot.run", "export const bot = await { word: 'hi', run() { return this.word } };"),
        ("bot.mjs:name", "export const name = () => 'hi'; export default function other() {}"),
        ("bot.mjs:run", "export const run = () => 'hi'; export default { run: () => 'other' };"),
        ("bot.mjs:run", "import 'server-only'; export const run = () => 'hi';"),
        ("bot.cjs:run", "require('server-only'); exports.run = () => 'hi';"),
    ],
)
def test_exports(app, reference, source):
    app.configure(javascript=reference)
    app.write({reference.partition(":")[0]: source})
    assert app.ask().text == "hi"


@pytest.mark.parametrize("function", ["(q, context) => `${context ?? ''}`", "(...all) => all[1] + all[0]"])
def test_the_context_never_ends_up_in_a_prompt(app, function):
    app.write({"bot.mjs": f"export const run = {function};"})
    with pytest.raises(InputError, match="second parameter as text"):
        app.ask()


def test_a_hook_in_node_options_is_not_taken_for_a_loader(app):
    app.configure(javascript="bot.mjs:run", env={"NODE_OPTIONS": "--import ./register-telemetry.mjs"})
    app.write({"node_modules/tsx/index.js": "globalThis.loader = 'tsx';", "register-telemetry.mjs": ""})
    app.write({".gitignore": "node_modules", "bot.mjs": "export const run = () => `${globalThis.loader}`;"})
    assert app.ask().text == "tsx"


def test_a_result_whose_parts_are_wrapped(app):
    steps = "[{ toolCalls: [{ payload: { toolName: 'find', args: { id: 7 } } }] }]"
    result = f"{{ text: 'hi', steps: {steps}, usage: {{}}, finishReason: 'stop', warnings: [] }}"
    app.write({"bot.mjs": f"export const run = () => ({result});"})
    assert app.ask().tool_calls == [ToolCall("find", {"id": 7})]


def test_results(app):
    source = """
        const cycle = {}; cycle.cycle = cycle;
        const call = { toolName: "find", input: { id: 7 } };
        const results = {
          told: { output: "hi", toolCalls: [call], usage: { inputTokens: 3, outputTokens: 4 }, cost: 0.5 },
          fields: { output: "hi", ids: new Set([1n]), at: new Date(0), score: NaN, cycle, late: Promise.resolve(1) },
          number: 7, list: ["a"], unnamed: { text: "a" }, mixed: (async function* () { yield {} })(),
        };
        export const run = (q) => results[q];
    """
    app.write({"bot.mjs": source})
    told, fields, *bad = app.ask_each(["told", "fields", "nothing", "number", "list", "unnamed", "mixed"])
    assert (told.tool_calls, told.usage, told.cost) == ([ToolCall("find", {"id": 7})], Usage(3, 4), 0.5)
    assert fields.fields == {"ids": [1], "at": "1970-01-01T00:00:00.000Z", "score": None}
    assert "circular" in fields.lost_fields["cycle"] and "await" in fields.lost_fields["late"]
    assert all(isinstance(error, CaseError) and " text" in str(error) for error in bad)


def test_unruly_code_loses_only_its_own_case(app):
    app.configure(javascript="bot.mjs:run", timeout=2)
    source = """
        import { execSync } from "node:child_process";
        import fs from "node:fs";
        console.log("loading");
        setInterval(() => process.stdout.write("noise"), 1);
        const never = new Promise(() => {});
        export function run(q) {
          console.log("x".repeat(300_000)); execSync("echo child", { stdio: "inherit" }); fs.readFileSync(0);
          if (q === "die") process.kill(process.pid, "SIGKILL");
          if (q === "exit") process.exit(0);
          if (q === "spin") for (;;);
          if (q === "crash") throw new RangeError(process.env.OPENAI_API_KEY);
          if (q === "rejection") Promise.reject(new Error("forgotten"));
          if (q === "timer") return setTimeout(() => null.x), never;
          if (q === "write") fs.writeFileSync(`${process.env.EVALSIEVE_CHECKOUT}/new.txt`, "");
          if (q === "write later") return fs.promises.writeFile(`${process.env.EVALSIEVE_CHECKOUT}/new.txt`, "");
          return q === "huge" ? "x".repeat(17 * 2 ** 20) : q + process.env.OPENAI_API_KEY;
        }
    """
    app.write({"bot.mjs": source})
    said = {
        "die": "was killed",
        "exit": "process.exit(0).\n  bot.mjs:10 in run",
        "crash": "RangeError: [redacted OPENAI_API_KEY]\n  bot.mjs:12 in run",
        "rejection": "forgotten\n  bot.mjs:13",
        "timer": "bot.mjs:14",
        "write": "may not write to the checkout",
        "write later": "may not write to the checkout",
        "huge": "16 MB",
    }
    *errors, spun, fine = app.ask_each([*said, "spin", "ok "])
    for error, text in zip(errors, said.values(), strict=True):
        assert isinstance(error, CaseError) and text in str(error)
    assert isinstance(spun, Outage) and fine.text == "ok [redacted OPENAI_API_KEY]"


def test_an_error_left_behind_is_not_the_next_cases(app):
    source = """
        let trap;
        export function run(q) {
          trap?.();
          new Promise((_, reject) => (trap = () => reject(new Error("late"))));
          return q;
        }
    """
    app.write({"bot.mjs": source})
    assert [answer.text for answer in app.ask_each("ab")] == ["a", "b"]


@pytest.mark.parametrize(
    ("file", "source", "said"),
    [
        ("inner.mjs", "\nimport 'absent/sub';", "inner.mjs:2: import 'absent/sub'"),
        ("inner.mjs", "\n\nexport * from './gone.mjs';", "inner.mjs:3: "),
        ("inner.cjs", "\nrequire('./gone');", "inner.cjs:2: "),
        ("inner.md", "Help.", "bot.mjs:1: "),
        ("inner.mjs", "export const other = 1;", "no export `run`. It has: other"),
        ("inner.mjs", "export const run = 1;", "not a function"),
    ],
)
def test_what_cannot_be_found_stops_head_and_counts_against_base(app, file, source, said):
    app.commit({"bot.mjs": f"export * from './{file}';", file: source})
    for side, kind in (("head", InputError), ("base", CaseError)):
        (error,) = app.ask_each(["a"], side=side)
        assert isinstance(error, kind) and said in str(error)


@pytest.mark.parametrize("file", ["inner.mjs", "inner.cjs"])
def test_a_syntax_error_has_its_line(app, file):
    app.write({"bot.mjs": f"export * from './{file}';", file: "\nlet a = ;"})
    with pytest.raises(CaseError, match=rf"(?s){file}:2"):
        app.ask()


def test_typescript_without_a_loader_gets_the_install_line(app):
    app.configure(javascript="bot.ts:run")
    app.write({"bot.ts": "enum A { B }\nexport const run = () => 'hi';", "pnpm-lock.yaml": ""})
    with pytest.raises(InputError, match="`pnpm add -D tsx`"):
        app.ask()


def test_the_interpreter_is_told_by_its_name(app, tmp_path):
    app.write({"bot.mjs": "export const run = () => 'hi';"})
    node, app.environ["PATH"] = shutil.which("node"), str(tmp_path)
    with pytest.raises(InputError, match=r"bot.mjs:run needs Node.js"):
        app.ask()
    app.configure(javascript="bot.mjs:run", interpreter=node)
    assert app.ask().text == "hi"
    app.configure(python="bot:run", interpreter=node)
    app.write({"bot.py": "import sys\nrun = lambda q: sys.executable"})
    assert app.ask().text == sys.executable


def test_a_python_module_may_be_called_ts(app):
    app.configure(python="series.ts:run")
    app.write({"series/ts.py": "run = lambda q: 'hi'"})
    assert app.ask().text == "hi"


def test_latency_leaves_out_loading(app):
    slow = "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 700);"
    app.write({"slow.cjs": slow, "lazy.cjs": slow})
    source = (
        "import './slow.cjs'; export const run = async () => (await import('./lazy.cjs'), `${process.pid}`);"
    )
    app.write({"bot.mjs": source})
    first, second = app.ask_each(["a", "b"])
    assert first.text == second.text and max(first.latency_ms, second.latency_ms) < 700


def test_a_crash_from_throttling_is_retried(app, tmp_path):
    source = f"""
        import fs from "node:fs";
        class RateLimitError extends Error {{}}
        export function run() {{
          if (fs.existsSync("{tmp_path}/once")) return "hi";
          fs.writeFileSync("{tmp_path}/once", "");
          throw new Error("It failed.", {{ cause: new RateLimitError("Slow down.") }});
        }}
    """
    app.write({"bot.mjs": source})
    assert app.ask().text == "hi"


def test_what_a_check_gets(app):
    source = """
        export const named = (text, expected, toolCalls) => [text, expected, toolCalls];
        export const fields = (text, context) => context.fields[text];
        export const nan = () => ({ pass: true, score: 0 / 0 });
    """
    app.write({"checks.mjs": source})

    async def call(name, output="a", fields=None):
        async with app.open() as (runner, suite):
            arguments = {"output": output, "expected": 2, "tool_calls": [], "fields": fields}
            return (await runner.call(suite, f"checks.mjs:{name}", arguments)).value

    fields = {"kept": {"a": 1}, "lost": {"b": "it is too large"}}
    assert asyncio.run(call("named")) == ["a", 2, []]
    assert asyncio.run(call("fields")) == NEEDS_FIELDS
    assert asyncio.run(call("fields", "a", fields)) == 1
    with pytest.raises(CaseError, match="`b` was not kept"):
        asyncio.run(call("fields", "b", fields))
    with pytest.raises(CaseError, match="NaN"):
        asyncio.run(call("nan"))


def test_a_change_is_blocked_with_its_calls_recorded_and_answers_are_reused(repo, server):
    configure(repo, javascript="bot.mjs:run")
    repo.commit({"bot.mjs": ASKS_A_MODEL.replace("URL", server.url), "prompt.txt": "good"})
    repo.write({"prompt.txt": "bad"})
    failures = [busy(429)]
    server.script = lambda call: failures.pop() if failures else Say(call.system, [("find", {})])
    ran = check(repo)
    assert (ran.code, answers(ran)) == (1, ("good", "bad"))
    answer = ran.case("a")["head"]["records"][0]["answer"]
    assert answer["cost"] > 0 and answer["tool_calls"] == [{"name": "find", "arguments": {}}]
    made = len(server.calls)
    assert (check(repo).code, len(server.calls)) == (1, made)


@pytest.mark.parametrize(
    ("body", "options", "code", "said"),
    [
        ("output === 'Help.' && vars.plan === 'pro'", {}, 0, ""),
        ("({ pass: false, reason: 'Too short.' })", {}, 1, "Too short."),
        ("2", {"scale": [1, 5], "min_score": 3}, 1, ""),
        ("({ score: 4 })", {"scale": [1, 5], "min_score": 3}, 0, ""),
        ("undefined", {}, 2, "Return a bool"),
        ("vars.absent.name", {}, 2, "checks.mjs:2 in"),
    ],
)
def test_checks(repo, server, body, options, code, said):
    server.script = lambda call: "Help."
    checks = [{"javascript": "checks.mjs:good", **options}]
    repo.write(project(server, [{"id": "a", "input": "Hi", "vars": {"plan": "pro"}, "checks": checks}]))
    repo.write({"checks.mjs": f"\nexport const good = async (output, {{ vars }}) => {body};"})
    ran = repo.run()
    assert ran.code == code and said in ran.text + (ran.comment or ""), ran.text


@pytest.mark.parametrize(
    ("body", "code"),
    [("'good'", 0), ("execSync('cat package.json').includes('--fix') ? 'bad' : 'good'", 1)],
)
def test_a_script_counts_only_for_code_that_may_run_it(repo, body, code):
    configure(repo, javascript="bot.mjs:run")
    start = "import { execSync } from 'node:child_process';" * ("execSync" in body)
    repo.commit({"bot.mjs": f"{start} export const run = () => {body};", "package.json": {}, "yarn.lock": ""})
    repo.write({"package.json": {"scripts": {"lint": "eslint --fix"}}})
    ran = check(repo)
    assert (ran.code, ran.suite()["status"] == "skipped") == (code, not code), ran.text
    assert f"{code} of 1 suite" in repo.cli("affected", "--base", "main").out


@pytest.mark.parametrize(("reader", "code"), [("tsx", 0), ("settings", 1)])
def test_a_loader_reads_only_how_imports_resolve(repo, reader, code):
    configure(repo, javascript="bot.cjs:run")
    reads = "module.exports = JSON.parse(require('fs').readFileSync('package.json', 'utf8'));"
    answer = "'good'" if reader == "tsx" else "require('settings').tone"
    repo.write({f"node_modules/{reader}/index.js": reads, ".gitignore": "node_modules"})
    repo.commit({"bot.cjs": f"exports.run = () => {answer};", "package.json": {"tone": "good"}})
    repo.write({"package.json": {"tone": "bad"}})
    ran = check(repo)
    assert (ran.code, ran.suite()["status"] == "skipped") == (code, not code), ran.text


def test_tool_results(repo, server):
    suite = {"tools": "find.json", "tool_results": "tools.mjs:answer"}
    repo.write(project(server, [case("a", vars={"plan": "pro"})], suite=suite))
    repo.write({"find.json": {"type": "object"}})
    repo.write({"tools.mjs": "export const answer = (name, { args, vars }) => [name, args.id, vars.plan];"})
    server.in_turn(Say(None, [("find", {"id": 7})]), "a")
    repo.run("--concurrency", "1")
    assert server.calls[1].body["messages"][-1]["content"].replace(" ", "") == '["find",7,"pro"]'


@pytest.mark.parametrize("reference", ["app:run", "output.length > 3", "bot.ts:run()"])
def test_a_reference_must_name_a_file_and_an_export(repo, reference):
    configure(repo, javascript=reference)
    ran = repo.run()
    assert ran.code == 2 and ".ts:" in ran.text


def test_another_runtime_is_refused(repo):
    configure(repo, javascript="bot.ts:run", interpreter="bun")
    ran = repo.run()
    assert ran.code == 2 and "Remove `interpreter`" in " ".join(ran.text.split())


def test_the_other_commands_and_the_api(repo):
    configure(repo, javascript="bot.mjs:run")
    repo.commit({"bot.mjs": "export const run = () => 'good'; export const ok = (text) => text === 'good';"})
    assert '"javascript"' in repo.cli("schema").out
    assert repo.cli("run", "--dry-run").code == 0
    assert "bot" in repo.cli("affected", "bot.mjs").out
    with Evals(repo.path) as evals:
        evals.javascript("bot.mjs:run").ask("Hi").check({"javascript": "bot.mjs:ok"})
        assert evals.asked[0].result().head.passed == 3


def test_a_target_must_read_the_cases_files(repo):
    configure(repo, javascript="bot.mjs:run")
    repo.write({"cases.json": [{"id": "a", "input": "Hi", "files": "a.pdf", "mustMention": "%PDF"}]})
    repo.write({"a.pdf": b"%PDF-1.4"})
    for parameters, body, code in (
        ("q", "'%PDF'", 2),
        ("q, { vars }", "'%PDF'", 2),
        ("q, { files }", "fs.readFileSync(files[0], 'utf8')", 0),
    ):
        repo.write({"bot.mjs": f"import fs from 'node:fs'; export const run = ({parameters}) => {body};"})
        ran = repo.run("--concurrency", "1")
        assert ran.code == code and ("case's files" in " ".join(ran.text.split())) == bool(code)
