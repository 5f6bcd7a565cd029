"""The workflow_run path, where the result is whatever a fork chose to upload."""

import pytest
from msgspec.structs import replace

from tests.forges.servers import HEAD
from tests.report.results import blocked, part, result, suite


@pytest.fixture
def relay(github):
    origin = {"head_sha": HEAD, "head_branch": "topic", "head_repository": {"full_name": "outsider/shop"}}
    github.on(
        "workflow_run", {"workflow_run": {"id": 90, "event": "pull_request", "pull_requests": [], **origin}}
    )
    return github


def test_it_comments_with_a_notice_and_sets_no_verdict(relay):
    done = relay.publish(blocked())
    assert "Blocked" in relay.server.body
    assert "fork" in relay.server.body
    assert "/actions/runs/90" in relay.server.body
    assert relay.server.statuses == []
    assert "::error" not in done.output


def test_the_fork_chooses_neither_the_project_nor_the_commit(relay):
    relay.publish(replace(blocked(), project="apps/shop/evalsieve.yaml --> @everyone", head="d" * 40))
    assert relay.server.body.startswith(f"<!-- evalsieve project=evalsieve.yaml head={HEAD} ")
    assert "everyone" not in relay.server.body


@pytest.mark.parametrize("change", [{"head": "e" * 40}, {"head_repository": "outsider/other"}])
def test_it_posts_only_where_the_runs_commit_is_the_head(relay, change):
    vars(relay.server).update(change)
    assert relay.publish(replace(blocked(), review="required")).code == 0
    assert (relay.server.comments, relay.server.statuses) == ([], [])


def test_a_fork_cannot_pass_the_review_by_showing_no_examples(relay):
    relay.publish(result(review="required"))
    assert [(status["name"], status["state"]) for status in relay.server.statuses] == [
        ("evalsieve/review", "pending")
    ]
    assert "- [ ]" in relay.server.body


@pytest.mark.parametrize(
    "data", [b"[" * 100_000, b"\xff\xfe", b'{"format": 99}'], ids=["deep", "binary", "newer"]
)
def test_junk_is_could_not_run(relay, data):
    assert relay.publish(data).code == 0
    assert "Could not run" in relay.server.body


def test_absurd_figures_still_replace_the_comment(relay):
    relay.publish(result(suite()))
    absurd = part("support", -1e308, 1e308, "fail", change=1e308, low=0.0, high=1e308)
    assert (
        relay.publish(result(suite(status="fail", overall=absurd), verdict="fail", seconds=1e308)).code == 0
    )
    assert "Passed" not in relay.server.body
