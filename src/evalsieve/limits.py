"""Limits on input, each well above real use. docs/reference/limits.md lists them for users."""

from pathlib import Path

from evalsieve.errors import InputError

FILE_BYTES = 256 * 2**20
ATTACHED_BYTES = 20 * 2**20  # the `files` of one case; in base64 they still fit a request of 32 MB
REPORTED_BYTES = 20 * 2**20  # of attached files, in one result
TRANSCRIPT_BYTES = 8 * 2**20  # in one result, before repeated texts are shared
REQUEST_CHARS = 100_000  # kept of one text in a request
DIFF_CHARS = 2**20  # of all the diffs in one result
DIFF_LINES = 1000  # of one file's diff there
DIFFED_BYTES = 2**19  # a larger file has no diff there
PROMPT_CHARS = 16 * 2**20
RENDER_CHARS = 128 * 2**20  # all the values that one render builds
RENDER_STEPS = 1_000_000  # turns of loops, and calls
RENDER_SECONDS = 2.0
CALL_DEPTH = 50  # of macros
NUMBER_DIGITS = 4000  # of a number that a template computes
NESTING = 100
ALIAS_EXPANSION = 1_000_000  # values that YAML aliases may add, beyond 100 for each one written
INCLUDE_DEPTH = 50
INCLUDES = 10_000  # in one render
ANSWER_BYTES = 16 * 2**20
FIELD_BYTES = 2**20  # all the fields of one answer, as JSON
REGEX_SECONDS = 2.0
TRACE_VALUE_CHARS = 16 * 2**20  # one value or CSV cell of a trace file; a list of spans may be any length
TRACE_BYTES = 32 * 2**20  # the content of one trace


def too_deep(path: str) -> InputError:
    """Returns the error for a file that is nested beyond `NESTING`."""
    return InputError(f"{path} is nested more than {NESTING} levels deep. Flatten it.")


def read_within_limit(path: Path, advice: str = "") -> bytes:
    """Returns a file's content. Raises InputError, with the `advice`, if it is over `FILE_BYTES`."""
    if path.stat().st_size > FILE_BYTES:
        raise InputError(f"{path} is over the limit of {FILE_BYTES >> 20} MB. {advice}".rstrip())
    return path.read_bytes()
