"""`init` writes an adapter for a route or an agent, and gives it a suite only if nothing is known to stop it."""

import shutil

import pytest

from tests.onboarding.test_init_code import LLM, targets
from tests.onboarding.test_init_prompts import init

ROUTE = """{imports}
import {{ SYSTEM }} from "../../../prompt.mjs";
export async function POST(request) {{
  {reads}
  const body = JSON.stringify({{ model: "m", messages: [{{ role: "system", content: SYSTEM }}, ...{messages}] }});
  const reply = await fetch(`${{process.env.OPENAI_BASE_URL}}/chat/completions`, {{ method: "POST", body }});
  const text = (await reply.json()).choices[0].message.content;
  return {returns};
}}
"""
PATH = "app/api/chat/route.mjs"
PROMPT = 'export const SYSTEM = "Refunds are given for 14 days.";'


def route(
    imports="",
    reads="const { messages } = await request.json();",
    messages="messages",
    returns="new Response(text)",
):
    source = ROUTE.format(imports=imports, reads=reads, messages=messages, returns=returns)
    return {PATH: source, "prompt.mjs": PROMPT}


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
@pytest.mark.parametrize(
    "files",
    [
        route(),
        route(
            messages="messages.map(({ role, parts }) => ({ role, content: parts[0].text })) /* UIMessage */"
        ),
        route(
            reads="const sent = await request.json(), tone = sent.tone ?? 'dry';",
            messages="[{ role: 'user', content: sent.question }]",
            returns="Response.json({ tone, answer: text })",
        ),
        route(returns="new Response(`f:{}\\n0:${JSON.stringify(text)}\\n`) /* toDataStreamResponse */"),
    ],
)
def test_a_routes_adapter_runs_and_an_edit_to_its_prompt_is_blocked(repo, server, monkeypatch, files):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    assert targets(init(repo, files)[0]) == ["evals/chat_target.mjs:run"]
    cases = [{"id": "a", "input": "How long?", "checks": [{"equals": "Refunds are given for 14 days."}]}]
    repo.commit({"evals/chat.yaml": cases})
    repo.write({"prompt.mjs": PROMPT.replace("14", "30")})
    ran = repo.check()
    assert ran.code == 1, ran.text
    assert {call.user for call in server.calls} == {"How long?"}


@pytest.mark.parametrize(
    ("files", "advice", "has_adapter"),
    [
        (
            route(imports="import 'next-auth';"),
            f"user (next-auth). To gate its model and tools too, move the call at {PATH}:6",
            False,
        ),
        (
            route(reads="const { messages } = schema.parse(await request.json());"),
            "no adapter could be",
            False,
        ),
        (
            route(imports="import 'pg';"),
            "give it a database (pg) that evals may write to, and give a suite",
            True,
        ),
        (
            route(reads="const { messages, id, n = 1 } = await request.json();"),
            "give `id` a value in it, and",
            True,
        ),
    ],
)
def test_a_route_that_cannot_run_yet_leaves_its_prompt_gated(repo, files, advice, has_adapter):
    project, said = init(repo, files)
    assert targets(project) == ["prompt.mjs:SYSTEM"]
    assert advice in said
    assert (repo.path / "evals/chat_target.mjs").exists() == has_adapter


API = """
from fastapi import APIRouter
from {package}llm import complete
from {package}shapes import Ask
router = APIRouter()
@router.post("/ask")
def ask(body: Ask):
    return {{"sources": [], "answer": complete(body.query)}}
"""
SHAPES = (
    "class Base(BaseModel):\n  query: str = Field(..., min_length=1)\nclass Ask(Base):\n  k: int = Field(4)"
)


@pytest.mark.parametrize(
    ("folder", "package", "adapter", "module"),
    [
        ("", "", "evals/ask_target.py", "main"),
        ("app/", "app.", "evals/ask_target.py", "app.main"),
        ("backend/", "", "backend/ask_target.py", "main"),
        ("backend/app/", ".", "backend/ask_target.py", "app.main"),
    ],
)
def test_a_fastapi_route_is_asked_through_its_application(repo, folder, package, adapter, module):
    main = f"from {package}routes import router\napi = FastAPI()"
    files = {"llm.py": LLM, "shapes.py": SHAPES, "routes.py": API.format(package=package), "main.py": main}
    project, said = init(repo, {folder + path: text for path, text in files.items()})
    assert targets(project) == [f"{adapter}:run"] and "OPENAI_API_KEY" in said
    compile(source := (repo.path / adapter).read_text(), adapter, "exec")
    for part in (
        f"from {module} import api",
        '{"query": question}',
        'url_path_for("ask")',
        'json()["answer"]',
    ):
        assert part in source


@pytest.mark.parametrize(
    ("state", "target"), [("MessagesState", "evals/graph_target.py:run"), ("dict", "prompts/assistant.md")]
)
def test_a_graph_is_a_target_if_it_takes_messages(repo, state, target):
    graph = "from langgraph.graph import StateGraph\ndef step(state): return model.invoke(state)\n"
    graph += f"steps = StateGraph({state})\n"
    assert targets(init(repo, {"agent.py": graph + "steps.add_node(step)\ngraph = steps.compile()"})[0]) == [
        target
    ]


@pytest.mark.parametrize("field", ["messages", "topic"])
def test_the_state_of_a_graph_decides_and_not_the_messages_that_its_nodes_send(repo, field):
    graph = (
        "from langgraph.graph import StateGraph\nfrom state import State\n"
        "def step(state):\n    messages: list = [state]\n    return model.invoke(messages)\n"
        "steps = StateGraph(State)\nsteps.add_node(step)\ngraph = steps.compile()"
    )
    config, said = init(repo, {"agent.py": graph, "state.py": f"class State(TypedDict):\n    {field}: list"})
    assert (targets(config) == ["evals/graph_target.py:run"]) == (field == "messages")
    assert ("def run(question): return graph.invoke(" in said) == (field == "topic")


def test_a_call_that_nothing_leads_to_is_named(repo):
    said = init(repo, {"ui.py": "def draw(page, state):\n    page.show(client.responses.create(state))"})[1]
    assert "move the call at ui.py:2 into `def answer(question: str) -> str`" in said


def test_doctor_misses_node(repo, monkeypatch, tmp_path):
    init(repo, route())
    (tmp_path / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "Suite `chat` runs JavaScript, and there is no `node`" in repo.cli("doctor").out
