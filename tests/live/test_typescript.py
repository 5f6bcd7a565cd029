"""The Node worker on real TypeScript loaders and the real AI SDK, with the Node that is on PATH."""

import json
import shutil
import subprocess
from functools import cache

import pytest

from evalsieve.answer import ToolCall
from evalsieve.errors import CaseError, InputError
from tests.targets.conftest import app, upstream  # noqa: F401

# ruff: noqa: F811
pytestmark = [pytest.mark.live, pytest.mark.skipif(not shutil.which("npm"), reason="needs Node")]

PACKAGES = {
    "tsx": "tsx@4 server-only",
    "ts-node": "ts-node@10 typescript@5 tsconfig-paths@4",
    "jiti": "jiti@2",
    "ai": "tsx@4 ai@6 @ai-sdk/openai@3 @ai-sdk/anthropic@3 zod@4",
}
LOADERS = ["tsx", "ts-node", "jiti"]
TSCONFIG = {"compilerOptions": {"target": "ES2022", "module": "ESNext", "moduleResolution": "Bundler"}}
TSCONFIG["compilerOptions"] |= {"baseUrl": ".", "paths": {"@/*": ["./src/*"]}}
THROWS = """interface Long {
  enough: "to move the lines";
}

export function run(question: string): string {
  throw new Error(question);
}
"""


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    @cache
    def install(name):
        folder = tmp_path_factory.mktemp(name)
        command = ["npm", "install", "--no-audit", "--no-fund", "--prefix", folder, *PACKAGES[name].split()]
        subprocess.run(command, check=True, capture_output=True)
        return folder / "node_modules"

    return install


def set_up(app, packages, kind="module", entry="web/src/bot.ts:run"):
    """An app in a folder of its own, below the config and the packages."""
    if packages:
        shutil.copytree(packages, app.path / "node_modules", symlinks=True)
    app.configure(javascript=entry)
    app.write({".gitignore": "node_modules", "web/tsconfig.json": json.dumps(TSCONFIG)})
    app.write(dict.fromkeys(["package.json", "web/package.json"], json.dumps({"type": kind})))


@pytest.mark.parametrize("kind", ["module", "commonjs"])
@pytest.mark.parametrize("loader", LOADERS)
def test_each_side_loads_its_own_files_and_they_are_recorded(app, installed, loader, kind):
    set_up(app, installed(loader), kind, "web/src/bot.ts")
    source = """
        import "server-only";
        import { WORD } from "@/word";
        import { Tone } from "./tone";
        export default async (q: string, vars: object): Promise<string> => WORD + Tone.Loud + Object.keys(vars);
    """
    if (loader, kind) == ("ts-node", "module"):  # there it knows no `paths`, and wants extensions
        source = source.replace("@/word", "./word.js").replace("./tone", "./tone.js")
    files = {"web/src/bot.ts": source, "web/src/tone.ts": "export enum Tone { Loud = '!' }"}
    app.commit(files | {"web/src/word.ts": "export const WORD: string = 'old';", "web/src/other.ts": ""})
    app.write({"web/src/word.ts": "export const WORD: string = 'new';"})
    before = sorted((app.path / "node_modules").rglob("*"))
    assert app.both() == ("old!", "new!")
    reads = app.ask().reads
    assert {*files, "web/src/word.ts", "web/tsconfig.json"} <= reads.keys()
    assert not {"web/src/other.ts", "web/src/", "web/"} & reads.keys() and "*unseen" not in str(reads)
    assert sorted((app.path / "node_modules").rglob("*")) == before


@pytest.mark.parametrize("kind", ["module", "commonjs"])
@pytest.mark.parametrize("loader", LOADERS)
@pytest.mark.parametrize(
    ("source", "error", "line"),
    [
        (THROWS, CaseError, 6),
        ("type A = 1;\n\nlet a: = 1;", CaseError, 3),
        ("type A = 1;\n\nimport { run } from '@/gone';\nexport default run;", InputError, 3),
    ],
    ids=["thrown", "syntax", "import"],
)
def test_errors_have_typescripts_own_line(app, installed, loader, kind, source, error, line):
    set_up(app, installed(loader), kind)
    app.write({"web/src/bot.ts": "export * from './inner.js';", "web/src/inner.ts": source})
    with pytest.raises(error, match=rf"web/src/inner\.ts[:(]{line}\b"):
        app.ask()


