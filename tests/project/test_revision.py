"""Reading files from the working tree and from commits, and what happens when git fails."""

from contextlib import closing

import pytest

from evalsieve.errors import GitError
from evalsieve.project.git import git
from evalsieve.project.renderer import Renderer
from evalsieve.project.revision import Commit, WorkingTree
from evalsieve.targets.code.ignored import IgnoredFiles, IgnoredKind

FILES = ["evals-old/c.json", "evals/a.json", "evals/deep/b.json"]


@pytest.mark.parametrize(
    ("pattern", "found"),
    [
        ("evals/a.json", ["evals/a.json"]),
        ("evals", ["evals/a.json", "evals/deep/b.json"]),
        ("evals/*.json", ["evals/a.json"]),
        ("**/b.json", ["evals/deep/b.json"]),
        (".", FILES),
        ("eval", []),
        ("deep", []),
    ],
)
def test_a_pattern_names_the_same_files_on_disk_and_in_a_commit(repo, pattern, found):
    with closing(Commit(repo.path, repo.commit(dict.fromkeys(FILES, "[]")))) as commit:
        assert commit.glob(pattern) == WorkingTree(repo.path).glob(pattern) == found


@pytest.mark.parametrize(
    "installed",
    [
        ["web/node_modules/a/index.js"],
        [".venv/pyvenv.cfg", ".venv/lib/a.py"],
        ["app/[env]/conda-meta/history", "app/[env]/lib/a.py"],
        ["app.egg-info/PKG-INFO", "app/__pycache__/a.pyc"],
    ],
)
def test_installed_packages_are_no_part_of_a_change_even_if_git_does_not_ignore_them(repo, installed):
    with closing(Commit(repo.path, repo.commit({"node_modules/kept.js": "1"}))) as commit:
        repo.write(dict.fromkeys([*installed, "app/e/new.py", "node_modules/kept.js"], "2"))
        tree = WorkingTree(repo.path)
        assert tree.files == sorted(tree.changes_since(commit)) == ["app/e/new.py", "node_modules/kept.js"]
        assert {IgnoredFiles(tree).kind(path) for path in installed} - {None} == {IgnoredKind.INSTALLED}


@pytest.mark.parametrize(
    ("tracked", "mark", "added"),
    [
        ("api/lib/old.py", "api/pyvenv.cfg", "api/lib/new.py"),
        ("api/old.py", "api/conda-meta/history", "api/new.py"),
        ("old.py", "api/pyvenv.cfg", "api/new.py"),
        ("old.py", "pyvenv.cfg", "new.py"),
    ],
)
def test_a_new_file_beside_an_environment_is_part_of_the_change(repo, tracked, mark, added):
    with closing(Commit(repo.path, repo.commit({tracked: "1"}))) as commit:
        repo.write(dict.fromkeys([mark, added, "api/lib/python3.11/site-packages/a.py"], "2"))
        assert WorkingTree(repo.path).changes_since(commit) == {mark, added}


def test_a_git_error_carries_what_git_printed(repo):
    with pytest.raises(GitError) as raised:
        git(repo.path, "cat-file", "commit", "nothing")
    assert raised.value.stderr.startswith("fatal:")


def test_an_include_that_git_cannot_read_is_not_an_invalid_template(repo):
    sha = repo.commit({"part.md": "Be brief."})
    blob = repo.git("rev-parse", "HEAD:part.md")
    (repo.path / ".git/objects" / blob[:2] / blob[2:]).unlink()
    with closing(Commit(repo.path, sha)) as commit, pytest.raises(GitError, match=r"could not read part\.md"):
        Renderer(commit, "").fill("{% include 'part.md' %}", "prompt.md", {})
