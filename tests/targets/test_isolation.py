"""Base never runs head's code, and nothing changes the checkout."""

import json
import shutil
import subprocess
import sys

import pytest

from evalsieve.errors import CaseError, Outage

BOT = """
    import lib.words
    def run(q):
        try:
            from lib import added
        except ImportError:
            return lib.words.WORD
        return lib.words.WORD + " added"
    if __name__ == "__main__":
        print(run(""))
"""
FINDER = """
    import sys
    from importlib.machinery import PathFinder
    class Finder:
        def find_spec(self, name, path=None, target=None):
            top, _, rest = name.partition(".")
            return PathFinder.find_spec(name, [{folder!r} + "/lib" * bool(rest)]) if top == "lib" else None
    sys.meta_path.append(Finder())
"""


def make_venv(app, folder=".venv"):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", app.path / folder], check=True)
    return next(app.path.glob(f"{folder}/lib/*/site-packages")).relative_to(app.path)


@pytest.mark.parametrize("way", ["pth", "finder", "namespace finder", "PYTHONPATH", "installed copy"])
def test_base_imports_its_own_code(app, way, monkeypatch):
    app.write({} if way == "namespace finder" else {"core/src/lib/__init__.py": ""})
    app.commit({"bot.py": BOT, "core/src/lib/words.py": "WORD = 'old'", ".gitignore": ".venv"})
    app.write({"core/src/lib/words.py": "WORD = 'new'", "core/src/lib/added.py": ""})
    packages, folder = make_venv(app), str(app.path / "core/src")
    if way == "pth":
        app.write({packages / "lib.pth": folder})
    elif way == "PYTHONPATH":
        monkeypatch.chdir(app.path / "core")
        app.environ["PYTHONPATH"] = "src"
    elif way == "installed copy":
        shutil.copytree(f"{folder}/lib", app.path / packages / "lib")
        origin = json.dumps({"url": (app.path / "core").as_uri(), "dir_info": {}})
        app.write({packages / "lib-1.dist-info/direct_url.json": origin})
    else:
        app.write({packages / "lib.pth": "import hook", packages / "hook.py": FINDER.format(folder=folder)})
    before = app.snapshot()
    assert app.both() == ("old", "new added")
    assert app.snapshot() == before
    app.configure(command="python bot.py")
    app.git("commit", "-qm", "Run it as a command", "evalsieve.yaml")
    assert app.ask(side="base").text == "old"


def test_module_that_exists_only_in_head(app):
    app.commit({"src/other.py": "", ".gitignore": ".venv"})
    app.write({"src/bot.py": "def run(q): return 'new'", make_venv(app) / "app.pth": str(app.path / "src")})
    assert app.ask().text == "new"
    with pytest.raises(CaseError, match="No module named 'bot'"):
        app.ask(side="base")


def test_writes_stay_in_the_copy(app):
    source = """
        import os, pathlib
        def run(q):
            for name in ("bot.py", "new.txt", "logs/app.log", ".env", os.environ["DATA"] + "/app.log"):
                with open(name, "a") as file: file.write("#")
            os.remove("notes.md")
            try: open(q, "w")
            except PermissionError: return pathlib.Path("logs/app.log").read_text()
    """
    app.commit(
        {"bot.py": source, "notes.md": "", ".gitignore": "logs\n.env", "logs/app.log": "x", ".env": ""}
    )
    app.configure(python="bot:run", shared="logs")
    app.commit()
    app.environ["DATA"] = str(app.path / "logs")
    before = app.snapshot()
    assert [app.ask(str(app.path / "notes.md"), side=side).text for side in ("base", "head")] == ["x##"] * 2
    assert app.snapshot() == before and not app.git("status", "--porcelain")


def test_base_has_links_modes_submodules_and_export_ignored_files(app, tmp_path):
    app.configure(command="./run.sh")
    app.git("init", "-q", str(tmp_path / "shared"))
    (tmp_path / "shared/word").write_text("1")
    app.git("-C", str(tmp_path / "shared"), "add", "word")
    app.git("-C", str(tmp_path / "shared"), "commit", "-qm", "word")
    app.git("-c", "protocol.file.allow=always", "submodule", "add", str(tmp_path / "shared"), "shared")
    app.write({"run.sh": "#!/bin/sh\ncat shared/word current/word absolute; git rev-parse --show-prefix"})
    (app.path / "run.sh").chmod(0o755)
    (app.path / "current").symlink_to("v1")
    (app.path / "absolute").symlink_to(app.path / "v1/word")
    app.commit({"v1/word": "2", ".gitattributes": "v1 export-ignore"})
    app.write({"shared/word": "3", "v1/word": "4"})
    assert app.both() == ("122", "344")


def test_setup_builds_each_sides_environment_once(app):
    setup = 'cp -n pinned.txt "$VIRTUAL_ENV/dep.py" && mkdir once'
    app.configure(python="bot:run", interpreter=".venv/bin/python", setup=setup)
    source = "import sys\nsys.path.append(sys.prefix)\nimport dep\ndef run(q): return dep.VERSION"
    app.commit({"bot.py": source, "pinned.txt": "VERSION = '1'"})
    make_venv(app)
    app.write({".venv/.gitignore": "*"})
    app.write({"pinned.txt": "VERSION = '2'"})
    before = app.snapshot()
    assert app.ask(side="base").text == "1"
    assert [answer.text for answer in app.ask_each("abc", concurrency=3)] == ["2"] * 3
    assert app.snapshot() == before


def test_failing_setup_is_an_outage(app):
    app.configure(python="bot:run", setup="cp $OPENAI_API_KEY b")
    with pytest.raises(Outage, match=r"exited with status 1:\n.*\[redacted \w+\]"):
        app.ask()


def test_without_git(app):
    shutil.rmtree(app.path / ".git")
    app.write({"bot.py": "from dep import run", make_venv(app) / "dep.py": "def run(q): return 'ok'"})
    assert app.ask().text == "ok"


def test_an_environment_made_in_a_source_folder_hides_none_of_its_files(app):
    bot = "import os\ndef run(q): return ' '.join(sorted(os.listdir('api/data')))"
    app.commit({"bot.py": bot, "api/data/kept": "", ".gitignore": "built"})
    make_venv(app, "api")
    app.write({"api/data/added": "", "api/data/built": ""})
    assert app.both() == ("kept", "added built kept")
