"""The sentences and the table of a comparison, which all formats share."""

from collections.abc import Iterator

from evalsieve.report import figures, plain
from evalsieve.report.formatter import Formatter, listed, sentence
from evalsieve.result.comparison import CandidateResult, Comparison, GateVerdict, Outlook

_STANDINGS = {"too_close": "too close to call", "same": "no different", "error": "could not run"}


def headline(found: Comparison, fmt: Formatter) -> str:
    suite = fmt.name(found.suite)
    if found.estimate:
        return f"Dry run, nothing compared: {_outlook(found.estimate)}"
    if not found.best:
        return f"Could not decide which is best for {suite}"
    ran = " of those that ran" if any(each.error for each in found.candidates) else ""
    best = f"{fmt.name(found.best)} is the best{ran} for {suite}"
    if found.cheapest_as_good == found.best:
        return f"{best}, and no cheaper candidate proved as good"
    if found.cheapest_as_good:
        return f"{best}, and {fmt.name(found.cheapest_as_good)} is the cheapest that is as good"
    if found.errors:
        return f"{best}, but the comparison did not finish"
    return f"{best}, but the gate blocks a move to it" if is_blocked(found.candidates[0]) else best


def findings(found: Comparison, fmt: Formatter) -> Iterator[str]:
    """What the reader needs beside the table, most important first."""
    yield from (f"Stopped. {fmt.prose(error)}" for error in found.errors)
    if found.undecided and any(each.score is not None for each in found.candidates):
        question = "the cheapest that is as good" if found.best else "the best, or as good"
        yield f"Still undecided: {fmt.names(found.undecided, 10)} could yet be {question}."
    if found.estimate and (field := [each.name for each in found.candidates if each.status == "undecided"]):
        yield f"It would race {fmt.names(field, len(field))}."
    for each in found.candidates:
        name = fmt.name(each.name)
        yield from filter(None, (_gate(found, each, gate, fmt) for gate in each.gates))
        if each.error:
            yield f"{name} could not run, so it is not ranked. {fmt.prose(each.error)}"
        elif each.same_as:
            yield f"{name} is no different from {fmt.name(each.same_as)}. {fmt.prose(each.note or '')}"
        elif each.note:
            yield f"For {name}, {sentence(fmt.prose(each.note))}"
    if tied := [each.name for each in found.candidates if each.status == "tied" and not each.as_good]:
        verb, margin = "is" if len(tied) == 1 else "are", figures.in_points(found.margin)
        yield f"Over the whole suite, {fmt.names(tied)} {verb} within {margin} of the best."
    unpriced = [each.name for each in found.candidates if each.score is not None and each.cost is None]
    if unpriced:
        yield f"No price is known for {fmt.names(unpriced)}, and only a known one can be the cheapest."
    yield from (f"Note: {fmt.prose(note)}" for note in found.notes)


def advice(found: Comparison, fmt: Formatter) -> str | None:
    """The sentence that introduces the edit."""
    if edit := found.edit:
        blocked = any(is_blocked(each) for each in found.candidates if each.name == edit.candidate)
        caution = " The gate will block it until you accept what it loses." if blocked else ""
        return f"To move to {fmt.name(edit.candidate)}, merge this into {fmt.name(edit.path)}.{caution}"
    return "Keep the config as it is." if found.best and not found.errors else None


def header(found: Comparison) -> list[str]:
    measure = found.measure.capitalize()
    return ["Candidate", measure, "Range", "Per 1,000 answers", "Latency", "Cases", "Result"]


def rows(found: Comparison, fmt: Formatter) -> list[list[str]]:
    """One for each candidate, and none if no candidate has a score."""
    if all(each.score is None for each in found.candidates):
        return []
    return [[label(each, fmt), *_figures(found, each), standing(found, each)] for each in found.candidates]


def label(candidate: CandidateResult, fmt: Formatter) -> str:
    return fmt.name(candidate.name) + (
        " (current)" if candidate.current and candidate.name != "current" else ""
    )


def standing(found: Comparison, candidate: CandidateResult) -> str:
    text = _STANDINGS.get(candidate.status, candidate.status)
    if candidate.name == found.cheapest_as_good:
        return "best, cheapest as good" if candidate.status == "best" else "cheapest as good"
    if is_blocked(candidate):
        return f"{text}, but blocked" if candidate.status in ("best", "tied") else text
    return text


def is_blocked(candidate: CandidateResult) -> bool:
    return any(gate.status == "fail" for gate in candidate.gates)


def score(found: Comparison, value: float) -> str:
    return f"{value:.3f}" if found.measure == "mean score" else figures.percent(value, 1)


def latency(milliseconds: float) -> str:
    return f"{milliseconds:,.0f} ms"


def footer(found: Comparison) -> str:
    text = f"{plain.usage(found.calls, found.spend)}."
    if any(0 < each.cases < found.size for each in found.candidates):
        text += f" Figures from part of the {found.size:,} cases are estimates for all of them."
    return text


def _figures(found: Comparison, each: CandidateResult) -> list[str]:
    if each.score is None or each.low is None or each.high is None:
        return [figures.MISSING] * 5
    return [
        score(found, each.score),
        f"{score(found, each.low)} to {score(found, each.high)}",
        "unknown" if each.cost_per_1000 is None else figures.money(each.cost_per_1000),
        figures.MISSING if each.latency_ms is None else latency(each.latency_ms),
        f"{each.cases:,}",
    ]


def _gate(found: Comparison, candidate: CandidateResult, gate: GateVerdict, fmt: Formatter) -> str | None:
    name = fmt.name(candidate.name)
    base = f"{fmt.name(gate.base)}, {'the best' if gate.base == found.best else 'the current configuration'}"
    if gate.status == "fail":
        shown = [" / ".join(map(fmt.prose, breach.split(" / "))) for breach in gate.breaches[:5]]
        breaches = listed(shown, len(gate.breaches))
        return f"The gate blocks a move to {name} from {base}: {breaches}."
    if gate.status == "too_close":
        where = f" in {fmt.names(gate.slices)}" if gate.slices else ""
        return f"{name} is not shown to be as good as {base}: it is too close to call{where}."
    if not candidate.as_good or gate.base != found.best:
        return None
    drop = gate.resolution and gate.resolution < 1 and figures.resolution(gate.resolution)
    ruled_out = f", and rules out an overall drop of {drop}" if drop else ""
    return f"{name} is as good as {base}: the gate passes it on every slice and critical case{ruled_out}."


def _outlook(outlook: Outlook) -> str:
    caveat = "; more if your code or a tool loop makes further calls" if outlook.unknown_calls else ""
    return (
        f"the first round takes {figures.count(outlook.calls, 'call')} ({plain.cost(outlook.cost)}), and "
        f"every candidate on every case {outlook.sweep_calls:,} ({plain.cost(outlook.sweep_cost)}). "
        f"Clear gaps take less than that, and ties can take several times more{caveat}"
    )
