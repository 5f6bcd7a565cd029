"""The `pairwise` check, from the command line."""

import json
import random
import re
from collections import Counter

import pytest

from benchmarks import pairwise as benchmark
from evalsieve.answer import Answer
from evalsieve.api import Evals
from evalsieve.checks.kinds.pairwise import read_winner
from evalsieve.errors import InputError
from tests.support.judges import cases, judge_config, judged, script
from tests.support.model_server import Raw, Say
from tests.support.shards import merge, run_shards

PAIRWISE = {"pairwise": True}


def winner(name, reason="Because."):
    return json.dumps({"reason": reason, "winner": name})


def shown(call):
    return [re.search(rf"<answer_{n}-(\w+)>\n(.*)\n</answer_{n}-\1>", call.user, re.DOTALL)[2] for n in "AB"]


def dislikes_rudeness(call):
    a, b = ("rude" in text for text in shown(call))
    return winner("tie" if a == b else "B" if a else "A", "One is rude.")


@pytest.fixture
def based(repo, server):
    """Commits a suite of pairwise cases, and edits its prompt."""

    def commit(edit="rude", listed=20, judge=dislikes_rudeness, target=None, **keys):
        script(server, judge, *filter(None, [target]))
        listed = cases(listed, PAIRWISE) if isinstance(listed, int) else listed
        repo.commit(
            {"evalsieve.yaml": judge_config(server, **keys), "cases.json": listed, "prompt.md": "kind"}
        )
        repo.write({"prompt.md": edit})
        return repo

    return commit


def flat(text):
    return " ".join(text.split())


def test_worse_answers_block_in_plain_words_and_a_rerun_is_free(based, server):
    repo = based()
    ran = repo.check()
    assert ran.code == 1, ran.text
    assert "Blocked: the judge prefers base's answers in bot, 100% to 0%" in ran.out
    for text in (flat(ran.out), ran.comment):
        assert "head preferred in 0%, base in 100%, ties 0%" in text
        assert "loses to base" in text
        assert "One is rude." in text
    assert ran.result["calls"]["judge"] == len(judged(server))
    assert {"rude" in shown(call)[0] for call in judged(server)} == {True, False}
    again = repo.check()
    assert (again.code, again.result["calls"]["made"]) == (1, 0)


def test_better_answers_and_ties_pass(based):
    def likes_detail(call):
        a, b = (("detailed" in text and "Q1" in text) for text in shown(call))
        return winner("tie" if a == b else "A" if a else "B")

    ran = based("detailed", 10, likes_detail).check()
    assert ran.code == 0, ran.text
    assert "head preferred in 10%, base in 0%, ties 90%" in ran.out


def test_equal_answers_cost_no_call(based, server):
    ran = based(target=lambda call: call.user).check()
    assert (ran.code, judged(server)) == (0, [])
    assert "ties 100%" in ran.out


@pytest.mark.parametrize("picks", ["A", "B", "AB"])
def test_a_judge_that_goes_by_position_or_by_chance_does_not_block(based, picks):
    chance = random.Random(0)
    ran = based(listed=12, judge=lambda call: winner(chance.choice(picks))).check("--concurrency", 1)
    assert ran.code == 0, ran.text


@pytest.mark.parametrize("judge", benchmark.BLIND.values(), ids=benchmark.BLIND)
def test_such_a_judge_blocks_at_most_one_run_in_a_hundred(judge):
    blocked, *_ = benchmark.measure(12, 100, judge)
    assert blocked <= 0.01


def test_a_judge_that_errs_does_not_make_a_few_cases_take_the_whole_budget():
    blocked, _, _, calls = benchmark.measure(5, 20, benchmark.errs, benchmark.some_differ(1, False))
    assert blocked >= 0.8 and calls < 450


def test_three_lost_cases_are_too_few_to_block_or_to_pass(based, server):
    repo = based(listed=3)
    ran = repo.check()
    assert ran.code == 2, ran.text
    for text in (flat(ran.text), ran.comment):
        assert "cases that may be chance" in text
        assert "One is rude." in text
    accept = [{"suite": "bot", "metric": "pairwise", "reason": "Read."}]
    repo.write({"evalsieve.yaml": judge_config(server, accept=accept)})
    assert repo.check().code == 0
    assert based(listed=3, gate={"metrics": {"pairwise": {"max_drop": 0.3}}}).check().code == 1


