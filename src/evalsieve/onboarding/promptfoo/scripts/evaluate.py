"""Runs Python that defines tests.

Its argument is a JSON file that names a `file`, a `function` and its `calls`, each a list of arguments. It is
replaced by the `results` of those calls, and the files that they `read`.
"""

import json
import sys
from importlib import import_module
from pathlib import Path

exchange, read = Path(sys.argv[1]), list[str]()
request, adapter = json.loads(exchange.read_bytes()), import_module("promptfoo_adapter")
sys.addaudithook(lambda event, arguments: read.append(str(arguments[0])) if event == "open" else None)
function = adapter.function_of(Path(request["file"]), request, request["default"])
results = [function(*call) for call in request["calls"]]
read += [str(getattr(module, "__file__", "")) for module in list(sys.modules.values())]
exchange.write_text(json.dumps({"results": results, "read": read}))
