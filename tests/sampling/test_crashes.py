"""No single error drops a case or counts as a regression, and what base cannot run is examined on head."""

import sys
from collections import Counter

import pytest

from tests.support import judges
from tests.support.model_server import Raw
from tests.support.projects import case, project, prompt
from tests.support.remedies import paste_accept
from tests.support.shards import same_when_sharded

WORDS = [f"c{n}" for n in range(20)]
CASES = [case(word) for word in WORDS]
CRASH = Raw(400, {"error": {"message": "Bad request"}})
CHECK = ("check", "--base", "main")


def crash(server, when):
    """`when` gets the side, the case's word and the number of this call among those of both."""
    calls = Counter()

    def script(call):
        key = "head" if "New" in call.system else "base", call.user.removeprefix("Say ")
        calls[key] += 1
        return CRASH if when(*key, calls[key]) else call.system

    server.script = script


def edit(repo, *broken, words=WORDS):
    repo.write({"prompt.md": "New " + prompt(*(word for word in words if word not in broken))})


@pytest.mark.parametrize("number", [1, 2, 3])
def test_base_crashing_once_does_not_hide_that_head_breaks_the_case(repo, server, number):
    repo.commit(project(server, CASES[:10]))
    edit(repo, "c0")
    crash(server, lambda *call: call == ("base", "c0", number))
    ran = repo.check()
    assert (ran.code, ran.case("c0")["status"]) == (1, "regressed")


def test_every_case_of_base_crashing_once_is_still_compared(repo, server):
    repo.commit(project(server, CASES[:10]))
    edit(repo, "c9")
    crash(server, lambda side, _, number: (side, number) == ("base", 1))
    assert repo.check().code == 1


@pytest.mark.parametrize("sides", [["head"], ["base", "head"]])
@pytest.mark.parametrize("words", [["c0"], WORDS])
def test_one_crash_is_no_regression_even_of_a_critical_case(repo, server, sides, words):
    repo.commit(project(server, [each | {"critical": True} for each in CASES[:5]]))
    edit(repo)
    crash(server, lambda side, word, number: side in sides and word in words and number == 1)
    assert repo.check().code == 0


def test_one_crash_does_not_stop_a_run(repo, server):
    repo.commit(project(server, CASES[:3]))
    crash(server, lambda *call: call == ("base", "c0", 2))
    assert repo.run().code == 0


def test_drawing_again_does_not_hide_that_head_crashes_every_other_time(repo, server):
    repo.commit(project(server, CASES))
    edit(repo)
    crash(server, lambda side, word, number: side == "head" and (int(word[1:]) + number) % 2)
    assert repo.check().code == 1


@pytest.mark.parametrize("shards", [2, 3])
def test_cases_that_base_cannot_run_do_not_dilute_a_drop(repo, server, shards):
    repo.commit(project(server, CASES))
    edit(repo, "c19")
    crash(server, lambda side, word, _: side == "base" and word in WORDS[:16:2])
    merged = same_when_sharded(repo, shards, *CHECK)
    assert (merged.code, merged.suite()["overall"]["change"]) == (1, pytest.approx(-1 / 12))


def test_a_case_that_base_cannot_run_must_pass_on_head_or_be_accepted(repo, server):
    repo.commit(project(server, CASES))
    crash(server, lambda side, word, _: (side, word) == ("base", "c0"))
    edit(repo)
    assert repo.check().case("c0")["head"]["passed"] == 3
    edit(repo, "c0")
    ran = same_when_sharded(repo, 2, *CHECK)
    assert ran.code == 2
    paste_accept(repo, ran)
    assert repo.check().code == 0


@pytest.mark.parametrize("cases", [CASES[1:], [case("c0", mustMention=["New"]), *CASES[1:]]])
def test_an_old_version_that_base_cannot_run_is_examined_on_head(repo, server, cases):
    repo.commit(project(server, CASES))
    crash(server, lambda side, word, _: (side, word) == ("base", "c0"))
    repo.write({"cases.json": cases})
    edit(repo)
    assert repo.check().code == 0
    edit(repo, "c0")
    assert repo.check().code == 2


@pytest.mark.parametrize(("failing", "code"), [(0, 0), (1, 0), (8, 2)])
def test_new_cases_that_need_the_change_are_held_to_the_floor(repo, server, failing, code):
    repo.commit(project(server, CASES[:4]))
    crash(server, lambda side, word, _: side == "base" and word in WORDS[4:])
    repo.write({"cases.json": CASES})
    edit(repo, *WORDS[20 - failing :])
    ran = same_when_sharded(repo, 2, *CHECK)
    assert (ran.code, "head fails 1 case that base cannot run" in ran.out) == (code, failing == 1)


