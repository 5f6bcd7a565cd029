"""Cases that a change adds never offset a drop on the others."""

import pytest

from tests.support.projects import case, project, prompt
from tests.support.shards import same_when_sharded

OLD = [case(f"old{n}", tags=["all"]) for n in range(20)]


def added(count):
    return [case(f"new{n}", tags=["all"]) for n in range(count)]


def passing(cases):
    return prompt(*(each["id"] for each in cases))


def test_five_new_passing_cases_do_not_hide_five_broken_ones(repo, server):
    repo.commit(project(server, OLD))
    repo.write({"cases.json": OLD + added(5), "prompt.md": passing(OLD[5:] + added(5))})
    ran = same_when_sharded(repo, 2, "check", "--base", "main")
    assert ran.code == 1
    assert [breach["change"] for breach in ran.slice("all")["breaches"]] == [pytest.approx(-0.25)]
    assert "fell 25 points on the cases that base had" in ran.comment.splitlines()[0]


def test_new_cases_that_pass_on_both_sides_do_not_dilute_a_drop(repo, server):
    repo.commit(project(server, OLD) | {"prompt.md": passing(OLD + added(60))})
    repo.write({"cases.json": OLD + added(60), "prompt.md": passing(OLD[2:] + added(60))})
    assert repo.check().code == 1


def test_a_fixed_case_that_joins_a_slice_does_not_offset_it(repo, server):
    others = [case(f"other{n}") for n in range(3)]
    repo.commit(project(server, OLD + others) | {"prompt.md": passing(OLD)})
    joined = [each | {"tags": ["all"]} for each in others]
    repo.write({"cases.json": OLD + joined, "prompt.md": passing(OLD[3:] + others)})
    ran = repo.check()
    assert (ran.code, ran.slice("all")["status"], ran.suite()["overall"]["status"]) == (1, "fail", "pass")


def test_cases_added_since_a_snapshot_do_not_offset_it(repo, server):
    repo.commit(project(server, OLD))
    assert repo.cli("snapshot", "v1").code == 0
    repo.commit({"cases.json": OLD + added(5), "prompt.md": passing(OLD[5:] + added(5))})
    assert repo.with_outputs("check", "--against", "v1").code == 1


def test_adding_cases_with_a_harmless_edit_passes(repo, server):
    repo.commit(project(server, OLD))
    repo.write({"cases.json": OLD + added(5), "prompt.md": passing(OLD + added(5))})
    assert repo.check().code == 0
