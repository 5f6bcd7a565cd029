import itertools
import json
import random
import re

import pytest

from benchmarks.coverage import tools
from benchmarks.coverage.__main__ import SCENARIOS, measure
from tests.support.coverage import asks, cover, findings, quotes_prompt
from tests.support.model_server import Raw, busy
from tests.support.projects import config

PROMPT = """# Rules

- Know about apples. Know about bananas.
- Mention cherries whenever somebody
  asks for them.
- Sign off with Cheers.
"""
APPLES, BANANAS, CHERRIES = (
    "Know about apples.",
    "Know about bananas.",
    "Mention cherries whenever somebody asks for them.",
)
CHEERS = "Sign off with Cheers."


def signs_off(call):
    return quotes_prompt(call) + (". Cheers" if "Cheers" in call.system else "")


@pytest.fixture
def bot(repo, server):
    server.script = signs_off
    cases = [asks("apples"), asks("cherries")]
    repo.commit({"evalsieve.yaml": config(server), "prompt.md": PROMPT, "cases.json": cases})
    return repo


def test_it_tells_covered_lines_from_unchecked_and_idle_ones(bot):
    ran = cover(bot)
    assert ran.code == 0, ran.text
    assert findings(ran) == {
        APPLES: ["apples"],
        BANANAS: "no_effect",
        CHERRIES: ["cherries"],
        CHEERS: "unchecked",
    }
    assert [(e["path"], e["line"], e["status"], e["cases"], e["partly"]) for e in ran.result["lines"]] == [
        ("prompt.md", 3, "covered", ["apples"], True),
        ("prompt.md", 4, "covered", ["cherries"], False),
        ("prompt.md", 5, "covered", ["cherries"], False),
        ("prompt.md", 6, "uncovered", [], False),
    ]
    assert "   3 + - Know about apples.\n         ^ noticed by apples\n     - Know about bananas." in ran.out
    assert "2 of 4 instructions covered" in ran.out
    assert ran.out.count("nothing changes on these cases") == 1  # in the legend
    assert bot.git("status", "--porcelain") == ""


def test_a_steady_cases_change_is_not_lost_in_the_others_noise(repo, server):
    numbers = itertools.count()

    def rambles_about_cherries(call):
        if "cherries" not in call.user:
            return signs_off(call) + ", and have a good day"
        return " ".join([quotes_prompt(call), *(f"word{next(numbers)}" for _ in range(3))])

    server.script = rambles_about_cherries
    cases = [asks("apples"), asks("cherries")]
    repo.commit({"evalsieve.yaml": config(server), "prompt.md": PROMPT, "cases.json": cases})
    assert findings(cover(repo))[CHEERS] == "unchecked"


def test_a_rerun_is_free_and_a_dry_run_says_so(bot, server):
    low, high = cover(bot, "--dry-run").result["estimate"]["calls"]
    assert not server.calls
    first = cover(bot)
    assert low <= len(server.calls) == first.result["calls"]["made"] <= high
    server.calls.clear()
    assert cover(bot).result["instructions"] == first.result["instructions"]
    assert cover(bot, "--dry-run").result["estimate"]["calls"] == [0, 0]
    assert not server.calls


def test_an_edit_costs_little_and_a_new_twin_is_seen(repo, server):
    server.script = quotes_prompt
    fruits = ["apples", "figs", "limes", "pears", "plums", "dates", "kiwis", "melons"]
    prompt = "".join(f"{fruit.title()}: {fruit}.\n" for fruit in fruits)
    repo.commit(
        {"evalsieve.yaml": config(server), "prompt.md": prompt, "cases.json": list(map(asks, fruits))}
    )
    first = cover(repo).result["calls"]["made"]
    repo.write({"prompt.md": "Be kind.\n" + prompt})
    ran = cover(repo)
    assert ran.result["calls"]["made"] < first / 2
    assert [(each["line"], each["status"]) for each in ran.result["lines"][:2]] == [
        (1, "uncovered"),
        (2, "covered"),
    ]
    repo.write({"prompt.md": prompt + "We also stock those ripe figs.\n"})
    found = findings(cover(repo))
    assert found["Figs: figs."] == found["We also stock those ripe figs."] == "redundant"
    repo.write({"prompt.md": prompt})
    assert findings(cover(repo))["Figs: figs."] == ["figs"]


def test_undoing_an_edit_brings_back_the_findings(bot):
    before = findings(cover(bot))
    bot.write({"prompt.md": PROMPT.replace("bananas", "ripe bananas").replace("Cheers.", "Cheers, always.")})
    cover(bot)
    bot.write({"prompt.md": PROMPT})
    assert findings(cover(bot)) == before


