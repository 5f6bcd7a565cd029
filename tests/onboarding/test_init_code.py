"""`init` finds prompts in JavaScript and TypeScript, and proposes an application's entry points as targets."""

import json
import shutil

import pytest

from tests.onboarding.test_init_prompts import init

WORDS = "You answer the customers of a shop"
PROMPTS = f"""
type Hints = {{ city: Geo["city"]; visits: number; tags: string[]; note?: string }};
const RULES = "Never promise a refund that is not due.";
export const TONE_PROMPT = "Always be kind to the customer.";
export const PROMPT_PATH = "not a prompt but a path to one.txt";
export const supportPrompt = `{WORDS}. ${{RULES}} ${{TONE_PROMPT}}` as const;
export const planPrompt = (plan: "free" | "pro", words = 50) => `{WORDS} on the ${{plan}} plan.`;
export function localPrompt({{ name, hints }}: {{ name: string; hints: Hints }}) {{
  return `{WORDS} in ${{hints.city}}, such as ${{name}}: ${{hints.tags.join()}}`;
}}
export const orderPrompt = (order: Order) => `{WORDS} about ${{order.id}}.`;
export const taskPrompts = {{ sort: "Sort this ticket into one queue.", short: "Go." }};
export const PromptBox = () => render("This is a component and no prompt");
"""
CALLS = f"""
import {{ PERSONA as persona }} from "./persona";
const HIDDEN = "{WORDS}, in secret.";
export async function POST(request) {{
  await streamText({{ system: persona, messages }});
  await streamText({{ system: HIDDEN, messages }});
  await client.chat.completions.create({{ messages: [{{ role: "system", content: "{WORDS}." }}] }});
}}
"""


def targets(project):
    return [suite.config.function or suite.config.prompt for suite in project.suites.values()]


def test_exported_prompts_get_suites_and_the_others_a_note(repo):
    files = {
        "lib/prompts.ts": PROMPTS,
        "lib/prompts.test.ts": PROMPTS,
        "dist/prompts.js": PROMPTS,
        "app/route.ts": CALLS,
        "app/persona.js": f'module.exports = {{ PERSONA: "{WORDS} {{name}}." }};',
    }
    project, said = init(repo, files)
    assert {suite.config.prompt: suite.cases[0].vars for suite in project.suites.values()} == {
        "app/persona.js:PERSONA": {"name": "example"},
        "lib/prompts.ts:supportPrompt": {},
        "lib/prompts.ts:planPrompt": {"plan": "free"},
        "lib/prompts.ts:localPrompt": {
            "name": "example",
            "hints": {"city": "example", "visits": 1, "tags": []},
        },
        "lib/prompts.ts:taskPrompts.sort": {},
    }
    assert "a value for `order` cannot be guessed" in said
    assert "app/route.ts:HIDDEN got no suite. It is not exported" in said
    assert "app/route.ts:7 got no suite. The prompt is written inside the call" in said


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
def test_the_suites_for_javascript_prompts_run(repo, server):
    module = f"""
    export default "{WORDS} called {{name}}.";
    export const jsonPrompt = '{WORDS} called {{name}}, as JSON like {{"a": 1}}.';
    export const greeting = (name, question) => [{{ role: "user", content: `{WORDS}: ${{name}} ${{question}}` }}];
    const local = ({{ city }}) => ["{WORDS}", city.trim()].join(" ");
    export {{ local as localPrompt }};
    """
    project, _ = init(repo, {"prompts.mjs": module}, "--base-url", server.url, "--model", "m")
    assert list(project.suites) == ["main", "json", "greeting", "local"]
    server.script = lambda _: "Gladly."
    ran = repo.run("--samples", 1)
    assert ran.code == 0, ran.text
    assert b"called example" in b"".join(call.raw for call in server.calls)


def test_an_agents_own_instructions_are_prompts(repo):
    files = {
        "team.py": f"from agents import Agent\nsort = Agent[Context](name='Sort', instructions=f'{{A}} {WORDS}')",
        "team.ts": f"import {{ Agent }} from '@openai/agents';\n"
        f"export const help = new Agent({{ instructions: '{WORDS}' }});",
    }
    assert targets(init(repo, files)[0]) == ["team.py:sort.instructions", "team.ts:help.instructions"]


