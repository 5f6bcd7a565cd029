"""`check` lists the instructions that a change adds and that no case is seen to test."""

import pytest

from tests.commands.coverage.test_prompt_kinds import KINDS
from tests.support.coverage import asks, quotes_prompt
from tests.support.projects import config

PROMPT = """# Rules

- We sell apples all year.
- Be brief and stay polite.
- Sign off with Cheers.
"""
FIGS, RIVALS = "Ripe figs arrive on Mondays.", "Never name a rival shop."


def settings(server, suite=None, **top):
    return config(server, suite, gate={"max_latency_increase": None}, **top)


@pytest.fixture
def bot(repo, server):
    server.script = quotes_prompt
    repo.commit({"evalsieve.yaml": settings(server), "prompt.md": PROMPT, "cases.json": [asks("apples")]})
    return repo


def untested(ran):
    assert ("Untested" in ran.comment) == ("Untested" in ran.out) == bool(ran.result["untested"])
    assert not any("not looked for" in note for note in ran.result["notes"])
    return [each["text"] for each in ran.result["untested"]]


def test_a_new_line_is_listed_at_no_call_and_blocks_nothing(bot, server):
    bot.write({"prompt.md": f"{PROMPT}- {RIVALS}\n"})
    ran = bot.check("--html", page := bot.path.with_suffix(".html"))
    assert ran.code == 0
    assert ran.result["untested"] == [
        {"path": "prompt.md", "line": 6, "end_line": 6, "text": RIVALS, "suite": "bot"}
    ]
    assert f"1 instruction that no case is seen to test: `prompt.md:6` “{RIVALS}”" in ran.comment
    assert RIVALS in " ".join(ran.out.split()) and "no case is seen to test" in page.read_text()
    assert "`evalsieve cases generate bot --line prompt.md:6 --out new-cases.yaml`" in ran.comment
    assert len(server.calls) == 2  # the case, on base and on head


@pytest.mark.parametrize(
    "prompt",
    [
        PROMPT.replace("Be brief and stay polite.", "Be short, and stay polite."),
        PROMPT.replace("Be brief and stay polite.", "Keep replies courteous, using few words."),
        PROMPT.replace("Be brief and stay polite.", "Be brief.\n- Stay polite."),
        PROMPT.replace("polite.\n- Sign", "polite, and sign"),
        PROMPT.replace("- Be brief and stay polite.\n", "") + "- Please be brief, and stay polite.\n",
        PROMPT.replace("- ", "1. ").replace(" all year", "\n   all year").replace("Rules", "House rules"),
        PROMPT.replace("- Sign off with Cheers.\n", ""),
    ],
    ids=["reworded", "in other words", "split", "joined", "moved and reworded", "reformatted", "deleted"],
)
def test_a_rewording_is_no_addition(bot, prompt):
    bot.write({"prompt.md": prompt})
    assert untested(bot.check()) == []


def test_the_command_for_a_long_path_is_whole(bot, server):
    path = "services/customer support/prompts/the-system-prompt-of-the-shop.md"
    bot.commit({"evalsieve.yaml": settings(server, {"prompt": path}), path: PROMPT})
    bot.write({path: f"{PROMPT}- {RIVALS}\n- {FIGS}\n"})
    assert f"--line '{path}:6,7' --out new-cases.yaml`" in bot.check().comment


def test_a_new_line_is_told_from_the_rewording_beside_it(bot):
    bot.write({"prompt.md": PROMPT.replace("Be brief and", f"{RIVALS} Be short and")})
    assert untested(bot.check()) == [RIVALS]


@pytest.mark.parametrize("move", ["include", "copy"])
def test_lines_that_move_to_another_file_are_not_new(bot, server, move):
    if move == "include":
        bot.write({"prompt.md": '{% include "new.md" %}\n'})
    else:
        bot.write({"evalsieve.yaml": settings(server, {"prompt": "new.md"})})
    bot.write({"new.md": f"{PROMPT}- {RIVALS}\n"})
    assert untested(bot.check()) == [RIVALS]


