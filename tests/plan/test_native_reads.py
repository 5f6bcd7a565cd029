"""A file that only native code opens counts like any other, on a cold or a warm store."""

import shutil
import sqlite3
import subprocess

import pytest

from tests.support.apps import BAD, GOOD, JAVASCRIPT, PYTHON, READ_NATIVELY, bot, node_function

needs_node = pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")


@pytest.fixture
def native(outside):
    (outside / "native.py").write_text(READ_NATIVELY)


def reads(path):
    """An expression in which analysis finds no path."""
    return f"native.read({path[::-1]!r})"


@pytest.mark.parametrize("path", ["docs/words.md", "other/words.bin"])
def test_a_tracked_file(start, native, repo, server, path):
    check = start({"bot.py": bot(reads(path), "import native"), path: GOOD, "other/setup.cfg": ""})
    assert (check({"README.md": "New", "doc/use.md": "New"}).code, server.calls) == (0, [])
    ran = check({path: BAD})
    assert ran.code == 1 and path in ran.suite()["reason"]
    assert repo.run("--samples", "1").code == 1


def test_a_database_that_sqlite_attaches(start, tmp_path):
    def database(text):
        with sqlite3.connect(file := tmp_path / str(len(text))) as connection:
            connection.execute("CREATE TABLE words AS SELECT ? AS text", [text])
        connection.close()
        return file.read_bytes()

    opens = "import sqlite3\ndb = sqlite3.connect('')\ndb.execute('ATTACH ? AS a', ['bd.w/scod'[::-1]])"
    source = bot("db.execute('SELECT * FROM words').fetchone()[0]", opens)
    check = start({"bot.py": source, "docs/w.db": database(GOOD)})
    assert check({"docs/w.db": database(BAD)}).code == 1


def test_a_new_file_in_a_folder_that_another_program_reads(start):
    prompt = "subprocess.getoutput('cat do*/* | tail -n 1')"
    check = start(
        {"bot.py": bot(prompt, "import subprocess"), "docs/a.md": f"{GOOD}\n"}, PYTHON | {"uses": "bot.py"}
    )
    assert check({"docs/b.md": BAD}).code == 1


def test_suites_that_share_a_copy_keep_their_own_reads(start, native, repo):
    suites = {name: {"cases": "cases.json", **PYTHON, "python": f"{name}:run"} for name in ("plain", "bot")}
    check = start(
        {
            "evalsieve.yaml": {"suites": suites},
            "plain.py": bot("open('docs/both.md').read() + open('docs/own.txt').read()"),
            "bot.py": bot(reads("docs/both.md"), "import native"),
            "docs/both.md": GOOD,
            "docs/own.txt": "",
        }
    )
    assert check({"docs/own.txt": "!"}).suite("bot")["status"] == "skipped"
    assert check({"docs/both.md": BAD}).suite("bot")["status"] == "fail"


def test_what_a_check_reads_is_not_the_targets(start, repo):
    grade = "def grade(output): return open('wanted.txt').read() in output"
    files = {"bot.py": bot(repr(GOOD)), "checks.py": grade, "wanted.txt": "<a>"}
    start(files, PYTHON | {"checks": [{"python": "checks:grade"}]})
    repo.run("--samples", "3")
    repo.write({"wanted.txt": "<b>"})
    assert repo.run("--samples", "3").result["calls"]["made"] == 0


def test_without_access_times_any_file_may_have_been_read(start, native, server, monkeypatch):
    monkeypatch.setattr("evalsieve.targets.code.access_times.keeps_access_times", lambda folder: False)
    check = start({"bot.py": bot(reads("docs/w.md"), "import native"), "docs/w.md": GOOD})
    assert (check({"README.md": "New", "requirements-dev.txt": "ruff==2"}).code, server.calls) == (0, [])
    ran = check({"docs/w.md": BAD})
    assert ran.code == 1 and "access times" in ran.suite()["reason"]
    ran = check({"built/index": ""}, "--fresh")
    assert ran.code == 2 and "TMPDIR" in ran.text and "`shared: [built]`" in ran.text


