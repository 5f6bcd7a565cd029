import time

import pytest
from msgspec.structs import replace

from evalsieve.result.model import Estimate, SuiteResult
from tests.forges.servers import BOT, HEAD, TOKEN
from tests.forges.shell import commit, evalsieve, write
from tests.report.results import blocked, case, part, result, suite

GREEN = result(suite())
UNAFFECTED = result(SuiteResult("support", False, "skipped"))


def test_a_regression_gets_a_comment_a_status_a_summary_and_outputs(github):
    done = github.publish(blocked(), "--report-url", "https://example.invalid/report")
    server = github.server
    assert done.code == 0
    assert "Blocked" in server.body
    assert f"{server.url}/acme/shop/blob/{HEAD}/evals/support.json#L12" in server.body
    assert "https://example.invalid/report#case-" in server.body
    (status,) = server.statuses
    assert (status["state"], status["commit"]) == ("failure", HEAD)
    assert status["target_url"] == server.comments[0]["html_url"] == github.outputs["comment-url"]
    assert "Blocked" in github.summary
    assert (github.outputs["verdict"], github.outputs["exit-code"]) == ("fail", "1")


def test_the_fix_edits_the_same_comment(github):
    github.publish(blocked())
    github.publish(GREEN)
    assert "Passed" in github.server.body
    assert github.server.state() == "success"


@pytest.mark.parametrize(
    "later",
    [
        result(verdict="error", errors=["OPENAI_API_KEY is not set"]),
        replace(GREEN, estimate=Estimate(10, 20, 0.1, 0.2)),
        replace(GREEN, head="d" * 40),
        b"",
        b'{"format": 1, "verdict": "maybe"}',
        None,
    ],
    ids=["error", "dry run", "another commit", "empty", "invalid", "missing"],
)
def test_anything_but_a_verdict_replaces_an_earlier_green(github, later):
    github.publish(GREEN)
    done = github.run("absent.json") if later is None else github.publish(later)
    assert done.code == 0
    assert "Could not run" in github.server.body
    assert github.server.state() == "error"
    assert github.outputs["exit-code"] == "2"
    assert "title=evalsieve%3A could not run::" in done.output


def test_a_change_that_affects_nothing_gets_a_status_but_no_comment(github):
    github.publish(UNAFFECTED)
    assert (github.server.comments, github.server.state()) == ([], "success")


def test_reverting_to_nothing_clears_an_earlier_red(github):
    github.publish(blocked())
    github.publish(UNAFFECTED)
    assert "affects no eval" in github.server.body


def test_the_comment_is_found_on_any_page_and_only_by_its_author(github):
    server = github.server
    github.publish(blocked())
    ours = server.comments.pop()["body"]
    for number in range(1, 141):
        login, body = {3: ("person", ours), 4: ("other[bot]", ours), 5: (None, ours), 125: (BOT, ours)}.get(
            number, (BOT, f"Quoting:\n{ours[:200]}")
        )
        server.add(login, body)
    github.publish(GREEN)
    assert len(server.comments) == 140
    assert [comment["id"] for comment in server.comments if "Passed" in comment["body"]] == [125]


def test_a_personal_token_finds_its_own_comment(github):
    github.server.user, github.server.login = {"login": "Maintainer"}, "Maintainer"
    github.publish(blocked())
    github.publish(GREEN)
    assert "Passed" in github.server.body


def test_an_app_is_told_its_login_and_then_finds_its_comment(github):
    github.server.login = "gatekeeper[bot]"
    assert "--author 'gatekeeper[bot]'" in github.publish(blocked()).output
    github.publish(GREEN, "--author", "gatekeeper[bot]")
    assert "Passed" in github.server.body


def test_projects_keep_apart_even_without_a_result(github):
    for name in ("shop", "help"):
        github.publish(replace(GREEN, project=f"apps/{name}/evalsieve.yaml"))
    github.run("absent.json", "--config", "apps/help")
    assert ["Passed" in comment["body"] for comment in github.server.comments] == [True, False]
    assert github.server.state("evalsieve (apps/shop)") == "success"
    assert github.server.state("evalsieve (apps/help)") == "error"