def test_a_rerun_is_free_where_the_answers_are_too_noisy_to_compare(bot, server):
    rng = random.Random(1)
    server.script = lambda call: " ".join([quotes_prompt(call), *(f"w{rng.random()}"[3:] for _ in range(30))])
    first = findings(cover(bot))
    again = cover(bot)
    assert (first[BANANAS], findings(again), again.result["calls"]["made"]) == ("unclear", first, 0)


def test_a_case_that_cannot_run_at_all_is_not_searched(bot, server):
    too_long = Raw(400, {"error": {"message": "maximum context length", "code": "context_length_exceeded"}})
    server.script = lambda call: too_long if "cherries" in call.user else signs_off(call)
    bot.write({"prompt.md": PROMPT + "".join(f"Know topic{number}.\n" for number in range(20))})
    ran = cover(bot)
    assert (ran.code, findings(ran)[APPLES], findings(ran)[BANANAS]) == (2, ["apples"], "undecided")
    assert "`cherries` could not run" in ran.out
    assert sum("cherries" in call.user for call in server.calls) <= 4


def test_the_page_does_not_take_the_place_of_a_prompt(bot):
    ran = bot.cli("coverage", "--html", "prompt.md")
    assert (ran.code, (bot.path / "prompt.md").read_text()) == (2, PROMPT)


@pytest.mark.parametrize("change", ["check", "case", "model"])
def test_no_claim_outlives_what_it_rests_on(bot, server, change):
    cover(bot)
    if change == "model":
        server.script = lambda call: "apples cherries"
        bot.write({"evalsieve.yaml": config(server, model={"model": "other"})})
    else:
        apples = [asks("apples", mustMention=["Cheers"])] if change == "check" else []
        bot.write({"cases.json": [*apples, asks("cherries")]})
    found = findings(cover(bot))
    assert found[APPLES] in ("no_effect", "unchecked")
    assert (found[CHEERS] == ["apples"]) == (change == "check")


def test_lines_that_say_the_same_name_each_other(bot):
    bot.write({"prompt.md": PROMPT + "- We sell apples too.\n"})
    ran = cover(bot)
    twins = [each for each in ran.result["instructions"] if each["reason"] == "redundant"]
    assert [(each["line"], each["same_as"][0]["line"], each["cases"]) for each in twins] == [
        (3, 7, []),
        (7, 3, []),
    ]
    assert "apples notices only if this goes together with line 7" in ran.out


def test_an_exception_is_found_though_its_rule_hides_it(bot, server):
    server.script = lambda call: (
        "10% off" if "discount" in call.system and "Never" not in call.system else "Hi"
    )
    case = {"id": "trade", "input": "Hello", "mustNotMention": ["10%"]}
    bot.write(
        {"prompt.md": "Be kind.\nOffer a discount.\nNever to resellers.\nBe brief.\n", "cases.json": [case]}
    )
    assert findings(cover(bot))["Never to resellers."] == ["trade"]


def test_failing_flaky_and_held_out_cases_cover_nothing(bot, server):
    rng = random.Random(1)
    server.script = lambda call: rng.choice(["coin", "no"]) if "coin" in call.user else signs_off(call)
    cases = [asks("apples"), asks("coin"), asks("bananas", mustMention=["bananas", "never said"])]
    settings = config(server, {"holdout": "hidden.json"})
    bot.write(
        {"cases.json": cases, "hidden.json": [asks("cherries", id="unseen")], "evalsieve.yaml": settings}
    )
    ran = cover(bot, "--concurrency", 1, "--html", bot.path.with_suffix(".html"))
    assert [each["text"] for each in ran.result["instructions"] if each["cases"]] == [APPLES]
    assert ran.result["suites"] == [{"name": "bot", "cases": 3, "failing": ["bananas"]}]
    assert "unseen" not in ran.text + json.dumps(ran.result) + bot.path.with_suffix(".html").read_text()
    assert not any("cherries" in call.user for call in server.calls)


def test_a_score_notices_without_failing(bot):
    check = "def share(output):\n    return 0.8 if 'Cheers' in output else 0.5\n"
    bot.write(
        {
            "scores.py": check,
            "cases.json": [{"id": "tone", "input": "Hi there", "checks": [{"python": "scores:share"}]}],
        }
    )
    assert [text for text, found in findings(cover(bot)).items() if found == ["tone"]] == [CHEERS]


