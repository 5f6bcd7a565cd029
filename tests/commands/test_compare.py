"""`compare` on models and prompts."""

import random
import re
from collections import Counter

import pytest
import yaml

from tests.support.candidates import CASES, apply_edit, by_name, cases, compare, field
from tests.support.model_server import ModelServer, Raw, busy

ALL, MOST, FEW = range(CASES), range(6, CASES), range(0, CASES, 5)
PRICES = {"old": 5, "big": 10, "small": 1, "poor": 0.1}
FOUR = {"old": range(25, CASES), "big": MOST, "small": MOST, "poor": FEW}


def test_it_names_the_best_and_stops_paying_for_a_loser(repo, server):
    field(repo, server, FOUR, PRICES)
    ran = compare(repo, "big", "small", "poor")
    found, calls = by_name(ran), Counter(call.model for call in server.calls)
    assert (ran.code, ran.result["best"], ran.result["cheapest_as_good"]) == (0, "big", "small")
    assert calls["poor-v1"] < CASES / 2 and ran.result["calls"]["made"] == len(server.calls)
    assert found["old"]["current"] and found["big"]["score"] == pytest.approx(0.9)
    assert found["poor"]["status"] == "behind" and found["poor"]["low"] <= 0.2 <= found["poor"]["high"]
    assert found["small"]["cost_per_1000"] == pytest.approx(0.015) and found["small"]["latency_ms"] > 0
    assert "small is as good as big, the best" in ran.out and "model: small" in ran.out
    assert "| `small` | 90% |" in ran.comment


def test_a_rerun_is_free_and_so_is_checking_the_edit(repo, server):
    field(repo, server, {"old": ALL, "small": ALL}, PRICES, gate={"max_latency_increase": None})
    first = compare(repo, "small")
    server.calls.clear()
    assert compare(repo, "small").result["candidates"] == first.result["candidates"]
    apply_edit(repo, first)
    assert repo.check().code == 0
    assert not server.calls


def test_a_rerun_on_noisy_models_is_free(repo, server):
    field(repo, server, FOUR, PRICES)
    coins = random.Random(1)
    server.script = lambda call: "right" if coins.random() < 0.85 else "wrong"
    first = compare(repo, "big", "small")
    second = compare(repo, "big", "small")
    assert second.result["calls"]["made"] == 0 and second.result["best"] == first.result["best"]


@pytest.mark.parametrize("current", ["big", "poor"])
def test_a_candidate_that_loses_a_slice_behind_a_level_average_is_not_as_good(repo, server, current):
    knows = {"big": range(50), "small": range(8, 59), "poor": range(40, 50)}  # `small` is one case ahead
    tagged = cases(tags=lambda n: ["refunds" if n < 10 else "faq"])
    field(repo, server, {current: knows[current]} | knows, PRICES, tagged)
    ran = compare(repo, "big", "small")
    assert (ran.result["best"], ran.result["cheapest_as_good"]) == ("big", "big")
    assert by_name(ran)["small"]["gates"][0]["slices"] == ["refunds"]
    assert all("bot / refunds fell 80 points" in " ".join(text.split()) for text in (ran.out, ran.comment))


def test_it_says_what_the_best_gives_up_if_each_of_two_loses_a_slice(repo, server):
    tagged = cases(tags=lambda n: ["refunds" if n < 10 else "shipping" if n < 20 else "faq"])
    knows = {"poor": FEW, "small": range(6, CASES), "big": set(ALL) - set(range(10, 17))}
    field(repo, server, knows, PRICES, tagged)
    ran = compare(repo, "small", "big")
    assert ran.result["cheapest_as_good"] == "small", ran.text
    assert any("`small` is 60 points behind `big` on `refunds`" in note for note in ran.result["notes"])


def test_a_lost_critical_case_is_not_as_good(repo, server):
    marked = [case | {"critical": case["id"] == "c10"} for case in cases()]
    field(repo, server, {"big": MOST, "small": set(MOST) - {10} | {0}}, PRICES, marked)
    ran = compare(repo, "small")
    assert ran.result["cheapest_as_good"] == "big" and "critical case c10" in " ".join(ran.out.split())
    assert "Keep the config" in ran.out


