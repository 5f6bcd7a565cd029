"""Pull requests on a real Gitea, with branch protection."""

import pytest
import yaml

from tests.forges.gitea import Repository, running_gitea
from tests.forges.shell import commit, evalsieve, git
from tests.forges.shop import BAD, FIXED, GOOD, Parrot, project

pytestmark = pytest.mark.live
REFUSED = "required status checks"


@pytest.fixture(scope="module")
def gitea():
    with running_gitea() as server:
        yield server


@pytest.fixture
def model():
    with Parrot() as server:
        yield server


def test_a_bad_change_and_an_outage_block_and_the_fix_merges(gitea, model, tmp_path):
    repository = Repository(gitea, tmp_path, "shop", project(model.url), ["evalsieve"])
    repository.push(BAD)
    assert repository.run_ci() == 1
    first = repository.comment
    assert "Blocked" in first["body"]
    assert REFUSED in repository.merge()

    repository.push(FIXED)
    assert repository.run_ci() == 0
    assert "Passed" in repository.comment["body"]

    model.is_down = True
    assert repository.run_ci() == 2
    assert "Could not run" in repository.comment["body"]
    assert REFUSED in repository.merge()

    model.is_down = False
    assert repository.run_ci() == 0
    assert repository.comment["id"] == first["id"]
    assert repository.merge() is True


def test_the_guilty_line_gets_one_comment_until_it_is_fixed(gitea, model, tmp_path):
    def prompt(greeting, days):
        return {"prompts/support.md": f"{greeting}\n\nRefunds take {days} days, @reviewer.\n\nBe brief.\n"}

    def line_comments():
        reviews = repository.api("GET", "/pulls/1/reviews")
        return [
            c for each in reviews for c in repository.api("GET", f"/pulls/1/reviews/{each['id']}/comments")
        ]

    repository = Repository(gitea, tmp_path, "blamed", project(model.url) | prompt("Hi.", 14), ["evalsieve"])
    for greeting in ("Hello.", "Hello.\nWelcome."):
        repository.push(prompt(greeting, 30))
        assert repository.run_ci() == 1
        (comment,) = line_comments()
        assert (comment["path"], comment["position"]) == ("prompts/support.md", 3)
        assert "- Refunds take 14 days" in comment["body"] and "suggestion" not in comment["body"]

    repository.push(prompt("Hello.", 14))
    assert repository.run_ci() == 0
    assert line_comments() == []
    assert repository.merge() is True


def test_a_required_review_needs_someone_elses_tick(gitea, model, tmp_path):
    files = project(model.url, review="required") | BAD
    repository = Repository(gitea, tmp_path, "reviewed", files, ["evalsieve", "evalsieve/review"])

    def tick(user):
        before = repository.comment
        path, body = f"/issues/comments/{before['id']}", before["body"].replace("- [ ]", "- [x]")
        payload = {
            "issue": repository.api("GET", "/issues/1"),
            "comment": repository.api("PATCH", path, {"body": body}, user),
            "changes": {"body": {"from": before["body"]}},
            "sender": {"login": user},
        }
        done = repository.job(tmp_path, "issue_comment", payload, "publish", "--review")
        assert done.returncode == 0, done.stderr

    repository.push(GOOD)
    assert repository.run_ci() == 0
    tick("dev")
    assert REFUSED in repository.merge()
    tick("reviewer")
    assert "confirmed by `reviewer`" in repository.comment["body"]

    repository.push(FIXED)
    assert repository.run_ci() == 0
    assert REFUSED in repository.merge()
    tick("reviewer")
    assert repository.merge() is True


def test_doctor_reads_the_protection_and_gitea_reads_inits_codeowners(gitea, model, tmp_path):
    start = tmp_path / "start"
    commit(start, project(model.url))
    options = ("--forge", "gitea", "--owner", "@reviewer", "--source", f"acme/e@{'1' * 40}")
    assert evalsieve(start, "init", *options).code == 0
    paths = git(start, "ls-files", "--cached", "--others", "--exclude-standard").splitlines()
    repository = Repository(gitea, tmp_path, "owned", {p: (start / p).read_text() for p in paths}, ["lint"])

    def doctor(user):
        return evalsieve(repository.clone, "doctor", "--server", gitea.url, GITEA_TOKEN=gitea.tokens[user])

    assert doctor("dev").output.count("main does not require") == 2
    rule = {"status_check_contexts": ["evalsieve*"], "block_on_official_review_requests": True}
    repository.api("PATCH", "/branch_protections/main", {"enable_status_check": True, **rule})
    assert doctor("dev").code == 0
    assert "unknown  Whether main requires a code owner's review" in doctor("bot").output

    repository.push(BAD)
    assert [user["login"] for user in repository.api("GET", "/pulls/1")["requested_reviewers"]] == [
        "reviewer"
    ]


@pytest.mark.parametrize(("written_for", "accepted"), [("gitea", True), ("github", False)])
def test_the_workflows_permissions_allow_the_status(gitea, model, tmp_path, written_for, accepted):
    """From 1.26 on, a job's token has the access to each unit that its `permissions` name. A team stands in for it."""
    repository = Repository(gitea, tmp_path, written_for, project(model.url), ["evalsieve"])
    evalsieve(
        repository.clone, "init", "--source", f"acme/e@{'1' * 40}", "--owner", "@ai", "--forge", written_for
    )
    (workflow,) = repository.clone.glob(".*/workflows/evalsieve.yml")
    given = yaml.safe_load(workflow.read_text())["jobs"]["evalsieve"]["permissions"]
    repository.limit_bot_to({"repo.code": given["contents"], "repo.pulls": given["pull-requests"]})
    for change in (BAD, FIXED):
        repository.push(change)
        repository.run_ci(warns=not accepted)
    assert "Passed" in repository.comment["body"]
    statuses = repository.api("GET", "/commits/topic/statuses")
    assert [status["status"] for status in statuses] == ["success"] * accepted
