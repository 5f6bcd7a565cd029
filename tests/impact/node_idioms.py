"""Ways in which Node applications load a prompt, as runnable programs.

Each has a `main.mjs` whose `text()` returns what it loaded. A file with `decoy` in its path or content is
never loaded, though it looks as if it might be.
"""

NODE = """import fs, { readFileSync } from "node:fs";
import path, { join } from "path";
import { fileURLToPath, pathToFileURL } from "node:url";
const HERE = path.dirname(fileURLToPath(import.meta.url));
"""
COMMONJS = 'const fs = require("fs"), { join } = require("node:path");\n'
USUAL = {"prompts/a.md": "alpha", "prompts/b.md": "decoy", "other/prompts/a.md": "decoy"}
EVERY = USUAL | {"prompts/b.md": "beta"}
READ = 'readFileSync(join(HERE, "prompts", `${name}.md`), "utf8")'
LOADER = NODE + f"export function load(name) {{ return {READ}; }}\n"
CJS_LOAD = (
    'function load(name) { return fs.readFileSync(join(__dirname, "prompts/" + name + ".md"), "utf8"); }\n'
)
STORE = (
    NODE
    + """export class Store {
  constructor(folder) { this.folder = folder; }
  get(name) { return readFileSync(join(this.folder, name + ".md"), "utf8"); }
}"""
)
PLUGINS = {
    "plugins/a.mjs": "export default 'alpha'",
    "plugins/b.mjs": "export default 'beta'",
    "decoy.mjs": "",
}


def idiom(expression, before=NODE, files=USUAL, **modules):
    code = {name.replace("_", "."): source for name, source in modules.items()}
    main = f"{before}\nexport async function text(input) {{\n  return {expression};\n}}\n"
    return {"main.mjs": main} | code | files


