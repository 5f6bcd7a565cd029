"""Files as people save them give the same result; bad input is refused by name, before any call."""

import json

import pytest

from tests.support.projects import case, config, project

CSV = """\
id,input,mustMention,tags,critical,plan
café,"Où est le café, s’il vous plaît?",no,"a, b",yes,pro
007,Merci,off,,,free
"""
CASES = [
    {
        "id": "café",
        "input": "Où est le café, s’il vous plaît?",
        "mustMention": ["no"],
        "tags": ["a", "b"],
        "critical": True,
        "vars": {"plan": "pro"},
    },
    {"id": "007", "input": "Merci", "mustMention": ["off"], "vars": {"plan": "free"}},
]
YAML = """\
- &first
  id: café
  input: Où est le café, s’il vous plaît?
  mustMention: [no]
  tags: [a, b]
  critical: true
  vars: {plan: pro}
- {<<: *first, id: 007, input: Merci, description: http://a:1/b?c,
   mustMention: off, tags: [], critical: false, vars: {plan: free}}
"""
JSON = json.dumps(CASES, ensure_ascii=False)
LINES = "".join(json.dumps(c, ensure_ascii=False) + "\n\n" for c in CASES)


def separated(by):
    return CSV.replace(", ", "\0").replace(",", by).replace("\0", ", ")


SAVED = {
    "clean.json": JSON,
    "bom.json": JSON.encode("utf-8-sig"),
    "wide.JSON": JSON.encode("utf-16"),
    "bom.jsonl": LINES.replace("\n", "\r\n").encode("utf-8-sig"),
    "bom.yaml": YAML.encode("utf-8-sig"),
    "bom.csv": CSV.replace("\n", "\r\n").encode("utf-8-sig"),
    "windows.csv": separated(";").encode("cp1252"),
    "unicode.tsv": separated("\t").encode("utf-16"),
    "mac.csv": CSV.replace("\n", "\r"),
    "titled.csv": "sep=;\nSupport cases;;\n;;;\n" + separated(";").replace("\n", ";;\n\n;;;\n"),
    "header.csv": CSV.replace(
        "id,input,mustMention,tags,critical,plan", " ID , Input,Must Mention,TAGS,Critical, Plan"
    ),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_case_file_means_the_same_however_it_was_saved(repo, server, name):
    repo.write(
        {"evalsieve.yaml": config(server, {"cases": name}), name: SAVED[name], "prompt.md": "no {{ plan }}"}
    )
    ran = repo.run("--samples", 1)
    assert [
        (c["id"], c["input"], c.get("tags"), c.get("critical"), c["status"]) for c in ran.suite()["cases"]
    ] == [
        ("café", CASES[0]["input"], ["a", "b"], True, "passed"),
        ("007", "Merci", None, None, "failed"),
    ]
    assert sorted(call.system for call in server.calls) == ["no free", "no pro"]


@pytest.mark.parametrize(
    ("text", "page"),
    [
        ("Très bien", "cp1252"),
        ("mañana", "cp1252"),
        ("Proszę o zwrot", "cp1250"),
        ("Как вернуть", "cp1251"),
        ("x → y ✓", "utf-8"),
    ],
)
def test_a_short_text_is_read_in_its_own_code_page(repo, server, text, page):
    data = f"id,input,mustMention\n1,{text},ok\n".encode(page)
    repo.write({"evalsieve.yaml": config(server, {"cases": "c.csv"}), "c.csv": data, "prompt.md": "ok"})
    assert repo.run("--samples", 1).case("1")["input"] == text


def test_json_in_a_cell_loads_as_written(repo, server):
    suite = {"cases": "c.csv", "checks": [{"equals": "{{ expected }}"}]}
    repo.write(
        {
            "evalsieve.yaml": config(server, suite),
            "c.csv": 'id,input,expected\na1,x,{"size":"L"}\n',
            "prompt.md": '{"size":"L"}',
        }
    )
    assert repo.run().code == 0


BOMB = "- a: &a0 [x, x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"- a: &a{n + 1} [{f'*a{n}, ' * 10}]\n" for n in range(9)
)
A = case("a")