def test_a_judge_that_sometimes_errs_still_blocks_a_small_suite(based):
    seen = Counter()

    def errs_once_in_five(call):
        number = int(shown(call)[0][-1])
        seen[number] += 1
        is_wrong = (seen[number] + number) % 5 == 0
        return winner("A" if ("rude" in shown(call)[0]) == is_wrong else "B")

    ran = based(listed=6, judge=errs_once_in_five).check()
    assert ran.code == 1, ran.text


def test_the_judge_never_gets_the_same_request_twice(based, server):
    assert based(listed=4).check().code == 1
    asked = [call.user for call in judged(server)]
    assert len(set(asked)) == len(asked) > 6


def test_cases_that_steadily_lose_are_offset_by_those_that_win(based):
    def has_a_taste(call):
        return winner("A" if ("gentle" in (text := shown(call)[0])) == (int(text[-1]) < 4) else "B")

    ran = based("gentle", judge=has_a_taste).check()
    assert ran.code == 0, ran.text
    assert "head preferred in 40%, base in 60%" in ran.out


def test_ties_do_not_hide_cases_that_only_lose(based):
    def spoils_some(call):
        return "rude" if "rude" in call.system and int(call.user[1:]) < 8 else "Fine."

    ran = based(listed=40, target=spoils_some).check()
    assert ran.code == 1, ran.text
    assert "in bot, 20% to 0%" in ran.out
    assert ran.suite()["overall"]["metrics"]["pairwise"]["limit"] == 0.085


def test_a_clear_lead_that_may_be_chance_is_no_clean_pass(based):
    def has_a_taste(call):
        number = int((text := shown(call)[0])[-1])
        return winner("A" if ("rude" in text) == (number < 2) else "B")

    ran = based(listed=10, judge=has_a_taste).check()
    assert (ran.code, ran.suite()["overall"]["too_close"]) == (0, True), ran.text
    assert "too close to call" in ran.out.lower()


def test_the_limit_follows_the_size_unless_it_is_set(based):
    listed = cases(25, PAIRWISE)
    listed[0]["tags"] = ["lone"]
    ran = based("rude", listed).check()
    assert ran.suite()["overall"]["metrics"]["pairwise"]["limit"] == 0.24
    assert "limit" not in ran.slice("lone")["metrics"]["pairwise"]


def test_a_change_cannot_loosen_the_limit(based, server):
    repo = based()
    repo.write({"evalsieve.yaml": judge_config(server, gate={"metrics": {"pairwise": {"max_drop": 0.9}}})})
    ran = repo.check()
    assert ran.code == 1
    assert "0.27 to 0.9" in flat(ran.out)


def test_the_judge_sees_bases_prompt_only_without_criteria(based, server):
    listed = [{"id": "a", "input": "Qa", "checks": [PAIRWISE]}]
    listed += [{"id": "b", "input": "Qb", "vars": {"x": "Kinder"}, "checks": [{"pairwise": "{{ x }} wins."}]}]
    based("gentle", listed, target=lambda call: f"{len(call.system)} {call.user}").check()
    default, own = (next(c.user for c in judged(server) if q in c.user) for q in ("Qa", "Qb"))
    assert "kind" in default
    assert "gentle" not in default
    assert "<task" not in own
    assert own.endswith("Criteria: Kinder wins.")


def test_stored_answers_of_base_cannot_hide_a_drop_after_the_provider_improved(based, server):
    repo = based("kind")
    script(server, dislikes_rudeness, lambda call: f"rude {call.user}")
    repo.run()
    script(server, dislikes_rudeness)
    repo.write({"prompt.md": "rude"})
    assert repo.check().code == 1


@pytest.mark.parametrize(
    "reply", ["A is better", winner("C"), winner("A") + winner("B"), Say(winner("A"), truncated=True)]
)
def test_an_unreadable_verdict_is_an_error(based, reply):
    ran = based(listed=2, judge=lambda call: reply).check()
    assert ran.code == 2
    assert "no usable verdict in 3 attempts" in flat(ran.text)


