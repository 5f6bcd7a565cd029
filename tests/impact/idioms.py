"""Ways in which applications load a prompt, as runnable packages.

Each is a package, written `PKG`, whose `main.text()` returns what it loaded. A file with `decoy` in its
path or content is never loaded, though it looks as if it might be.
"""

PATHS = "import os, glob, json, importlib, importlib.resources, pkgutil\nfrom pathlib import Path\n"
HERE = PATHS + "HERE = Path(__file__).resolve().parent\n"
USUAL = {"PKG/prompts/a.md": "a", "PKG/prompts/b.md": "decoy", "other/PKG/prompts/a.md": "decoy"}
EVERY = USUAL | {"PKG/prompts/b.md": "b"}
LOADER = HERE + "def load(name):\n    return (HERE / 'prompts' / f'{name}.md').read_text()\n"
JINJA = HERE + "from jinja2 import Environment, FileSystemLoader, PackageLoader\n"
TEMPLATES = {
    "PKG/templates/chat/top.j2": "{% extends 'base.j2' %}{% block b %}{%- include \"parts/p.j2\" %}{% endblock %}",
    "PKG/templates/base.j2": "{% from 'macros.j2' import m %}{{ m() }}{% block b %}{% endblock %}",
    "PKG/templates/macros.j2": "{% macro m() %}m{% endmacro %}{# {% include 'unused.j2' %} #}",
    "PKG/templates/parts/p.j2": "p",
    "PKG/templates/unused.j2": "decoy",
}


def idiom(expression, before=HERE, files=USUAL, **modules):
    code = {f"PKG/{name}.py": source for name, source in modules.items()}
    return (
        {"PKG/__init__.py": "", "PKG/main.py": f"{before}\ndef text():\n    return {expression}\n"}
        | code
        | files
    )


