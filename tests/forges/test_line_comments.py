"""Comments on the lines that blame named."""

import pytest
from msgspec.structs import replace

from evalsieve.result.blame import Culprit, Recovery, Sentence
from tests.forges.servers import HEAD, TOKEN
from tests.report.results import blocked, result, suite

GREEN = result(suite())
PATCH = "@@ -1,4 +1,3 @@\n Hello.\n-Within 14 days.\n+Within 30 days.\n Be brief.\n-Never guess.\n"
SLIP = Culprit(
    path="policy.md",
    line=2,
    end_line=2,
    cases=["refund-window"],
    suite="support",
    removed=["Within 14 days."],
    added=["Within 30 days."],
    undo="Within 14 days.\n",
    restores=Recovery("pass_rate", 0, 1, 1, 4),
)
DELETION = replace(
    SLIP, line=3, end_line=3, removed=["Never guess."], added=[], undo="Be brief.\nNever guess.\n"
)


@pytest.fixture(params=["github", "gitlab"])
def job(request):
    found = request.getfixturevalue(request.param)
    found.server.patches = {"policy.md": PATCH}
    return found


def blaming(*culprits, head=HEAD):
    return replace(blocked(), blame=list(culprits), head=head)


def line_of(thread):
    return thread["line"] if "line" in thread else thread["position"]["new_line"]


def open_threads(job):
    return [thread for thread in job.server.threads if not thread.get("resolved")]


def test_an_edit_gets_one_suggestion_which_goes_when_the_run_passes(job):
    job.publish(blaming(SLIP))
    job.server.patches = {"policy.md": PATCH.replace(" Hello.", "+New.\n Hello.")}
    for later in (
        blaming(replace(SLIP, line=3, end_line=3)),
        blocked(),
        result(verdict="error", errors=["Down."]),
    ):
        job.publish(later)
    (thread,) = open_threads(job)
    assert line_of(thread) == 2 and "`refund-window`" in thread["body"]
    assert thread["body"].replace(":-0+0", "").endswith("\n```suggestion\nWithin 14 days.\n```\n")
    assert job.publish(GREEN).code == 0
    assert open_threads(job) == [] and "suggestion" not in str(job.server.threads)


def test_a_deletion_is_restored_from_the_line_beside_it_and_replaces_an_earlier_comment(job):
    job.publish(blaming(SLIP))
    job.publish(blaming(DELETION))
    (thread,) = open_threads(job)
    assert line_of(thread) == 3 and thread["body"].endswith("\nBe brief.\nNever guess.\n```\n")


@pytest.mark.parametrize("head", [HEAD, "c" * 40], ids=["the head", "a test merge"])
def test_one_sentence_of_a_deleted_paragraph_is_restored(job, head):
    job.server.patches = {"policy.md": PATCH.replace("Never guess.", "Never guess. Smile.")}
    deleted = replace(DELETION, removed=["Never guess. Smile."], sentence=Sentence("Never guess.", ""))
    merged = {"GITHUB_SHA": head, "CI_COMMIT_SHA": head, "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA": HEAD}
    job.publish(blaming(deleted, head=head), **merged)
    (thread,) = job.server.threads
    assert line_of(thread) == 3 and thread["body"].endswith("\nBe brief.\nNever guess.\n```\n")


def test_a_moved_line_gets_its_comment_though_git_sees_its_neighbour_move(job):
    job.server.patches = {"policy.md": "@@ -1,2 +1,2 @@\n+Hello.\n Within 30 days.\n-Hello.\n"}
    job.publish(blaming(replace(SLIP, removed=[], undo="")))
    assert [line_of(thread) for thread in job.server.threads] == [2]


def test_added_lines_are_removed_by_an_empty_suggestion(job):
    job.server.patches = {"policy.md": "@@ -1,1 +1,3 @@\n Hello.\n+One\n+Two\n"}
    job.publish(blaming(replace(SLIP, end_line=3, removed=[], added=["One", "Two"], undo="")))
    (thread,) = job.server.threads
    assert line_of(thread) == 3
    language = "suggestion" if thread.get("start_line") == 2 else "suggestion:-1+0"
    assert thread["body"].endswith(f"```{language}\n```\n")


