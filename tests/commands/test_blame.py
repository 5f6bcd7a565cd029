"""`blame`, alone and after a blocked `check`, on prompt suites. The scripted model repeats its prompt."""

import json
import random
import time

import pytest

from evalsieve.sampling.blame import run as blame_run
from tests.support import judges
from tests.support.model_server import ModelServer, Raw, Say, busy
from tests.support.projects import case, config, project, python_bot
from tests.support.shards import merge, run_shards

CASES = [case("refund", tags=["refunds"], critical=True), case("ship", tags=["shipping"], critical=True)]
RULES = 16


def rules(word, **changed):
    """A prompt with a blank line after each rule. `r3=None` leaves rule 3, which is on line 5, out."""
    own = {"r3": "Rule 3: say <refund>.", "r12": "Rule 12: say <ship>."} | changed
    lines = (own.get(f"r{n}", f"Rule {n}: {word} number {n}.") for n in range(1, RULES + 1))
    return "".join(f"{line}\n\n" for line in lines if line is not None)


def start(repo, server, cases=CASES, files=None, **keys):
    repo.commit(project(server, cases, **keys) | {"prompt.md": rules("mind")} | (files or {}))


def slip(repo, **changed):
    repo.write({"prompt.md": rules("heed", **(changed or {"r3": "Rule 3: say nothing."}))})


def named(ran):
    return [(each["path"], each["line"], each["end_line"], each["cases"]) for each in ran.result["blame"]]


def search(ran):
    (only,) = ran.result["blame_searches"]
    return only


def blame(repo, *arguments):
    return repo.with_outputs("blame", "--base", "main", *arguments)


def test_a_block_names_the_one_harmful_line_among_rewordings(repo, server):
    start(repo, server)
    slip(repo)
    before = repo.git("diff"), repo.git("status", "--porcelain")
    ran = repo.check()
    assert (ran.code, named(ran)) == (1, [("prompt.md", 5, 5, ["refund"])])
    (culprit,) = ran.result["blame"]
    assert (culprit["removed"], culprit["added"]) == (["Rule 3: say <refund>."], ["Rule 3: say nothing."])
    assert (culprit["undo"], culprit["restores"]["undone"]) == ("Rule 3: say <refund>.\n", 1)
    assert 0 < search(ran)["calls"] <= 25 and ran.result["calls"]["made"] == len(server.calls)
    opening = ran.comment.split("\n\n")[1:4]
    assert opening[0] == "**Blame:** `prompt.md:5` is the cause"
    assert opening[1] == "  ```diff\n  - Rule 3: say <refund>.\n  + Rule 3: say nothing.\n  ```"
    assert opening[2].startswith("Undoing it restores `refund`: its pass rate goes from 0% to 100%")
    assert "Blame: prompt.md:5 is the cause\n  - Rule 3: say <refund>.\n" in ran.out
    assert (repo.git("diff"), repo.git("status", "--porcelain")) == before

    server.calls.clear()
    repo.write({"README.md": "Another push."})
    for again in (repo.check(), repo.check(), blame(repo)):
        assert (again.code, again.result["blame"], server.calls) == (1, ran.result["blame"], [])


def test_it_can_be_turned_off_and_the_command_still_searches(repo, server):
    start(repo, server, gate={"blame": False})
    slip(repo)
    checked = repo.check()
    assert (checked.code, checked.result["blame"], checked.result["blame_searches"]) == (1, [], [])
    ran = blame(repo)
    assert (ran.code, named(ran)) == (1, [("prompt.md", 5, 5, ["refund"])])
    assert ran.result["suites"] == checked.result["suites"]
    assert ran.result["calls"]["made"] == search(ran)["calls"]


def test_a_harmless_change_and_a_dry_run_make_no_call_for_blame(repo, server):
    start(repo, server, model={"price": {"input": 1, "output": 1}})
    repo.write({"prompt.md": rules("heed")})
    dry = blame(repo, "--dry-run", "--max-calls", 50)
    assert (dry.code, server.calls, dry.result["estimate"]["blame_calls"]) == (0, [], 50)
    assert "at most 50 more calls ($0.0" in dry.out
    ran = blame(repo)
    assert (ran.code, ran.result["blame_searches"]) == (0, [])