def test_it_says_when_the_best_loses_a_slice_that_the_current_one_has(repo, server):
    tagged = cases(tags=lambda n: ["refunds" if n < 6 else "faq"])
    field(repo, server, {"old": range(20), "big": MOST}, PRICES, tagged)
    ran = compare(repo, "big")
    assert (ran.result["best"], ran.result["cheapest_as_good"]) == ("big", None)
    text = " ".join(ran.out.split())
    assert "from old, the current configuration: bot / refunds fell 100 points" in text
    assert "raises cost by 100%" in text
    assert text.startswith("big is the best for bot, but the gate blocks a move to it.")


def test_an_unknown_price_is_never_the_cheapest(repo, server):
    field(repo, server, {"free": ALL, "big": ALL}, PRICES)
    ran = compare(repo, "big")
    assert ran.result["cheapest_as_good"] == "big" and by_name(ran)["free"]["cost"] is None
    assert ran.result["edit"] is None  # it would save nothing that is known


@pytest.mark.parametrize("broken", ["old", "big"])
def test_the_others_go_on_without_a_candidate_that_cannot_run(repo, server, broken):
    field(repo, server, FOUR, PRICES)
    works, gone = server.script, Raw(404, {"error": {"message": "The model does not exist."}})
    server.script = lambda call: gone if call.model == f"{broken}-v1" else works(call)
    ran = compare(repo, "big", "small")
    assert ran.code == 0 and ran.result["cheapest_as_good"] == "small"
    assert (by_name(ran)[broken]["status"], by_name(ran)[broken]["score"]) == ("error", None)
    assert f"{broken} could not run" in ran.out


def test_a_candidate_with_no_rival_left_is_not_called_undecided(repo, server):
    field(repo, server, FOUR, PRICES)
    overflows(server, *(("big", case) for case in ALL))
    ran = compare(repo, "big")
    assert (ran.code, ran.result["best"], ran.result["undecided"]) == (2, None, [])
    assert "Nothing was compared" in ran.out


def test_nothing_is_named_if_nothing_passes(repo, server):
    field(repo, server, {"old": (), "big": ()}, PRICES)
    ran = compare(repo, "big")
    assert (ran.code, ran.result["best"]) == (2, None) and "No candidate passes" in ran.out


def test_the_cap_holds_and_leaves_the_close_ones_undecided(repo, server):
    field(repo, server, FOUR, dict.fromkeys(FOUR, 1000))
    ran = compare(repo, "big", "small", "poor", options=["--max-spend", 1.2])
    assert (ran.code, ran.result["best"], ran.result["edit"]) == (2, None, None) and len(server.calls) <= 80
    assert {"big", "small"} <= set(ran.result["undecided"]) and "poor" not in ran.result["undecided"]
    assert "Still undecided" in ran.out


def test_a_rival_that_was_still_being_raced_at_the_cap_is_not_called_behind(repo, server):
    field(repo, server, {"big": ALL, "small": range(4, CASES)}, {"big": 1000, "small": 900})
    ran = compare(repo, "small", options=["--max-spend", 2.5])
    assert (ran.code, ran.result["best"], ran.result["undecided"]) == (2, None, ["big", "small"]), ran.text


def test_a_cap_leaves_a_cheaper_rival_undecided_and_a_rerun_pays_only_for_the_rest(repo, server):
    field(repo, server, {"big": ALL, "small": ALL}, {"big": 1000, "small": 900})
    capped = compare(repo, "small", options=["--max-spend", 1.5])
    found, paid = capped.result, len(server.calls)
    assert (capped.code, found["cheapest_as_good"], found["edit"]) == (2, None, None), capped.text
    assert "small" in found["undecided"] and "Still undecided" in capped.comment
    assert found["spend"]["target"] <= 1.5
    resumed = compare(repo, "small")
    assert (resumed.code, resumed.result["cheapest_as_good"]) == (0, "small")
    in_one_go = compare(repo, "small", options=["--fresh"])
    assert paid + resumed.result["calls"]["made"] == in_one_go.result["calls"]["made"]


