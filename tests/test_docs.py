"""The manual's tutorial and examples run, its commands and keys exist, and its links lead somewhere."""

import json
import re
import subprocess
import sys
from pathlib import Path

import click
import pytest

from evalsieve.api import Evals
from evalsieve.cli.main import group
from evalsieve.project.config import Config, SuiteConfig
from evalsieve.project.validation import convert
from evalsieve.project.yaml_text import parse_yaml
from tests.support.model_server import busy

ROOT = Path(__file__).parents[1]
PAGES = [
    path.relative_to(ROOT).as_posix()
    for pattern in ("README.md", "CHANGELOG.md", "docs/**/*.md", "examples/*/README.md")
    for path in sorted(ROOT.glob(pattern))
]
TUTORIAL = "docs/tutorial.md"
GOOD = "You can get a refund within 14 days."


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", read(page), re.MULTILINE | re.DOTALL)


def on_loopback(text, server):
    """A config, with its models served by the scripted server."""
    config = parse_yaml(text, "evalsieve.yaml")
    for model in config["models"].values():
        model["base_url"] = server.url
    server.pages["/v1/models"] = {"data": [{"id": model["model"]} for model in config["models"].values()]}
    return config


@pytest.mark.parametrize(
    ("config", "cases", "language"),
    [
        ("README.md", "README.md", "json"),
        ("docs/reference/config.md", "docs/reference/cases.md", "json"),
        ("docs/reference/config.md", "docs/reference/cases.md", "csv"),
    ],
)
def test_the_example_projects_block_a_wrong_refund_window(repo, server, config, cases, language):
    project = on_loopback(blocks(config, "yaml")[0], server)
    project["suites"]["support"]["cases"] = name = f"evals/support.{language}"
    repo.commit({"evalsieve.yaml": project, name: blocks(cases, language)[0], "prompts/support.md": GOOD})
    assert repo.cli("run", "support", "--samples", 5, "--threshold", 0.8).code == 0
    repo.write({"prompts/support.md": GOOD.replace("14", "30")})
    assert repo.cli("check", "--base", "main").code == 1


def test_the_python_examples_run(repo, server, monkeypatch):
    case = {"id": "a", "input": "Hi", "vars": {"plan": "pro"}, "checks": [{"python": "rules:cites_the_plan"}]}
    files = {
        "evals/support.json": [case],
        "prompts/support.md": GOOD,
        "rules.py": blocks("docs/reference/cases.md", "python")[0],
    }
    repo.write({"evalsieve.yaml": on_loopback(blocks("README.md", "yaml")[0], server), **files})
    assert "does not name the customer's plan" in repo.run().comment
    names = {}
    exec(blocks("docs/guides/pytest.md", "python")[0], names)
    with Evals(repo.path) as evals:
        names["test_refund_window"](evals)
        assert evals.asked[0].result().head.passed == 3
    monkeypatch.chdir(repo.path)
    exec(blocks("docs/reference/python.md", "python")[0], {})


@pytest.mark.parametrize("page", PAGES)
def test_every_config_fragment_is_valid(page):
    for text in blocks(page, "yaml"):
        fragment = parse_yaml(text, page)
        keys = set(fragment) if isinstance(fragment, dict) else set()
        if keys and keys <= set(Config.__struct_fields__):
            convert({"suites": {"s": {"prompt": "p", "cases": "c"}}} | fragment, Config, page)
        elif not keys & {"jobs", "steps", "on"} and keys:
            target = {} if keys & {"prompt", "python", "javascript", "command", "http"} else {"python": "a:b"}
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


def tutorial_steps(from_traces=False):
    """Each block of one path through the tutorial: the file that the sentence before it ends with, its language
    and its text."""
    text = read(TUTORIAL).split("## Start from production traces")[from_traces]
    return re.findall(r"(?:`([\w./]+)`)?:?\n\n```(\w+)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def quotes_the_policy(call):
    (topic,) = [word for word in ("refund", "shipping", "warranty") if word in call.user]
    return next(line[2:] for line in call.system.splitlines() if topic in line.lower())


def fits(shown, printed):
    """Whether the output is as the page shows it. A line of `…` stands for any lines."""
    pattern = "".join(r"(.*\n)*" if line == "…" else re.escape(line) + r"\n" for line in shown.splitlines())
    return re.fullmatch(pattern, re.sub(r" +\n", "\n", printed))


class Terminal:
    """Runs a reader's commands one by one, keeping the folder and the last exit code between them."""

    def __init__(self, folder, placeholders):
        self.folder, self.placeholders, self.code = folder, placeholders, 0

    def run(self, command):
        for placeholder, value in self.placeholders.items():
            command = command.replace(placeholder, value)
        if command.startswith("cd "):
            self.folder /= command.removeprefix("cd ")
            return ""
        script = f'evalsieve() {{ "$0" -m evalsieve "$@"; }}; (exit {self.code}); {command}'
        done = subprocess.run(
            ["sh", "-c", script, sys.executable], cwd=self.folder, capture_output=True, encoding="utf-8"
        )
        assert done.returncode == 0 or (done.returncode == 1 and "Blocked" in done.stdout), done.stderr
        self.code = done.returncode
        return done.stdout

    def follow(self, name, language, text):
        """Runs a block of commands and compares what they print, or makes a block's edit to the named file."""
        if language == "console":
            for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE):
                printed = self.run(command)
                assert fits(shown, printed), f"$ {command}\n{printed}"
        else:
            file, (old, new) = self.folder / name, (line[1:] for line in text.splitlines())
            assert old in file.read_text()
            file.write_text(file.read_text().replace(old, new))


