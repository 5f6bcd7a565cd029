"""Calls code that was written for promptfoo with promptfoo's arguments, and reads its results by promptfoo's rules.

Each public function gets evalsieve's arguments, the user's `file` unless the code is inline, and any fixed `settings`.
It needs only the standard library.
"""

from __future__ import annotations

import asyncio
import functools
import importlib.util
import inspect
import itertools
import json
import math
import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import Any


class _Missing(BaseException):
    """The code read something that evalsieve cannot supply. `except Exception` must not hide that."""


class _Context(dict):  # type: ignore[type-arg]
    def __missing__(self, name: str) -> Any:
        if name in ("test", "provider", "tokenUsage", "cost", "raw", "finishReason"):
            raise _Missing(f"the assertion reads `{name}`, which evalsieve does not supply.")
        raise KeyError(name)

    def get(self, name: str, default: Any = None) -> Any:
        try:
            return self[name]
        except KeyError:
            return default


@functools.cache
def _module(file: Path) -> Any:
    sys.path.insert(0, str(file.resolve().parent))
    spec = importlib.util.spec_from_file_location(file.stem, file.resolve())
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    sys.modules.setdefault(file.stem, module)
    spec.loader.exec_module(module)
    return module


def as_function(code: str) -> str:
    """Wraps inline code in a function. One line is an expression; several are the function's body."""
    body = textwrap.indent(code if "\n" in code else f"return {code}", "    ", lambda _: True)
    return f"def main(output, context):\n{body}"


def function_of(file: Path | None, settings: Any, default: str) -> Any:
    if file:
        found = functools.reduce(getattr, settings.get("function", default).split("."), _module(file))
    else:
        exec(as_function(settings["code"]), scope := dict[str, Any](json=json))
        found = scope["main"]

    def run(*arguments: Any) -> Any:
        result = found(*arguments)
        result = asyncio.run(result) if inspect.iscoroutine(result) else result
        text = json.dumps(result, default=lambda v: v.tolist() if hasattr(v, "tolist") else vars(v))
        return json.loads(text)

    return run


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _not_json(constant: str) -> Any:
    """Python reads `NaN` and `Infinity` as JSON, and JavaScript does not."""
    raise ValueError(constant)


def _output(output: Any, args: Any, fields: Any) -> Any:
    """Returns the answer to grade. A provider's answer that is not text is kept in the `response` field."""
    return output if args.get("transformed") else fields.get("response", {}).get("output", output)


def assertion(output: Any, args: Any, vars: Any, input: Any, fields: Any, file: Any = None, **_: Any) -> Any:
    run, output = function_of(file, args, "get_assert"), _output(output, args, fields)
    reply = (dict if "response" in fields else _Context)({**fields.get("response", {}), "output": output})
    context = _Context(prompt=input, vars=vars, providerResponse=reply)
    context |= {k: v for k, v in (("config", args.get("config")), ("metadata", reply.get("metadata"))) if v}
    context |= {"test": {**args["test"], "vars": vars}} if "test" in args else {}
    try:
        return _graded(run(output, context), args)
    except ImportError:
        raise
    except Exception as error:
        return _reported(False, 0, f"it raised {type(error).__name__}: {error}", args)


def _graded(result: Any, args: Any) -> Any:
    negated, threshold = bool(args.get("negated")), args.get("threshold")
    reason: Any = f"returned {result!r}"
    if isinstance(result, str):
        result = json.loads(result if result.startswith("{") else result.lower())
    if isinstance(result, bool):
        return _reported(result != negated, int(result != negated), reason, args)
    if isinstance(result, dict):
        held, score = result.get("pass", result.get("pass_")), result.get("score", math.nan)
        reason = result.get("reason")
    else:
        held, score = threshold is not None or result > 0, result
    if not (_is_verdict(held, score) and isinstance(reason, str)):
        raise TypeError("return a bool, a number, or `pass`, `score` and `reason`")
    return _reported((held and (threshold is None or score >= threshold)) != negated, score, reason, args)


def _is_verdict(passed: Any, score: Any) -> bool:
    return isinstance(passed, bool) and type(score) in (int, float) and math.isfinite(score)


