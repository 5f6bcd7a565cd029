"""Observes the model calls of a target's Python process, by patching each HTTP library as it is imported.

It runs in the user's interpreter: Python 3.9 or later, with the standard library only.
"""

from __future__ import annotations

import os
import sys
from importlib import import_module

TYPE_CHECKING = False  # importing typing would slow every start
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any

SETTINGS = "EVALSIEVE_CALLS"  # the variable that holds the settings, as JSON
ORIGINALS = "EVALSIEVE_ORIGINALS"  # set while some variables point at the proxy

# Each library, and our module that patches it. httpx runs on httpcore; requests and botocore run on urllib3.
_HOOKS = {
    "httpcore": "on_httpcore",
    "httpcore2": "on_httpcore",
    "http.client": "on_http_client",
    "urllib3": "on_urllib3",
    "aiohttp": "on_aiohttp",
    **dict.fromkeys(("grpc._channel", "grpc.aio._channel", "websockets.uri", "websocket._url"), "unrecorded"),
    **dict.fromkeys(("pycurl", "curl_cffi.curl"), "unrecorded"),
}
_environ: dict[str, str] = {}


def install() -> None:
    if originals := os.environ.pop(ORIGINALS, None):
        _restore_variables(originals)
    if settings := os.environ.get(SETTINGS):
        _environ[SETTINGS] = settings  # the application may clear its environment before its first call
        sys.meta_path.insert(0, _PatchingFinder())
        for name in _HOOKS.keys() & sys.modules.keys():
            _patch(sys.modules[name])


def read_settings() -> dict[str, Any]:
    import json

    return dict(json.loads(_environ[SETTINGS]))


def _restore_variables(originals: str) -> None:
    """Undoes what was set for the proxy, also in the copies that a shell script has made of its URLs."""
    import json

    urls, variables = json.loads(originals)
    for name, value in list(os.environ.items()):
        for ours, original in urls.items():
            if ours in value and name != SETTINGS:
                os.environ[name] = value = value.replace(ours, original)
    for name, (ours, original) in variables.items():
        if os.environ.get(name) == ours:
            del os.environ[name]
            os.environ.update({} if original is None else {name: original})


class _PatchingFinder:
    """An import finder that asks the others, and patches a library once its module has run."""

    def __init__(self) -> None:
        self._asking: set[str] = set()  # other finders delegate too

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in _HOOKS or name in self._asking:
            return None
        self._asking.add(name)
        try:
            finders = [finder for finder in sys.meta_path if hasattr(finder, "find_spec")]
            spec = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
        finally:
            self._asking.discard(name)
        if spec and hasattr(spec.loader, "exec_module") and not isinstance(spec.loader, _PatchingLoader):
            spec.loader = _PatchingLoader(spec.loader)  # type: ignore[assignment]
        return spec


class _PatchingLoader:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        _patch(module)


def _patch(library: Any) -> None:
    try:
        import_module(f"{__name__}.{_HOOKS[library.__name__]}").patch(library)
    except Exception:  # a version that we do not know must still work, unrecorded
        return
