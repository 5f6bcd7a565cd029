"""Renders the files in `templates/`.

They use `<< >>` and `<% %>`, so that `${{ }}` and `{{ }}` pass through.
"""

import json
import shlex
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined


def render(name: str, /, **variables: Any) -> str:
    templates = Environment(
        loader=PackageLoader("evalsieve.onboarding"),
        variable_start_string="<<",
        variable_end_string=">>",
        block_start_string="<%",
        block_end_string="%>",
        comment_start_string="<#",
        comment_end_string="#>",
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        undefined=StrictUndefined,
    )
    templates.filters |= {"yaml": _yaml, "json": json.dumps, "shell": shlex.quote, "expression": _expression}
    return templates.get_template(f"{name}.j2").render(variables)


def _expression(text: str) -> str:
    """Formats text as a literal inside `${{ }}`."""
    return "'" + text.replace("'", "''") + "'"


def _yaml(value: Any) -> str:
    """Formats a value as YAML. Text is left unquoted only if it is sure to be read back unchanged."""
    quoted = json.dumps(value, ensure_ascii=False)
    is_plain = isinstance(value, str) and value[:1].isalpha() and not set(value) & set(":#,[]{}\"'\\\n")
    return value if is_plain and value.lower() not in ("true", "false", "null") else quoted