def test_a_line_of_a_test_merge_is_found_in_the_head_or_left_alone(job):
    merged = {"GITHUB_SHA": "c" * 40, "CI_COMMIT_SHA": "c" * 40, "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA": HEAD}
    missing = replace(SLIP, added=["Something else."])
    done = job.publish(blaming(replace(SLIP, line=9, end_line=9), missing, head="c" * 40), **merged)
    assert [line_of(thread) for thread in job.server.threads] == [2]
    assert "not found in the pull request's diff" in done.output


def test_text_stays_text(job):
    undo = "```\n@everyone #1\n````\n"
    job.publish(blaming(replace(SLIP, undo=undo, cases=["@everyone"])))
    opening, _, block = job.server.threads[0]["body"].partition("\n\n")
    assert "`@everyone`" in opening and " @" not in opening
    assert block.startswith("`````suggestion") and block.endswith(f"\n{undo}`````\n")


@pytest.mark.parametrize("undo", [None, "A\r\n", "\x1b[2J\n", f"{TOKEN}\n", "`" * 90 + "\n"])
def test_an_undo_that_cannot_be_exact_is_not_suggested(job, undo):
    job.publish(blaming(replace(SLIP, undo=undo)))
    (thread,) = job.server.threads
    assert "suggestion" not in thread["body"] and "- Within 14 days." in thread["body"]


def test_no_line_becomes_a_quick_action(gitlab):
    gitlab.server.patches = {"policy.md": PATCH}
    gitlab.publish(blaming(replace(SLIP, undo="/merge\n", removed=["/merge"])))
    assert len(gitlab.server.threads) == 1 and gitlab.server.quick_actions == []


@pytest.mark.parametrize("fault", ["outside the diff", "refused", "unlisted"])
def test_a_failure_costs_only_the_line_comment(job, fault):
    for path in ("/pulls/7/comments", "/discussions"):
        method = {"refused": "POST", "unlisted": "GET"}.get(fault)
        job.server.faults.append((method, path, (403, {"message": "No"}), False))
    if fault == "outside the diff":
        job.server.patches = {}
    done = job.publish(blaming(SLIP))
    assert (done.code, job.server.threads) == (0, []) and "ould not" in done.output
    assert "Blocked" in job.server.body and job.server.state() in ("failure", "failed")


def test_the_annotation_is_on_the_guilty_line_even_with_a_read_only_token(github):
    github.server.read_only = True
    done = github.publish(blaming(SLIP))
    (annotation,) = [line for line in done.output.splitlines() if line.startswith("::error")]
    assert done.code == 0 and annotation.startswith("::error file=policy.md,line=2,endLine=2,")


def test_the_annotation_quotes_a_guilty_sentence(github):
    done = github.publish(blaming(replace(SLIP, added=["Hi. Say no."], sentence=Sentence("", "Say no."))))
    assert "each way).%0A+ … Say no.\n" in done.output


def test_replies_and_other_peoples_comments_are_kept(github):
    server = github.server
    server.patches = {"policy.md": PATCH}
    github.publish(blaming(SLIP))
    (ours,) = server.threads
    copy = {**ours, "id": 900, "user": {"login": "person"}}
    server.threads += [dict(copy), {"id": 901, "body": "Why?", "in_reply_to_id": ours["id"]}]
    github.publish(GREEN)
    assert [each["body"] for each in server.threads] == [
        "evalsieve no longer blames this line.",
        copy["body"],
        "Why?",
    ]


def test_a_partial_result_never_turns_the_status_green(job):
    job.publish(replace(GREEN, only=["--case refund-window"]))
    assert job.server.state() in ("error", "failed") and "partial run" in job.server.body
