"""Placeholders in a path pattern, for the parts that one module alone cannot determine.

`Resolver` fills them.
"""

import re

HERE = "\4"  # the module's own path
OWN_NAME = "\20"  # `__name__` or `__package__`
DATA = "\5"  # a parsed YAML, JSON or TOML document

# The kinds of placeholder, each with its fields.
IMPORTED = "i"  # an imported name, in the language's own form
PACKAGE = "d"  # the name of a package, standing for its folder
PARAMETER = "p"  # function, name, position among the call's arguments, and whether it is a method's
ATTRIBUTE = "a"  # class and name of an attribute that another module may set

PLACEHOLDER = re.compile("\6(.)([^\7]*)\7")
KEY = re.compile("\16([^\17]*)\17")
LOOKUP = re.compile(f"{DATA}(?:{KEY.pattern})*")


def placeholder(kind: str, *fields: object) -> str:
    """Returns a placeholder of one of the four kinds above. `PLACEHOLDER` matches it."""
    return f"\6{kind}{'|'.join(map(str, fields))}\7"


def key(name: str) -> str:
    """Returns the marker for `[name]`, applied to what precedes it in the pattern."""
    return f"\16{name}\17"
