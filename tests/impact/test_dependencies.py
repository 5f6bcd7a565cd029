import pytest

from tests.impact.idioms import HERE, IDIOMS, files_of


@pytest.mark.parametrize("idiom", IDIOMS)
def test_an_idiom_leads_to_its_files_and_to_no_others(checkout, idiom):
    files = files_of(idiom, "app")
    checkout.configure(bot={"python": "app.main:text"})
    checkout.write(files | {"README.md": "Read me", "docs/a.md": "About"})
    found = checkout.dependencies("bot")
    assert found.unknown is None
    assert found.files == {path for path, text in files.items() if "decoy" not in path + text}


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("def run(text):\n    return open(text).read()", "reads a file whose path is computed"),
        ("import os\nX = open(os.environ['PROMPT']).read()", "reads a file"),
        ("from pathlib import Path\nX = (Path(__file__).parent / input()).read_text()", "reads a file"),
        ("name = input()\nopen(encoding='utf-8', file=name)", "reads a file"),
        ("import sys\nfiles = map(open, sys.argv)", "reads a file"),
        ("def run(path, mode):\n    return path.open(mode)", "reads a file"),
        ("@tool\ndef read(path): return open(path).read()", "reads a file"),
        ("class Tool(Base):\n    def call(self, path): return open(path).read()", "reads a file"),
        ("import importlib\nX = importlib.import_module(input())", "imports a module whose name is computed"),
        ("from subprocess import run as go\ngo(['ls'])", "starts a subprocess"),
        ("import os\nos.system('ls')", "starts a subprocess"),
        ("import os\nexec(os.environ['CODE'])", "runs code that is computed"),
        ("import os\ndef run(:", "has a syntax error"),
    ],
)
def test_what_cannot_be_followed_is_named_until_uses_vouches_for_it(checkout, code, reason):
    checkout.write({"bot.py": code, "a.md": ""})
    checkout.configure(bot={"python": "bot:run"}, told={"python": "bot:run", "uses": "*.md"})
    assert checkout.dependencies("bot").unknown.startswith(f"bot.py, line 2 {reason}")
    told = checkout.dependencies("told")
    assert (told.files, told.unknown) == ({"bot.py", "a.md"}, None)


ORDINARY = (
    HERE
    + '''
"""Documented in README.md; to try it, import decoy."""
import logging, platform, tempfile, webbrowser
from typing import TYPE_CHECKING
import httpx, openai
from dotenv import load_dotenv
if TYPE_CHECKING:
    import decoy

load_dotenv()
logging.basicConfig(filename=os.getenv("LOG", "app.log"))
client = openai.OpenAI(base_url=os.environ["URL"], api_key=os.environ["KEY"])

def never_called(path):
    return open(path).read()

def run(text):
    with open(os.environ["TRACE"], "a") as log, tempfile.TemporaryDirectory() as folder:
        log.write(platform.system())
        open(os.path.join(folder, text)).read()
    (Path.home() / ".config" / text).read_text()
    (HERE / "README.md").write_text(text)
    webbrowser.open(httpx.get(f"https://example.com/{text}/README.md").url)
    client.pool.open()
    return client.chat.completions.create(model="m", messages=[{"role": "system", "content": f"{text}"}])
'''
)


def test_an_ordinary_application_is_known(checkout):
    checkout.configure(bot={"python": "bot:run"})
    checkout.write({"bot.py": ORDINARY, "README.md": "", "decoy.py": "", "examples/openai.py": ""})
    found = checkout.dependencies("bot")
    assert (found.files, found.unknown) == ({"bot.py"}, None)


def test_libraries_that_load_files_and_folders_by_name(checkout):
    code = (
        "import prompty, hub\nfrom llama_index.core import SimpleDirectoryReader\n"
        "prompty.execute('writer.prompty')\nSimpleDirectoryReader('knowledge')\nhub.get_prompt('greet')\n"
    )
    used = {
        "app/bot.py": code,
        "app/writer.prompty": "---\nsample: ${file:sample.json}\n---\nHello",
        "app/sample.json": "{}",
        "knowledge/deep/faq.md": "",
        "prompts/greet.txt": "",
    }
    checkout.configure(bot={"python": "app/bot.py:run"})
    checkout.write(used | {"other/writer.prompty": "", "prompts/leave.txt": ""})
    assert checkout.dependencies("bot").files == used.keys()


def test_src_layouts_sibling_projects_and_parent_packages(checkout):
    used = {
        "apps/shop/src/shop/__init__.py": "from . import setup",
        "apps/shop/src/shop/setup.py": "",
        "apps/shop/src/shop/bot.py": b"\xef\xbb\xbfimport os, \\\r\n  shared.tone as t; "
        b"from shop import (\r\n a, # b,\r\n)",
        "apps/shop/src/shop/a.py": "",
        "apps/shop/requirements.txt": "-r ../../pins.txt",
        "pins.txt": "",
        "libs/shared/shared/__init__.py": "",
        "libs/shared/shared/tone.py": "",
    }
    checkout.write(used | {"apps/shop/src/shop/b.py": "", "apps/help/requirements.txt": ""})
    checkout.configure("apps/shop", bot={"python": "shop.bot:run"})
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir("apps/shop")
        assert checkout.dependencies("bot").files == used.keys()


def test_a_prompt_depends_on_its_includes_and_tools(checkout):
    used = {
        "prompts/chat.json": '[{"role": "system", "content": "{% include \\"tone.md\\" %}"}]',
        "prompts/tone.md": "{% include 'lang/' ~ lang ~ '.md' %}{% include 'a.md' if pro else 'b.md' %}",
        "lang/de.md": "{% raw %}{% include 'tone.md' %}{% endraw %}",
        "a.md": "",
        "b.md": "",
        "tools/search.json": "{}",
        "fake.py": "",
    }
    checkout.write(used | {"tone.md": "", "free.md": "\n{% include name %}", "requirements.txt": ""})
    checkout.configure(
        bot={"prompt": "prompts/chat.json", "tools": "tools/*.json", "tool_results": "fake:answer"},
        free={"prompt": "free.md"},
        verbatim={"prompt": "free.md", "template": False},
    )
    found = checkout.dependencies("bot")
    assert (found.files, found.unknown) == (used.keys(), None)
    assert checkout.dependencies("free").unknown == "free.md, line 2 includes a file whose name is computed"
    assert checkout.dependencies("verbatim").unknown is None


def test_commands_and_missing_modules(checkout):
    checkout.write({"my bot.py": "import tone", "tone.py": "", "package.json": "{}"})
    checkout.configure(script={"command": "python 'my bot.py' --fast"}, gone={"python": "elsewhere.bot:run"})
    script = checkout.dependencies("script")
    assert script.files == {"my bot.py", "tone.py", "package.json"}
    assert "no `uses:`" in script.unknown
    assert "`elsewhere.bot`, which is not in the repository" in checkout.dependencies("gone").unknown


@pytest.mark.parametrize("absolute", [False, True])
def test_pythonpath_adds_to_the_import_path(checkout, absolute):
    folder = str(checkout.path / "vendor") if absolute else "vendor"
    checkout.write({"vendor/bot.py": "import tone", "vendor/tone.py": ""})
    checkout.configure(bot={"python": "bot:run", "env": {"PYTHONPATH": folder}})
    assert checkout.dependencies("bot").files == {"vendor/bot.py", "vendor/tone.py"}
