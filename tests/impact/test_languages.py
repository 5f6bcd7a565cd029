"""A made-up language, added by its registration alone, takes part in everything that Python does."""

import re

import pytest

from evalsieve.impact.edges import Edge
from evalsieve.impact.languages.registry import LANGUAGES
from evalsieve.impact.manifests import Manifests


class Toy:
    """A line is `use MODULE`, `read PATH` or `eval`. A suite's target is `command: toy MODULE:FUNCTION`."""

    extensions = (".toy",)
    manifests = Manifests(
        re.compile(r"(.*/)?toy\.lock"),
        lambda name, text: text.partition("#")[0] if name == "toy.lock" else None,
    )

    def is_test(self, path):
        return path.endswith(".spec.toy")

    def target(self, suite):
        return suite.command[4:] if str(suite.command).startswith("toy ") else None

    def import_roots(self, suite):
        return []

    def analyser(self, index, facts):
        return ToyAnalyser(index, facts)


class ToyAnalyser:
    """Also its own walker, since what a toy file uses does not depend on its callers."""

    def __init__(self, index, facts):
        self.index, self.facts = index, facts

    def arguments(self, path, keyword):
        lines = self.facts.get(path, "scan", list[str], lambda data: data.decode().splitlines())
        return [line.removeprefix(keyword).strip() for line in lines if line.startswith(keyword)]

    def imports(self, path):
        return [used for name in self.arguments(path, "use") for used in self.files_imported_as(name, path)]

    def walker(self, function, roots):
        self.freedom = {}
        return self

    def uses(self, path):
        return self.imports(path) + [edge.used for edge in self.runtime_edges([path])]

    def update(self, reached):
        computed = (path for path in reached if path.endswith(".toy") and self.arguments(path, "eval"))
        return next((f"{path} runs code that is computed" for path in computed), None)

    def entry_files(self, module, user, roots):
        return self.files_imported_as(module, user)

    def files_run_by(self, command, user):
        return []

    def files_imported_as(self, name, user):
        return self.index.matching(f"{name}.toy")

    def importers(self):
        found = {}
        for path in self.index.files:
            for used in self.imports(path) if path.endswith(".toy") else ():
                found.setdefault(used, []).append(path)
        return found

    def file_names_in(self, path):
        return [name.rpartition("/")[2] for name in self.arguments(path, "read")]

    def runtime_edges(self, paths):
        reads = ((path, name) for path in paths for name in self.arguments(path, "read"))
        return [Edge(path, used) for path, name in reads for used in self.index.locate(name, path)]

    def likely_runtime_edges(self, candidates):
        return self.runtime_edges(candidates.by_name)


@pytest.fixture
def app(checkout):
    checkout.configure(bot={"command": "toy main:run"}, mail={"python": "mail:run"})
    checkout.commit(
        {
            "main.toy": "use style",
            "style.toy": "read prompts/tone.md",
            "style.spec.toy": "use style",
            "admin.toy": "use style",
            "other.toy": "read prompts/other.md",
            "mail.py": "open('prompts/policy.md')",
            "prompts/tone.md": "{% include 'policy.md' %}",
            "prompts/policy.md": "Refunds take 14 days.",
            "prompts/other.md": "Hello",
            "toy.lock": "bricks 1 # pinned",
            "requirements.txt": "openai",
        }
    )
    LANGUAGES.append(Toy())
    yield checkout
    LANGUAGES.pop()


def test_a_suite_depends_on_its_own_languages_imports_reads_and_manifests(app):
    found = app.dependencies("bot")
    assert found.files == {"main.toy", "style.toy", "prompts/tone.md", "prompts/policy.md", "toy.lock"}
    assert found.unknown is None
    assert app.dependencies("mail").files == {"mail.py", "prompts/policy.md", "requirements.txt"}


def test_a_prompt_has_consumers_in_both_languages(app):
    found = app.affected("prompts/policy.md")
    assert found["suites"] == {
        "bot": ["prompts/policy.md", "prompts/tone.md", "style.toy", "main.toy"],
        "mail": ["prompts/policy.md", "mail.py"],
    }
    assert set(found["consumers"]) == {
        *("mail.py", "prompts/tone.md", "style.toy", "main.toy", "admin.toy", "style.spec.toy")
    }
    assert found["uncovered"] == ["admin.toy"]


@pytest.mark.parametrize(
    ("files", "suites"),
    [
        ({"style.toy": ""}, ["bot"]),
        ({"style.toy": None}, ["bot"]),
        ({"other.toy": ""}, []),
        ({"toy.lock": "bricks 2 # pinned"}, ["bot"]),
        ({"toy.lock": "bricks 1 # for now"}, []),
        ({"requirements.txt": "anthropic"}, ["mail"]),
    ],
)
def test_an_edit_reaches_just_its_own_suites(app, files, suites):
    app.write(files)
    assert list(app.affected()["suites"]) == suites


def test_what_the_language_cannot_follow_makes_the_suite_run(app):
    app.write({"style.toy": "eval"})
    assert app.affected("prompts/other.md")["reasons"] == {"bot": "style.toy runs code that is computed"}


def test_a_walk_crosses_from_one_language_to_another(app):
    app.write({"mail.py": "open('other.toy')"})
    assert app.dependencies("mail").files >= {"other.toy", "prompts/other.md"}


def test_a_file_reference_is_resolved_by_its_extension(app):
    app.configure(bot={"command": "toy other.toy:run"})
    assert app.dependencies("bot").files == {"other.toy", "prompts/other.md", "toy.lock"}


def test_the_same_bytes_in_two_languages_are_cached_apart(app):
    app.write({"main.toy": "use = 1", "mail.py": "use = 1"})
    for _ in ("cold", "warm"):
        assert app.dependencies("bot").files == {"main.toy", "toy.lock"}
        assert app.dependencies("mail").files == {"mail.py", "requirements.txt"}


def test_a_language_that_is_not_followed_is_named_and_its_consumers_are_not_counted_as_none(checkout):
    checkout.write({"p.md": "", "main.go": "", "web/Chat.vue": "", "docs/tour.ipynb": "", "deploy.sh": ""})
    assert checkout.affected("p.md")["not_followed"] == {"Go": ["main.go"], "Vue": ["web/Chat.vue"]}
    assert checkout.output("p.md").splitlines() == [
        "1 changed file · consumers not known",
        "Not followed: Go (1 file), Vue (1 file). Any consumers there are not listed.",
    ]
    assert "Not followed" in checkout.output("p.md", "--mermaid")
    assert "Shell" in checkout.affected("deploy.sh")["not_followed"]
    checkout.write({"bot.py": "open('p.md')"})
    assert "at least 1 consumer" in checkout.output("p.md")


def test_a_report_names_the_languages_in_which_a_changed_prompt_may_have_consumers(repo, server):
    model = {"provider": "openai", "model": "m", "base_url": server.url}
    config = {"models": {"chat": model}, "suites": {"bot": {"prompt": "p.md", "cases": "cases.json"}}}
    cases = [{"id": "one", "input": "Hello", "mustMention": "hi"}]
    server.script = lambda call: "hi"
    repo.commit({"evalsieve.yaml": config, "cases.json": cases, "p.md": "Be kind.", "mailer.rb": ""})
    repo.write({"p.md": "Be very kind."})
    assert "Consumers in Ruby are not followed." in repo.check().comment
