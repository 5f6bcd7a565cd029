"""Results to render."""

from msgspec.structs import replace

from evalsieve.answer import Answer, CheckResult, ToolCall, Usage
from evalsieve.result.blame import Culprit, Recovery
from evalsieve.result.changes import FileChange, Hunk
from evalsieve.result.history import Drop, History, Point, Run, Series, SuiteHistory
from evalsieve.result.model import (
    Accepted,
    Breach,
    Calls,
    CaseResult,
    Consumer,
    Edit,
    JudgeInfo,
    Movement,
    Result,
    Sample,
    Side,
    SliceResult,
    Spend,
    SuiteResult,
)
from evalsieve.result.transcript import SentRequest, Transcript, Turn

BEFORE = "You can ask for a refund within 14 days of your purchase. Write to us with your order number."
NOW = "You can ask for a full refund within 30 days of your purchase. Write to us with your order number."


def sample(text, passed, *, check=None, paired=False, **answer):
    check = check or CheckResult('mentions "14 days"', passed)
    details = {"latency_ms": 812.0, "usage": Usage(310, 24), "cost": 0.0004, "model": "chat-1"} | answer
    return Sample(passed, [check], Answer(text, **details), paired=paired)


def side(*records):
    return Side(sum(record.passed for record in records), len(records), list(records))


def case(id="refund-window", status="regressed", before=BEFORE, now=NOW, **fields):
    base = side(*[sample(before, status in ("regressed", "same"), paired=True)] * 3)
    head = side(*[sample(now, status in ("fixed", "same", "passed"), paired=True)] * 3)
    defaults = {
        "base": None if status in ("passed", "failed") else base,
        "head": head,
        "input": "How long do I have to ask for my money back?",
        "expected": "14 days",
        "tags": ["refunds"],
        "file": "evals/support.json",
        "line": 12,
    }
    return CaseResult(id, status, **defaults | fields)


def part(name, base=0.9, head=0.9, status="pass", cases=12, **fields):
    change = None if base is None else head - base
    drop = [Breach("drop", None, change, 0.03, accepted=status == "accepted")] if status != "pass" else []
    defaults = {"measured": cases, "change": change, "max_drop": 0.03, "breaches": drop}
    if change is not None:
        defaults |= {"low": change - 0.06, "high": change + 0.06}
    return SliceResult(name, base, head, status, cases, **defaults | fields)


def suite(name="support", status="pass", **fields):
    defaults = {"overall": part(name), "cases": [case("greeting", "same", now=BEFORE)]}
    return SuiteResult(name, True, status, **defaults | fields)


def result(*suites, verdict="pass", **fields):
    defaults = {"calls": Calls(71, 140), "spend": Spend(0.04), "seconds": 9.2, "base": "1a2b3c4d5e6f"}
    return Result(verdict=verdict, suites=list(suites), **defaults | fields)


def agent_case():
    lookup = ToolCall("look_up_order", {"order": "A-17"})
    reason = "The answer promises a refund that the policy does not allow."
    judged = CheckResult("judge: follows the refund policy", False, reason, "factuality", 0.1, "grader-1")
    before = sample("That order is 20 days old, so I cannot refund it.", True, tool_calls=[lookup])
    calls = [lookup, ToolCall("issue_refund", {"order": "A-17", "usd": 49})]
    now = sample("That order is 20 days old, so I have refunded it.", False, check=judged, tool_calls=calls)
    asked = "Please refund order A-17."
    return case("late-refund", input=asked, expected=None, base=side(before, before), head=side(now, now))


def blocked():
    whole = part(
        "support",
        0.9,
        0.78,
        "fail",
        42,
        metrics={"factuality": Movement(0.9, 0.92, 0.02), "refusals": Movement(0.03, 0.02, -0.01)},
        cost=Movement(0.001, 0.00112, 0.12, 0.5),
        latency=Movement(800, 820, 0.025, 0.5, recorded=True),
    )
    fix = case("opening-hours", "fixed", "We are always open.", "We are open from 9 to 5.", tags=["faq"])
    support = suite(
        status="fail",
        overall=whole,
        slices=[part("faq", 0.87, 0.9, cases=30), part("refunds", 0.92, 0.5, "fail")],
        cases=[fix, case(), agent_case(), case("greeting", "same", now=BEFORE)],
        holdout=part("support", 0.85, 0.8, cases=20),
        chain=["prompts/policy.md", "prompts/support.md"],
        judges=[JudgeInfo("grader-1")],
    )
    triage = suite("triage", chain=["prompts/policy.md", "app/prompts.py", "app/triage.py"])
    consumers = [
        Consumer("app/mailer.py", ["prompts/policy.md", "app/prompts.py", "app/mailer.py"]),
        Consumer("app/triage.py", triage.chain, ["triage"]),
    ]
    idle = SuiteResult("search", False, "skipped", slices=[SliceResult("typos", None, None, "pass", 9)])
    found = result(support, triage, idle, verdict="fail", consumers=consumers)
    return replace(found, calls=Calls(71, 140, 9), spend=Spend(0.04, 0.003))


