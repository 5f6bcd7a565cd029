"""The manual's examples run, its commands and keys exist, and its links lead somewhere."""

import re
from pathlib import Path

import click
import pytest

from evalsieve.api import Evals
from evalsieve.cli.main import group
from evalsieve.project.config import Config, SuiteConfig
from evalsieve.project.validation import convert
from evalsieve.project.yaml_text import parse_yaml

ROOT = Path(__file__).parents[1]
PAGES = [
    path.relative_to(ROOT).as_posix()
    for pattern in ("README.md", "docs/*.md", "examples/*/README.md")
    for path in sorted(ROOT.glob(pattern))
]
GOOD = "You can get a refund within 14 days."


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", read(page), re.MULTILINE | re.DOTALL)


def on_loopback(page, server):
    """The page's first config, with its models served by the scripted server."""
    config = parse_yaml(blocks(page, "yaml")[0], page)
    for model in config["models"].values():
        model["base_url"] = server.url
    server.pages["/v1/models"] = {"data": [{"id": model["model"]} for model in config["models"].values()]}
    return config


@pytest.mark.parametrize(
    ("config", "cases", "language"),
    [
        ("README.md", "README.md", "json"),
        ("docs/config.md", "docs/cases.md", "json"),
        ("docs/config.md", "docs/cases.md", "csv"),
    ],
)
def test_the_example_projects_block_a_wrong_refund_window(repo, server, config, cases, language):
    project = on_loopback(config, server)
    project["suites"]["support"]["cases"] = name = f"evals/support.{language}"
    repo.commit({"evalsieve.yaml": project, name: blocks(cases, language)[0], "prompts/support.md": GOOD})
    assert repo.cli("run", "support", "--samples", 5, "--threshold", 0.8).code == 0
    repo.write({"prompts/support.md": GOOD.replace("14", "30")})
    assert repo.cli("check", "--base", "main").code == 1


def test_the_python_examples_run(repo, server):
    case = {"id": "a", "input": "Hi", "vars": {"plan": "pro"}, "checks": [{"python": "rules:cites_the_plan"}]}
    files = {
        "evals/support.json": [case],
        "prompts/support.md": GOOD,
        "rules.py": blocks("docs/cases.md", "python")[0],
    }
    repo.write({"evalsieve.yaml": on_loopback("README.md", server), **files})
    assert "does not name the customer's plan" in repo.run().comment
    names = {}
    exec(blocks("docs/python.md", "python")[0], names)
    with Evals(repo.path) as evals:
        names["test_refund_window"](evals)
        assert evals.asked[0].result().head.passed == 3


@pytest.mark.parametrize("page", PAGES)
def test_every_config_fragment_is_valid(page):
    for text in blocks(page, "yaml"):
        fragment = parse_yaml(text, page)
        keys = set(fragment) if isinstance(fragment, dict) else set()
        if keys and keys <= set(Config.__struct_fields__):
            convert({"suites": {"s": {"prompt": "p", "cases": "c"}}} | fragment, Config, page)
        elif not keys & {"jobs", "steps", "on"} and keys:
            target = {} if keys & {"prompt", "python", "command", "http"} else {"python": "a:b"}
            convert({"cases": "c", **target} | fragment, SuiteConfig, page)


@pytest.mark.parametrize("page", PAGES)
def test_every_command_and_option_exists(page):
    for line in re.findall(
        r"(?:^|`|\$ |run: )evalsieve ([a-z][^`#\n|;&]*)",
        "\n".join([*blocks(page, r"\w*"), *re.findall(r"`evalsieve [^`]*`", read(page))]),
        re.MULTILINE,
    ):
        command, words = group, line.split()
        while isinstance(command, click.Group) and words and not words[0].startswith("-"):
            command = command.get_command(click.Context(command), words.pop(0))
            assert command, line
        options = {name for parameter in command.params for name in parameter.opts}
        assert {word.partition("=")[0] for word in words if word.startswith("--")} <= options | {"--help"}, (
            line
        )


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([\w./-]*)(?:#([\w-]+))?\)", read(page)):
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings
            ], anchor