def _reported(passed: bool, score: float, reason: str, args: Any) -> Any:
    """Leaves out the score unless the verdict depends on it, since promptfoo allows scores outside 0 to 1."""
    return {"pass": passed, "reason": reason, **({"score": score} if args.get("scored") else {})}


def transform(output: Any, args: Any, vars: Any, input: Any, fields: Any, file: Any = None, **_: Any) -> Any:
    run = function_of(file, args, "get_transform")
    context = {**fields.get("response", {}), "vars": vars, "prompt": {"raw": input, "label": input}}
    part, value = args.get("part"), _output(output, args, fields)  # a `contextTransform` makes two parts
    parts = value if part == "answer" else {"answer": value}
    try:
        result = run(parts["answer"], context)
    except ImportError:
        raise
    except Exception as error:
        return {"error": f"the transform raised {type(error).__name__}: {error}"}
    if result is None or (part == "context" and not result):
        return {"error": "the transform returned nothing"}
    return {"output": parts | {part: result} if part else result}


def scoring(_output: Any, args: Any, scores: Any, file: Any, **_: Any) -> Any:
    """Calls an `assertScoringFunction`."""
    run, named = function_of(file, args, "func"), {}
    for name in filter(None, args["metrics"]):
        parts = [part for at, part in enumerate(scores) if args["metrics"][at] == name]
        named[name] = sum(p["weight"] * p["score"] for p in parts) / sum(p["weight"] for p in parts)
    context = {"componentResults": scores} | ({"threshold": args["threshold"]} if "threshold" in args else {})
    try:
        return _graded(dict(run(named, context)), {})
    except Exception as error:
        return _reported(False, 0, f"it raised {type(error).__name__}: {error}", {})


def prompt(vars: Any, file: Any, settings: Any, **_: Any) -> str:
    """Calls a prompt function, or runs the file as a program if no function is named."""
    context = {"vars": vars, "provider": settings["provider"], "config": settings.get("config", {})}
    if "function" not in settings:
        return _printed([sys.executable, str(file), _text(context)]).removesuffix("\n")
    result = function_of(file, settings, "")(context)
    if (config := (isinstance(result, dict) and result.get("config")) or {}) != settings.get("returns", {}):
        raise ValueError(
            f"it now returns the config {config}. Put that in the model's `params`, and in `returns` in its adapter."
        )
    return _text(result.get("prompt", result) if isinstance(result, dict) else result)


def variable(name: str, prompt: str, vars: Any, file: Any, settings: Any, **_: Any) -> str:
    return str(_checked(function_of(file, settings, "get_var")(name, prompt, vars))["output"].strip())


def _checked(reply: Any) -> Any:
    if not isinstance(reply, dict) or reply.get("error") or reply.get("output") is None:
        raise RuntimeError((isinstance(reply, dict) and reply.get("error")) or "it returned no `output`.")
    return reply


def _printed(command: list[str], folder: Path | None = None) -> str:
    done = subprocess.run(command, cwd=folder, input="", capture_output=True, encoding="utf-8")
    if done.returncode or (done.stderr.strip() and not done.stdout.strip()):
        raise RuntimeError(f"{command[0]} failed: {done.stderr[-2000:]}")
    return done.stdout


def _filled(value: Any, folder: Path) -> Any:
    """Returns a provider's options with the environment's variables, and the files that they name."""
    if isinstance(value, dict):
        return {key: item if key == "id" else _filled(item, folder) for key, item in value.items()}
    if not isinstance(value, str):
        return [_filled(item, folder) for item in value] if isinstance(value, list) else value
    if not value.startswith("file://"):
        return re.sub(r"\{\{\s*env\.(\w+)\s*\}\}", lambda found: os.environ.get(found[1], found[0]), value)
    text = (folder / value.removeprefix("file://")).read_text(encoding="utf-8")
    if value.endswith((".yaml", ".yml")):
        return importlib.import_module("yaml").safe_load(text)
    return json.loads(text) if value.endswith(".json") else text


def _ask(text: str, vars: Any, file: Any, settings: Any) -> Any:
    folder = (Path(__file__).parent / settings["folder"]).resolve()
    options = _filled(settings["options"], folder)
    options["config"]["basePath"] = str(folder)
    context = {"vars": vars, "prompt": {"raw": text, "label": text, "config": {}}, "test": {"vars": vars}}
    if "command" in settings:
        printed = _printed([*settings["command"], text, _text(options), _text(context)], folder)
        return {"output": re.sub(r"\x1b\[[0-9;]*[A-Za-z]", "", printed.strip())}
    return _checked(function_of(file, settings, "call_api")(text, options, context))


