"""Placeholders in a pattern for what one file alone cannot settle."""

import re

HERE = "\4"  # `__file__`
OWN_NAME = "\20"  # `__name__` or `__package__`
DATA = "\5"  # a parsed YAML, JSON or TOML document

IMPORTED = "i"  # a dotted name
PACKAGE = "d"  # a package's folder
PARAMETER = "p"  # function, name, position among the call's arguments, and whether it is a method's
ATTRIBUTE = "a"  # class and name, as another file may set it

SYMBOL = re.compile("\6(.)([^\7]*)\7")
KEY = re.compile("\16([^\17]*)\17")
LOOKUP = re.compile(f"{DATA}(?:{KEY.pattern})*")


def symbol(kind: str, *fields: object) -> str:
    return f"\6{kind}{'|'.join(map(str, fields))}\7"


def key(name: str) -> str:
    """A subscript of what stands before it."""
    return f"\16{name}\17"
