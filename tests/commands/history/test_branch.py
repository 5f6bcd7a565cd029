"""The history outlives any one clone, on a branch of origin."""

import json
import subprocess

import pytest

from tests.support.projects import case, project, prompt
from tests.support.repo import Repo

BRANCH = "evalsieve-history"


@pytest.fixture
def clone(repo, server, tmp_path, monkeypatch):
    """Makes shallow clones of origin, as a CI job does."""
    files = project(server, [case("a"), case("b")])
    repo.commit(files | {f"second one/{name}": content for name, content in files.items()})
    origin = tmp_path / "origin.git"
    repo.git("clone", "-q", "--bare", ".", str(origin))
    repo.git("remote", "add", "origin", str(origin))

    def make(name):
        repo.git("clone", "-q", "--depth=1", origin.as_uri(), str(tmp_path / name))
        return Repo(tmp_path / name)

    return make


def nightly(job, *config):
    steps = [("history", "--pull"), ("run", "--fresh", "--record"), ("history", "--push")]
    return [job.cli(*step, *config).code for step in steps]


def runs(job, *config):
    assert job.cli("history", "--pull", *config).code == 0
    return json.loads(job.cli("history", "--json", *config).out)["runs"]


def test_nightly_jobs_in_shallow_clones_need_no_identity_and_leave_the_checkout_alone(
    repo, clone, monkeypatch
):
    first = clone("first")
    first.write({"staged.txt": "Mine"})
    first.git("add", "staged.txt")
    index = (first.path / ".git/index").read_bytes()
    with monkeypatch.context() as anonymous:
        for role in ("AUTHOR", "COMMITTER"):
            anonymous.delenv(f"GIT_{role}_NAME")
            anonymous.delenv(f"GIT_{role}_EMAIL")
        first.git("config", "user.useConfigOnly", "true")
        assert nightly(first) == [0, 0, 0]
    assert (first.path / ".git/index").read_bytes() == index
    assert first.git("status", "--porcelain", "--branch").splitlines()[1:] == ["A  staged.txt"]

    guilty = repo.commit({"prompt.md": prompt("a")})
    for number in range(3):
        repo.commit({"README.md": str(number)})
    repo.git("push", "-q", "origin", "main")
    second = clone("second")
    assert nightly(second) == [0, 1, 0]
    assert guilty[:7] in second.cli("history").out
    assert len(runs(repo)) == 2
    assert "Pushed 0" in second.cli("history", "--push").out


def test_jobs_that_push_at_once_lose_nothing_and_projects_stay_apart(repo, clone):
    jobs = [clone(f"job{number}") for number in range(3)]
    for job, folder in zip(jobs, [".", ".", "second one"], strict=True):
        assert job.run("--record", "--config", folder).code == 0
    pushes = [job.spawn("history", "--push") for job in jobs]
    assert [(push.communicate()[1], push.returncode) for push in pushes] == [("", 0)] * 3
    assert (len(runs(repo)), len(runs(repo, "--config", "second one"))) == (2, 1)


def test_a_push_that_loses_a_race_merges_and_tries_again(repo, clone, tmp_path):
    slow, quick = clone("slow"), clone("quick")
    slow.run("--record")
    quick.run("--record")
    first_push = f"git -C '{quick.path}' push -q origin {BRANCH}; git receive-pack"
    slow.git("config", "remote.origin.receivepack", first_push)
    assert slow.cli("history", "--push").code == 0
    assert len(runs(repo)) == 2


def test_an_origin_that_is_absent_or_refuses_is_an_error_and_the_record_stays(repo, clone, tmp_path):
    repo.run("--record")
    repo.git("-C", str(tmp_path / "origin.git"), "config", "receive.hideRefs", f"refs/heads/{BRANCH}")
    ran = repo.cli("history", "--push")
    assert (ran.code, "permission to push" in ran.err) == (2, True)
    repo.git("remote", "set-url", "origin", str(tmp_path / "nowhere"))
    assert repo.cli("history", "--pull").code == 2
    repo.git("remote", "remove", "origin")
    assert "no remote named origin" in repo.cli("history", "--push").err
    assert "1 run," in repo.cli("history").out


def test_unreadable_records_are_named_and_a_checked_out_branch_is_not_written(repo, clone, tmp_path):
    repo.run("--record")
    folder = tmp_path / "records"
    repo.git("worktree", "add", "-q", str(folder), BRANCH)
    (folder / "evalsieve.yaml/8-newer.json").write_text('{"format": 2}')
    (folder / "evalsieve.yaml/9-damaged.json").write_text("{")
    subprocess.run("git add -A && git commit -qm Edit", shell=True, cwd=folder, check=True)
    shown = repo.cli("history").out
    assert ("newer evalsieve" in shown, "9-damaged.json is not a record" in shown) == (True, True)
    ran = repo.run("--record")
    assert (ran.code, len(ran.suite()["cases"]), "is checked out" in ran.out) == (2, 2, True)