@pytest.mark.parametrize("extension", ["mts", "cts", "tsx", "jsx", "js"])
@pytest.mark.parametrize("loader", ["tsx", "jiti"])
def test_extensions(app, installed, loader, extension):
    set_up(app, installed(loader), entry=f"web/src/bot.{extension}:run")
    element = "<b />" if extension.endswith("x") else "'b'"
    source = f"const React = {{ createElement: (tag) => tag }};\nexport const run = () => {element};"
    app.write({f"web/src/bot.{extension}": source})
    assert app.ask().text == "b"


def test_nodes_own_type_stripping(app):
    asked = subprocess.run(["node", "-p", "process.features.typescript"], capture_output=True, text=True)
    if "strip" not in asked.stdout:
        pytest.skip("needs a Node that strips types")
    set_up(app, None)
    app.write({"web/src/bot.ts": "export * from './inner.ts';", "web/src/inner.ts": THROWS})
    with pytest.raises(CaseError, match=r"inner\.ts:6"):
        app.ask()
    app.write({"web/src/inner.ts": "export const run = (q: string, history: [] ) => q + history.length;"})
    answer = app.ask()
    assert answer.text == "hi0" and "web/src/inner.ts" in answer.reads
    app.write({"web/src/bot.ts": "import { Long } from './inner.ts';"})
    with pytest.raises(InputError, match="`import type`"):
        app.ask()
    app.write({"web/src/bot.ts": "export * from './inner';"})
    with pytest.raises(InputError, match=r"(?s)`npm install -D tsx`.*bot\.ts:1"):
        app.ask()


SDK = """
import { createAnthropic } from "@ai-sdk/anthropic";
import { openai } from "@ai-sdk/openai";
import * as ai from "ai";
import { z } from "zod";
const anthropic = createAnthropic({ baseURL: `${process.env.ANTHROPIC_BASE_URL}/v1` });
const tools = { look_up: ai.tool({ inputSchema: z.object({ order: z.string() }), execute: async () => "found" }) };
const options = (prompt: string) => ({ model: MODEL, prompt, tools, stopWhen: ai.stepCountIs(3), maxRetries: 0 });
export const run = (q: string) => CALL;
"""


@pytest.mark.parametrize("model", ["openai.chat('gpt-4o-mini')", "anthropic('claude-haiku-4-5')"])
@pytest.mark.parametrize(
    "call",
    [
        "ai.generateText(options(q))",
        "ai.streamText(options(q))",
        "ai.streamText(options(q)).textStream",
        "ai.streamText(options(q)).toUIMessageStreamResponse()",
        "({ output: ai.streamText(options(q)), topic: 'orders' })",
    ],
)
def test_the_ai_sdks_results(app, upstream, installed, model, call):
    set_up(app, installed("ai"))
    app.write({"web/src/bot.ts": SDK.replace("MODEL", model).replace("CALL", call)})
    upstream.script = [(429, {"error": {"message": "Slow down."}})]
    answer = app.ask("A17")
    assert (answer.text, answer.tool_calls) == ("about A17", [ToolCall("look_up", {"order": "A17"})])
    assert answer.cost > 0 and answer.usage.output == 20 and answer.steps == 2


@pytest.mark.parametrize(
    "call", ["ai.streamText(options(q))", "ai.streamText(options(q)).toUIMessageStreamResponse()"]
)
def test_a_streams_error_is_no_empty_answer(app, upstream, installed, call):
    set_up(app, installed("ai"))
    app.write({"web/src/bot.ts": SDK.replace("MODEL", "openai.chat('m')").replace("CALL", call)})
    upstream.fallback = (400, {"error": {"message": "No such parameter."}})
    with pytest.raises(CaseError, match=r"No such parameter|An error occurred"):
        app.ask()


def test_the_sdks_own_figures_stand_in_where_nothing_is_recorded(app, installed):
    set_up(app, installed("ai"))
    app.configure(javascript="web/src/bot.ts:run", record=False)
    source = SDK.replace("MODEL", "openai.chat('m')").replace("CALL", "ai.generateText(options(q))")
    app.write({"web/src/bot.ts": source})
    answer = app.ask("A17")
    assert (answer.tool_calls, answer.usage.output) == ([ToolCall("look_up", {"order": "A17"})], 20)
