"""Wherever a prompt is written, its lines are found, and every variant renders."""

import json
import shutil

import pytest

from tests.support.coverage import asks, cover, findings, quotes_prompt
from tests.support.projects import config

TOOL = {"name": "find", "description": "Finds apples.", "parameters": {"type": "object", "properties": {}}}
TOOL["parameters"]["properties"]["q"] = {"type": "string", "description": "Be brief."}
APP = """import json, os, pathlib, urllib.request
{prompt}
def ask(question):
    messages = [dict(role="system", content=system()), dict(role="user", content=question)]
    body = json.dumps(dict(model="m", messages=messages)).encode()
    with urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body) as reply:
        return json.load(reply)["choices"][0]["message"]["content"]
"""
READS = "def system():\n    return pathlib.Path('rules.md').read_text().format(shop='Acme')"
HOLDS = "SYSTEM = 'Finds apples. Be brief.'\ndef system():\n    return SYSTEM"
# Only the request shows that these strings are prompts.
UNNAMED = (
    "A = 'Finds apples.'\nB = 'Be brief.'\nC = 'Never sent.'\ndef system():\n    return ' '.join([A, B])"
)
DESCRIBES = """def find(q):
    '''Finds apples.

    Args:
        q (str): Be brief.
    '''
def system():
    '''Nothing to see.'''
    return '# Shop'
summary, _, q = find.__doc__.partition('Args:')
TOOL = dict(name='find', description=summary, parameters=dict(q=dict(description=q.partition(':')[2])))"""
WITH_TOOL = APP.replace("messages=messages", "messages=messages, tools=[TOOL]")
# The suite, its files, and the file and line of the instruction that the case needs.
KINDS = {
    "include": (
        {"prompt": "p.md"},
        {
            "p.md": '<rules>\n{% include "i.md" %}\n</rules>\nBe brief.\n',
            "i.md": "Facts:\n1. Finds apples.\n",
        },
        ("i.md", 2),
    ),
    "windows": ({"prompt": "p.md"}, {"p.md": "Be brief.\r\nFinds apples.\r\n".encode("utf-16")}, ("p.md", 2)),
    "messages": (
        {"prompt": "p.yaml"},
        {
            "p.yaml": "- role: system\n  content: |\n    Be brief.\n    Finds apples.\n"
            "- {role: user, content: '{{ input }}'}\n"
        },
        ("p.yaml", 4),
    ),
    "prompty": (
        {"prompt": "p.prompty"},
        {"p.prompty": "---\nname: Shop\n---\nsystem:\nBe brief.\nFinds apples.\n\nuser:\n{{ input }}\n"},
        ("p.prompty", 6),
    ),
    "dotprompt": (
        {"prompt": "p.prompt"},
        {
            "p.prompt": '---\nname: s\n---\n{{role "system"}}\nBe brief.\nFinds apples.\n{{role "user"}}\n{{input}}\n'
        },
        ("p.prompt", 6),
    ),
    "tool": ({"prompt": "p.md", "tools": "t.json"}, {"p.md": "# Shop\n", "t.json": TOOL}, ("t.json", 3)),
    "python constant": (
        {"prompt": "p.py:SYSTEM"},
        {"p.py": 'OTHER = "Not a prompt."\nSYSTEM = (\n    "Be brief.\\n"\n    "Finds apples."\n)\n'},
        ("p.py", 4),
    ),
    "python function": (
        {"prompt": "p.py:build"},
        {
            "p.py": 'def build():\n    """Builds it."""\n    d = {"k": "#"}\n'
            '    return f"""{d["k"]} Shop\nBe brief.\nFinds apples."""\n'
        },
        None,
    ),
    "javascript": (
        {"prompt": "p.mjs:system"},
        {"p.mjs": 'const end = "`";\nexport const system = "Be brief. " +\n  `Finds apples.\n${end}`;\n'},
        ("p.mjs", 3),
    ),
    "file that code reads": (
        {"python": "app:ask"},
        {"app.py": APP.format(prompt=READS), "rules.md": "Shop: {shop}\nBe brief.\nFinds apples.\n"},
        ("rules.md", 3),
    ),
    "constant of a target": ({"python": "app:ask"}, {"app.py": APP.format(prompt=HOLDS)}, ("app.py", 2)),
    "string that is sent": ({"python": "app:ask"}, {"app.py": APP.format(prompt=UNNAMED)}, ("app.py", 2)),
}


@pytest.mark.parametrize("kind", KINDS)
def test_the_needed_line_is_found(repo, server, kind):
    if kind == "javascript" and not shutil.which("node"):
        pytest.skip("needs Node")
    suite, files, place = KINDS[kind]
    settings, server.script = config(server, suite), quotes_prompt
    if "python" in suite:
        settings["suites"]["bot"] = {**suite, "cases": "cases.json", "env": {"OPENAI_BASE_URL": server.url}}
    repo.commit({"evalsieve.yaml": settings, "cases.json": [asks("apples")], **files})
    ran = cover(repo)
    assert ran.code == 0, ran.text
    found = {text: each for text, each in findings(ran).items() if text != "{…} Shop"}
    assert found == {"Finds apples.": ["apples"], "Be brief.": "no_effect"}
    assert [(e["path"], e["line"]) for e in ran.result["lines"] if e["cases"]] == [place or ("p.py", 6)]
    assert all(message["content"].strip() for call in server.calls for message in call.body["messages"])
    assert cover(repo).result["calls"]["made"] == 0


def test_an_example_goes_whole_and_a_branch_that_no_case_takes_is_named(repo, server):
    server.script = quotes_prompt
    messages = [
        {"role": "system", "content": "Be brief. {% if vip %}Offer champagne.{% endif %}"},
        {"role": "user", "content": "What do you sell?"},
        {"role": "assistant", "content": "Fine apples."},
    ]
    cases = [asks("apples", vars={"vip": False})]
    repo.commit(
        {"evalsieve.yaml": config(server, {"prompt": "p.json"}), "p.json": messages, "cases.json": cases}
    )
    assert findings(cover(repo)) == {
        "Be brief.": "no_effect",
        "Offer champagne.": "unsent",
        "What do you sell? → Fine apples.": ["apples"],
    }
    assert all(
        ("sell" in json.dumps(call.body)) == ("Fine" in json.dumps(call.body)) for call in server.calls
    )


def test_code_has_its_tools_descriptions_and_the_prompts_that_no_case_reaches(repo, server):
    server.script = quotes_prompt
    unused = "def refund_instructions():\n    print('Building it now.')\n    return 'Refund gladly.'\n"
    suite = {"python": "app:ask", "cases": "cases.json", "env": {"OPENAI_BASE_URL": server.url}}
    code = WITH_TOOL.format(prompt=DESCRIBES) + unused
    repo.commit(
        {"evalsieve.yaml": {"suites": {"bot": suite}}, "cases.json": [asks("apples")], "app.py": code}
    )
    found = findings(cover(repo))
    assert (found.pop("Finds apples."), found.pop("Refund gladly.")) == (["apples"], "no_effect")
    assert [text.endswith("Be brief.") for text in found] == [True]


def test_a_service_has_no_lines_to_remove(repo, server):
    suites = {"bot": {"http": server.url, "cases": "cases.json"}}
    repo.commit({"evalsieve.yaml": {"suites": suites}, "cases.json": [asks("apples")]})
    ran = cover(repo, "bot")
    assert (ran.code, server.calls) == (2, [])
    assert "Its target is a service" in ran.text
