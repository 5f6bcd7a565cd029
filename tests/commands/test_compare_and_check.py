"""What `compare` calls as good, and the edits that it prints, held against `check`."""

import sys

import pytest
import yaml

from tests.support.candidates import CASES, apply_edit, by_name, cases, compare, field
from tests.support.model_server import Raw

MOST = set(range(50))
NO_LATENCY_LIMIT = {"max_latency_increase": None}
MOVES = {  # what the cheaper model knows, and whether the move to it should pass
    "the same cases": (MOST, True),
    "one case fewer": (MOST - {30}, True),
    "one case traded within a slice": (MOST - {30} | {55}, True),
    "four cases fewer": (MOST - {30, 31, 32, 33}, False),
    "half of a slice traded": (MOST - {0, 1, 2, 3, 4} | {51, 52, 53, 54, 55}, False),
    "a critical case traded": (MOST - {20} | {55}, False),
}


@pytest.mark.parametrize("move", MOVES)
def test_a_candidate_is_as_good_exactly_if_check_passes_it_on_fresh_samples(repo, server, move):
    knows, passes = MOVES[move]
    tagged = cases(tags=lambda n: ["refunds" if n < 10 else "faq"])
    marked = [case | {"critical": case["id"] == "c20"} for case in tagged]
    models, prices = {"big": MOST, "small": knows}, {"big": 10, "small": 1}
    files = field(repo, server, models, prices, marked, gate=NO_LATENCY_LIMIT)
    ran = compare(repo, "small")
    assert (ran.code, ran.result["cheapest_as_good"]) == (0, "small" if passes else "big"), ran.text
    assert (ran.result["edit"] is not None) == passes
    files["suites"]["bot"]["model"] = "small"
    repo.write({"evalsieve.yaml": files})
    assert repo.check("--fresh").code == (0 if passes else 1)


def test_the_edit_for_a_prompt_named_from_another_folder_takes_effect(repo, server):
    field(repo, server, {"old": ()}, gate=NO_LATENCY_LIMIT)
    repo.write({"drafts/better.md": "Think."})
    server.script = lambda call: "right" if call.system == "Think." or int(call.user) < 9 else "wrong"
    ran = repo.with_outputs("compare", "bot", "--prompt", "better.md", cwd="drafts")
    assert yaml.safe_load(ran.result["edit"]["yaml"]) == {"suites": {"bot": {"prompt": "drafts/better.md"}}}
    apply_edit(repo, ran)
    checked = repo.check()
    assert checked.code == 0 and checked.suite()["overall"]["head"] == 1


def test_the_edit_for_a_command_adds_to_its_variables_and_takes_effect(repo):
    code = "import os\nprint('right' if os.environ['MODE'] + os.environ['KEPT'] == 'new1' else 'wrong')\n"
    bot = {"command": [sys.executable, "bot.py"], "cases": "cases.json", "env": {"MODE": "old", "KEPT": "1"}}
    files = {"suites": {"bot": bot}, "gate": NO_LATENCY_LIMIT}
    repo.commit({"evalsieve.yaml": files, "cases.json": cases(6), "bot.py": code})
    apply_edit(repo, compare(repo, options=["--env", "MODE=new"]))
    checked = repo.check()
    assert checked.code == 0 and checked.suite()["overall"]["head"] == 1


def test_it_pays_only_for_what_run_and_earlier_comparisons_have_not_stored(repo, server):
    field(repo, server, {"big": MOST, "poor": range(9), "bad": range(5)})
    assert repo.run().result["calls"]["made"] >= CASES
    for known, added in [([], "poor"), (["poor"], "bad")]:
        server.calls.clear()
        ran = compare(repo, *known, added)
        assert {call.model for call in server.calls} == {f"{added}-v1"}
        assert by_name(ran)[added]["status"] == "behind" and ran.result["calls"]["reused"]


WITHOUT_BASE = {  # what the new models know, what the note says, and the exit code of `check`
    "meets the floor": (range(57), "which it meets", 0),
    "below the floor": (range(40), "would block: bot passes 67%, below its floor of 90%", 1),
    "fails a critical case": (range(1, CASES), "would block: critical case c0 fails", 1),
}


@pytest.mark.parametrize("move", WITHOUT_BASE)
def test_with_the_current_model_retired_it_says_what_check_will_make_of_the_edit(repo, server, move):
    knows, note, code = WITHOUT_BASE[move]
    marked = [case | {"critical": case["id"] == "c0"} for case in cases()]
    field(repo, server, {"old": MOST, "new": knows, "poor": ()}, suite_cases=marked)
    works, gone = server.script, Raw(404, {"error": {"message": "The model does not exist."}})
    server.script = lambda call: gone if call.model == "old-v1" else works(call)
    ran = compare(repo, "new", "poor")
    assert ran.code == 0 and note in " ".join(ran.out.split()), ran.text
    assert (
        sum(call.model == "new-v1" for call in server.calls) == CASES + 2
    )  # the critical case's other votes
    apply_edit(repo, ran)
    assert repo.check().code == code


def test_without_prices_it_warns_of_the_token_use_that_check_blocks(repo, server):
    field(repo, server, {"old": (), "wordy": MOST}, gate=NO_LATENCY_LIMIT)

    def answer(call):
        text, tokens = ("right", 390) if call.model == "wordy-v1" else ("wrong", 90)
        choice = {"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
        return Raw(200, {"choices": [choice], "usage": {"prompt_tokens": 10, "completion_tokens": tokens}})

    server.script = answer
    ran = compare(repo, "wordy")
    assert "`wordy` raises token use by 300%" in ran.result["notes"][0]
    apply_edit(repo, ran)
    assert "token use rose 300%" in repo.check().out


def test_lucky_first_samples_do_not_hide_a_slice_that_a_clear_winner_loses(repo, server):
    tagged = cases(tags=lambda n: ["refunds" if n < 20 else "faq"])
    field(repo, server, {"old": range(20), "small": range(5, CASES)}, {"old": 5, "small": 1}, tagged)
    knows, unlucky = server.script, {("old-v1", str(n)) for n in range(5, 10)}

    def slips_once(call):
        slips = (call.model, call.user) in unlucky
        unlucky.discard((call.model, call.user))
        return "wrong" if slips else knows(call)

    server.script = slips_once
    ran = compare(repo, "small")
    assert (ran.result["best"], ran.result["cheapest_as_good"]) == ("small", None), ran.text
    assert by_name(ran)["small"]["gates"][0]["slices"] == ["refunds"]
