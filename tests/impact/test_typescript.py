"""The blast radius in JavaScript and TypeScript."""

import json
import shutil
import subprocess

import pytest

from tests.impact.node_idioms import IDIOMS, LOADER, NODE


def dependencies(checkout, files, target="main.ts:run", **suite):
    checkout.configure(bot={"javascript": target, **suite})
    checkout.write(
        {path: text if isinstance(text, str) else json.dumps(text) for path, text in files.items()}
    )
    found = checkout.dependencies("bot")
    return {
        path for path in found.files if not path.endswith(("package.json", "pnpm-workspace.yaml"))
    }, found.unknown


@pytest.mark.parametrize("idiom", IDIOMS)
def test_an_idiom_leads_to_its_files_and_to_no_others(checkout, idiom):
    files = IDIOMS[idiom]
    found = dependencies(checkout, files | {"README.md": "Read me"}, "main.mjs:text")
    assert found == ({path for path, text in files.items() if "decoy" not in path + text}, None)
    loaded = next(path for path, text in files.items() if "alpha" in text)
    assert "main.mjs" in checkout.affected(loaded)["consumers"]


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
def test_the_idioms_really_load_their_prompt(checkout):
    checkout.write(
        {f"{n}/{path}": text for n, files in enumerate(IDIOMS.values()) for path, text in files.items()}
    )
    script = f"""const root = process.cwd();
    for (let n = 0; n < {len(IDIOMS)}; n++) {{
      process.chdir(`${{root}}/${{n}}`);
      console.log(await (await import(`${{root}}/${{n}}/main.mjs`)).text("a"));
    }}"""
    lines = subprocess.check_output(["node", "--input-type=module", "-e", script], text=True).splitlines()
    assert [
        name for name, line in zip(IDIOMS, lines, strict=True) if "alpha" not in line or "decoy" in line
    ] == []


@pytest.mark.parametrize(
    "code",
    [
        "import { a } from './used'",
        "import './used.js'",
        "import a, { type B } from './used.ts'",
        "import type from './used'",
        "export * from './used'",
        "export * as all from './used'",
        "export { a as b } from './used'",
        "import a = require('./used')",
        "const a = require(`./used`)",
        "const a = () => import(/* lazy */ './used' as string)",
        "const a = (await import('./used')) as A",
        "require.resolve('./used')",
        "import.meta.resolve('./used')",
        "import text from './used.ts?raw'",
        "import.meta.glob<A>(['./us*.{ts,js}', '!./x.ts'], { eager: true })",
        "new Worker(new URL('./used.ts', import.meta.url))",
        "import defer * as a from './used'",
        "import source a from './used'",
        "class { ]]] `\nimport { a } from './used'",
        "const quote = /['\"`]/; const a = require('./used')",
        "\ufeff#!/usr/bin/env node\r\nimport {\r\n  a,\r\n} from './used'",
    ],
)
def test_a_form_of_import(checkout, code):
    files = {"main.ts": code, "used.ts": "", "other.ts": ""}
    assert dependencies(checkout, files)[0] == {"main.ts", "used.ts"}
    assert checkout.affected("used.ts")["consumers"] == ["main.ts"]


@pytest.mark.parametrize(
    ("function", "is_known"),
    [
        ("(q: string, { files }: Context) => readFileSync(files[0])", True),
        ("(q, context) => context.files.map((file) => readFileSync(file))", True),
        ("(q, vars, files: string[]) => { for (const file of files) load(file) }", True),
        ("(files) => readFileSync(files[0])", False),
        ("(q, { vars }) => readFileSync(vars.files[0])", False),
    ],
)
def test_a_cases_files_are_not_the_repositorys(checkout, function, is_known):
    start = "import { readFileSync } from 'node:fs';\nconst load = (path) => readFileSync(path);"
    _, unknown = dependencies(checkout, {"main.ts": f"{start}\nexport const run = {function};"})
    assert (unknown is None) == is_known


def test_types_comments_and_strings_import_nothing(checkout):
    code = """import type { A } from './other'
    export type { B } from './other'
    export type * from './other'
    import type C = require('./other')
    type D = typeof import('./other')
    let e: import('./other').E = f as import('./other').E
    // import { a } from './other'
    const help = `
    import { a } from './other'
    `"""
    assert dependencies(checkout, {"main.ts": code, "other.ts": ""}) == ({"main.ts"}, None)
    assert checkout.affected("other.ts")["consumers"] == []