def one_revision(verdict="fail"):
    flaky = side(sample(BEFORE, True), sample(BEFORE, True), sample(NOW, False))
    cases = [case("steady", "passed"), case("wobbly", "passed", head=flaky), case("broken", "failed")]
    floor = 0.9 if verdict == "fail" else 0.5
    found = [Breach("floor", limit=floor)] if verdict == "fail" else []
    whole = part("support", None, 2 / 3, verdict, 3, floor=floor, breaches=found)
    return result(
        suite(status=verdict, overall=whole, cases=cases), verdict=verdict, command="run", base=None
    )


def saying(text, verdict="fail", command="check"):
    """A result with `text` in every field that a user or a model controls."""
    check = CheckResult(text, False, text, text, 0.2, text)
    wrong = sample(
        text, False, check=check, tool_calls=[ToolCall(text, {text: text})], reasoning=text, model=text
    )
    said = Transcript(0, [Turn(text, text), Turn("tool", text, tool=text)], [SentRequest(text, {text: text})])
    fields = {"expected": text, "vars": {text: text}, "tags": [text], "file": f"evals/{text}_", "note": text}
    cases = [
        case(text, before=text, head=replace(side(wrong), transcript=said), input=text, **fields),
        case(
            text, head=side(Sample(False, error=text)), input=[{"role": text, "content": text}], old_form=True
        ),
        case(text, "drifted"),
    ]
    undone = Recovery("pass_rate", 0, 1, 1, 4, text)
    found = [Breach("critical", text), Breach("metric", text, -0.2, 0.03)]
    whole = part(text, 0.9, 0.5, "fail", breaches=found, metrics={text: Movement(0.9, 0.7, -0.2)})
    main = suite(
        text,
        "fail",
        overall=whole,
        slices=[part(text, 0.9, 0.5, "fail"), part(text, too_close=True)],
        cases=cases,
        chain=[text, text],
        edits=[Edit("edited", "case", text, text)] * 7,
        judges=[JudgeInfo(text, [f"{text}1"], previous=f"{text}0")],
    )
    other = SuiteResult(f"{text}2", True, "error", error=text, not_compared=f"{text}3", reason=f"{text}4")
    return result(
        main,
        other,
        verdict=verdict,
        command=command,
        errors=[text],
        notes=[text],
        accepted=[Accepted(text, text, text, text, text)],
        consumers=[Consumer(text, [text, text]), Consumer(text, [text], [text])],
        changes=[FileChange(text, {text: [text]}, hunks=[Hunk(1, 1, [f"-{text}", f"+{text}"])])],
        blame=[
            Culprit(
                path=fields["file"],
                line=1,
                end_line=1,
                cases=[text],
                suite=text,
                added=[text],
                restores=undone,
            )
        ],
        against=text,
        project=text,
        base=text,
        head=text,
        created=text,
    )


def talking(order="A-17", found="20 days old", days=14, passed=True):
    """One side of an agent's conversation of two turns."""
    call, answer = ToolCall("look_up_order", {"order": order, "with_items": True}), f"It is {found}."
    prompt = "".join(f"Rule {n}.\n" for n in range(40)) + f"Refund within {days} days.\nBe brief."
    turns = [
        *(Turn("system", prompt), Turn("user", "Hello"), Turn("assistant", "How can I help?")),
        *(Turn("user", "How old is my order?"), Turn("assistant", tool_calls=[call])),
        *(Turn("tool", found, tool="look_up_order"), Turn("assistant", answer)),
    ]
    body = {"model": "chat-1", "messages": [{"role": turn.role, "content": turn.text} for turn in turns[:2]]}
    transcript = Transcript(0, turns, [SentRequest("http://127.0.0.1/v1/chat/completions", body)])
    return replace(side(*[sample(answer, passed, tool_calls=[call])] * 2), transcript=transcript)


def conversation():
    sides = {"base": talking(), "head": talking("A-71", "3 days old", 30, passed=False)}
    talk = case("order-age", input="Hello", turns=["How old is my order?"], expected=None, **sides)
    return result(
        suite(status="fail", overall=part("support", 0.9, 0.5, "fail"), cases=[talk]), verdict="fail"
    )


def nightly():
    """A passing run with its history, in which one slice of 31 has just fallen to 0%."""
    rates = {f"topic-{n:02}": float(n != 28) for n in range(31)}
    slices = [part(name, None, rate, cases=2, max_drop=None) for name, rate in rates.items()]

    def series(kind, name, latest):
        return Series(kind, name, [Point(rate, 0.001, False, 800) for rate in (1, 1, 1, 1, latest)])

    trends = [series("suite", "support", 30 / 31), *(series("tag", *pair) for pair in rates.items())]
    runs = [Run(f"2026-03-0{day}T02:00:00Z", "1a2b3c4d", False) for day in range(1, 6)]
    own = SuiteHistory("support", trends, [], [Drop(4, 3, "provider", [("topic-28", -1)])])
    whole = part("support", None, 30 / 31, cases=62, floor=0.9)
    found = suite(overall=whole, slices=slices, cases=[case(status="failed"), case("hours", "passed")])
    return result(
        found, command="run", base=None, history=History(project="evalsieve.yaml", runs=runs, suites=[own])
    )
