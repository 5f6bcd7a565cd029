"""Lists the files in which `init` looks for prompts, models and entry points."""

import re

from evalsieve.impact.consumers import is_product
from evalsieve.project.revision import Revision

_NOT_WRITTEN_HERE = re.compile(r"(^|/)(node_modules|vendor|site-packages|dist)/|\.(min\.js|d\.[cm]?ts)$")


def product_files(revision: Revision, folder: str) -> list[str]:
    """Returns the files below `folder`, without tests, docs, tool settings, and vendored or built code."""
    prefix = f"{folder}/" if folder else ""
    return [
        path
        for path in revision.files
        if path.startswith(prefix)
        and is_product(path, folder)
        and not _NOT_WRITTEN_HERE.search(path.removeprefix(prefix))
    ]