@pytest.mark.parametrize("provider", ["openrouter", "openai"])
def test_the_tutorial_can_be_followed_and_prints_what_it_shows(tmp_path, server, monkeypatch, provider):
    """With the hosted model and with Ollama's config, each served by the scripted server."""
    monkeypatch.setenv("OPENROUTER_API_KEY", "not-a-real-key")
    server.script = quotes_the_policy
    origin = tmp_path / "origin.git"
    subprocess.run(["git", "init", "-q", "--bare", origin], check=True)
    terminal = Terminal(tmp_path, {"COMMIT": "0" * 40, "REPOSITORY_URL": str(origin)})
    steps, config = tutorial_steps(), {}
    assert len(steps + tutorial_steps(from_traces=True)) == len(blocks(TUTORIAL, r"\w+"))
    for name, language, text in steps:
        if language in ("console", "diff"):
            terminal.follow(name, language, text)
        elif text.startswith("models:"):
            if name or f"provider: {provider}" in text:  # the whole config, then maybe Ollama's models
                config |= on_loopback(text, server)
                config["models"]["chat"]["api_key_env"] = "OPENROUTER_API_KEY"
                (terminal.folder / "evalsieve.yaml").write_text(json.dumps(config))
        elif language != "sh":  # `sh` is the installation
            (terminal.folder / name).write_text(text)
    assert config["models"]["chat"]["provider"] == provider

    # What the workflow does with the pull request: `check` on its merge, in a new clone.
    for command in (f"git clone -q -b main {origin} ../ci", "cd ../ci", "git merge -q origin/edit-prompt"):
        terminal.run(command)
    assert "critical case refund-window now fails" in terminal.run("evalsieve check --base origin/main")
    assert terminal.code == 1


def test_the_tutorial_goes_from_traces_to_a_block_in_three_commands(tmp_path, server):
    def answers_or_judges(call):
        if not (answers := re.findall(r"<answer_([AB])-\w+>\n(.*)", call.user)):
            return quotes_the_policy(call)
        task = re.search(r"<task-\w+>(.*)</task", call.user, re.DOTALL)[1]
        (winner,) = [name for name, answer in answers if answer in task]
        return json.dumps({"reason": "It follows the policy.", "winner": winner})

    server.script = answers_or_judges
    on_loopback = {"evalsieve init": f"evalsieve init --base-url {server.url}"}
    terminal = Terminal(tmp_path, {"COMMIT": "0" * 40, "CLONE": str(ROOT)} | on_loopback)
    _, *steps = all_steps = tutorial_steps(from_traces=True)
    for step in all_steps:
        terminal.follow(*step)
    assert terminal.code == 1
    assert sum(text.count("\n$ ") + text.startswith("$ ") for _, _, text in steps) == 3


def test_the_index_lists_every_page_and_the_reference_every_command():
    for page in PAGES:
        if page.startswith("docs/") and page != "docs/README.md":
            assert f"]({page.removeprefix('docs/')})" in read("docs/README.md")
    for command in group.list_commands(click.Context(group)):
        assert f"| [`{command}" in read("docs/reference/commands.md")


def test_the_ways_out_of_a_block_work_as_the_guide_says(repo, server):
    updated, accept, unchecked = blocks("docs/guides/blocks.md", "yaml")
    config = on_loopback(blocks(TUTORIAL, "yaml")[1], server)
    config["models"]["chat"]["retries"] = 0
    config["suites"]["triage"] = {"prompt": "triage.md", "cases": "triage.yaml"}
    other = "- {id: other, input: Hi, mustMention: [refund]}\n"
    cases = updated.replace("30", "14")
    files = {"prompts/support.md": GOOD, "evals/support.yaml": cases + other}
    repo.commit({"evalsieve.yaml": config, "triage.md": GOOD, "triage.yaml": other, **files})

    def check(cases, extra="{}"):
        edited = config | parse_yaml(extra, "accept")
        repo.write({"evalsieve.yaml": edited, "evals/support.yaml": cases + other})
        return repo.check()

    repo.write({"prompts/support.md": GOOD.replace("14", "30")})
    assert [check(cases).code, check("").code, check(updated).code, check(cases, accept).code] == [1, 1, 0, 0]
    repo.write({"prompts/support.md": "Reverted."})
    server.script = lambda call: busy()
    assert check(cases).code == 2
    ran = check(cases, unchecked)
    assert (ran.code, "Not checked" in ran.comment) == (0, True)