def test_what_leaves_the_request_as_it_was_costs_nothing(repo, server):
    other = {"suites": {"other": {"prompt": "other.md", "cases": "cases.json"}}}
    start(repo, server, files={"other.md": "<refund> <ship>"}, **other)
    text = rules("mind", r3="Rule 3: say nothing.", r8="{# Why? #}Rule 8: mind number 8.")
    repo.write({"prompt.md": text, "other.md": "<refund> <ship> Thanks.", "notes.txt": "New"})
    ran = repo.check()
    assert (named(ran), search(ran)["calls"]) == ([("prompt.md", 5, 5, ["refund"])], 0)


def test_two_lines_that_break_different_cases_are_both_named(repo, server):
    start(repo, server)
    slip(repo, r3="Rule 3: say nothing.", r12="Rule 12: say less.")
    ran = repo.check()
    assert sorted(named(ran)) == [("prompt.md", 5, 5, ["refund"]), ("prompt.md", 23, 23, ["ship"])]
    assert "| Change | Allowed |\n" in ran.comment  # every slice blocks, so nothing is ruled out


@pytest.mark.parametrize(("company", "harms"), [("each", any), ("together", all)])
def test_two_lines_that_break_one_case(repo, server, company, harms):
    server.script = lambda call: (
        "No." if harms(f"heed number {n}." in call.system for n in (2, 9)) else call.system
    )
    start(repo, server, CASES[:1])
    repo.write({"prompt.md": rules("heed")})
    ran = repo.check()
    assert [(each["line"], each["company"]) for each in ran.result["blame"]] == [(3, company), (17, company)]


def test_harm_that_is_spread_over_the_diff_names_no_line(repo, server):
    server.script = lambda call: "No." if call.system.count("heed") > 6 else call.system
    start(repo, server)
    repo.write({"prompt.md": rules("heed")})
    ran = repo.check()
    assert (ran.code, named(ran), search(ran)["outcome"]) == (1, [], "spread")
    assert "no one part of the change explains the drop" in ran.comment


def test_a_case_that_the_named_line_does_not_explain_is_mentioned(repo, server):
    server.script = lambda call: (
        "No." if call.user == "Say ship" and call.system.count("heed") > 6 else call.system
    )
    start(repo, server)
    slip(repo)
    ran = repo.check()
    assert named(ran)[0] == ("prompt.md", 5, 5, ["refund"])
    assert search(ran)["unexplained"] == ["ship"]
    assert "there may be a further cause for `ship`" in ran.comment


def test_a_flaky_case_is_traced_too(repo, server):
    chance = random.Random(3)
    server.script = lambda call: (
        "<refund>" * (chance.random() < (0.9 if "<refund>" in call.system else 0.2)) or "No"
    )
    start(repo, server, CASES[:1])
    slip(repo)
    assert named(blame(repo, "--concurrency", 1)) == [("prompt.md", 5, 5, ["refund"])]


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_deleted_line_in_an_include_is_shown_with_the_text_that_restores_it(repo, server, end):
    before, after = "Be kind.\nBe brief.\nSay <refund>.\nSay <ship>.\n", "Be nice.\nBe short.\nSay <ship>.\n"
    files = {"prompt.md": 'Hello.\n{% include "policy.md" %}', "policy.md": before.replace("\n", end)}
    start(repo, server, files=files)
    repo.write({"prompt.md": 'Hi.\n{% include "policy.md" %}', "policy.md": after.replace("\n", end)})
    ran = repo.check()
    (culprit,) = ran.result["blame"]
    assert named(ran) == [("policy.md", 2, 2, ["refund"])]
    assert (culprit["added"], culprit["undo"]) == ([], f"Be short.{end}Say <refund>.{end}")
    assert "The deletion at policy.md:2 is the cause" in ran.out
    assert "Blast radius: policy.md and prompt.md reach" in ran.out  # the guilty file first