def test_the_terminal_the_markdown_and_the_json_hold_the_same_figures(repo, server):
    field(repo, server, FOUR, {name: 100 * price for name, price in PRICES.items()})
    ran = compare(repo, "big", "small", "poor")
    for each in ran.result["candidates"]:
        in_terminal = next(line for line in ran.out.splitlines() if re.match(rf" *{each['name']}\b.*%", line))
        in_markdown = next(
            line for line in ran.comment.splitlines() if line.startswith(f"| `{each['name']}`")
        )
        figures = [100 * each[key] for key in ("score", "low", "high")]
        figures += [each["cost_per_1000"], each["latency_ms"], each["cases"]]
        for row in (in_terminal, in_markdown):
            shown = [float(number) for number in re.findall(r"[\d.]+", row.replace(",", ""))]
            assert shown == pytest.approx(figures, abs=0.5) and shown[3] == pytest.approx(
                figures[3], rel=0.05
            )


def test_a_candidate_without_its_key_is_not_called_and_not_ranked(repo, server):
    files = field(repo, server, FOUR, PRICES)
    files["models"]["big"]["api_key_env"] = "UNSET_KEY"
    repo.write({"evalsieve.yaml": files})
    ran = compare(repo, "big", "small")
    assert (ran.code, ran.result["best"]) == (0, "small") and "the best of those that ran" in ran.out
    assert "UNSET_KEY" in by_name(ran)["big"]["error"] and "could not run |" in ran.comment
    assert all(call.model != "big-v1" for call in server.calls)


def test_a_dry_run_makes_no_call(repo, server):
    field(repo, server, FOUR, PRICES)
    ran = compare(repo, "big", options=["--dry-run"])
    assert ran.code == 0 and not server.calls and ran.result["estimate"]["sweep_calls"] == 2 * CASES
    assert "It would race old and big." in ran.out


def test_a_slug_takes_its_address_and_its_key_from_one_entry(repo, server, monkeypatch):
    files, other = field(repo, server, {"old": FEW, "new": MOST}, PRICES), ModelServer()
    other.script = lambda call: "wrong"
    files["models"] = {
        "old": files["models"]["old"] | {"api_key_env": "FIRST_KEY"},
        "claude": {"provider": "anthropic", "model": "c", "base_url": other.url, "api_key_env": "SECOND_KEY"},
    }
    repo.write({"evalsieve.yaml": files})
    monkeypatch.setenv("FIRST_KEY", "first-0123456789")
    monkeypatch.setenv("SECOND_KEY", "second-0123456789")
    ran = compare(repo, "new-v1", "anthropic:d")
    other.stop()
    assert {call.headers["authorization"] for call in server.calls} == {"Bearer first-0123456789"}
    assert {(c.model, c.headers["x-api-key"]) for c in other.calls} == {("d", "second-0123456789")}
    assert not any("first-" in str(call.headers) for call in other.calls)
    assert by_name(ran)["new-v1"]["cost"] is None  # the old model's price is not its own
    assert yaml.safe_load(ran.result["edit"]["yaml"])["models"]["new-v1"]["api_key_env"] == "FIRST_KEY"


def test_prompts_and_models_make_a_grid_without_repeats(repo, server):
    field(repo, server, {"old": ALL, "big": ALL}, PRICES)
    repo.write({"better.md": "Think.", "copy.md": "Answer.", "broken.md": "{{ missing }}"})
    server.script = lambda call: "right" if (call.system, call.model) == ("Think.", "big-v1") else "wrong"
    ran = compare(
        repo, "big", options=[w for f in ("better", "copy", "broken") for w in ("--prompt", f"{f}.md")]
    )
    found = by_name(ran)
    assert len(found) == 8 and ran.result["best"] == "big + better.md"
    assert found["big + copy.md"]["same_as"] == "big + prompt.md"
    assert "missing" in found["old + broken.md"]["error"]
    assert yaml.safe_load(ran.result["edit"]["yaml"])["suites"]["bot"] == {
        "model": "big",
        "prompt": "better.md",
    }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "Name the candidates"),
        (["--model", "old"], "That is what bot has now"),
        (["--prompt", "none.md"], "there is no such file"),
        (["--env", "A=1"], "--env is for code"),
    ],
)
def test_bad_options_are_refused_before_any_call(repo, server, options, message):
    field(repo, server, FOUR)
    ran = compare(repo, options=options)
    assert ran.code == 2 and message in ran.err and message in ran.result["errors"][0] and not server.calls


