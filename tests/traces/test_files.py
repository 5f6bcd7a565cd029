"""Broken and large files, and what is written."""

import gzip
import io
import json
import random

import pytest

from evalsieve import limits
from evalsieve.traces.files import json_records as reader
from tests.traces.exports import as_csv, chat, lines, otlp, otlp_lines, span

TOPICS = ["Tents?", "Stoves?", "Lamps?"]
SPANS = list(map(chat, TOPICS))


def ids(text):
    records = list(reader.json_records(io.StringIO(text)))
    return [r.data["spanId"] for r in records if "spanId" in r.data], [r.line for r in records if r.problem]


def test_a_line_cut_anywhere_costs_no_other_line():
    before, cut, after = otlp_lines(*SPANS).splitlines()
    for length in range(1, len(cut)):
        found, broken = ids(f"{before}\n{cut[:length]}\n{after}\n")
        assert {SPANS[0]["spanId"], SPANS[2]["spanId"]} <= set(found), cut[:length]
        assert broken, cut[:length]


@pytest.mark.parametrize("seed", range(12))
def test_a_document_larger_than_the_window_gives_the_same_records(monkeypatch, seed):
    rng = random.Random(seed)
    spans = [chat('é"\\😀' * rng.randrange(200), count=rng.random(), sampled=True) for _ in range(30)]
    text = json.dumps(otlp(*spans), indent=rng.choice([None, 0, 2]), ensure_ascii=seed % 2)
    monkeypatch.setattr(reader, "_WINDOW", rng.randrange(40, 3000))
    records = list(reader.json_records(io.StringIO(text + "\n" + text)))
    assert [record.data for record in records if "spanId" in record.data] == spans * 2
    assert not any(record.problem for record in records)


def test_broken_records_are_skipped_and_named(imported):
    first, second, third = otlp_lines(*SPANS).encode().splitlines(keepends=True)
    odd = lines([otlp(chat("Maps?") | {"attributes": [7]})]).encode()
    ran = imported(first + second[:90] + b"\n" + odd + second.replace(b"Stoves", b"St\xf6ves") + third)
    assert ran.inputs == ["Lamps?", "Tents?"]
    assert ran.counts["broken_at"] == [
        "traces, line 2: not valid JSON",
        "traces, line 3: a malformed span",
        "traces, line 4: text that is not UTF-8",
    ]


def test_a_broken_span_in_an_indented_document_costs_no_other(imported):
    ran = imported(json.dumps(otlp(*SPANS), indent=2).replace("Stoves", "Sto\nves"))
    assert (ran.inputs, ran.counts["broken"]) == (["Lamps?", "Tents?"], 1)


def test_a_cut_archive_and_a_broken_row_give_what_is_whole(imported):
    ran = imported(gzip.compress(otlp_lines(*SPANS).encode(), 0)[:-60])
    assert (ran.inputs, ran.counts["broken"]) == (["Stoves?", "Tents?"], 1)
    ran = imported(
        as_csv([{"id": t, "timestamp": 1, "input": t} for t in TOPICS]).replace("1,Stoves", "1,Sto,ves")
    )
    assert (ran.inputs, ran.counts["broken_at"]) == (
        ["Lamps?", "Tents?"],
        ["traces, line 3: more cells than columns"],
    )


def test_a_value_or_a_trace_past_the_limit_is_skipped(imported, monkeypatch):
    monkeypatch.setattr(reader, "_WINDOW", 1000)
    monkeypatch.setattr(limits, "TRACE_VALUE_CHARS", 5000)
    monkeypatch.setattr(limits, "TRACE_BYTES", 5000)
    ran = imported(otlp_lines(chat("x" * 20_000), *(chat(c * 3000, trace="t") for c in "yz"), *SPANS))
    assert (ran.inputs, ran.counts["broken"], sum(ran.counts["skipped"].values())) == (sorted(TOPICS), 1, 1)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (otlp(span({"gen_ai.operation.name": "chat"})), "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"),
        (
            otlp(span({"openinference.span.kind": "LLM", "input.value": "__REDACTED__"})),
            "OPENINFERENCE_HIDE_INPUTS",
        ),
        (lines([{"run_id": "a", "run_type": "llm"}]), "--include-io"),
        (lines([{"id": "a", "input": "A case, and no trace"}]), "no span was found"),
        ("", "no span was found"),
        ("Dear diary", "line 1: not JSON"),
        ("[" * 5000, "nested too deeply"),
        (b"PAR1\0\0", "Parquet"),
    ],
    ids=range(8),
)
def test_a_file_with_no_usable_trace_is_exit_2_even_beside_a_good_one(imported, content, cause):
    ran = imported({"good": otlp(*SPANS), "bad": content})
    assert (ran.code, cause in ran.text, "good" in ran.text) == (2, True, False)


@pytest.mark.parametrize(
    "options",
    ["--out kept.yaml", "--out t.json", "--out a.csv", "--out a.json --json t.json", "--out a.json --json a.json",
     "--out a.json --json kept.yaml", "--out kept.yaml/a.json", "--out a.json --count 0"],
)  # fmt: skip
def test_nothing_is_overwritten(repo, options):
    repo.commit({"t.json": otlp(*SPANS), "kept.yaml": "- mine"})
    assert repo.cli("cases", "import", "t.json", *options.split()).code == 2
    assert repo.git("status", "--porcelain") == ""