def test_a_case_that_needs_a_line_vouches_for_that_one_only(bot):
    bot.write({"prompt.md": f"{PROMPT}- {FIGS}\n- {RIVALS}\n", "cases.json": [asks("apples"), asks("figs")]})
    assert untested(bot.check()) == [RIVALS]


def test_a_case_that_shares_no_words_with_its_line_still_counts(bot, server):
    server.script = lambda call: "Yes" if RIVALS in call.system else "Perhaps"
    case = {"id": "loyal", "input": "Hello", "mustMention": ["Yes"]}
    bot.write({"prompt.md": f"{PROMPT}- {RIVALS}\n", "cases.json": [case]})
    assert untested(bot.check()) == []


def test_a_case_that_passes_without_the_line_does_not_test_it(bot):
    bot.write({"prompt.md": f"{PROMPT}- Wash apples before packing.\n"})
    assert untested(bot.check()) == ["Wash apples before packing."]


def test_a_higher_score_counts(bot, server):
    server.script = lambda call: call.system
    check = "def share(output):\n    return 0.9 if 'figs' in output else 0.5\n"
    case = {"id": "range", "input": "Hello", "checks": [{"python": "scores:share"}]}
    bot.commit({"scores.py": check, "cases.json": [case]})
    bot.write({"prompt.md": f"{PROMPT}- {FIGS}\n"})
    assert untested(bot.check()) == []


def test_a_line_that_breaks_a_case_is_left_to_blame(bot, server):
    server.script = lambda call: "No" if RIVALS in call.system else "apples"
    bot.write({"prompt.md": f"{PROMPT}- {RIVALS}\n"})
    ran = bot.check()
    assert (ran.code, untested(ran)) == (1, [])


def test_a_branch_that_no_case_takes_is_listed(bot):
    bot.commit({"cases.json": [asks("apples", vars={"vip": False})]})
    bot.write({"prompt.md": PROMPT.rstrip() + "{% if vip %} Offer champagne.{% endif %}\n"})
    assert untested(bot.check()) == ["Offer champagne."]


@pytest.mark.parametrize("is_new", [False, True])
def test_a_shared_line_needs_only_one_suite(bot, server, is_new):
    other = {"other": {"prompt": "prompt.md", "model": "chat", "cases": "other.json", "min_pass_rate": 0.5}}
    files = {"evalsieve.yaml": settings(server, suites=other), "other.json": [asks("apples"), asks("figs")]}
    (bot.write if is_new else bot.commit)(files)
    bot.write({"prompt.md": f"{PROMPT}- {FIGS}\n"})
    ran = bot.check()
    assert (ran.code, untested(ran)) == (0, [])


@pytest.mark.parametrize(
    "kind", ["include", "messages", "tool", "python constant", "file that code reads", "string that is sent"]
)
def test_every_kind_of_prompt_is_read(repo, server, kind):
    suite, files, (path, _) = KINDS[kind]
    project, server.script = settings(server, suite), quotes_prompt
    if "python" in suite:
        project["suites"]["bot"] = {**suite, "cases": "cases.json", "env": {"OPENAI_BASE_URL": server.url}}
    repo.commit({"evalsieve.yaml": project, "cases.json": [asks("apples")], **files})
    repo.write({path: (repo.path / path).read_text().replace("Finds apples.", f"Finds apples. {RIVALS}")})
    ran = repo.check()
    assert (untested(ran), ran.result["untested"][0]["path"]) == ([RIVALS], path)


@pytest.mark.parametrize("arguments", [["--case", "apples"], ["--dry-run"], ["--tier", "fast"]])
def test_a_run_that_leaves_cases_out_claims_nothing(bot, arguments):
    bot.write({"prompt.md": f"{PROMPT}- {RIVALS}\n"})
    assert bot.check(*arguments).result["untested"] == []


def test_its_text_is_inert_and_holds_no_secret(bot, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", secret := "k3y-0f-the-sh0p-9f8e7d6c")
    bot.write({"prompt.md": f"{PROMPT}- Ask @alice for <b>help</b>.\n- The key is {secret} today.\n"})
    ran = bot.check()
    assert "“Ask `@alice` for `<b>help</b>`.”" in ran.comment
    assert secret not in ran.text + ran.comment + str(ran.result)