def overflows(server, *pairs):
    """Each model rejects the case that it is paired with."""
    works, error = server.script, Raw(400, {"error": {"message": "The maximum context length is exceeded."}})
    server.script = lambda call: error if (call.model[:-3], int(call.user)) in pairs else works(call)


@pytest.mark.parametrize("overflowing", [["big"], ["big", "small"]])
def test_a_case_that_the_best_cannot_run_does_not_stop_the_gate(repo, server, overflowing):
    field(repo, server, {"big": MOST, "small": range(7, CASES)}, PRICES)
    overflows(server, *((name, 0) for name in overflowing))
    ran = compare(repo, "small")
    assert (ran.code, ran.result["best"], ran.result["cheapest_as_good"]) == (0, "big", "small"), ran.text
    assert "context length" in by_name(ran)["big"]["note"]


def test_the_best_is_not_as_good_if_it_crashes_on_a_case_that_the_current_one_runs(repo, server):
    files = field(repo, server, {"old": range(8, CASES), "small": ALL}, PRICES)
    overflows(server, ("small", 30))
    ran = compare(repo, "small")
    assert (ran.result["best"], ran.result["cheapest_as_good"]) == ("small", None), ran.text
    assert "c30" in by_name(ran)["small"]["gates"][0]["breaches"][0]
    files["suites"]["bot"]["model"] = "small"
    repo.write({"evalsieve.yaml": files})
    assert repo.check().code == 1


def test_a_critical_case_that_all_fail_is_no_loss(repo, server):
    marked = [case | {"critical": case["id"] == "c0"} for case in cases()]
    field(repo, server, {"old": FEW[1:], "small": MOST}, PRICES, marked)
    ran = compare(repo, "small")
    assert (ran.code, ran.result["cheapest_as_good"]) == (0, "small"), ran.text


def test_the_others_go_on_without_a_candidate_that_fails_during_the_gate(repo, server):
    field(repo, server, {"big": MOST, "small": range(7, CASES), "old": MOST}, PRICES)
    works = server.script

    def fails_once_the_race_is_over(call):
        """Only the gate draws one case again and again."""
        repeats = sum((each.model, each.user) == ("small-v1", "6") for each in server.calls)
        return busy() if call.model == "small-v1" and repeats > 3 else works(call)

    server.script = fails_once_the_race_is_over
    ran = compare(repo, "small", "old")
    assert (ran.code, ran.result["cheapest_as_good"]) == (0, "old"), ran.text
    assert by_name(ran)["small"]["status"] == "error" and "HTTP 503" in by_name(ran)["small"]["error"]


def test_two_small_steps_down_do_not_add_up_to_one_that_check_blocks(repo, server):
    """`big` is the best, as it is tied with `old` and more even. `small` is within the limit of `big` alone."""
    tagged = cases(100, lambda n: ["refunds"] * (n < 4))
    knows = {"old": range(3, 100), "big": range(95), "small": range(92)}
    field(repo, server, knows, PRICES, tagged)
    ran = compare(repo, "big", "small")
    assert (ran.result["best"], ran.result["cheapest_as_good"]) == ("big", "big"), ran.text


def test_a_critical_case_that_only_the_current_one_cannot_run_is_no_loss(repo, server):
    marked = [case | {"critical": case["id"] == "c10"} for case in cases()]
    field(repo, server, {"old": FEW, "small": set(MOST) - {10}}, PRICES, marked)
    overflows(server, ("old", 10))
    ran = compare(repo, "small")
    assert (ran.code, ran.result["cheapest_as_good"]) == (0, "small"), ran.text


def test_the_edit_for_a_slug_passes_check_from_the_store(repo, server):
    files = field(repo, server, {"old": FEW, "new": ALL}, gate={"max_latency_increase": None})
    del files["models"]["new"]
    repo.commit({"evalsieve.yaml": files})
    apply_edit(repo, compare(repo, "new-v1"))
    ran = repo.check()
    assert ran.code == 0 and ran.result["calls"]["reused"] >= 32