def test_a_list_of_types_runs_the_module_but_makes_no_consumer(checkout):
    files = {"main.ts": "import { type A } from './other'", "other.ts": ""}
    assert dependencies(checkout, files) == (set(files), None)
    assert checkout.affected("other.ts")["consumers"] == []


def options(**given):
    return {"compilerOptions": given}


NPM = {"package.json": {"workspaces": ["app", "libs/*"]}}
PNPM = {"pnpm-workspace.yaml": "packages:\n  - app\n  - 'libs/**'\n  - '!libs/old'"}
WORDS = "libs/words/package.json"
# Each has the specifier that app/main.ts imports, and the files. Those without `decoy` are dependencies.
# fmt: off
LAYOUTS = {
    "an index": ("./lib", {"app/lib/index.tsx": "", "app/lib/decoy.ts": ""}),
    "code beside its declaration": ("./a.mjs", {"app/a.mjs": "", "app/a.d.mts": "// decoy"}),
    "a source beside its output": ("./a.js", {"app/a.js": "", "app/a.ts": ""}),
    "a name with dots": ("./a.service", {"app/a.service.ts": "", "app/a.ts": "// decoy"}),
    "paths, with comments": ("@/a", {
        "app/tsconfig.json": '{ // a "note"\n "include": ["src/**/*.ts"], /* */ "compilerOptions": {"paths": '
                             '{"*": ["x/*"], "@/*": ["./none/*", "./src/*",],},},}',
        "app/src/a.ts": "", "app/src/decoy.ts": "", "app/x/@/a.ts": "// decoy"}),
    "baseUrl": ("lib/a", {"app/jsconfig.json": options(baseUrl="src"), "app/src/lib/a.js": ""}),
    "the nearest config": ("~/a", {
        "tsconfig.json": options(paths={"~/*": ["./decoy/*"]}), "decoy/a.ts": "",
        "app/tsconfig.json": options(paths={"~/*": ["./*"]}), "app/a.ts": ""}),
    "extends a list": ("@x/a", {
        "app/tsconfig.json": {"extends": ["../one", "../two.json", "@tsconfig/node20"]},
        "one.json": options(baseUrl="libs"),
        "two.json": options(paths={"@x/*": ["x/*"]}), "libs/x/a.ts": "", "x/a.ts": "// decoy"}),
    "extends a package": ("@/a", NPM | {
        "app/tsconfig.json": {"extends": "@acme/config/base"}, "libs/config/package.json": {"name": "@acme/config"},
        "libs/config/base.json": options(paths={"@/*": ["${configDir}/src/*"]}), "app/src/a.ts": ""}),
    "references": ("@/a", {
        "app/tsconfig.json": {"files": [], "references": [{"path": "./tsconfig.app.json"}]},
        "app/tsconfig.app.json": options(paths={"@/*": ["./src/*"]}), "app/src/a.ts": ""}),
    "rootDirs": ("./a", {"app/tsconfig.json": options(rootDirs=[".", "gen"]), "app/gen/a.ts": ""}),
    "imports": ("#lib/a", {
        "app/package.json": {"imports": {"#lib/*": {"types": "./decoy.d.ts", "node": "./src/*.js"}}},
        "app/src/a.ts": "", "app/decoy.d.ts": ""}),
    "its own name": ("app/a", {"app/package.json": {"name": "app", "exports": {"./a": "./x.ts"}}, "app/x.ts": ""}),
    "main": ("words", NPM | {WORDS: {"name": "words", "main": "w"}, "libs/words/w.js": "", "libs/words/decoy.js": ""}),
    "exports": ("@acme/words/p/a", PNPM | {
        WORDS: {"name": "@acme/words", "exports": {
            "./*": "./decoy.ts", "./p/*": {"import": "./src/*.mts", "require": ["./src/*.cts"]}}},
        "libs/words/src/a.mts": "", "libs/words/src/a.cts": "", "libs/words/decoy.ts": "",
        "libs/old/package.json": {"name": "@acme/words"}, "libs/old/p/a.ts": "// decoy"}),
    "a linked folder": ("w/a", {"app/package.json": {"dependencies": {"w": "file:../libs/words"}},
                                "libs/words/a.js": ""}),
    "an alias in the workspace": ("w", PNPM | {
        "app/package.json": {"dependencies": {"w": "workspace:words@*"}}, WORDS: {"name": "words"},
        "libs/words/index.js": ""}),
    "an untracked build": ("words", PNPM | {
        WORDS: {"name": "words", "exports": {".": {"types": "./src/index.ts", "default": "./dist/index.js"}}},
        "libs/words/src/index.ts": "", "libs/words/src/p.md": "", "libs/words/tsup.config.ts": "",
        "libs/words/README.md": "decoy", "libs/words/src/a.test.ts": "// decoy"}),
    "an installed package with a fixture's name": ("openai", NPM | {
        "app/package.json": {"dependencies": {"openai": "^6"}},
        "fixtures/openai/package.json": {"name": "openai"}, "fixtures/openai/index.js": "// decoy"}),
    "a package that is linked by hand": ("words", {WORDS: {"name": "words"}, "libs/words/index.js": ""}),
    "a package that Lerna links": ("words", {
        "lerna.json": {"packages": ["libs/*"]}, "app/package.json": {"dependencies": {"words": "^1"}},
        WORDS: {"name": "words"}, "libs/words/index.js": ""}),
}
# fmt: on


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout(checkout, layout):
    specifier, files = LAYOUTS[layout]
    files = files | {"app/main.ts": f"import a from '{specifier}'"}
    expected = {
        p
        for p, text in files.items()
        if "decoy" not in f"{p}{text}" and not p.endswith(("e.json", "a.json", ".yaml"))
    }
    expected |= {"one.json", "libs/config/base.json"}.intersection(files)
    assert dependencies(checkout, files, "app/main.ts:run") == (expected, None)