@pytest.mark.parametrize(
    ("text", "score"),
    [
        ('Well.\n```json\n{"Winner": " Answer B"}\n```', 0),
        ('{"winner": "TIE"}', 0.5),
        ('Winner: A. {"winner": "a"}', 1),
        ('Winner: B. {"winner": "A"}', None),
        ('{"winner": null}', None),
        ('{"winner": "A", "winner": "B"}', None),
        ('{"reason": "it says {"winner": "A"}", "winner": "B"}', None),
    ],
)
def test_reading_a_reply(text, score):
    if score is None:
        with pytest.raises(ValueError, match="no single JSON"):
            read_winner(Answer(text))
    else:
        assert read_winner(Answer(text)).score == score


@pytest.mark.parametrize("reply", ["''", "1 / 0"])
def test_an_empty_answer_or_a_crash_loses_without_the_judge(repo, server, reply):
    config, app = judge_config(server), "def answer(input):\n    return {}\n"
    config["suites"]["bot"] = {"python": "app:answer", "cases": "cases.json"}
    repo.commit({"evalsieve.yaml": config, "cases.json": cases(3, PAIRWISE), "app.py": app.format("'Hi'")})
    repo.write({"app.py": app.format(reply)})
    ran = repo.check()
    assert (ran.code, judged(server)) == (1, []), ran.text
    assert ran.suite()["overall"]["metrics"]["pairwise"]["head"] == 0


def test_a_dry_run_counts_the_judge_and_a_cap_holds(based, server):
    free, dear = ({"price": {"input": 0, "output": dollars}} for dollars in (0, 1000))
    repo = based("gentle", model=free, grader=dear)
    assert repo.check("--dry-run").result["estimate"]["calls"] == 60
    assert not server.calls
    capped = repo.check("--max-spend", 0.05, "--concurrency", 1)
    assert (capped.code, capped.result["verdict"]) == (2, "error")
    assert 0 < len(judged(server)) < 20, capped.text
    assert repo.check().code == 0
    assert repo.check("--dry-run").result["estimate"]["calls"] == 0


def test_run_grades_no_such_case(based, server):
    repo = based(listed=3)
    ran = repo.run()
    assert (ran.code, len(server.calls)) == (2, 3)
    assert "there is no base to compare with" in flat(ran.text)
    repo.write({"cases.json": [*cases(3, PAIRWISE), {"id": "x", "input": "Q", "mustMention": "rude"}]})
    ran = repo.run()
    assert (ran.code, ran.case("c0")["status"]) == (0, "ungraded")
    assert "Passed: 1 of 1 case; 3 more cannot be graded without a base" in ran.out
    repo.write({"prompt.md": "kind"})
    assert repo.run().suite()["overall"]["head"] == 0


def test_run_needs_no_key_for_the_judge_and_records_no_rate_for_such_cases(based):
    listed = [*cases(2, PAIRWISE, tags=["t"]), {"id": "x", "input": "Q", "mustMention": "kind"}]
    repo = based("kind", listed, grader={"api_key_env": "NO_SUCH_KEY"})
    ran = repo.run("--record")
    assert ran.code == 0, ran.text
    assert '"t"' not in json.dumps(ran.result["history"])


def test_new_cases_are_compared_and_a_new_suite_says_that_it_was_not(based, server):
    repo = based(listed=1)
    repo.write({"cases.json": cases(9, PAIRWISE)})
    assert repo.check().code == 1
    new = {"prompt": "new.md", "model": "chat", "cases": "new.json"}
    repo.write({"evalsieve.yaml": judge_config(server, suites={"new": new}), "prompt.md": "kind"})
    repo.write({"new.md": "Other", "new.json": [{"id": "n", "input": "Other", "checks": [PAIRWISE]}]})
    ran = repo.check()
    assert ran.code == 0, ran.text
    assert "Passed, but new was not compared with base" in ran.out
    assert "Not graded" in ran.out


def test_a_retired_model_leaves_nothing_to_gate_until_that_is_accepted(based, server):
    repo = based("kind", 3)
    gone = Raw(404, {"error": {"code": "model_not_found", "message": "The model does not exist."}})
    server.script = lambda call: gone if call.model == "m" else "Hi"
    repo.write({"evalsieve.yaml": judge_config(server, model={"model": "m2"})})
    ran = repo.check()
    assert ran.code == 2
    assert "uncompared: true" in ran.text
    accept = [{"suite": "bot", "uncompared": True, "reason": "Read."}]
    repo.write({"evalsieve.yaml": judge_config(server, model={"model": "m2"}, accept=accept)})
    assert repo.check().code == 0


