"""When git cannot read base, that is an error. It never means that a suite is not affected."""

from contextlib import closing

import pytest

from evalsieve.errors import GitError
from evalsieve.impact.analysis import Analysis
from evalsieve.impact.consumers import consumers
from evalsieve.impact.reach import environment_changed, trace
from evalsieve.project.project import load_project, open_project
from evalsieve.project.revision import Commit


@pytest.mark.parametrize(
    ("lost", "question"),
    [
        ("bot.py", lambda base, head: trace(base, head, {"old.md"})),
        ("cases.json", lambda base, head: trace(base, head, {"README.md"})),
        ("bot.py", lambda base, head: consumers(base, head, {"old.md"})),
        ("requirements.txt", lambda base, head: environment_changed(base, head, head.project.suites["bot"])),
    ],
    ids=["target", "cases", "consumers", "manifest"],
)
def test_an_object_that_git_cannot_read_is_an_error(checkout, lost, question):
    checkout.configure(bot={"python": "bot:run"})
    commit = checkout.commit({"bot.py": "open('old.md')", "old.md": "Hi", "requirements.txt": "openai"})
    checkout.write({"bot.py": "", "old.md": None, "requirements.txt": None})
    blob = checkout.git("rev-parse", f"HEAD:{lost}")
    (checkout.path / ".git/objects" / blob[:2] / blob[2:]).unlink()
    with closing(Commit(checkout.path, commit)) as revision:
        base = Analysis(load_project(revision, "evalsieve.yaml"))
        with pytest.raises(GitError, match=f"could not read {lost}"):
            question(base, Analysis(open_project(None)))