LLM = """
from openai import OpenAI
def complete(prompt):
    reply = OpenAI().chat.completions.create(model="gpt-x", messages=prompt)
    return reply.choices[0].message.content
"""
SDK = "import { generateText } from 'ai';\n"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {
                "app/main.py": "from app.llm import complete as ask\ndef run(question) -> str: return ask(question)"
            },
            "app/main.py:run",
        ),
        (
            {
                "app/main.py": "from app import llm\nasync def run(text: str, history): return llm.complete(text)"
            },
            "app/main.py:run",
        ),
        (
            {"app/main.py": "from .llm import complete\ndef run(query): return {'output': complete(query)}"},
            "app.main:run",
        ),
        (
            {
                "a.ts": SDK
                + "export const run = async (q: string) => { const { text } = await generateText(q); return text; }"
            },
            "a.ts:run",
        ),
        (
            {
                "a.ts": SDK
                + "export default function (input: string, { vars }) { return generateText(input); }"
            },
            "a.ts:default",
        ),
        (
            {
                "a.cjs": "const { ask } = require('./b.cjs');\nexports.run = (message) => ask(message);",
                "b.cjs": "async function ask(text) { return (await c.responses.create(text)).output_text }\n"
                "module.exports = { ask };",
            },
            "a.cjs:run",
        ),
    ],
)
def test_the_outermost_function_from_a_question_to_an_answer_is_the_target(repo, files, expected):
    project, said = init(repo, {"app/llm.py": LLM} | files)
    assert targets(project) == [expected]
    assert not project.config.models
    assert f"The evals will call {expected}" in said


@pytest.mark.parametrize(
    "function",
    [
        "def run(user_id: str): return complete(user_id)",
        "def run(question, database): return complete(question)",
        "def _run(question): return complete(question)",
        "@app.post('/')\ndef run(question: str): return complete(question)",
        "def run(question): print(complete(question))",
        "def run(question): return question.strip()",
    ],
)
def test_what_is_not_evident_is_not_proposed(repo, function):
    project, _ = init(repo, {"llm.py": LLM, "main.py": f"from llm import complete\n{function}"})
    assert targets(project) == ["prompts/assistant.md"]


def test_an_entry_point_that_returns_something_else_gets_a_note(repo):
    main = "from llm import complete\ndef run(question): return {'answer': complete(question)}"
    assert "main.py:run calls a model, but does not" in init(repo, {"llm.py": LLM, "main.py": main})[1]


@pytest.mark.parametrize(
    ("parameter", "advice"),
    [
        ("{ query, limit = 3 }", "`export const run = (question) => ask({ query: question })`"),
        ("{ text, user }: { text: string; user?: User }", "ask({ text: question })"),
        ("{ query, user }", "No function here takes just a question"),
        ("{ userId }", "No function here takes just a question"),
    ],
)
def test_a_function_that_takes_its_question_in_an_object_gets_a_wrapper(repo, parameter, advice):
    project, said = init(repo, {"a.ts": SDK + f"export const ask = ({parameter}) => generateText(x);"})
    assert advice in said
    assert targets(project) == ["prompts/assistant.md"]


@pytest.mark.parametrize(
    ("part", "expected"), [("text", "a.ts:ask"), ("object.tags", "prompts/assistant.md")]
)
def test_a_slice_is_text_only_if_it_is_cut_from_text(repo, part, expected):
    code = f"export async function ask(q: string) {{ const r = await generateText(q); return r.{part}.slice(0, 3) }}"
    assert targets(init(repo, {"a.ts": SDK + code})[0]) == [expected]


def test_a_function_that_takes_an_object_does_not_displace_a_target(repo):
    code = "export const ask = (q: string) => generateText(q);\nexport const log = ({ query }) => ask(query);"
    assert targets(init(repo, {"a.ts": SDK + code})[0]) == ["a.ts:ask"]


def test_a_prompt_that_a_target_sends_is_not_paid_for_twice(repo):
    main = f"""
from llm import complete
SYSTEM_PROMPT = "{WORDS}."
OTHER_PROMPT = "{WORDS} by email."
def run(question): return complete(SYSTEM_PROMPT + open("prompts/policy.md").read() + question)
"""
    files = {"llm.py": LLM, "main.py": main, "prompts/policy.md": "14 days.", "prompts/other.md": "Sell."}
    assert targets(init(repo, files)[0]) == ["main.py:run", "prompts/other.md", "main.py:OTHER_PROMPT"]