@needs_node
def test_a_folder_that_node_copies(start):
    copies = 'const to = fs.mkdtempSync("to"); fs.cpSync("do" + "cs", to, { recursive: true });'
    source = node_function('fs.readFileSync(`${to}/w` + ".md", "utf8")', copies)
    check = start({"src/bot.mjs": source, "docs/w.md": GOOD}, JAVASCRIPT)
    assert check({"README.md": "New"}).result["calls"]["made"] == 0
    assert check({"docs/w.md": BAD}).code == 1


@needs_node
def test_code_that_esbuild_bundles_in_memory(start, repo):
    if not (program := shutil.which("esbuild")):
        pytest.skip("needs esbuild")
    resolve = "require.resolve('esbuild', { paths: [process.argv[1] + '/../..'] })"
    module = subprocess.check_output(["node", "-p", resolve, program], text=True).strip()
    bundles = f"""import esbuild from {module!r};
    const entryPoints = ["lib/main" + ".ts"];
    const built = await esbuild.build({{ entryPoints, bundle: true, format: "esm", write: false }});
    const {{ W }} = await import("data:text/javascript," + encodeURIComponent(built.outputFiles[0].text));"""
    files = {"lib/main.ts": 'export { W } from "./words";', "lib/words.ts": f"export const W = {GOOD!r}"}
    check = start(files | {"src/bot.mjs": node_function("W", bundles)}, JAVASCRIPT)
    assert check({"README.md": "New"}).result["calls"]["made"] == 0
    assert check({"lib/words.ts": f"export const W = {BAD!r}"}).code == 1


def test_a_link_to_a_folder_that_now_leads_elsewhere(start, native, repo):
    (link := repo.path / "current").symlink_to("docs/v1")
    files = {"docs/v1/w.md": GOOD, "docs/v2/w.md": BAD}
    check = start(files | {"bot.py": bot(reads("current/w.md"), "import native")})
    assert check({"README.md": "New"}).result["calls"]["made"] == 0
    link.unlink()
    link.symlink_to("docs/v2")
    assert check({}).code == 1


def test_run_notices_such_a_link_too(start, native, repo):
    (link := repo.path / "current").symlink_to("docs/v1")
    start({"docs/v1/w.md": GOOD, "docs/v2/w.md": BAD, "bot.py": bot(reads("current/w.md"), "import native")})
    assert repo.run("--samples", "1").code == 0
    link.unlink()
    link.symlink_to("docs/v2")
    assert repo.run("--samples", "1").code == 1


@pytest.mark.parametrize("other", ["suite", "check"])
@pytest.mark.parametrize("start", ["cold"], indirect=True)
def test_a_late_read_of_a_file_that_other_code_opens_too(start, native, repo, other):
    late = f"""import model, native, time
def run(q):
    if q != "Say b":
        return model.ask({GOOD!r})
    time.sleep(0.3)
    return model.ask({reads("docs/w.md")})"""
    opens = "import time\ndef run(q): return open('docs/w.md').read() and (time.sleep(0.1) or '<a> <b>')"
    cases = [{"id": n, "input": f"Say {n}", "mustMention": ["<b>"], "critical": True} for n in "acdefb"]
    suites = {"bot": {"cases": "cases.json", **PYTHON}}
    if other == "suite":
        suites["plain"] = suites["bot"] | {"python": "plain:run"}
    else:
        suites["bot"]["checks"], opens = [{"python": "plain:run"}], opens.replace("'<a> <b>'", "True")
    files = {"bot.py": late, "plain.py": opens, "docs/w.md": GOOD, "cases.json": cases}
    start(files | {"evalsieve.yaml": {"suites": suites}})
    assert repo.run("--samples", "1", "--concurrency", "4").code == 0
    repo.write({"docs/w.md": BAD})
    assert repo.run("--samples", "1", "--concurrency", "4").suite("bot")["status"] == "fail"
