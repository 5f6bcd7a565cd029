"""What an application keeps outside the repository is the same for both sides, whichever of them made it."""

import shutil

import pytest

from tests.support.apps import BAD, GOOD, JAVASCRIPT, PYTHON, bot, install, node_function
from tests.support.projects import case

SAVES_ONCE = """
import pathlib
saved = pathlib.Path.home() / "role.txt"
saved.exists() or saved.write_text({!r})
"""
SAVES_IN_NODE = """
import os from "node:os";
const saved = os.homedir() + "/role.txt";
if (!fs.existsSync(saved)) fs.writeFileSync(saved, {!r});
"""
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    (folder := tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(folder))
    return folder


def in_python(text):
    return {"bot.py": bot("saved.read_text()", SAVES_ONCE.format(text))}


def in_node(text):
    read = "await fs.promises.readFile(saved, 'utf8')"
    return {"src/bot.mjs": node_function(read, SAVES_IN_NODE.format(text))}


def configured(suite, **keys):
    return {"evalsieve.yaml": {"suites": {"bot": {"cases": "cases.json", **suite, **keys}}}}


@pytest.mark.parametrize(
    ("app", "suite"), [(in_python, PYTHON), pytest.param(in_node, JAVASCRIPT, marks=needs_node)]
)
def test_a_prompt_that_is_saved_in_the_home_folder(start, server, app, suite):
    check = start(app(GOOD), suite)
    assert (check({"README.md": "New"}).code, server.calls) == (0, [])
    for _ in range(2):
        ran = check(app(BAD))
        assert ran.code == 2 and "~/role.txt" in ran.text and "{HOME: .home}" in ran.text, ran.text
    assert check(configured(suite, env={"HOME": ".home"})).code == 1
    assert check(app(f"{GOOD}!")).code == 0


def test_a_file_that_both_sides_overwrite(start):
    def app(text):
        return {"bot.py": in_python(text)["bot.py"].replace("saved.exists() or ", "")}

    assert start(app(GOOD))(app(BAD)).code == 2


def test_a_declared_file_is_read_by_both_sides(start, home):
    (home / "corpus").mkdir()
    (home / "corpus/a.txt").write_text(GOOD)
    source = bot("open(os.path.expanduser('~/corpus/a.txt')).read()", "import os")
    check = start({"bot.py": source})
    assert "shared: [~/corpus/a.txt]" in check({"bot.py": f"{source}\n"}).text
    assert check(configured(PYTHON, shared=["~/corpus"])).code == 0


def test_temporary_files_and_a_librarys_files_do_not_count(start, home, outside):
    (home / "weights").write_text(GOOD)
    install(outside, "hub", "1", "import os\ndef load(): return open(os.path.expanduser('~/weights')).read()")
    imports = "import hub, os, tempfile\nfile = tempfile.mkdtemp() + '/out'\nos.system(f'touch {file}')"
    source = bot("hub.load() + open(file).read()", imports)
    assert (ran := start({"bot.py": source})({"bot.py": f"{source}\n"})).code == 0, ran.text


WORKING_FILES = """
import contextlib, os, shutil, sqlite3, uuid
def load(home=os.path.expanduser("~")):
    os.mkdir(folder := f"{home}/{uuid.uuid4()}")
    os.system(f"sleep 0.02; echo > {folder}/converted.txt")
    open(f"{folder}/converted.txt").read()
    for _ in range(2):
        sqlite3.connect(f"{folder}/session.db").execute("create table if not exists turns (text)")
    shutil.rmtree(folder)
    open(f"{home}/bot.log", "a").write("asked")
    with contextlib.suppress(OSError):
        open(f"{home}/.botrc").read()
    return open(f"{home}/gha-creds-1.json").read()
"""
WORKING_FILES_IN_NODE = """
import { execSync } from "node:child_process";
function load(home = process.env.HOME) {
  const file = `${home}/${crypto.randomUUID()}.txt`;
  execSync(`sleep 0.02; echo > ${file}`);
  fs.readFileSync(file);
  fs.appendFileSync(`${home}/bot.log`, "asked");
  try { fs.readFileSync(`${home}/.botrc`); } catch {}
  return "";
}
"""


@pytest.mark.parametrize("suite", [PYTHON, pytest.param(JAVASCRIPT, marks=needs_node)])
def test_a_samples_working_files_do_not_count(start, home, suite):
    def app(text):
        return {
            "bot.py": bot(f"load() + {text!r}", WORKING_FILES),
            "src/bot.mjs": node_function(f"load() + {text!r}", WORKING_FILES_IN_NODE),
        }

    (home / "gha-creds-1.json").touch()
    assert (ran := start(app(GOOD), suite)(app(BAD))).code == 1, ran.text


@pytest.mark.parametrize(
    "save",
    ["open(saved, 'a').write({!r})", "os.system(f'echo \"{}\" > {{saved}}')"],
    ids=["append", "program"],
)
def test_a_new_file_that_both_sides_read(start, save):
    def app(text):
        imports = (
            f"import os\nsaved = os.path.expanduser('~/role')\nos.path.exists(saved) or {save.format(text)}"
        )
        return {"bot.py": bot("open(saved).read()", imports)}

    assert (ran := start(app(GOOD))(app(BAD))).code == 2, ran.text


def test_a_file_that_is_touched_before_it_is_read(start):
    def app(text):
        saves = f"saved.touch(); saved.stat().st_size or saved.write_text({text!r})"
        imports = f"import pathlib, time\ntime.sleep(0.02)\nsaved = pathlib.Path.home() / 'role'\n{saves}"
        return {"bot.py": bot("saved.read_text()", imports)}

    assert (ran := start(app(GOOD))(app(BAD))).code == 2, ran.text


def test_a_remedy_that_is_in_place_is_not_offered_again(start, home):
    (home / "role").write_text(GOOD)
    source = bot(f"open({str(home / 'role')!r}).read()")
    ran = start({"bot.py": source}, PYTHON | {"env": {"HOME": ".home"}})({"bot.py": f"{source}\n"})
    assert ran.code == 2 and "at a relative path" in ran.text, ran.text


@pytest.mark.parametrize(("name", "form"), [("api_key", "{}\n"), (".botrc", "MODEL=m\nBOT_PASSWORD={}\n")])
def test_a_key_in_such_a_file_is_not_shown(start, repo, home, name, form):
    (home / name).write_text(form.format(secret := "Zq81mmTT4realone9911"))
    check = start({"bot.py": bot(repr(GOOD))}, PYTHON | {"shared": ["~/.botrc"]})
    ran = check({"bot.py": f"def run(q): raise ValueError(open({str(home / name)!r}).read())"})
    assert ran.code == 1 and "redacted" in str(ran.result) and secret not in ran.text + str(ran.result)


def test_a_librarys_cache_that_both_sides_share_is_in_the_headline(start, outside):
    cached = """import os, shelve
def cached(key, compute):
    with shelve.open(os.path.expanduser('~/answers')) as saved:
        return saved[key] if key in saved else saved.setdefault(key, compute())"""
    install(outside, "memo", "1", cached)

    def app(text):
        answer = f"model.ask({GOOD!r}) if 'b' in q else memo.cached(q, lambda: model.ask({text!r}))"
        return {"bot.py": f"import memo, model\ndef run(q): return {answer}"}

    check = start(app(GOOD) | {"cases.json": [case("a"), case("b")]})
    ran = check(app(f"{GOOD}!"), "--concurrency", "1")
    assert ran.code == 0 and "gave the other side's answer without calling its model" in ran.text, ran.text
