"""Running a part of the evals: suite names, --case, --tag and --failed."""

import shlex

import pytest

from tests.support.projects import case, project, prompt

WORDS = [f"w{number}" for number in range(12)]


def start(repo, server, tags=None, **keys):
    cases = [case(word, tags=(tags or {}).get(word, [])) for word in WORDS]
    repo.commit(project(server, cases, **keys))


def breaking(repo, *words):
    repo.write({"prompt.md": prompt(*(word for word in WORDS if word not in words)) + " Edited."})


def ids(ran):
    return [each["id"] for suite in ran.result["suites"] for each in suite["cases"]]


@pytest.mark.parametrize("command", ["check", "run"])
def test_failed_shrinks_as_the_cases_are_fixed_one_by_one(repo, server, command):
    start(repo, server)
    again = getattr(repo, command)
    breaking(repo, "w1", "w2", "w3")
    assert again().code == 1
    breaking(repo, "w2", "w3")
    ran = again("--case", "w1")
    assert (ran.code, ids(ran)) == (0, ["w1"])
    breaking(repo, "w3")
    ran = again("--failed")
    assert (ran.code, ids(ran)) == (1, ["w2", "w3"])
    repo.git("checkout", "prompt.md")
    ran = again("--failed")
    assert (ran.code, ids(ran)) == (0, ["w3"])
    ran = again("--failed")
    assert ran.code == 2 and "none of these cases failed" in ran.err


def test_a_whole_check_forgets_the_failures_of_an_undone_edit(repo, server):
    start(repo, server)
    breaking(repo, "w1")
    assert repo.check().code == 1
    repo.git("checkout", "prompt.md")
    assert repo.check().code == 0
    assert repo.check("--failed").code == 2


@pytest.mark.parametrize("command", ["check", "run"])
def test_a_named_case_holds_on_its_own_whatever_the_suite_allows(repo, server, command):
    start(repo, server, gate={"max_drop": 0.9, "min_pass_rate": 0.1})
    breaking(repo, "w1")
    ran = getattr(repo, command)("--case", "w1", "--case", "w2", "--case", "w3")
    assert ran.code == 1 and "critical" not in ran.out
    assert {call.user for call in server.calls} == {"Say w1", "Say w2", "Say w3"}


def test_a_fixed_case_does_not_offset_a_named_one_that_broke(repo, server):
    repo.commit(project(server, [case("a"), case("b")], passing=["a"]))
    repo.write({"prompt.md": prompt("b")})
    ran = repo.check("--case", "a", "--case", "b")
    assert ran.code == 1 and "Blocked: case a now fails" in ran.out


def test_a_case_that_fails_on_both_sides_is_named_in_the_headline(repo, server):
    repo.commit(project(server, [case("a"), case("b")], passing=["a"]))
    ran = repo.check("--case", "b")
    assert ran.code == 0 and "case b fails on both sides" in ran.out


@pytest.mark.parametrize("command", ["check", "run"])
def test_a_tag_keeps_its_own_limits_and_the_slices_that_it_cuts_only_report(repo, server, command):
    tags = {"w0": ["loose", "strict"], "w1": ["loose"], "w2": ["strict"]}
    slices = {"loose": {"max_drop": 0.6, "min_pass_rate": 0.5}, "strict": {"min_pass_rate": 1}}
    start(repo, server, tags, suite={"slices": slices})
    breaking(repo, "w0")
    ran = getattr(repo, command)("--tag", "loose")
    assert (ran.code, ids(ran)) == (0, ["w0", "w1"])
    assert getattr(repo, command)("--tag", "strict").code == 1
    assert ids(getattr(repo, command)("--tag", "loose", "--case", "w5")) == ["w0", "w1", "w5"]


@pytest.mark.parametrize("command", ["check", "run"])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--case", "refund-windw"], "Did you mean `refund-window`?"),
        (["--tag", "polcy"], "Did you mean `policy`?"),
        (["bott"], "Did you mean `bot`?"),
        (["--case", "secret"], "there is no such case"),
        (["--case", "secre"], "Choose from: refund-window."),
        (["--tag", "hidden"], "there is no such tag"),
        (["--failed"], "none of these cases failed"),
        (["--case", "refund-window", "--shard", "1/2"], "--shard is for whole suites"),
    ],
)
def test_a_selection_of_nothing_is_exit_2_before_any_call(repo, server, command, arguments, message):
    files = project(server, [case("refund-window", tags=["policy"])], suite={"holdout": "held.json"})
    repo.commit({**files, "held.json": [case("secret", tags=["hidden"])]})
    ran = getattr(repo, command)(*arguments)
    assert (ran.code, server.calls) == (2, []) and message in ran.err


def test_a_partial_result_says_so_everywhere_and_leaves_the_held_out_set_alone(repo, server, tmp_path):
    files = project(server, [case("a", tags=["t"]), case("b")], suite={"holdout": "held.json"})
    repo.commit({**files, "held.json": [case("secret", tags=["t"])]})
    repo.write({"prompt.md": prompt("b", "a")})
    ran = repo.check("--tag", "t", "--html", tmp_path / "r.html", "--junit", tmp_path / "r.xml")
    assert (ran.code, ran.result["only"]) == (0, ["--tag t"])
    for text in (ran.out, ran.comment, (tmp_path / "r.html").read_text(), (tmp_path / "r.xml").read_text()):
        assert "partial run" in text
    assert {call.user for call in server.calls} == {"Say a"}
    assert "--record is for whole suites" in repo.run("--case", "a", "--record").err


def test_shards_of_some_suites_do_not_merge_with_whole_ones(repo, server):
    other = {"prompt": "prompt.md", "model": "chat", "cases": "cases.json"}
    start(repo, server, suites={"other": other})
    repo.cli("run", "bot", "--shard", "1/2", "--json", "1.json")
    repo.cli("run", "--shard", "2/2", "--json", "2.json")
    assert "different set of options" in repo.cli("merge", "1.json", "2.json").err
    repo.cli("run", "bot", "--shard", "2/2", "--json", "2.json")
    assert repo.with_outputs("merge", "1.json", "2.json").result["only"] == ["bot"]


def test_the_commands_in_a_blocked_report_work(repo, server):
    repo.commit(project(server, [case("it's broken"), case("fine")]))
    repo.write({"prompt.md": prompt("fine")})
    lines = [line for line in repo.check().out.splitlines() if " evalsieve " in line]
    ran = [repo.cli(*shlex.split(line.partition(" evalsieve ")[2])) for line in lines]
    assert [each.code for each in ran] == [0, 1, 1]
    assert all("it's broken" in each.out for each in ran)