@pytest.mark.parametrize("is_committed", [True, False])
def test_against_a_snapshot(based, is_committed):
    repo = based("kind" if is_committed else "nice")
    assert repo.cli("snapshot", "v1").code == 0
    repo.commit({"prompt.md": "gentle"})
    assert repo.with_outputs("check", "--against", "v1").code == 0
    repo.write({"prompt.md": "rude"})
    assert repo.with_outputs("check", "--against", "v1").code == 1


def test_shards(based):
    repo = based()
    ran = merge(repo, run_shards(repo, 2, "check", "--base", "main"))
    assert ran.code == 1
    assert "base in 100%" in ran.out


def test_a_held_out_set_is_compared_and_never_shown(based, repo):
    repo.write({"held.json": [{"id": "h", "input": "Secret", "checks": [PAIRWISE]}]})
    ran = based(listed=5, suite={"holdout": "held.json"}).check()
    assert ran.suite()["holdout"]["metrics"]["pairwise"]["head"] == 0
    assert "Secret" not in json.dumps(ran.result)


def test_the_fast_tier_skips_it(based, server):
    repo = based(listed=3)
    assert repo.check("--tier", "fast").code == 2
    repo.commit({"cases.json": cases(3, PAIRWISE, mustMention="Q"), "prompt.md": "kind"})
    repo.write({"prompt.md": "rude"})
    assert (repo.check("--tier", "fast").code, judged(server)) == (0, [])


def test_calibrate_leaves_it_out(based, server):
    repo = based(listed=3)
    assert (repo.cli("calibrate").code, server.calls) == (2, [])
    repo.write(
        {"cases.json": [*cases(3, PAIRWISE, tags=["t"]), {"id": "x", "input": "X", "mustMention": "X"}]}
    )
    ran = repo.cli("calibrate", "--runs", 3)
    assert (ran.code, len(server.calls)) == (0, 3), ran.text
    assert "leave those checks out" in flat(ran.text)


def test_blame_names_the_line(based):
    ran = based("Be brief.\nkind\nBe rude.\nUse English.\n", 8).check()
    assert [culprit["line"] for culprit in ran.result["blame"]] == [3], ran.text


def test_a_field_is_compared(repo, server):
    script(server, dislikes_rudeness)
    app = "def answer(input):\n    return {{'output': 'Hi', 'note': '{}'}}\n"
    config = judge_config(server)
    config["suites"]["bot"] = {"python": "app:answer", "cases": "cases.json"}
    listed = cases(4, PAIRWISE | {"field": "note", "metric": "manner"})
    repo.commit({"evalsieve.yaml": config, "cases.json": listed, "app.py": app.format("kind")})
    repo.write({"app.py": app.format("rude")})
    assert "prefers base's answers on manner in bot" in repo.check().out


def test_the_python_api_has_no_base(based):
    repo = based()
    with Evals(repo.path / "evalsieve.yaml") as evals, pytest.raises(InputError, match="evalsieve check"):
        evals.suite("bot").ask("Hi", samples=1).check(PAIRWISE)


@pytest.mark.parametrize(
    ("case", "gate", "said"),
    [
        ({"checks": [{"pairwise": False}]}, {}, "no opposite"),
        ({"checks": [{"not": PAIRWISE}]}, {}, "no opposite"),
        ({"checks": [PAIRWISE | {"min_score": 0.5}]}, {}, "does not apply"),
        ({"checks": [{"mean_score": 0.5, "of": [PAIRWISE]}]}, {}, "Move it out of `of`"),
        ({"checks": [PAIRWISE, {"contains": "a", "metric": "pairwise"}]}, {}, "Give this check another"),
        ({"checks": [PAIRWISE], "critical": True}, {}, "cannot fail"),
        ({"checks": [PAIRWISE]}, {"metrics": {"pairwise": {"min_mean": 0.5}}}, "not `min_mean`"),
    ],
)
def test_what_could_not_work_is_refused(based, server, case, gate, said):
    ran = based(listed=[{"id": "a", "input": "Q", **case}], gate=gate).check()
    assert (ran.code, server.calls) == (2, [])
    assert said in flat(ran.text)