def workspace(manager_files):
    def package(name, entry, *dependencies):
        manifest = {"name": name, "exports": {".": {"types": "./x.d.ts", "default": entry}}}
        return manifest | {"scripts": {"build": "tsc"}, "dependencies": dict.fromkeys(dependencies, "*")}

    return manager_files | {
        "apps/bot/package.json": {"name": "bot", "dependencies": {"@shop/text": "*", "@shop/ui": "*"}},
        "apps/bot/a.ts": SDK
        + "import { t } from '@shop/text';\nexport const run = (q: string) => generateText(t);",
        "packages/text/package.json": package("@shop/text", "./dist/index.js", "@shop/base", "@shop/plain"),
        "packages/base/package.json": package("@shop/base", "./dist/index.js"),
        "packages/plain/package.json": package("@shop/plain", "./index.ts"),
        "packages/plain/index.ts": "",
        "packages/ui/package.json": package("@shop/ui", "./dist/index.js"),
    }


@pytest.mark.parametrize(
    ("files", "build"),
    [
        ({"package.json": {}, "pnpm-workspace.yaml": ""}, "pnpm --dir"),
        ({"package.json": {"workspaces": ["*/*"]}, "package-lock.json": {}}, "npm --prefix"),
    ],
)
def test_workspace_packages_that_are_built_get_a_setup(repo, files, build):
    project, _ = init(repo, workspace(files))
    line = f"{build} packages/base run build && {build} packages/text run build"
    assert project.suites["run"].config.setup == line
    config = repo.path / "evalsieve.yaml"
    config.write_text(config.read_text().replace("setup:", "# setup:"))
    assert f"Give the suite `setup: {line}`" in repo.cli("doctor").out


def test_a_package_that_an_alias_loads_from_source_needs_no_build(repo):
    paths = {"@shop/text": ["../../packages/text/src/index.ts"]}
    files = {"package.json": {}, "pnpm-workspace.yaml": "", "packages/text/src/index.ts": ""}
    files["apps/bot/tsconfig.json"] = {"compilerOptions": {"paths": paths}}
    assert not init(repo, workspace(files))[0].suites["run"].config.setup


@pytest.mark.parametrize(
    ("schema", "output", "client", "files", "command"),
    [
        ("prisma/schema.prisma", "", "@prisma/client", {}, "npx prisma generate"),
        ("db/app.prisma", "", "@prisma/client", {}, "npx prisma generate --schema db/app.prisma"),
        ("db/app.prisma", "", "@prisma/client", {"prisma.config.ts": ""}, "npx prisma generate"),
        ("prisma/schema.prisma", 'output = "../made"', "./made/client", {}, "npx prisma generate"),
        ("prisma/schema.prisma", 'output = "../made"', "./made/client", {"made/client.ts": ""}, None),
        ("prisma/schema.prisma", 'output = "../made"', "zod", {}, None),
    ],
)
def test_a_prisma_client_is_generated_in_its_own_package(repo, schema, output, client, files, command):
    package = files | {
        "package.json": {"name": "@shop/text", "exports": "./index.ts"},
        "index.ts": f"export * from '{client}';",
        schema: f'generator client {{\n  provider = "prisma-client-js"\n  {output}\n}}',
    }
    own = {f"packages/text/{path}": content for path, content in package.items()}
    project, _ = init(repo, workspace({"package.json": {}, "pnpm-workspace.yaml": ""}) | own)
    assert project.suites["run"].config.setup == (command and f"(cd packages/text && {command})")


@pytest.mark.parametrize(
    ("tool", "folder"), [("", "eval-cases"), ("[tool.setuptools]\npackages = ['app']", "evals")]
)
def test_the_cases_do_not_look_like_a_package_to_setuptools(repo, tool, folder):
    pyproject = f"[project]\nname = 'app'\n[build-system]\nrequires = ['setuptools']\n{tool}"
    project, _ = init(repo, {"pyproject.toml": pyproject, "app/prompt.md": "Help."})
    assert project.suites["app"].case_files == [f"{folder}/app.yaml"]


def test_an_application_on_vercels_gateway_is_tested_through_it(repo):
    files = {
        "package.json": json.dumps({"dependencies": {"@ai-sdk/gateway": "3"}}),
        "models.ts": "export const all = [{ provider: 'anthropic', model: 'anthropic/claude-x-4.5' }];",
        "prompt.md": "Help.",
    }
    project, said = init(repo, files)
    assert project.config.models["chat"].model == "anthropic/claude-x-4.5"
    assert "secret AI_GATEWAY_API_KEY." in said