def test_a_built_packages_consumers_are_those_of_its_entry(checkout):
    exports = {".": "./dist/index.js", "./tools": "./dist/esm/tools/index.mjs"}
    files = NPM | {
        WORDS: {"name": "words", "exports": exports},
        "libs/words/src/index.ts": "",
        "libs/words/src/tools/index.ts": "",
        "app/main.ts": "import 'words'",
        "app/agent.ts": "import 'words/tools'",
    }
    dependencies(checkout, files, "app/main.ts:run")
    found = checkout.affected("libs/words/src/tools/index.ts")
    assert (found["consumers"], list(found["suites"])) == (["app/agent.ts"], ["bot"])


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("export const run = (text) => readFileSync(text)", "reads a file whose path is computed"),
        ("readFileSync(process.env.PROMPT ?? 'a.md')", "reads a file"),
        ("readFileSync(join(HERE, process.argv[2]))", "reads a file"),
        ("const o = {}; fill(o); readFileSync(o.path)", "reads a file"),
        ("let p = 'a.md'; [p] = process.argv; readFileSync(p)", "reads a file"),
        ("process.argv.map(fs.readFileSync)", "reads a file"),
        ("const reader = tool({ execute: ({ name }) => Bun.file(name).text() })", "reads a file"),
        ("class Tool extends Base { call(name) { return readFileSync(name) } }", "reads a file"),
        ("await import(process.env.PLUGIN)", "imports a module whose name is computed"),
        ("require(process.argv[2] + '.js')", "imports a module whose name is computed"),
        ("import { execSync as go } from 'node:child_process'; go('ls')", "starts a subprocess"),
        ("import { $ } from 'zx'; await $`ls`", "starts a subprocess"),
        ("new Function(process.env.CODE)()", "runs code that is computed"),
        ("const a = 1 |> readFileSync(%)", "has syntax that cannot be parsed"),
        ("import a from './generated'", "imports `./generated`, which is not in the repository"),
        ("import a from '@/of-a-bundler'", "imports `@/of-a-bundler`, which is not in the repository"),
        ("import a from './Chat.vue'", "imports `./Chat.vue`, and Vue is not followed"),
    ],
)
def test_what_cannot_be_followed_is_named_until_uses_vouches_for_it(checkout, code, reason):
    files = {"main.ts": NODE + code, "a.md": "", "Chat.vue": ""}
    assert dependencies(checkout, files)[1].startswith(f"main.ts, line 5 {reason}")
    assert dependencies(checkout, files, uses="*.md")[1] is None