IDIOMS = {
    "open from the working folder": idiom("open('PKG/prompts/a.md').read()"),
    "pathlib": idiom("(HERE / 'prompts' / 'a.md').read_text()"),
    "parents": idiom("Path(__file__).parents[1].joinpath('PKG', 'prompts/a.md').open().read()"),
    "os.path": idiom("open(os.path.join(os.path.dirname(os.path.abspath(__file__)), 'prompts', 'a.md')).read()"),
    "concatenation": idiom("open(str(HERE) + '/prompts/%s.md' % 'a').read()"),
    "format": idiom("open('PKG/prompts/{}.md'.format(NAME)).read()", "NAME = 'a'"),
    "own name": idiom(
        "Path(__file__).with_suffix('.txt').read_text()", files={"PKG/main.txt": "a", "PKG/b.txt": "decoy"}
    ),
    "resources": idiom("importlib.resources.files('PKG.prompts').joinpath('a.md').read_text()"),
    "own resources": idiom("(importlib.resources.files(__package__) / 'prompts' / 'a.md').read_text()"),
    "pkgutil": idiom("pkgutil.get_data('PKG', 'prompts/a.md').decode()"),
    "name without extension": idiom("load('a')", "from PKG.loader import load", loader=LOADER),
    "renamed and passed on": idiom(
        "get(name='a')", "from .api import fetch as get", loader=LOADER,
        api="from . import loader\ndef fetch(name):\n    return loader.load(name)\n",
    ),
    "star import": idiom("load('a')", "from .loader import *", loader=LOADER),
    "computed name": idiom("load(chr(97))", "from .loader import load", EVERY, loader=LOADER),
    "one letter": idiom("load(WORD[0])", "from .loader import load\nWORD = 'abc'", EVERY, loader=LOADER),
    "counter": idiom("open(f'PKG/step{N + 1}.md').read()", "N = 1", {"PKG/step2.md": "a"}),
    "module's name": idiom("open(f'PKG/{__name__}.md').read()", files={"PKG/PKG.main.md": "a"}),
    "relative plugin": idiom(
        "importlib.import_module('.a', __package__).TEXT", files={"PKG/a.py": "TEXT = 'a'", "PKG/decoy.py": ""}
    ),
    "loader as a value": idiom(
        "load('a') + ''.join(map(load, 'b'))", "from .loader import load", EVERY, loader=LOADER
    ),
    "general reader": idiom(
        "read(settings.PROMPTS / 'a.md')", "from PKG import settings\nfrom PKG.files import read",
        USUAL | {"PKG/files.py": "def read(path):\n    with open(path) as f:\n        return f.read()\n"},
        settings=HERE + "PROMPTS = HERE / 'prompts'\n",
    ),
    "class with a root": idiom(
        "Store(HERE / 'prompts').get('a')", HERE + "from .store import Store",
        store="class Store:\n    def __init__(self, root):\n        self.root = root\n"
        "    def get(self, name):\n        return (self.root / (name + '.md')).read_text()\n",
    ),
    "subclass names the file": idiom(
        "Bot().read()", "from .base import Agent\nclass Bot(Agent):\n    prompt = 'a'\n",
        base=HERE + "class Agent:\n    prompt = None\n    def read(self):\n"
        "        return (HERE / f'prompts/{self.prompt}.md').read_text()\n",
    ),
    "dataclass field": idiom(
        "Spec('a').read()",
        HERE + "from dataclasses import dataclass\n@dataclass\nclass Spec:\n    stem: str\n"
        "    def read(self):\n        return open(f'{HERE}/prompts/{self.stem}.md').read()\n",
    ),
    "table": idiom("(HERE / FILES['x']).read_text()", HERE + "FILES = {}\nFILES['x'] = 'prompts/a.md'\n"),
    "glob": idiom("''.join(p.read_text() for p in sorted((HERE / 'prompts').glob('*.md')))", files=EVERY),
    "glob module": idiom("''.join(open(p).read() for p in sorted(glob.glob('PKG/prompts/*')))", files=EVERY),
    "listdir": idiom(
        "''.join(open(os.path.join(D, n)).read() for n in sorted(os.listdir(D)))",
        PATHS + "D = 'PKG/prompts'\n", EVERY,
    ),
    "path in a data file": idiom(
        "(HERE / json.loads((HERE / 'agent.json').read_text())['system']).read_text()",
        files=USUAL | {"PKG/agent.json": '{"system": "prompts/a.md", "about": "See b.md for more"}'},
    ),
    "scheme": idiom(
        "load('builtin://a.md')", "from .prompts import load", EVERY | {
            "PKG/prompts/__init__.py": PATHS + "def load(name):\n"
            "    return open(os.path.join(os.path.dirname(__file__), name[len('builtin://'):])).read()\n"
        },
    ),
    "jinja loader": idiom(
        "Environment(loader=FileSystemLoader(HERE / 'templates')).get_template('chat/top.j2').render()",
        JINJA, TEMPLATES,
    ),
    "jinja package": idiom(
        "ENV.get_template('chat/top.j2').render()", JINJA + "ENV = Environment(loader=PackageLoader('PKG'))", TEMPLATES
    ),
    "plugins": idiom(
        "importlib.import_module(f'PKG.plugins.{chr(97)}').TEXT",
        files={"PKG/plugins/a.py": "TEXT = open('PKG/a.txt').read()", "PKG/a.txt": "a", "PKG/decoy.py": ""},
    ),
    "class decorator": idiom(
        "Bot.text",
        "from .loader import load\ndef given(text):\n    return lambda cls: type('Bot', (), {'text': text})\n"
        "@given(load('a'))\nclass Bot: pass", loader=LOADER,
    ),
    "annotation": idiom(
        "Reply.__annotations__['tone'].__metadata__[0]",
        "from typing import Annotated\nfrom .loader import load\nclass Reply:\n    tone: Annotated[str, load('a')]",
        loader=LOADER,
    ),
    "sys.path": idiom(
        "PKG_extra.TEXT", HERE + "import sys\nsys.path.insert(0, str(HERE / 'vendor'))\nimport PKG_extra",
        {"PKG/vendor/PKG_extra.py": "TEXT = open('PKG/a.txt').read()", "PKG/a.txt": "a"},
    ),
}  # fmt: skip


def files_of(name, package):
    return {path.replace("PKG", package): text.replace("PKG", package) for path, text in IDIOMS[name].items()}