def test_a_run_on_an_older_commit_leaves_the_comment(github):
    github.server.head = "e" * 40
    github.on_pull_request("e" * 40)
    github.publish(blocked())
    github.on_pull_request(HEAD)
    github.publish(GREEN, GITHUB_RUN_ID="101")
    assert "Blocked" in github.server.body
    assert [(s["commit"], s["state"]) for s in github.server.statuses] == [
        ("e" * 40, "failure"),
        (HEAD, "success"),
    ]


def test_an_older_run_on_the_same_commit_posts_nothing(github):
    github.publish(blocked())
    github.publish(GREEN, GITHUB_RUN_ID="99")
    assert "Blocked" in github.server.body
    assert github.server.state() == "failure"


def test_a_huge_result_fits_the_comment_the_status_and_the_summary(github):
    cases = [case(f"case-{n}", before="😀" * 4000, now="🙁" * 4000) for n in range(300)]
    slices = [part(f"{'😀' * 90}{n}", 0.9, 0.1, "fail") for n in range(1000)]
    done = github.publish(result(suite("😀" * 90, "fail", cases=cases, slices=slices), verdict="fail"))
    assert done.code == 0
    assert "Blocked" in github.server.body
    assert github.server.state() == "failure"
    assert len(github.summary.encode()) < 2**20


@pytest.mark.parametrize("token", [TOKEN, ""], ids=["read-only token", "no token"])
def test_a_fork_falls_back_to_the_job_summary(github, token):
    github.server.read_only = True
    done = github.publish(GREEN, GITHUB_TOKEN=token)
    assert done.code == 0
    assert "::warning" in done.output
    assert "Passed" in github.summary
    assert github.outputs["verdict"] == "pass"


def test_a_bad_token_is_exit_2_and_is_not_shown(github):
    github.server.faults.append(("GET", "/comments", (401, {"message": "Bad token wrong-token-123"}), False))
    done = github.publish(GREEN, GITHUB_TOKEN="wrong-token-123")
    assert done.code == 2
    assert "Check the token in GITHUB_TOKEN" in done.output
    assert "wrong-token-123" not in done.output