# The case file's name, its content, and what the message must say.
BAD_CASES = [
    ("c.json", "", ["c.json has no cases"]),
    ("c.json", [], ["c.json has no cases"]),
    ("c.yaml", "# nothing yet\n", ["c.yaml has no cases"]),
    ("c.csv", "id,input\n,,\n", ["c.csv has no cases"]),
    ("c.json", [A, A], ["case `a`", "also used in c.json"]),
    (
        "c.json",
        [{"id": "a", "input": "hi", "mustMentoin": ["bye"]}],
        ["c.json, line 3", "`mustMentoin`", "`mustMention`"],
    ),
    ("c.json", [{"id": "a", "input": "hi"}], ["case `a`", "no check"]),
    ("c.json", [{"id": "a", "input": "hi", "mustMention": [""]}], ["mustMention[0]", "empty"]),
    ("c.json", [{"id": "a", "input": "hi", "mustMention": [[]]}], ["mustMention[0]", "empty"]),
    ("c.json", [{"input": "hi", "critical": "very"}], ["case number 1", "critical"]),
    ("c.json", [{"id": "a", "mustMention": ["x"]}], ["case `a`", "`input`"]),
    ("c.json", [A | {"checks": [{"contain": "x"}]}], ["checks[0]", "`contains`"]),
    ("c.json", [A | {"checks": [{"contains": "x", "regex": "y"}]}], ["exactly one kind"]),
    ("c.json", [A | {"checks": [{"regex": "("}]}], ["case `a`", "regex"]),
    ("c.json", [A | {"checks": [{"json_schema": {"type": "objet"}}]}], ["case `a`", "JSON Schema"]),
    (
        "c.json",
        [A | {"checks": [{"json_schema": {"$ref": "http://127.0.0.1:9/s"}}]}],
        ["case `a`", "JSON Schema"],
    ),
    ("c.json", [A | {"checks": [{"contains": "{{ city }}"}]}], ["case `a`", "'city' is undefined"]),
    ("c.json", [A | {"checks": [{"judge": "Kind"}]}], ["`judge` needs a model"]),
    ("c.json", [A | {"input": [{"role": "user", "content": ["hi"]}]}], ["case `a`", "message 1"]),
    ("c.json", '[{"id": "a", "input": "x",\n}]', ["c.json, line", "not valid JSON"]),
    ("c.json", '[{"id": "a", "input": "x", "mustMention": ["y"], "mustMention": []}]', ["appears twice"]),
    ("c.json", '[{"id": "a", "input": "\\ud83d", "mustMention": ["y"]}]', ["c.json", "surrogate"]),
    ("c.json", "[" * 5000 + "]" * 5000, ["nested more than"]),
    ("c.json", {"cases": [A]}, ["list of cases"]),
    ("c.jsonl", json.dumps(A) + "\n{oops\n", ["c.jsonl, line 2"]),
    ("c.yaml", "- id: a\n  input: x\n  mustMention: [1.10]\n", ["line 1", "quotes"]),
    ("c.yaml", "- id: a\n  input: x: y\n", ["c.yaml, line 2", "not valid YAML"]),
    ("c.yaml", BOMB, ["aliases"]),
    ("c.yaml", "[" * 5000, ["nested more than"]),
    ("c.csv", 'id,expected\na2,{"size":"L","qty":2}\n', ["c.csv, line 2", "double quotes"]),
    ("c.csv", 'id,input,mustMention\na,"open,x\nb,y,z\n', ["c.csv, line 2", "do not pair up"]),
    ("c.csv", "id,input,mustMentoin\na,b,c\n", ["`mustMentoin`", "`mustMention`"]),
    ("c.csv", "id,input,Input\na,b,c\n", ["appears twice"]),
    ("c.csv", "name,input\na,b\n", ["c.csv, line 2", "`judge: chat`"]),
    ("c.xlsx", b"PK\x03\x04\x00\xff\xfe", ["c.xlsx", ".csv"]),
]


def refused(ran, server, said):
    assert (ran.code, ran.result["verdict"], server.calls) == (2, "error", []), ran.text
    assert all(words in ran.err for words in said), ran.err
    assert len(ran.text.splitlines()) == 1