def test_with_the_entry_a_base_that_runs_a_few_cases_still_leaves_head_its_floor(repo, server):
    accept = [{"suite": "bot", "uncompared": True, "reason": "Repairs base"}]
    repo.commit(project(server, CASES))
    crash(server, lambda side, word, _: side == "base" and word in WORDS[:15])
    repo.write(project(server, CASES, accept=accept))
    edit(repo, *WORDS[:2])
    assert repo.check().code == 0
    edit(repo, *WORDS[:3])
    ran = same_when_sharded(repo, 3, *CHECK)
    assert (ran.code, "with 3 failing cases that base cannot run" in ran.out) == (1, True)


def test_an_input_that_base_cannot_run_does_not_hide_the_old_version(repo, server):
    repo.commit(project(server, CASES[:10]))
    crash(server, lambda side, word, _: (side, word) == ("base", "other"))
    repo.write({"cases.json": [case("c0", input="Say other", mustMention=["New"]), *CASES[1:10]]})
    edit(repo, "c0")
    assert repo.check().code == 1


def test_inputs_may_change_their_form_together_with_the_code(repo, server):
    repo.commit(project(server, CASES[:3]))
    crash(server, lambda side, word, _: (side == "head") != word.endswith("!"))
    repo.write({"cases.json": [each | {"input": each["input"] + "!"} for each in CASES[:3]]})
    edit(repo)
    assert repo.check().code == 0


@pytest.mark.parametrize(
    ("output", "source", "code"), [("<c0>", "kb", 0), ("No", "kb", 1), ("<c0>", "web", 2)]
)
def test_a_case_is_compared_on_its_other_checks_if_only_base_lacks_a_field(repo, output, source, code):
    def files(returned, checks):
        suite = {"python": "bot:run", "interpreter": sys.executable, "cases": "cases.json", "checks": checks}
        return {
            "evalsieve.yaml": {"suites": {"bot": suite}},
            "cases.json": [CASES[0] | {"critical": code == 1}, CASES[1]],
            "bot.py": f"def run(text):\n    return {returned!r}\n",
        }

    repo.commit(files("<c0>", []))
    repo.write(files({"output": output, "source": source}, [{"equals": "kb", "field": "source"}]))
    ran = repo.check("--concurrency", 1)
    assert (ran.code, ran.suite()["overall"]["base"], ran.suite()["not_compared"]) == (code, 0.5, None)


@pytest.mark.parametrize(("floor", "code"), [(0.95, 1), (0.8, 0)])
def test_a_mean_that_base_has_no_score_for_is_held_to_its_floor(repo, server, floor, code):
    cases = judges.cases(4, {"judge": judges.CRITERIA, "metric": "tone"}, mustMention=["New"])
    repo.commit(judges.judged_project(server, cases, gate={"metrics": {"tone": {"min_mean": floor}}}))
    repo.write({"prompt.md": "New"})
    ran = same_when_sharded(repo, 2, *CHECK)
    assert (ran.code, ran.suite()["overall"]["metrics"]["tone"]["head"]) == (code, pytest.approx(0.9))
    assert "Head's mean is held to its floor" in ran.comment


THROTTLED_ONCE = """
import pathlib
def run(question):
    if {throttles} and not (mark := pathlib.Path({mark!r})).exists():
        mark.touch()
        raise RuntimeError("An error occurred (ThrottlingException) when calling the Converse operation")
    return {answer!r}
"""


@pytest.mark.parametrize(("side", "answer", "code"), [("base", "No", 1), ("head", "Yes <a>", 0)])
def test_an_sdks_throttling_error_neither_hides_a_break_nor_blocks(repo, tmp_path, side, answer, code):
    def bot(own, text):
        return {
            "bot.py": THROTTLED_ONCE.format(throttles=own == side, mark=str(tmp_path / "mark"), answer=text)
        }

    suite = {
        "python": "bot:run",
        "interpreter": sys.executable,
        "cases": "c.json",
        "max_latency_increase": None,
    }
    files = {"evalsieve.yaml": {"suites": {"bot": suite}}, "c.json": [case("a", critical=True)]}
    repo.commit(files | bot("base", "<a>"))
    repo.write(bot("head", answer))
    assert (repo.check().code, (tmp_path / "mark").exists()) == (code, True)
