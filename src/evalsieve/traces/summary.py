"""What an import found. `--json` writes it."""

from msgspec import Struct


class Summary(Struct):
    out: str
    cases: int = 0
    traces: int = 0
    sources: list[str] = []
    errors: int = 0  # this and the next three count cases
    bad_feedback: int = 0
    conversations: int = 0
    with_tool_results: int = 0
    duplicates: int = 0
    not_chosen: int = 0
    skipped: dict[str, int] = {}  # traces, by cause
    broken: int = 0  # records that could not be read
    broken_at: list[str] = []  # the first few
    masked: dict[str, int] = {}  # values, by kind
    names: dict[str, int] = {}  # usable traces, by their commonest names
    system_prompts: int = 0  # how many different ones production used for the cases