@pytest.mark.parametrize(("name", "content", "said"), BAD_CASES, ids=[row[2][-1] for row in BAD_CASES])
def test_a_bad_case_file_is_refused(repo, server, name, content, said):
    repo.write({"evalsieve.yaml": config(server, {"cases": name}), name: content, "prompt.md": "Hi"})
    refused(repo.run(), server, said)


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"gate": {"max_dorp": 0}}, ["evalsieve.yaml, at gate", "Did you mean `max_drop`"]),
        ({"gate": {"min_pass_rate": "90%"}}, ["gate.min_pass_rate", "90% is 0.9"]),
        ({"gate": {"min_pass_rate": 90}}, ["gate.min_pass_rate", "90% is 0.9"]),
        ({"gate": {"min_pass_rate": 0}}, ["gate.min_pass_rate", "> 0"]),
        ({"gate": {"max_drop": None}}, ["gate.max_drop", "blank"]),
        ({"gate": {"metrics": {"tone": {"max_drop": 0}}}}, ["metric: tone"]),
        ({"suite": {"slices": {"x": {"max_drop": "3%"}}}}, ["suites.bot.slices.x.max_drop"]),
        ({"suite": {"slices": {"refund": {"max_drop": 0}}}}, ["no case has the tag `refund`"]),
        ({"suite": {"model": "chta"}}, ["suites.bot.model", "`chat`"]),
        ({"suite": {"prompt": "gone.md"}}, ["suites.bot.prompt", "gone.md"]),
        ({"suite": {"cases": "evals/*.json"}}, ["suites.bot.cases", "matches no file"]),
        ({"suite": {"uses": ["tools/**"]}}, ["suites.bot.uses", "matches no file"]),
        ({"suite": {"holdout": "cases.json"}}, ["held-out"]),
        ({"suite": {"python": "app:run"}}, ["suites.bot", "exactly one"]),
        ({"model": {"provider": "open-ai"}}, ["models.chat.provider", "`openai`"]),
        ({"model": {"api_key_env": "NOT_SET"}}, ["NOT_SET is not set"]),
        ({"model": {"route": ["x"]}}, ["models.chat", "`route`"]),
    ],
)
def test_a_bad_config_is_refused(repo, server, keys, said):
    repo.write(project(server, [A], **keys))
    refused(repo.run(), server, said)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("Hi\n{% include 'gone.md' %}", ["prompt.md, line 2", "gone.md"]),
        ("Hi\n\n{{ plan }}", ["prompt.md, line 3", "'plan' is undefined", "case `a`"]),
        ("{% include 'part.md' %}", ["part.md, line 2", "template: false"]),
        ("{% include 'prompt.md' %}", ["include itself"]),
        ("{{ input.__class__.__mro__ }}", ["prompt.md", "unsafe"]),
    ],
)
def test_a_bad_prompt_is_refused(repo, server, text, said):
    repo.write(project(server, [A]) | {"prompt.md": text, "part.md": 'Reply\n{{ "a": 1 }}'})
    refused(repo.run(), server, said)


@pytest.mark.parametrize(
    "arguments",
    [
        ("--threshold", "90%"),
        ("--threshold", "0"),
        ("--threshold", ""),
        ("--threshold", "nan"),
        ("--samples", "4"),
        ("bto",),
    ],
)
def test_a_bad_argument_is_refused(repo, server, arguments):
    repo.write(project(server, [A]))
    refused(repo.run(*arguments), server, arguments[:1])


def test_a_cap_that_is_no_number_is_refused(repo, server):
    repo.write(project(server, [A]))
    ran = repo.cli("run", "--max-spend", "nan")
    assert (ran.code, server.calls) == (2, []) and "not a number" in ran.err


def test_check_needs_a_repository_and_a_base(repo, server, tmp_path):
    repo.commit(project(server, [A]))
    refused(repo.check("--base", "mian"), server, ["'mian'"])
    repo.write({f"../plain/{name}": content for name, content in project(server, [A]).items()})
    refused(repo.check(cwd=tmp_path / "plain"), server, ["not in a git repository"])


def test_one_suites_missing_key_stops_the_others_before_they_spend(repo, server):
    keyed = {"keyed": {"provider": "openai", "base_url": server.url, "model": "k", "api_key_env": "NOT_SET"}}
    suites = {"other": {"prompt": "prompt.md", "model": "keyed", "cases": "cases.json"}}
    repo.commit(project(server, [A], models=keyed, suites=suites))
    repo.write({"prompt.md": "New <a>"})
    ran = repo.check()
    assert (ran.code, server.calls, "NOT_SET is not set" in ran.text) == (2, [], True)


def test_the_schema_accepts_what_the_loader_does(repo, server):
    import jsonschema_rs

    validator = jsonschema_rs.validator_for(json.loads(repo.cli("schema").out))
    assert validator.is_valid(config(server, {"checks": [{"not": {"max_chars": 5}}]}))
    assert not validator.is_valid(config(server, gate={"max_dorp": 0}))


def test_a_missing_config_is_still_reported_for_its_project(repo):
    head = repo.commit({"apps/shop/README.md": "No config"})
    result = repo.check("--config", "apps/shop").result
    assert (result["verdict"], result["project"], result["head"]) == (
        "error",
        "apps/shop/evalsieve.yaml",
        head,
    )


@pytest.mark.parametrize(("command", "name"), [("run", "cases.json"), ("calibrate", "evalsieve.yaml")])
def test_a_report_never_overwrites_an_input(repo, server, command, name):
    repo.commit(project(server, [A]))
    assert (repo.cli(command, "--json", name).code, repo.git("status", "--porcelain")) == (2, "")


def test_another_commands_json_is_not_a_passing_result(repo):
    repo.write({"found.json": {"format": 1, "verdict": "pass", "judges": []}})
    assert repo.cli("report", "found.json").code == 2
