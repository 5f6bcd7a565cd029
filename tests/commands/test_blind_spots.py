"""Evals that could not have noticed a regression do not look green."""

import shlex

import pytest

from tests.support.projects import case, project, prompt
from tests.support.remedies import paste_accept
from tests.support.shards import same_when_sharded

CASES = [case(word) for word in "abcd"]
CHECK = ("check", "--base", "main")


def test_a_suite_in_which_nothing_passes_is_exit_2_until_that_is_accepted(repo, server):
    repo.commit(project(server, CASES, []))
    repo.write({"prompt.md": "Other"})
    ran = same_when_sharded(repo, 2, *CHECK)
    assert (ran.code, "No case passes on base or on head" in ran.comment.splitlines()[0]) == (2, True)
    paste_accept(repo, ran)
    assert repo.check().code == 0


def test_one_passing_case_on_any_shard_or_side_is_enough(repo, server):
    repo.commit(project(server, CASES, []))
    repo.write({"prompt.md": prompt("d")})
    assert same_when_sharded(repo, 4, *CHECK).code == 0


@pytest.mark.parametrize(("passing", "code"), [("abcd", 0), ("d", 0), ("", 2)])
def test_where_only_a_failing_case_is_reached_the_others_decide(repo, server, passing, code):
    repo.commit(project(server, CASES, passing))
    repo.write({"cases.json": [*CASES, case("new")]})
    assert repo.check().code == code
    assert len(server.calls) == (2 if passing == "abcd" else 5)
    assert same_when_sharded(repo, 2, *CHECK).code == code


@pytest.mark.parametrize(("score", "code"), [(0.0, 2), (0.1, 0)])
def test_a_suite_that_only_gives_scores_needs_one_above_zero(repo, server, score, code):
    cases = [{"id": "a", "input": "Hi", "checks": [{"python": "rules:score"}]}]
    repo.commit(project(server, cases) | {"rules.py": f"def score(output):\n    return {score}\n"})
    repo.write({"prompt.md": "Other"})
    assert repo.check().code == code


def test_a_critical_case_that_fails_on_both_sides_is_in_the_headline(repo, server):
    repo.commit(project(server, [*CASES, case("vital", critical=True)], "abcd"))
    repo.write({"prompt.md": "New " + prompt(*"abcd")})
    ran = repo.check()
    title = ran.comment.splitlines()[0]
    assert (ran.code, "critical case `vital` fails on both sides" in title, "✅" in title) == (0, True, False)


def below(folder, files):
    return {f"{folder}/{name}": content for name, content in files.items()}


@pytest.fixture
def monorepo(repo, server):
    shares = project(server, CASES, suite={"prompt": "../lib/shared.md"})
    code = {"evalsieve.yaml": {"suites": {"app": {"command": "true", "uses": "main.sh", "cases": "c.json"}}}}
    repo.commit(
        project(server, CASES)
        | below("b", project(server, CASES))
        | below("my app", shares)
        | below("code", code | {"c.json": CASES, "main.sh": ""})
        | {"lib/shared.md": prompt(*"abcd"), ".github/workflows/evalsieve.yml": "jobs: {}"}
    )
    return repo


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"b/prompt.md": "Broken"}, "b"),
        ({"b/prompt.md": None}, "b"),
        ({"b/cases.json": CASES[1:]}, "b"),
        ({"b/evalsieve.yaml": "suites: 3"}, "b"),
        ({"lib/shared.md": "Broken"}, "my app"),
        ({"code/found-by-convention.yaml": "a: 1"}, "code"),
    ],
)
def test_another_config_that_the_change_reaches_is_named(monorepo, server, change, named):
    monorepo.write(change)
    ran = monorepo.check()
    (other,) = ran.result["unchecked_configs"]
    assert (ran.code, other["path"], server.calls) == (0, f"{named}/evalsieve.yaml", [])
    assert shlex.split(other["command"]) == ["evalsieve", *CHECK, "--config", other["path"]]
    assert other["command"] in ran.comment and other["command"] in " ".join(ran.out.split())
    assert other["path"] in ran.comment.splitlines()[0]
    assert "affects no eval" not in ran.text + ran.comment
    assert not (monorepo.path / named / ".evalsieve").exists()


def test_the_named_command_blocks(monorepo):
    monorepo.write({"b/prompt.md": "Broken"})
    (other,) = same_when_sharded(monorepo, 2, *CHECK).result["unchecked_configs"]
    assert monorepo.cli(*shlex.split(other["command"])[1:]).code == 1


def test_configs_that_the_change_cannot_reach_are_not_named(monorepo):
    monorepo.write({"README.md": "Docs", "b/notes.md": "Docs", ".github/workflows/evalsieve.yml": "on: push"})
    ran = monorepo.check()
    assert (ran.result["unchecked_configs"], "affects no eval" in ran.out) == ([], True)


SECRET = {"id": "zebra", "input": "Say zebra", "vars": {"tone": "zebra"}, "mustMention": ["zebra"]}


@pytest.mark.parametrize(
    "held_out",
    [
        [SECRET | {"vars": {}}],
        [SECRET | {"checks": [{"regex": "(zebra"}]}],
        [SECRET | {"checks": [{"contains": "{{ zebra }}"}]}],
        [SECRET | {"zebra": 1}],
        [SECRET | {"mustMention": []}],
        [SECRET, SECRET],
        [SECRET | {"id": "a"}],
        '[{"id": "zebra", "id": "zebra"}]',
    ],
)
@pytest.mark.parametrize("command", [CHECK, ("run",)])
def test_a_held_out_case_that_is_not_valid_is_never_shown(repo, server, held_out, command):
    cases = [each | {"vars": {"tone": "dry"}} for each in CASES]
    repo.commit(project(server, cases, suite={"holdout": "held.json"}) | {"prompt.md": "{{ tone }}"})
    repo.write({"held.json": held_out})
    ran = repo.with_outputs(*command)
    assert (ran.code, "held.json" in ran.text) == (2, True)
    assert "zebra" not in ran.text + ran.comment + str(ran.result) and "`a`" not in ran.text


@pytest.mark.parametrize("command", [CHECK, ("run",)])
@pytest.mark.parametrize("crashes", ["bot.py", "rules.py"])
def test_a_held_out_case_that_crashes_is_never_shown(repo, server, command, crashes):
    source = "def run(text):\n    print(text)\n    assert {}, text\n    return {}\n"
    sources = {
        # The word is split, since the result holds the source's diff.
        name: source.format("'zeb' + 'ra' not in text" if name == crashes else "True", returned)
        for name, returned in (("bot.py", "'<a>' + text"), ("rules.py", "True"))
    }
    suite = {
        "python": "bot:run",
        "cases": "c.json",
        "holdout": "held.json",
        "checks": [{"python": "rules:run"}],
    }
    repo.commit(
        {"evalsieve.yaml": {"suites": {"bot": suite}}, "c.json": CASES[:1], "held.json": [SECRET]} | sources
    )
    repo.write({"bot.py": sources["bot.py"] + "CHANGED = 1\n"})
    ran = repo.with_outputs(*command, "--concurrency", 1)
    assert (ran.code, "zebra" in ran.text + ran.comment + str(ran.result)) == (0, False)
