"""Outside CI, `--base BRANCH` is no staler than the default."""

import pytest

from tests.support.projects import case, project, prompt

CASES = [case(word) for word in "abc"]


@pytest.mark.parametrize("remote", ["origin", "upstream"])
def test_a_local_branch_that_is_behind_does_not_hide_an_undone_fix(repo, server, remote):
    stale = repo.commit(project(server, CASES, "ab"))
    repo.git("checkout", "-q", "-b", "topic")
    fixed = repo.commit({"prompt.md": prompt(*"abc")})
    repo.git("remote", "add", remote, ".")
    repo.git("update-ref", f"refs/remotes/{remote}/main", fixed)
    if remote != "origin":
        repo.git("branch", f"--set-upstream-to={remote}/main", "main")
    repo.commit({"prompt.md": prompt(*"ab")})
    ran = repo.check()
    assert (ran.code, ran.result["base"]) == (1, fixed)
    assert repo.check("--base", stale).code == 0


def test_a_local_branch_that_is_ahead_counts_unless_it_is_head(repo, server):
    pushed = repo.commit(project(server, CASES))
    repo.git("update-ref", "refs/remotes/origin/main", pushed)
    local = repo.commit({"prompt.md": prompt(*"ab")})
    assert (repo.check().code, repo.check("--base", "HEAD").code) == (1, 0)
    repo.git("checkout", "-q", "-b", "topic")
    assert repo.check().result["base"] == pushed  # the branch holds nothing else to check
    repo.write({"prompt.md": prompt(*"ba")})
    assert repo.check().result["base"] == local
    repo.commit({"README.md": "Docs"})
    assert repo.check().result["base"] == local


def test_a_fetched_tip_is_compared_from_the_merge_base(repo, server):
    fork_point = repo.commit(project(server, CASES, "ab"))
    repo.commit({"prompt.md": prompt(*"abc")})
    repo.git("checkout", "-q", "-b", "topic", fork_point)
    repo.commit({"README.md": "Docs"})
    repo.git("fetch", "-q", ".", "main")
    assert repo.check("--base", "FETCH_HEAD").result["base"] == fork_point
