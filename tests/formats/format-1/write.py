"""Wrote the files of this folder. From the repository's root: python tests/formats/format-1/write.py PROGRAM"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parents[2]))

from tests.formats import model  # noqa: E402
from tests.support.model_server import ModelServer  # noqa: E402

server = ModelServer()
server.script = model.reply
root = Path(shutil.copytree(HERE / "project", Path(tempfile.mkdtemp()) / "shop"))
environ = model.environment(server, {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull})
for role in ("AUTHOR", "COMMITTER"):
    environ |= {f"GIT_{role}_NAME": "Test", f"GIT_{role}_EMAIL": "test@example.invalid"}


def git(*arguments):
    return subprocess.run(["git", *arguments], cwd=root, env=environ, check=True, capture_output=True).stdout


def commit(message):
    git("add", "-A")
    git("commit", "-m", message)


def evalsieve(*arguments, code=0):
    assert subprocess.run([sys.argv[1], *arguments], cwd=root, env=environ).returncode == code


def edit(path, old, new):
    (root / path).write_text((root / path).read_text().replace(old, new))


git("init", "-b", "main")
commit("Add the project")
evalsieve("judge", "label", "--import", HERE / "labels.csv")
evalsieve("judge", "calibrate")
commit("Add the labels and the judge's agreement")
evalsieve("snapshot", "v1", "--samples", "3")
commit("Add a snapshot")

evalsieve("run", "--record")
evalsieve("run", "--record")
server.script = lambda call: "No idea." if "shipping cost" in str(call.body) else model.reply(call)
evalsieve("run", "--record", code=1)
server.script = model.reply
evalsieve("run", "--record")

shutil.rmtree(root / ".evalsieve")
evalsieve("run", "--json", HERE / "run.json")
git("switch", "-c", "harmful")
edit("prompts/policy.md", "14 days", "30 days")
edit("prompts/agent.md", "Never issue", "Do not issue")
edit("evals/support.yaml", "max_words: 20", "max_words: 30")
commit("Change the refund window")
evalsieve("check", "--base", "main", "--json", HERE / "check.json", code=1)

assert not (root / ".evalsieve/store.sqlite-wal").exists()
shutil.copy(root / ".evalsieve/store.sqlite", HERE)
(HERE / "repository.fast-export").write_bytes(git("fast-export", "--all"))
shutil.rmtree(root.parent)