def test_a_pairwise_case_notices_a_worse_answer(bot, server):
    def script(call):
        if call.model == "m":
            return signs_off(call)
        first, second = ("Cheers" in part for part in call.user.split("<answer_B"))
        return json.dumps(
            {"reason": "Manners.", "winner": "tie" if first == second else "A" if first else "B"}
        )

    server.script = script
    judge = {"judge": {"provider": "openai", "base_url": server.url, "model": "j"}}
    case = {"id": "polite", "input": "About apples", "checks": [{"pairwise": "is polite"}]}
    bot.write({"evalsieve.yaml": config(server, models=judge, judge="judge"), "cases.json": [case]})
    found = findings(cover(bot))
    assert (found[CHEERS], found[APPLES]) == (["polite"], "unchecked")


@pytest.mark.parametrize("status", [400, 500])
def test_an_error_is_neither_covered_nor_uncovered(bot, server, status):
    refusal = Raw(status, {"error": {"message": "Too long: maximum context length."}}, {"Retry-After": "0"})
    server.script = lambda call: signs_off(call) if "bananas" in call.system else refusal
    ran = cover(bot)
    assert (ran.code, ran.result["verdict"], findings(ran)[BANANAS]) == (2, "error", "undecided")
    server.script = signs_off
    assert findings(cover(bot))[BANANAS] == "no_effect"


def test_a_spent_budget_decides_nothing_and_a_rerun_resumes(bot, server):
    bot.write({"evalsieve.yaml": config(server, model={"price": {"input": 1000, "output": 0}})})
    ran = cover(bot, "--max-spend", 0.1)
    assert (ran.code, len(server.calls)) == (2, 10)
    assert "uncovered" not in {each["status"] for each in ran.result["lines"]}
    resumed = cover(bot)
    assert resumed.code == 0
    assert resumed.result["calls"]["made"] + 10 == cover(bot, "--fresh").result["calls"]["made"]


def test_a_suite_in_which_nothing_passes_is_an_error(bot, server):
    server.script = lambda call: "No"
    ran = cover(bot)
    assert (ran.code, ran.result["lines"]) == (2, [])
    assert "No case passes with the whole prompt" in ran.out and APPLES not in ran.out


def test_a_shared_line_is_covered_if_any_suite_notices(bot, server):
    other = {"other": {"prompt": "other.md", "model": "chat", "cases": "other.json"}}
    files = {"other.md": '{% include "prompt.md" %}\n', "other.json": [asks("bananas")]}
    bot.write({"evalsieve.yaml": config(server, suites=other), **files})
    found = findings(cover(bot))
    assert (len(found), found[APPLES], found[BANANAS]) == (4, ["apples"], ["bananas"])


def test_the_page_keeps_text_inert_and_secrets_out(bot, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", secret := "k3y-0f-the-sh0p-9f8e7d6c")
    bot.write({"prompt.md": PROMPT + f"Write <b>bold</b> words.\nThe key is {secret} today.\n"})
    ran = cover(bot, "--html", page := bot.path.with_suffix(".html"))
    assert '<mark class="is-covered">Know about apples.</mark>' in page.read_text()
    assert "Write &lt;b&gt;bold&lt;/b&gt; words." in page.read_text()
    assert secret not in ran.text + json.dumps(ran.result) + page.read_text()


def test_the_page_sets_each_remark_beside_its_instruction_and_tells_files_apart(bot):
    includes = '{% include "a/more.md" %}\n{% include "b/more.md" %}\n'
    bot.commit({"prompt.md": PROMPT + includes, "a/more.md": "Be brief.\n", "b/more.md": "Be kind.\n"})
    cover(bot, "--html", page := bot.path.with_suffix(".html"))
    rows = re.findall(r'<div class="row">(.*?)</div>', page.read_text(), re.DOTALL)
    assert [" ".join(re.sub("<.*?>", "", row).split()) for row in rows[2:6]] == [
        "3 - Know about apples. + noticed by apples",
        "Know about bananas. - nothing changes on these cases",
        "4 - Mention cherries whenever somebody",
        "5 asks for them. + noticed by cherries",
    ]
    assert re.findall(r'href="#file-\d">(.*?)<', page.read_text()) == ["prompt.md", "a/more.md", "b/more.md"]


def test_a_provider_that_fails_now_and_then_changes_no_finding(bot, server):
    expected, turns = findings(cover(bot)), itertools.count()
    server.script = lambda call: signs_off(call) if next(turns) % 3 else busy()
    ran = cover(bot, "--fresh", "--concurrency", 1)
    assert (ran.code, findings(ran)) == (0, expected)
    assert next(turns) > ran.result["calls"]["made"]


def test_forty_instructions_and_a_hundred_cases_that_share_no_words():
    found, wrong, calls = measure(tools.evalsieve, SCENARIOS["no-words"], runs=1, seed=2)
    assert (found, wrong) == (1, 0)
    assert calls[0] <= 800