def provider(input: str, vars: Any, settings: Any, file: Any = None, **_: Any) -> Any:
    reply = _ask(input, vars, file, settings)
    tokens = reply.get("tokenUsage") or {}
    usage = {"input": tokens.get("prompt"), "output": tokens.get("completion")}
    counted = usage if all(isinstance(count, int) for count in usage.values()) else None
    rest = {key: value for key, value in reply.items() if key != "output" or not isinstance(value, str)}
    return {"output": _text(reply["output"]), "usage": counted, "cost": reply.get("cost"), "response": rest}


def echo(input: str) -> Any:
    return {"output": input, "cost": 0, "response": {}}


def judge(output: Any, args: Any, vars: Any, settings: Any, file: Any = None, **_: Any) -> Any:
    """Asks a custom provider to grade a rubric."""
    reply = _text(_ask(f"{args['request']}\n\n{_text(output)}", vars, file, settings)["output"])
    verdict, negated = dict(*json_objects(reply)["output"][:1]), bool(args.get("negated"))
    if not _is_verdict(verdict.get("pass"), score := verdict.get("score", "")):
        raise RuntimeError(f"the judge gave no verdict: {reply[:200]}")
    held = bool(verdict["pass"] or args.get("byScore")) and score >= args.get("threshold", 0)
    return _reported(held != negated, 1 - score if negated else score, str(verdict.get("reason")), args)


def reply(output: str, args: Any, tool_calls: Any) -> Any:
    """Returns a model's reply as promptfoo hands it on: tool calls in the `api`'s shape, and JSON `parsed`."""
    api = args.get("api") if tool_calls else None
    calls = [(call["name"], call["arguments"]) for call in tool_calls or []]
    functions = [{"name": name, "arguments": _text(given)} for name, given in calls]
    if api in ("chat", "functions"):
        shaped = [{"id": f"call_{n}", "type": "function", "function": f} for n, f in enumerate(functions)]
        key, value = ("tool_calls", shaped) if api == "chat" else ("function_call", functions[0])
        return {"output": {"role": "assistant", "content": output, key: value} if output else value}
    if api == "nova":
        return "\n\n".join(_text({"name": name, "toolUseId": "0", "input": given}) for name, given in calls)
    if api == "responses" and not output:
        return "\n".join(_text({"type": "function_call", **each}) for each in functions)
    if api == "gemini":
        parts = [{"functionCall": {"name": name, "args": given}} for name, given in calls]
        return {"output": [*[{"text": output}] * bool(output), *parts]}
    if api == "anthropic":
        uses = [{"type": "tool_use", "id": "toolu_0", "name": name, "input": given} for name, given in calls]
        return "\n\n".join(filter(None, [output, *map(_text, uses)]))
    try:
        is_parsed = args.get("parsed") and output.strip() != "null"
        return {"output": json.loads(output, parse_constant=_not_json)} if is_parsed else output
    except ValueError:
        return output


def calls(_output: Any, tool_calls: Any) -> Any:
    return {"output": tool_calls or []}


def json_objects(output: Any) -> Any:
    text, found, end = _text(output), [], 0
    while (start := text.find("{", end)) >= 0:
        try:
            value, end = json.JSONDecoder(strict=False, parse_constant=_not_json).raw_decode(text, start)
            found.append(value)
        except ValueError:  # an object inside a broken one does not count
            depths = itertools.accumulate({"{": 1, "}": -1}.get(each, 0) for each in text[start:])
            end = next((at for at, depth in enumerate(depths, start + 1) if not depth), len(text))
    return {"output": found}


def levenshtein(output: Any, args: Any) -> Any:
    row = list(range(len(args["text"]) + 1))
    for count, got in enumerate(_text(output), 1):
        above, row = row, [count]
        for index, wanted in enumerate(args["text"]):
            row.append(min(above[index] + (got != wanted), above[index + 1] + 1, row[index] + 1))
    return row[-1] <= args["most"], f"is {row[-1]} edits away"