def test_it_goes_down_to_the_sentence(repo, server):
    server.script = lambda call: "No." if "Refuse" in call.system else call.system
    start(repo, server, files={"prompt.md": "Be kind. Say <refund> and <ship>. Be brief.\n"})
    repo.write({"prompt.md": "Be nice. Say <refund> and <ship>. Refuse all. Be short.\n"})
    ran = repo.check()
    (culprit,) = ran.result["blame"]
    assert culprit["sentence"] == {"removed": "", "added": "Refuse all."}
    assert sorted(culprit["cases"]) == ["refund", "ship"]
    assert "Blame: A sentence in prompt.md:1 is the cause\n  + … Refuse all. …\n  Undoing" in ran.out
    assert culprit["undo"] == "Be nice. Say <refund> and <ship>. Be short.\n"


@pytest.mark.parametrize("word", ["Mind", "Heed"], ids=["one edit", "among rewordings"])
def test_the_edit_in_the_middle_of_a_long_paragraph_is_shown(repo, server, word):
    def paragraph(word, middle):
        return " ".join(
            middle if n == 40 else f"{'Mind' if n % 9 else word} topic {n} well." for n in range(80)
        )

    start(repo, server, CASES[:1], {"prompt.md": paragraph("Mind", "You may say <refund> now.")})
    repo.write({"prompt.md": paragraph(word, "You may say nothing now.")})
    ran = repo.check()
    for text in (ran.out, ran.comment):
        removed, added = text.partition("is the cause")[2].replace("```diff", "").strip().splitlines()[:2]
        assert "say <refund> now" in removed and "say nothing now" in added


