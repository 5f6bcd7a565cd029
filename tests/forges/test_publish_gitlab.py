from msgspec.structs import replace

from tests.forges.servers import HEAD
from tests.report.results import blocked, case, result, suite

GREEN = result(suite())


def test_one_note_goes_from_red_to_green_to_could_not_run(gitlab):
    seen = []
    for published in (blocked(), GREEN, result(verdict="error", errors=["The model is down."])):
        done = gitlab.publish(published)
        assert done.code == 0
        assert "::error" not in done.output
        seen.append((gitlab.server.body.splitlines()[1].split()[2], gitlab.server.state()))
    assert seen == [("Blocked:", "failed"), ("Passed:", "success"), ("Could", "failed")]


def test_the_note_is_found_behind_newer_ones(gitlab):
    server = gitlab.server
    gitlab.publish(blocked())
    ours = server.body
    assert f"/acme/shop/-/blob/{HEAD}/evals/support.json#L12" in ours
    server.add("project_42_bot", ours, system=True)
    for _ in range(130):
        server.add("person", ours)
    gitlab.publish(GREEN)
    assert [note["id"] for note in server.comments if note["body"] != ours] == [1]


def test_no_text_becomes_a_quick_action(gitlab):
    text = "Fine.\n/merge\r/close\n```\n/approve"
    broken = suite("other", "error", error=text)
    gitlab.publish(
        result(suite(cases=[case(text, now=text, input=text)]), broken, verdict="error", notes=[text])
    )
    assert "/merge" in gitlab.server.body
    assert gitlab.server.quick_actions == []


def test_a_merged_results_pipeline_gets_the_status_itself(gitlab):
    gitlab.publish(blocked(), CI_COMMIT_SHA="c" * 40, CI_MERGE_REQUEST_SOURCE_BRANCH_SHA=HEAD)
    assert "Blocked" in gitlab.server.body
    assert [(s["commit"], s["pipeline_id"]) for s in gitlab.server.statuses] == [("c" * 40, 100)]


def test_a_stale_pipeline_leaves_the_note(gitlab):
    gitlab.publish(blocked())
    gitlab.publish(GREEN, CI_COMMIT_SHA="e" * 40, CI_PIPELINE_ID="99")
    assert "Blocked" in gitlab.server.body


def test_the_job_token_is_not_enough_and_it_says_so(gitlab):
    done = gitlab.publish(GREEN, GITLAB_TOKEN="")
    assert (done.code, gitlab.server.requests) == (0, [])
    assert "GITLAB_TOKEN is not set" in done.output


def test_a_review_is_confirmed_by_someone_elses_manual_job(gitlab):
    for _ in range(2):  # pending cannot follow pending there
        assert gitlab.publish(replace(blocked(), review="required")).code == 0
    for login in ("author", "reviewer2", ""):
        assert gitlab.run("--review", GITLAB_USER_LOGIN=login).code == 2
    gitlab.run("--review", GITLAB_USER_LOGIN="reviewer", CI_PIPELINE_ID="101")
    assert gitlab.server.state("evalsieve/review") == "pending"
    assert gitlab.run("--review", GITLAB_USER_LOGIN="reviewer").code == 0
    assert gitlab.server.state("evalsieve/review") == "success"
    assert "confirmed by `reviewer`" in gitlab.server.body


def test_a_required_review_that_cannot_be_asked_for_fails_the_job(gitlab):
    assert gitlab.publish(result(suite(cases=[case()]), review="required"), GITLAB_TOKEN="").code == 2


def test_a_merge_train_does_not_ask_for_the_review_again(gitlab):
    flipped = result(suite(cases=[case()]), review="required")
    gitlab.publish(flipped)
    gitlab.run("--review", GITLAB_USER_LOGIN="reviewer")
    train = {"CI_MERGE_REQUEST_EVENT_TYPE": "merge_train", "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA": HEAD}
    gitlab.publish(flipped, CI_PIPELINE_ID="101", CI_COMMIT_SHA="c" * 40, **train)
    assert [s["state"] for s in gitlab.server.statuses if s["pipeline_id"] == 101] == ["success"] * 2
    assert "confirmed by `reviewer`" in gitlab.server.body
