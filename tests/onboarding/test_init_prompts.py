"""`init` finds prompts in other tools' formats and in Python, and the model that the repository uses."""

import pytest

from evalsieve.project.project import open_project
from tests.onboarding.test_init import SOURCE
from tests.project.test_prompt_formats import GITHUB

MODULE = """
PROMPT_PATH = "not a prompt but a path to one.txt"
RULES = "Never promise a refund that the policy does not allow."
SUPPORT_PROMPT = "You help a customer on the {plan} plan."
TRIAGE_PROMPT = f"Sort the ticket into one queue. {RULES}"
TASK_PROMPTS = {"ocr": "Write out the text on this {page}.", "short": "Go."}
ONE_PROMPT = {"role": "system", "content": "This is one message, not several prompts."}
def summary_prompt(ticket: str, words=50):
    return f"Summarise this ticket in {words} words: {ticket}"
def prompt_for(order):
    return f"Tell the customer where this order is: {order.id}"
"""
PROMPTS = {
    "app/chat.prompty": "---\nsample: {name: Ann, query: Where is it}\n---\nsystem:\n{{name}}\nuser:\n{{query}}",
    "app/open.prompty": "---\ninputs: [{name: question}]\n---\nsystem:\n{{ user.name }}\nuser:\n{{question}}",
    "prompts/menu.prompt": "---\ninput:\n  schema: {theme: string, 'size?': integer, dishes(array): string}\n"
    "  default: {theme: pirate}\n---\n{{>tone}} {{theme}} {{size}} {{#each dishes}}{{this}}{{/each}}",
    "prompts/_tone.prompt": "Be kind.",
    "prompts/agent.prompt": "---\ntools: [find]\n---\nHi",
    ".github/prompts/label.prompt.yml": GITHUB.replace("{{ other }}", ""),
    "app/prompts.py": MODULE,
    "tests/test_prompts.py": MODULE,
}
TEXT = {"prompts/system.md": "Help."}


def init(repo, files, *arguments):
    repo.commit(files)
    ran = repo.cli("init", *SOURCE, *arguments)
    assert ran.code == 0, ran.text
    return open_project(repo.path), " ".join(ran.text.split())


def test_every_format_gets_a_suite_that_runs(repo, server):
    project, said = init(repo, PROMPTS, "--base-url", server.url, "--model", "m")
    assert {suite.config.prompt: suite.cases[0].vars for suite in project.suites.values()} == {
        "app/chat.prompty": {"name": "Ann", "query": "Where is it"},
        "app/open.prompty": {"user": {"name": "example"}},
        "prompts/menu.prompt": {"theme": "pirate", "dishes": []},
        ".github/prompts/label.prompt.yml": {"plan": "example", "input": "Hi"},
        "app/prompts.py:SUPPORT_PROMPT": {"plan": "example"},
        "app/prompts.py:TRIAGE_PROMPT": {},
        "app/prompts.py:TASK_PROMPTS.ocr": {"page": "example"},
        "app/prompts.py:summary_prompt": {"ticket": "example"},
    }
    assert "names the tool `find`" in said
    server.script = lambda _: "Gladly."
    ran = repo.run("--samples", 1)
    assert ran.code == 0, ran.text


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {"a.py": "import openai\ncreate(model='gpt-x', model_name='text-embedding-3')"},
            ("openai", "gpt-x"),
        ),
        ({"a.py": "import anthropic", "settings.py": "MODEL: str = 'claude-x'"}, ("anthropic", "claude-x")),
        (
            {"a.py": "from openai import AzureOpenAI", "requirements.txt": "openai"}
            | {".env.example": "AZURE_OPENAI_DEPLOYMENT=shop-chat\nAZURE_OPENAI_API_KEY="},
            ("azure", "shop-chat"),
        ),
        ({"a.ts": "import {} from '@google/genai'\nrun({model: 'gemini-x'})"}, ("gemini", "gemini-x")),
        ({"a.py": "genai.Client(vertexai=True).run(model='gemini-x')"}, ("gemini", "gemini-x", "global")),
        (
            {
                "a.py": "client('bedrock-runtime', region_name='eu-west-1').converse(modelId='eu.anthropic.claude-x')"
            },
            ("bedrock", "eu.anthropic.claude-x", "eu-west-1"),
        ),
        (
            {"a.py": "import anthropic\nllm = Field(default='anthropic:claude-a-1')"},
            ("anthropic", "claude-a-1"),
        ),
        (
            {"a.ts": "import Together from 'together-ai';\nconst model = 'Qwen/Q-3';"},
            ("openai", "Qwen/Q-3", "https://api.together.xyz/v1"),
        ),
        (
            {"a.py": "from openai import OpenAI\nOpenAI(base_url='https://api.groq.com/openai/v1')"},
            ("openai", "MODEL", "https://api.groq.com/openai/v1"),
        ),
        (
            {
                "a.py": "import groq, openai\nMODEL = 'gpt-x'",
                ".env.example": "OPENAI_API_KEY=\nGROQ_API_KEY=",
            },
            ("openai", "gpt-x"),
        ),
        (
            {"a.ts": "import { groq } from '@ai-sdk/groq';\nconst fast = groq(\n  'llama-x',\n);"},
            ("openai", "llama-x", "https://api.groq.com/openai/v1"),
        ),
        (
            {
                "a.ts": "import '@ai-sdk/openai';\nimport '@ai-sdk/groq';\nopenai?.('o3') ?? groq('llama-x');",
                ".env.example": "OPENAI_KEY=",
            },
            ("openai", "o3"),
        ),
        ({"a.py": "OpenAI(base_url='https://openrouter.ai')\nMODEL = 'a/b'"}, ("openrouter", "a/b")),
        (
            {"a.py": "import ollama\nollama.chat(model='qwen:7b')"},
            ("openai", "qwen:7b", "http://localhost:11434/v1"),
        ),
        (
            {"a.py": "import anthropic  \n# once openai\nm = os.getenv('MODEL', 'claude-x')"},
            ("anthropic", "claude-x"),
        ),
    ],
)
def test_the_repositorys_own_provider_and_model_are_chosen(repo, monkeypatch, files, expected):
    monkeypatch.setenv("OPENROUTER_API_KEY", "set")
    model = init(repo, TEXT | files)[0].config.models["chat"]
    assert tuple(filter(None, (model.provider, model.model, model.region, model.base_url))) == expected


def test_a_prompt_file_runs_on_the_model_that_it_names(repo):
    files = {
        "a.prompt": "---\nmodel: googleai/gemini-x\n---\nHi",
        "b.prompty": "---\nmodel: {configuration: {type: azure_openai, azure_deployment: shop}}\n---\nHi",
        "c.prompt.yml": "model: openai/gpt-x\nmessages: [{role: user, content: Hi}]",
    }
    project, said = init(repo, files)
    chosen = [(suite.model.provider, suite.model.model) for suite in project.suites.values()]
    assert chosen == [("gemini", "gemini-x"), ("azure", "shop"), ("openai", "gpt-x")]
    assert "RESOURCE.openai.azure.com" in said