# fmt: off
IDIOMS = {
    "from the working folder": idiom("fs.readFileSync('prompts/a.md', 'utf8')"),
    "process.cwd": idiom("fs.promises.readFile(path.resolve(process.cwd(), 'prompts', 'a.md'), 'utf8')"),
    "a URL": idiom("read(new URL('./prompts/a.md', import.meta.url), 'utf8')",
                   "import { readFile as read } from 'fs/promises';"),
    "a folder's URL": idiom("readFileSync(new URL('a.md', DIR), 'utf8')",
                            NODE + "const DIR = new URL('prompts/', import.meta.url);"),
    "import.meta.dirname": idiom("readFileSync(`${import.meta.dirname}/prompts/${NAME}.md`, 'utf8')",
                                 NODE + "const NAME = 'a';"),
    "promisify": idiom("read('prompts/' + 'a' + '.md', 'utf8')",
                       NODE + "import { promisify } from 'util'; const read = promisify(fs.readFile);"),
    "fs imported late": idiom("(await import('node:fs')).readFileSync(['prompts', 'a.md'].join('/'), 'utf8')", ""),
    "a file handle": idiom("fs.readFileSync(fs.openSync('prompts/a.md'), 'utf8')"),
    "an object of paths": idiom("readFileSync(FILES.chat.system, 'utf8')",
                                NODE + "const FILES = { chat: { system: 'prompts/a.md', key: process.env.KEY } };"),
    "a choice": idiom("readFileSync(join('prompts', name + '.md'), 'utf8')",
                      NODE + "let name = 'a'; if (process.env.B) name = 'b';", EVERY),
    "another module's constant": idiom(
        "readFileSync(join(settings.folder, NAME + '.md'), 'utf8')",
        NODE + "import { settings, NAME } from './index.mjs';",
        index_mjs="export * from './settings.mjs'; export { A as NAME } from './settings.mjs';",
        settings_mjs=NODE + "export const A = 'a', settings = { folder: join(HERE, 'prompts') };"),
    "a function that builds the path": idiom(
        "readFileSync(where('a'), 'utf8')", NODE + "import where from './where.mjs';",
        where_mjs=NODE + "export default (name) => join(HERE, 'prompts', `${name}.md`);"),
    "a loader": idiom("load('a')", "import { load } from './loader.mjs';", loader_mjs=LOADER),
    "a loader in a namespace": idiom("all.load('a')", "import * as all from './loader.mjs';", loader_mjs=LOADER),
    "a loader that is renamed and passed on": idiom(
        "get({ name: 'a' })", "import { fetchIt as get } from './api.mjs';", loader_mjs=LOADER,
        index_mjs="export { load as default } from './loader.mjs';",
        api_mjs="import open from './index.mjs'; export const fetchIt = ({ name }) => open(name);"),
    "a default argument": idiom("load()", NODE + f"const load = (name = 'a') => {READ};"),
    "a computed name": idiom("load(input)", "import { load } from './loader.mjs';", EVERY, loader_mjs=LOADER),
    "a loader as a callback": idiom("['a'].map(load)[0]", "import { load } from './loader.mjs';", loader_mjs=LOADER),
    "a loader as a value": idiom("load('a') + await Promise.resolve('b').then(load)",
                                 "import { load } from './loader.mjs';", EVERY, loader_mjs=LOADER),
    "a loader by a computed key": idiom(
        "all.load('a') + all['lo' + 'ad']('b')", "import * as all from './loader.mjs';", EVERY, loader_mjs=LOADER),
    "a loader that is imported late": idiom(
        "import('./loader.mjs').then((m) => m.load('a'))", "", loader_mjs=LOADER),
    "a CommonJS loader": idiom("loader.get('a')", "import loader from './loader.cjs';",
                               loader_cjs=COMMONJS + CJS_LOAD + "module.exports = { get: load };"),
    "CommonJS throughout": idiom(
        "app.run()", "import app from './app.cjs';", loader_cjs=COMMONJS + "module.exports = " + CJS_LOAD,
        names_cjs="exports.NAME = 'a';",
        app_cjs="const get = require('./loader.cjs'), { NAME } = require('./names.cjs');"
                "exports.run = () => get(NAME)"),
    "a loader that is renamed in a function": idiom(
        "(async () => { const { load: get } = await import('./loader.mjs'); return get('a') })()", "",
        loader_mjs=LOADER),
    "require in a function": idiom(
        "app.run()", "import app from './app.cjs';", EVERY, loader_cjs=COMMONJS + "module.exports = " + CJS_LOAD,
        app_cjs="exports.run = () => { const get = require('./loader.cjs');"
                "return get('a') + require('./loader.cjs')('b') }"),
    "a class": idiom("new Store('prompts').get('a')", "import { Store } from './store.mjs';", store_mjs=STORE),
    "a subclass": idiom(
        "new Own().get()", "import { Base } from './base.mjs'; class Own extends Base { name = 'a' }", EVERY,
        base_mjs=NODE + "export class Base { name = 'b';"
                        "get() { return readFileSync(`prompts/${this.name}.md`, 'utf8') } }"),
    "a list of names": idiom("parts.join('')",
                             NODE + f"const parts = []; for (const name of ['a']) parts.push({READ});"),
    "readdir": idiom(
        "fs.readdirSync(DIR).filter((f) => f.endsWith('.md')).map((f) => readFileSync(join(DIR, f))).join()",
        NODE + "const DIR = join(HERE, 'prompts');", EVERY | {"prompts/old/c.md": "decoy"}),
    "readdir with types": idiom(
        "fs.readdirSync('prompts', { withFileTypes: true }).map((e) => readFileSync(`prompts/${e.name}`)).join()",
        NODE, EVERY),
    "a path in JSON": idiom("readFileSync(JSON.parse(readFileSync('settings.json', 'utf8')).prompt, 'utf8')",
                            NODE, USUAL | {"settings.json": '{"prompt": "prompts/a.md"}'}),
    "createRequire": idiom("load('./words.json').a", "import { createRequire } from 'module';"
                           "const load = createRequire(import.meta.url);",
                           {"words.json": '{"a": "alpha"}', "decoy.json": "{}"}),
    "a template in import()": idiom("(await import(`./plugins/${input}.mjs`)).default", "", PLUGINS),
    "a folder of plugins": idiom(
        "(await Promise.all(fs.readdirSync(DIR).map((f) => import(pathToFileURL(join(DIR, f)).href))))[0].default",
        NODE + "const DIR = path.resolve('plugins');", PLUGINS),
    "a constant in import()": idiom("(await import(NAME)).default", "const NAME = './plugins/a.mjs';",
                                    PLUGINS | {"plugins/b.mjs": "// decoy"}),
}
