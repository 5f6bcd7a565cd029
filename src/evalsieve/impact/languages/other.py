"""The languages whose code is not followed, and their manifests, on which a `command` or `http` suite may depend."""

import re

from evalsieve.impact.manifests import Manifests

_PATHS = re.compile(
    r"(.*/)?((Cargo|Gemfile|composer)\.lock|go\.(mod|sum)|Cargo\.toml|Gemfile|composer\.json|pom\.xml"
    r"|build\.gradle(\.kts)?)"
)
OTHER_MANIFESTS = Manifests(_PATHS, lambda name, text: None)

_EXTENSIONS = {
    "Astro": "astro",
    "BAML": "baml",
    "C": "c",
    "C#": "cs",
    "C++": "cc cpp cxx",
    "Clojure": "clj cljs",
    "CoffeeScript": "coffee",
    "Dart": "dart",
    "Elixir": "ex exs",
    "Erlang": "erl",
    "F#": "fs",
    "Go": "go",
    "Groovy": "groovy",
    "Haskell": "hs",
    "Java": "java",
    "Julia": "jl",
    "Jupyter": "ipynb",
    "Kotlin": "kt",
    "Lua": "lua",
    "MDX": "mdx",
    "Objective-C": "m mm",
    "OCaml": "ml",
    "Perl": "pl pm",
    "PHP": "php",
    "PowerShell": "ps1",
    "R": "r R Rmd",
    "Ruby": "rb",
    "Rust": "rs",
    "Scala": "scala",
    "Shell": "sh bash zsh",
    "Svelte": "svelte",
    "Swift": "swift",
    "Vue": "vue",
    "Zig": "zig",
}
_BY_EXTENSION = {extension: name for name, listed in _EXTENSIONS.items() for extension in listed.split()}


def unfollowed_language(path: str) -> str | None:
    """Returns the name of a source file's language, if that language is not followed."""
    return _BY_EXTENSION.get(path.rpartition(".")[2]) if "." in path else None
