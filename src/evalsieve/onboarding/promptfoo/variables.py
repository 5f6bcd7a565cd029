"""Expands a test's variables into cases, and keeps those from files and from code as references."""

import itertools
import math
import mimetypes
from typing import Any

from evalsieve.onboarding.promptfoo.adapters import Adapters
from evalsieve.onboarding.promptfoo.config_files import FILE, ConfigFiles, is_code, is_file
from evalsieve.onboarding.promptfoo.findings import Unconvertible
from evalsieve.project.variable_files import CALL_KEY, FILE_KEY, variable_text

MOST_COMBINATIONS = 100_000  # of one test


def expand(variables: dict[str, Any], sources: ConfigFiles) -> list[dict[str, Any]]:
    """Returns one set of variables for each combination of list items and of files that a glob matches."""
    choices = []
    for value in variables.values():
        if is_file(value) and not is_code(value):
            value = [FILE + sources.name(file) for file in sources.files(value)]
        choices.append(value if isinstance(value, list) and value and isinstance(value[0], str) else [value])
    if math.prod(map(len, choices)) > MOST_COMBINATIONS:
        raise Unconvertible(f"its lists multiply to over {MOST_COMBINATIONS:,} cases. Split the test.")
    return [dict(zip(variables, values, strict=True)) for values in itertools.product(*choices)]


def convert(variables: dict[str, Any], adapters: Adapters) -> tuple[dict[str, Any], dict[str, Any]]:
    """Returns the variables to write in the case, and their current values. Computed ones are empty."""
    written, values, sources = dict(variables), dict(variables), adapters.sources
    for name, value in variables.items():
        if isinstance(value, str) and value.startswith("package:"):
            raise Unconvertible(
                f"the variable `{name}` comes from a package. Call that from a file of your own."
            )
        if is_file(value) and is_code(value):
            written[name] = {CALL_KEY: adapters.function("variable", *sources.script(value))}
            values[name] = ""
        elif is_file(value):
            file = sources.files(value)[0]
            if (mimetypes.guess_type(file.name)[0] or "").startswith(("audio/", "video/", "application/pdf")):
                raise Unconvertible(
                    f"the variable `{name}` is a media file. Attach it with `files` on the case."
                )
            values[name] = variable_text(sources.tree, sources.tree.path_of(file), f"vars.{name}")
            written[name] = {FILE_KEY: path} if (path := sources.reference(file)) else values[name]
    return written, values