def test_ordinary_code_depends_on_nothing_else(checkout):
    code = """import os from 'node:os'; import OpenAI from 'openai'; import 'dotenv/config';
    const client = new OpenAI({ baseURL: process.env.URL });
    function neverCalled(name: string) { return readFileSync(name) }
    export async function run(text: string) {
      fs.appendFileSync(process.env.LOG!, /a/.exec(text)![0]);
      fs.writeFileSync(join(HERE, 'README.md'), readFileSync(join(os.tmpdir(), text)) + readFileSync(0));
      await redis.eval(text); window.open(text);
      return fetch(new URL(`/${text}`, process.env.URL), `https://example.com/${text}/README.md`);
    }"""
    files = {"main.ts": NODE + code, "README.md": "", "bot.ts": "import './main'; run(text)"}
    assert dependencies(checkout, files) == ({"main.ts"}, None)


@pytest.mark.parametrize(
    "code",
    [
        "import { glob } from 'glob'; for (const f of await glob('*.{md,txt}', { cwd: 'prompts' })) use(f)",
        "import fg from 'fast-glob'; fg.sync(['prompts/**/*.md']).map((f) => readFileSync(f))",
        "import text from './prompts/greet.md' with { type: 'text' }",
        "import { TextLoader } from 'langchain'; new TextLoader('prompts/greet.md')",
        "import { genkit } from 'genkit'; genkit({ promptDir: './prompts' })",
        "ai.prompt('greet')",
        "enum Name { Greet = 'greet' }; await Deno.readTextFile(`prompts/${Name.Greet}.md`)",
        "class A { constructor(private name = 'greet') {} get = () => readFileSync(`prompts/${this.name}.md`) }",
        "import names from './names.json'; readFileSync(`prompts/${names.first}.md`)",
        "readFileSync(join(__dirname, '../../prompts/greet.md')) // from dist/src",
    ],
)
def test_a_library_or_typescripts_own_syntax_leads_to_the_prompt(checkout, code):
    files = {
        "main.ts": NODE + code,
        "prompts/greet.md": "",
        "other/b.md": "",
        "names.json": {"first": "greet"},
    }
    found, unknown = dependencies(checkout, files)
    assert (found - {"names.json"}, unknown) == ({"main.ts", "prompts/greet.md"}, None)


def test_a_loaders_consumers_are_the_callers_that_name_the_prompt(checkout):
    callers = {f"{name}.ts": f"import {{ load }} from './loader'; load('{name}')" for name in "ab"}
    checkout.write(
        callers | {"loader.ts": LOADER, "prompts/a.md": "", "prompts/b.md": "", "a.test.ts": "import './a'"}
    )
    found = checkout.affected("prompts/a.md")
    assert (found["consumers"], found["uncovered"]) == (["a.test.ts", "a.ts"], ["a.ts"])


@pytest.mark.parametrize(
    "command",
    [
        "node src/bot.mjs",
        "npx tsx src/bot",
        "node --import ./src/bot.mjs -e 1",
        "npm run -s bot",
        "yarn outer",
        "pnpm --filter web start",
        "cd web && npm start",
    ],
)
def test_a_command_leads_to_what_its_script_imports(checkout, command):
    checkout.configure(bot={"command": command})
    scripts = {"bot": "TZ=UTC tsx src/bot.mjs", "outer": "yarn bot && yarn outer", "lint": "node other.js"}
    checkout.write(
        {
            "package.json": json.dumps({"scripts": scripts}),
            "web/package.json": json.dumps(
                {"name": "web", "scripts": {"prestart": "node ../src/bot.mjs", "start": ""}}
            ),
            "src/bot.mjs": "import './words.js'",
            "src/words.ts": "",
            "other.js": "",
        }
    )
    assert checkout.affected("src/words.ts")["suites"] == {"bot": ["src/words.ts", "src/bot.mjs"]}
    assert "other.js" not in checkout.dependencies("bot").files


def test_a_deleted_module_reaches_its_importers_and_another_languages_packages_do_not(checkout):
    dependencies(checkout, {"main.ts": "import './words'", "words.ts": "", "requirements.txt": "a"})
    checkout.commit()
    checkout.write({"requirements.txt": "b"})
    assert checkout.affected()["suites"] == {}
    checkout.write({"words.ts": None})
    found = checkout.affected()
    assert (found["suites"], found["consumers"]) == ({"bot": ["words.ts", "main.ts"]}, ["main.ts"])


def test_a_script_that_python_only_serves_does_not_make_its_suite_unknown(checkout):
    checkout.configure(bot={"python": "bot:run"})
    checkout.write({"bot.py": "open('page.js')", "page.js": "eval(location.hash)"})
    found = checkout.dependencies("bot")
    assert (found.files, found.unknown) == ({"bot.py", "page.js"}, None)
