"""Starts the worker, and leaves none of our folders on the user's import path."""

import sys
from importlib import import_module
from pathlib import Path

if __name__ == "__main__":
    here = Path(__file__).parent
    sys.path[:] = [str(here.parent), *(entry for entry in sys.path if entry != str(here))]
    serve = import_module("evalsieve_worker.serve")
    del sys.path[0]
    serve.main()
