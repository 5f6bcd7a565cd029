import pytest

from tests.forges.servers import HEAD
from tests.report.results import case, result, suite

REVIEW = "evalsieve/review"
EMPTY, TICKED = "- [ ] I have read", "- [x] I have read"
FLIPPED = result(suite(cases=[case()]), review="required")


def edit(github, sender, change=lambda body: body.replace(EMPTY, TICKED), comment=None, run=True):
    comment = comment or github.server.comments[0]
    before, comment["body"] = comment["body"], change(comment["body"])
    issue, changes = {"number": 7, "pull_request": {"url": "x"}}, {"body": {"from": before}}
    github.on(
        "issue_comment", {"issue": issue, "comment": comment, "changes": changes, "sender": {"login": sender}}
    )
    if run:
        assert github.run("--review").code == 0


def test_a_reviewers_tick_passes_the_second_status_until_the_next_push(github):
    server = github.server
    github.publish(FLIPPED)
    assert (server.state(), server.state(REVIEW)) == ("success", "pending")
    edit(github, "reviewer", lambda body: body.replace(EMPTY, TICKED).replace("\n", "\r\n"))
    assert (server.state(REVIEW), server.statuses[-1]["commit"]) == ("success", HEAD)
    assert "confirmed by `reviewer`" in server.body

    server.head = "e" * 40
    github.on_pull_request(server.head)
    github.publish(FLIPPED, GITHUB_RUN_ID="101")
    assert server.state(REVIEW) == "pending"
    assert EMPTY in server.body


@pytest.mark.parametrize("sender", ["author", "Author", "visitor", "stranger", "helper[bot]"])
def test_other_ticks_are_cleared(github, sender):
    github.server.permissions |= {"helper%5Bbot%5D": "write", "Author": "write"}
    github.publish(FLIPPED)
    edit(github, sender)
    assert github.server.state(REVIEW) == "pending"
    assert EMPTY in github.server.body


def test_a_tick_on_the_examples_of_an_older_commit_does_not_count(github):
    github.publish(FLIPPED)
    github.server.head = "e" * 40
    edit(github, "reviewer")
    assert [status["state"] for status in github.server.statuses if status["name"] == REVIEW] == ["pending"]


def test_a_tick_that_also_rewrites_the_comment_does_not_count(github):
    github.publish(FLIPPED)
    posted = github.server.body
    edit(github, "reviewer", lambda body: body.replace(EMPTY, TICKED).replace("30 days", "14 days"))
    assert (github.server.state(REVIEW), github.server.body) == ("pending", posted)


def test_a_tick_in_a_copy_of_the_comment_does_not_count(github):
    github.publish(FLIPPED)
    edit(github, "reviewer", comment=github.server.add("author", github.server.body))
    assert github.server.state(REVIEW) == "pending"


def test_a_tick_that_a_later_result_overtook_does_not_count(github):
    github.publish(FLIPPED)
    edit(github, "reviewer", run=False)
    github.server.comments[0]["body"] = github.server.body.replace("refund-window", "another-case")
    github.run("--review")
    assert github.server.state(REVIEW) == "pending"


def test_clearing_the_box_withdraws_the_review(github):
    github.publish(FLIPPED)
    edit(github, "reviewer")
    edit(github, "reviewer", lambda body: body.replace(TICKED, EMPTY))
    assert github.server.state(REVIEW) == "pending"


def test_a_rerun_keeps_the_review_only_for_the_same_examples(github):
    github.publish(FLIPPED)
    edit(github, "reviewer")
    github.on_pull_request()
    github.publish(FLIPPED)
    assert github.server.state(REVIEW) == "success"
    assert TICKED in github.server.body
    github.publish(result(suite(cases=[case(now="Never.")]), review="required"))
    assert github.server.state(REVIEW) == "pending"


def test_a_confirmation_typed_into_the_comment_passes_nothing(github):
    github.publish(FLIPPED)
    text = github.server.body.rpartition(EMPTY)[0]
    github.server.comments[0]["body"] = f"{text}{TICKED} these examples (confirmed by `reviewer`)"
    github.publish(FLIPPED)
    assert github.server.state(REVIEW) == "pending"


def test_nothing_to_read_needs_no_tick_but_no_verdict_passes_no_review(github):
    github.publish(result(verdict="error", review="required"))
    assert github.server.state(REVIEW) is None
    github.publish(result(suite(), review="required"))
    assert github.server.state(REVIEW) == "success"
    assert EMPTY not in github.server.body


def test_a_merge_queue_is_not_left_waiting(github):
    github.on("merge_group", {"merge_group": {"head_sha": "c" * 40, "base_sha": HEAD}})
    github.publish(FLIPPED)
    assert github.server.state(REVIEW) == "success"


def test_an_optional_review_has_no_box_and_no_second_status(github):
    github.publish(result(suite(cases=[case()])))
    assert EMPTY not in github.server.body
    assert github.server.state(REVIEW) is None