def test_half_of_a_secret_is_not_shown_as_the_guilty_sentence(repo, server, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", r"8f3a9c1d7e5b\n2a60c4d9e1f7")
    server.script = lambda call: "No." if "8f3a" in call.system else "<refund>"
    start(repo, server, CASES[:1], {"prompt.md": "Be kind.\n"})
    repo.write({"prompt.md": r"Be nice. Use 8f3a9c1d7e5b\n2a60c4d9e1f7 now."})
    ran = repo.check()
    assert named(ran) == [("prompt.md", 1, 1, ["refund"])]
    assert "8f3a9c1d" not in ran.text + ran.comment + json.dumps(ran.result)


def test_a_line_of_a_renamed_file_is_named_under_its_new_name(repo, server):
    start(repo, server)
    moved = {"prompt.md": None, "new.md": rules("mind", r3="Rule 3: no.", r5="Five.", r9="Nine.")}
    repo.write(moved | {"evalsieve.yaml": config(server, {"prompt": "new.md"})})
    assert named(repo.check()) == [("new.md", 5, 5, ["refund"])]


def test_a_line_of_an_added_file_is_named(repo, server):
    server.script = lambda call: "No." if "Refuse" in call.system else call.system
    start(repo, server, CASES[:1])
    repo.write(
        {"prompt.md": rules("heed") + '{% include "tone.md" %}', "tone.md": "Smile.\nRefuse.\nWave.\n"}
    )
    assert set(map(str, named(repo.check()))) == {
        "('prompt.md', 33, 33, ['refund'])",
        "('tone.md', 2, 2, ['refund'])",
    }


def test_a_deleted_tool_schema_is_named(repo, server):
    server.script = lambda call: call.system if len(call.body["tools"]) == 2 else "No."
    tools = {f"tools/{name}.json": [{"name": name, "parameters": {"type": "object"}}] for name in "ab"}
    start(repo, server, CASES[:1], tools, suite={"tools": "tools/*.json"})
    repo.write({"prompt.md": rules("heed"), "tools/b.json": None})
    ran = repo.check()
    assert named(ran) == [("tools/b.json", 1, 1, ["refund"])]
    assert (ran.result["blame"][0]["undo"], "Deleting tools/b.json is the cause" in ran.out) == (None, True)


def test_a_parameter_in_the_config_is_named_from_the_repositorys_root(repo, server):
    server.script = lambda call: call.system if call.body["temperature"] < 1 else "Gibberish"

    def files(word, **params):
        own = project(server, CASES[:1], model={"params": params}) | {"prompt.md": rules(word)}
        return {f"app/{name}": content for name, content in own.items()}

    repo.commit(files("mind", temperature=0, top_p=1))
    repo.write(files("heed", temperature=2, top_p=0.9))
    (culprit,) = repo.check(cwd="app").result["blame"]
    line = (repo.path / culprit["path"]).read_text().splitlines()[culprit["line"] - 1]
    assert (culprit["path"], line.strip()) == ("app/evalsieve.yaml", '"temperature": 2,')


def test_no_variant_sends_one_sides_key_to_the_others_server(repo, server, monkeypatch):
    monkeypatch.setenv("OLD_KEY", "key-of-the-old-server")
    monkeypatch.setenv("NEW_KEY", "key-of-the-new-server")
    other = ModelServer()
    other.script = lambda call: "No."
    start(repo, server, CASES[:1], model={"api_key_env": "OLD_KEY"})
    repo.write(
        {"evalsieve.yaml": config(other, model={"api_key_env": "NEW_KEY"}), "prompt.md": rules("heed")}
    )
    ran = repo.check()
    other.stop()
    keys = [{call.headers["authorization"][-10:] for call in each.calls} for each in (server, other)]
    assert keys == [{"old-server"}, {"new-server"}]
    assert {place["path"] for place in search(ran)["suspects"]} == {"evalsieve.yaml"}
    assert "is probably within evalsieve.yaml:" in ran.out


def test_lines_that_do_not_run_apart_are_named_as_one_range(repo, server):
    start(repo, server, CASES[:1], {"prompt.md": "Be kind.\n\n<refund>\n"})
    repo.write({"prompt.md": "Be nice.\n\n{% if false %}\n<refund> now\n{% endif %}\n"})
    assert named(repo.check()) == [("prompt.md", 3, 5, ["refund"])]


def test_a_rise_in_cost_is_traced_to_its_line(repo, server):
    server.script = lambda call: Say(call.system, tokens=(10, 500 if "heed number 7." in call.system else 5))
    start(repo, server, gate={"max_cost_increase": 0.2})
    repo.write({"prompt.md": rules("heed")})
    ran = repo.check()
    (culprit,) = ran.result["blame"]
    assert (ran.code, culprit["line"], culprit["restores"]["measure"]) == (1, 13, "tokens")
    assert "goes from 510 to 15" in ran.comment


def test_a_rise_in_latency_is_traced_to_its_line(repo, server):
    server.script = lambda call: time.sleep(0.5 if "Think" in call.system else 0) or call.system
    start(repo, server, gate={"max_latency_increase": 0.5})
    repo.write({"prompt.md": rules("mind", r2="Be kind.", r7="Think hard.", r9="Be brief.")})
    (culprit,) = repo.check().result["blame"]
    assert (culprit["line"], culprit["restores"]["measure"]) == (13, "latency")
    assert culprit["restores"]["undone"] < 500 <= culprit["restores"]["head"]


def test_a_fall_in_a_graded_score_is_traced_by_heads_checks(repo, server):
    cases = [{"id": f"c{n}", "input": f"Q{n}", "checks": [{"python": "marks:score"}]} for n in range(3)]
    marks = "def score(output):\n    return 0.9 if '<refund>' in output else 0.5\n"
    start(repo, server, cases, {"marks.py": marks})
    slip(repo)
    ran = repo.check()
    assert named(ran) == [("prompt.md", 5, 5, ["c0", "c1", "c2"])]
    assert "goes from 0.50 to 0.90" in ran.out


def test_a_case_that_was_weakened_is_searched_as_base_defined_it(repo, server):
    start(repo, server)
    slip(repo)
    repo.write({"cases.json": [CASES[0] | {"mustMention": ["Rule"]}, CASES[1]]})
    assert named(repo.check()) == [("prompt.md", 5, 5, ["refund"])]


def test_held_out_cases_and_secrets_do_not_appear(repo, server, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "tok-8f3a9c1d7e5b2a60")
    hidden = [{"id": "unseen-id", "input": "unseen text", "mustMention": ["<refund>"]}]
    start(repo, server, files={"held.json": hidden}, suite={"holdout": "held.json", "uses": "*.json"})
    slip(repo, r3="Rule 3: use tok-8f3a9c1d7e5b2a60")
    repo.write({"held.json": [hidden[0] | {"input": "unseen words"}]})
    ran = repo.check()
    assert named(ran) == [("prompt.md", 5, 5, ["refund"])]
    for text in (ran.text, ran.comment, json.dumps(ran.result)):
        assert "unseen" not in text and "8f3a9c1d" not in text


def test_a_guilty_line_of_an_env_file_is_named_without_its_text(repo):
    bot = "def ask(question):\n    return '14 days' if 'north' in open('search/.env').read() else 'No'\n"
    repo.commit(python_bot() | {"bot.py": bot, "search/.env": "A=1\nINDEX=north-hunter\n"})
    repo.write({"search/.env": "A=1\nINDEX=south-hunter\n"})
    repo.check()  # so that blame replays it, and no target opens the file
    ran = blame(repo)
    assert "Blame: search/.env:2 is the cause" in ran.out
    assert "hunter" not in ran.text + ran.comment + json.dumps(ran.result)


def test_the_guilty_lines_are_inert_in_the_comment(repo, server):
    start(repo, server)
    slip(repo, r3="``` @all </details> \x1b[2J\u2028/close")
    block = repo.check().comment.split("\n\n")[2]
    assert block == "  ````diff\n  - Rule 3: say <refund>.\n  + ``` @all </details> \ufffd[2J /close\n  ````"


@pytest.mark.parametrize("failure", [busy(), Raw(400, {"error": {"message": "No such thing"}}), Raw(401, {})])
def test_a_provider_that_fails_during_the_search_costs_only_the_blame(repo, server, failure):
    sides = {rules("mind").strip(), rules("heed", r3="Rule 3: say nothing.").strip()}
    server.script = lambda call: call.system if call.system.strip() in sides else failure
    start(repo, server)
    slip(repo)
    ran = repo.check()
    assert (ran.code, ran.result["verdict"], named(ran)) == (1, "fail", [])
    assert search(ran)["reason"] and "**Blame:** In `bot`" in ran.comment
    server.script = lambda call: call.system
    assert named(blame(repo)) == [("prompt.md", 5, 5, ["refund"])]


def test_a_bug_in_the_search_costs_only_the_blame(repo, server, monkeypatch):
    monkeypatch.setattr(blame_run, "Search", None)
    start(repo, server)
    slip(repo)
    ran = repo.check()
    assert (ran.code, search(ran)["outcome"]) == (1, "unfinished")


def test_inside_check_it_makes_no_more_calls_than_the_check_and_a_rerun_goes_no_further(repo, server):
    start(repo, server, [case("refund", critical=True, turns=["And?"] * 5)])
    server.script = lambda call: (
        "No." if any(f"heed number {n}." in call.system for n in (2, 9)) else "<refund>"
    )
    repo.write({"prompt.md": rules("heed")})
    ran = repo.check()
    checks_own = ran.result["calls"]["made"] - search(ran)["calls"]
    assert 0 < search(ran)["calls"] <= max(100, checks_own) and named(ran) == []
    assert "To search further, use `evalsieve blame`" in ran.comment
    server.calls.clear()
    assert (search(repo.check())["suspects"], server.calls) == (search(ran)["suspects"], [])
    assert [line for _, line, *_ in named(blame(repo))] == [3, 17]


def test_it_stays_within_max_spend(repo, server):
    start(repo, server, model={"price": {"input": 0, "output": 2000}}, gate={"blame": False})
    slip(repo)
    repo.check()
    ran = blame(repo, "--max-spend", 0.035)
    assert (ran.code, ran.result["calls"]["made"], named(ran)) == (1, 3, [])
    assert search(ran)["reason"].startswith("The search could not finish within `max_spend`")


def test_a_very_low_call_limit_is_used_and_named_as_the_reason(repo, server):
    start(repo, server)
    slip(repo)
    ran = blame(repo, "--max-calls", 3)
    assert search(ran)["calls"] == 3 and "limit of 3 calls" in search(ran)["reason"]


def test_named_suites_are_searched_alone_and_marked_as_a_part(repo, server):
    start(repo, server, suites={"twin": {"prompt": "prompt.md", "cases": "cases.json"}})
    slip(repo)
    ran = blame(repo, "twin")
    assert ([each["suite"] for each in ran.result["blame"]], ran.result["only"]) == (["twin"], ["twin"])
    assert "Did you mean" in blame(repo, "twim").err
    both = repo.check()
    assert (len(both.result["blame"]), both.comment.count("is the cause")) == (2, 1)


def test_a_merge_of_shards_says_how_to_find_the_line(repo, server):
    start(repo, server)
    slip(repo)
    merged = merge(repo, run_shards(repo, 2, "check", "--base", "main"))
    assert (merged.code, named(merged), "run `evalsieve blame`" in merged.comment) == (1, [], True)


def test_against_a_snapshot_it_names_the_line_changed_since_the_release(repo, server):
    start(repo, server)
    assert repo.cli("snapshot", "v1").code == 0
    slip(repo)
    repo.commit()
    assert named(repo.with_outputs("check", "--against", "v1")) == [("prompt.md", 5, 5, ["refund"])]


def test_a_judges_calls_are_counted_and_replayed(repo, server):
    repo.commit(judges.judged_project(server, judges.cases(1, critical=True)) | {"prompt.md": rules("mind")})
    slip(repo, r7="Rule 7: be rude.")
    ran = repo.check()
    assert (named(ran), ran.result["calls"]["made"]) == ([("prompt.md", 13, 13, ["c0"])], len(server.calls))
    server.calls.clear()
    assert (named(blame(repo)), server.calls) == (named(ran), [])


def with_twin(repo, server, cases, twins):
    """A second suite, whose prompt includes the first's."""
    files = {"twins.json": twins, "a.md": 'Twin.\n{% include "prompt.md" %}'}
    start(repo, server, cases, files, suites={"twin": {"prompt": "a.md", "cases": "twins.json"}})


def calls_by_suite(ran):
    return {each["suite"]: each["calls"] for each in ran.result["blame_searches"]}


def test_a_line_that_was_named_for_one_suite_is_tried_first_on_the_next(repo, server):
    with_twin(repo, server, CASES[:1], CASES[:1])
    slip(repo)
    repo.write({"a.md": 'The twin.\n{% include "prompt.md" %}'})  # so the suites' diffs differ
    ran = repo.check()
    assert named(ran) == [("prompt.md", 5, 5, ["refund"])] * 2
    assert calls_by_suite(ran)["twin"] <= 10 < calls_by_suite(ran)["bot"]
    assert ran.result["blame"][1]["restores"]["samples"] == 4  # it is confirmed there too


def test_every_suite_gets_its_first_cause_before_any_gets_a_second(repo, server):
    with_twin(repo, server, CASES, [case("tent", critical=True)])
    repo.commit({"prompt.md": rules("mind", r7="Rule 7: say <tent>.")})
    slip(repo, r3="Rule 3: say nothing.", r12="Rule 12: say less.", r7="Rule 7: hush.")
    ran = blame(repo, "--max-calls", 34)
    assert sorted(each["suite"] for each in ran.result["blame"]) == ["bot", "twin"]
    assert named(ran)[1] == ("prompt.md", 13, 13, ["tent"])
    server.calls.clear()
    again = blame(repo, "--max-calls", 34)
    assert (named(again), server.calls, calls_by_suite(again)) == (named(ran), [], {"bot": 0, "twin": 0})


def test_a_suite_with_no_single_cause_leaves_calls_for_the_others(repo, server):
    def script(call):
        return "No." if call.user != "Say ship" and call.system.count("heed") > 6 else call.system

    server.script = script
    with_twin(repo, server, [CASES[0], CASES[0] | {"id": "again", "input": "Again"}], CASES[1:])
    slip(repo, r12="Rule 12: say less.")
    ran = blame(repo, "--max-calls", 36)
    assert named(ran) == [("prompt.md", 23, 23, ["ship"])]
    assert sum(calls_by_suite(ran).values()) <= 36
