"""What evalsieve and its workers say to each other. node/worker/protocol.cjs has the same names.

A worker is started with a module and a name in it. It reads one JSON line a request, and writes one a reply:

    {}                                  load the export
    {"method", "argument", "files"}     run a method on it; `files` are the paths of the case's images and PDFs
    {"value", "ms"}                     the result, and how long it took
    {"error", "trace", "causes"}        a failure. With "kind": "setup", the code cannot run as it is set up.
                                        With "stray", the error came from outside the call, and the worker ends.
"""

REPLY = b"\x1eevalsieve "  # an interpreter's wrapper may print too
RESULT_KEYS = ("output", "tool_calls", "usage", "cost")  # a target's other keys are its fields
LOST_FIELDS = "\x1elost"  # the key under which a result says why some fields are not in it
IF_UNRECORDED = "\x1eunrecorded"  # and that of an SDK's own figures, which count only if no call was recorded
NEEDS_FIELDS = {"evalsieve": "needs fields"}  # as in evalsieve.answer


def too_large(field_bytes: int) -> str:
    return f"an answer's fields are limited to {field_bytes >> 20} MB in all. Return less."
