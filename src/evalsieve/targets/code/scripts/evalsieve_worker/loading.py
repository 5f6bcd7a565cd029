"""Imports what a reference names."""

from __future__ import annotations

import importlib.util
import os
import sys
from collections.abc import Mapping
from functools import reduce
from importlib import import_module
from pathlib import Path
from typing import Any


def load_export(module: str, name: str) -> Any:
    """Returns a module's or a file's member. `name` may lead on through attributes and dictionaries."""
    loaded = _import_file(Path(module)) if module.endswith(".py") else import_module(module)
    return reduce(_member, name.split("."), loaded)


def _member(owner: Any, name: str) -> Any:
    if isinstance(owner, Mapping) and (name in owner or not hasattr(owner, name)):
        return owner[name]
    return getattr(owner, name)


def _import_file(file: Path) -> Any:
    """Imports a file, under its package's name if it has one, so that relative imports work."""
    top = file.parent
    while exists(top / "__init__.py"):
        top = top.parent
    sys.path.insert(0, str(top))
    package = ".".join(file.parent.relative_to(top).parts)
    if package and file.is_file():
        return import_module(f"{package}.{file.stem}")
    spec = importlib.util.spec_from_file_location(file.stem, file)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    sys.modules.setdefault(file.stem, module)
    spec.loader.exec_module(module)
    return module


def exists(path: Path) -> bool:
    return os.access(path, os.F_OK)  # unlike `stat`, it is not traced as the target's own doing
