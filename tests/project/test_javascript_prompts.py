"""A prompt that a JavaScript module exports."""

import shutil

import pytest

from tests.project.test_dotprompt import first_request
from tests.project.test_python_prompts import ASKED, SECRET
from tests.support.projects import case, project

pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="needs Node")


def files(server, value):
    cases = [case("a", vars={"plan": "pro"}, critical=True)]
    written = project(server, cases, suite={"prompt": "prompts.mjs:system"})
    return written | {"prompts.mjs": f"\nexport const system = {value};"}


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("`Help ${1 + 1}.`", [("system", "Help 2."), ASKED]),
        ("'On {{ plan }}'", [("system", "On pro"), ASKED]),
        ("({ plan, tone = 'kind' }) => `${plan} ${tone} {plan}`", [("system", "pro kind {plan}"), ASKED]),
        ("async (values) => values.plan + (values.tone ?? '')", [("system", "pro"), ASKED]),
        ("(plan, tone = ['a', 'b']) => plan + tone", [("system", "proa,b"), ASKED]),
        ("({ tone }) => tone ?? 'Never say undefined or NaN.'", [("system", "Never say undefined or NaN."), ASKED]),
        ("({ tone = 'kind' }) => tone.trim() + ', not undefined'", [("system", "kind, not undefined"), ASKED]),
        ("(plan, tone) => plan + (tone ?? '')", [("system", "pro"), ASKED]),
        ("(isAdmin) => (isAdmin ? 'All.' : 'Some.')", [("system", "Some."), ASKED]),
        ("(tone) => tone?.trim() ?? 'kind'", [("system", "kind"), ASKED]),
        ("(all) => JSON.stringify(all).slice(0, 1)", [("system", "{"), ASKED]),
        ("({ plan }) => ({ instructions: plan })", [("system", "pro"), ASKED]),
        ("userMessage => `Q: ${userMessage}`", [("user", "Q: Say a")]),
        ("question => `Q: ${question}`", [("user", "Q: Say a")]),
        ("(v) => [{ role: 'user', content: v.input.toUpperCase() }]", [("user", "SAY A")]),
        ("({ plan, input }) => ({ system: plan, prompt: `Q: ${input}` })", [("system", "pro"), ("user", "Q: Say a")]),
    ],
)  # fmt: skip
def test_what_is_sent(repo, server, value, expected):
    sent = first_request(repo, server, files(server, value))
    assert [(message["role"], message["content"]) for message in sent["messages"]] == expected


@pytest.mark.parametrize(
    ("value", "said"),
    [
        ("({ tone }) => `Be ${tone}`", "no value for `tone`"),
        ("({ user }) => user.name", "no value for `user`"),
        ("(tone) => `Be ${tone}`", "no value for `tone`"),
        ("(plan, tone) => plan + tone", "no value for `tone`"),
        ("(tone) => tone.trim()", "no value for `tone`"),
        ("({ tone, days }) => `${tone ?? 'undefined'} ${days * 2}`", "no value for `days`"),
        ("({ plan, tone }) => tone ?? plan.join()", "plan.join is not a function"),
        ("() => { throw new Error('No.') }", "prompts.mjs:2"),
        ("() => {}", "A prompt is text"),
        ("`Use ${process.env.ACME_API_KEY}`", "puts the secret ACME_API_KEY"),
    ],
)
def test_a_prompt_that_cannot_be_built_costs_nothing(repo, server, monkeypatch, value, said):
    monkeypatch.setenv("ACME_API_KEY", SECRET)
    repo.write(files(server, value))
    ran = repo.run()
    assert (ran.code, server.calls) == (2, []) and said in " ".join(ran.text.split())


def test_each_side_builds_its_own_and_an_equal_prompt_costs_nothing(repo, server):
    repo.commit(
        files(server, "(await import('./words.mjs')).WORD") | {"words.mjs": "export const WORD = '<a>';"}
    )
    repo.write({"words.mjs": "export const WORD = `<a>`;"})
    assert (repo.check().code, server.calls) == (0, [])
    repo.write({"words.mjs": "export const WORD = 'no';"})
    assert repo.check().code == 1
    assert {call.system for call in server.calls} == {"<a>", "no"}


@pytest.mark.parametrize("value", ["() => `<a> at ${new Date().toISOString()}`", "`<a> at ${Math.random()}`"])
def test_a_prompt_that_changes_by_itself_is_named_as_the_reason_for_calls(repo, server, value):
    repo.commit(files(server, value))
    repo.write({"README.md": "Hello."})
    ran = repo.check()
    said = " ".join(ran.text.split())
    assert ran.code == 0 and server.calls
    assert "code wrote “<a> at " in said and "the time or a random value" in said
