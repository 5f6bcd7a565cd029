"""The names and paths of JavaScript and TypeScript files."""

import re

from evalsieve.project import revision

EXTENSIONS = (".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs")

_TEST = re.compile(r"(^|/)__(tests|mocks|snapshots|fixtures)__/|\.(test|spec|test-d|stories)\.[cm]?[jt]sx?$")


def join(folder: str, path: str) -> str:
    """Joins paths. The root is "", as it is in the index."""
    return "" if (joined := revision.join(folder, path)) == "." else joined


def is_test(path: str) -> bool:
    return bool(_TEST.search(path))


def is_declaration(path: str) -> bool:
    return path.endswith((".d.ts", ".d.mts", ".d.cts"))


def is_index(path: str) -> bool:
    """Whether a file is its folder's index, which usually passes on what other modules export."""
    return path.rpartition("/")[2].startswith("index.")