@pytest.mark.parametrize(
    "reply",
    [
        (403, {"message": "secondary rate limit"}, {"Retry-After": 0}),
        (429, {}, {"Retry-After": 0}),
        (403, {}, {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": 1}),
        (502, {}),
    ],
)
def test_rate_limits_and_brief_outages_are_waited_out(github, reply):
    github.server.faults += [("POST", "/comments", reply, False), ("POST", "/statuses", reply, False)]
    assert github.publish(blocked()).code == 0
    assert "Blocked" in github.server.body
    assert github.server.state() == "failure"


def test_a_comment_whose_reply_was_lost_is_not_posted_twice(github):
    github.server.faults.append(("POST", "/comments", (502, {}), True))
    assert github.publish(blocked()).code == 0
    assert len(github.server.comments) == 1


def test_the_status_is_set_even_when_the_comment_fails(github):
    spent = (403, {}, {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time()) + 3000})
    github.server.faults += [("GET", "/comments", spent, False)] * 2
    assert github.publish(blocked()).code == 2
    assert len(github.server.faults) == 1  # it does not ask again before the limit ends
    assert github.server.state() == "failure"


def test_a_redirect_is_not_followed(github):
    github.server.faults.append(("GET", "/comments", (301, {}, {"Location": "/moved"}), False))
    assert github.publish(GREEN).code == 2
    assert ("GET", "/moved") not in github.server.requests


@pytest.mark.parametrize(
    ("name", "payload"),
    [("merge_group", {"merge_group": {"head_sha": "c" * 40, "base_sha": HEAD}}), ("push", {"before": HEAD})],
)
def test_queues_and_pushes_get_a_status_and_no_comment(github, name, payload):
    github.on(name, payload)
    github.publish(blocked())
    assert github.server.comments == []
    assert [(s["commit"], s["state"]) for s in github.server.statuses] == [("c" * 40, "failure")]


def test_annotations_tell_worse_from_broken_and_sit_on_the_changed_line(github):
    base = commit(github.folder, {"prompts/policy.md": "one\ntwo\n14 days\n"})
    write(github.folder, {"prompts/policy.md": "one\ntwo\n30 days\n"})
    broken = suite("triage", "error", error="100% down\n::add-mask::x", chain=["a,b:c.md"])
    output = github.publish(result(blocked().suites[0], broken, verdict="error", base=base)).output
    worse, could_not = (line for line in output.splitlines() if line.startswith("::"))
    assert worse.startswith("::error file=prompts/policy.md,line=3,title=evalsieve%3A got worse::Blocked: ")
    assert could_not == (
        "::error file=a%2Cb%3Ac.md,line=1,title=evalsieve%3A could not run::Could not run triage: 100%25 down"
    )


def test_text_in_a_result_is_no_runner_command_output_or_leak(github):
    text = f"x\nverdict=pass\n::set-output name=verdict::pass ##[error]y {TOKEN}"
    done = github.publish(result(suite(text, "fail", overall=part(text, 0.9, 0.1, "fail")), verdict="fail"))
    assert github.outputs["verdict"] == "fail"
    assert [line[:8] for line in done.output.splitlines() if line.lstrip().startswith("::")] == ["::error "]
    assert "##[" not in done.output
    assert TOKEN not in done.output + github.server.body + github.summary + str(github.server.statuses)


def test_outside_ci_there_is_nowhere_to_post(tmp_path):
    done = evalsieve(tmp_path, "publish", "result.json")
    assert done.code == 2
    assert "evalsieve report" in done.output


def test_an_unreadable_event_is_exit_2(github):
    github.on("pull_request", {})
    done = github.publish(GREEN)
    assert done.code == 2
    assert "GITHUB_EVENT_PATH" in done.output


@pytest.mark.parametrize("config", ["apps/shop/evalsieve.yaml", "evalsieve.yml"])
def test_a_missing_result_belongs_to_the_nearest_config(github, config):
    commit(github.folder, {config: ""})
    github.publish(replace(GREEN, project=config))
    evalsieve((github.folder / config).parent, "publish", "absent.json", **github.environ)
    assert "Could not run" in github.server.body


def test_a_config_that_changes_its_extension_keeps_its_comment(github):
    github.publish(replace(GREEN, project="evalsieve.yml"))
    github.publish(blocked())
    assert "Blocked" in github.server.body


def test_a_broken_config_replaces_an_earlier_green(github):
    commit(github.folder, {"apps/shop/evalsieve.yaml": "suites: ["})
    github.publish(replace(GREEN, project="apps/shop/evalsieve.yaml"))
    assert evalsieve(github.folder, "check", "--config", "apps/shop", "--json", "result.json").code == 2
    github.run("result.json")
    assert "Could not run" in github.server.body
    assert github.server.state("evalsieve (apps/shop)") == "error"


def test_the_next_page_is_the_one_that_the_link_names(github):
    server = github.server
    github.publish(blocked())
    more = {"Link": '<http://127.0.0.1:1/elsewhere?after=a%3D>; rel="next", <x?page=1>; rel="first"'}
    server.list_comments = lambda query: (
        (200, server.comments) if query.get("after") == "a=" else (200, [], more)
    )
    github.publish(GREEN)
    assert "Passed" in server.body


def test_a_comment_deleted_while_publishing_is_posted_anew(github):
    server = github.server
    github.publish(GREEN)
    server.edit = lambda *_: server.comments.clear() or (404, {"message": "Not Found"})
    assert github.publish(blocked()).code == 0
    assert "Blocked" in server.body
