"""What the readers of trace files yield."""

from typing import Any, NamedTuple


class Record(NamedTuple):
    """A JSON object or a CSV row. Where a part of the file cannot be read, `problem` says why."""

    line: int
    data: dict[str, Any]
    problem: str = ""
