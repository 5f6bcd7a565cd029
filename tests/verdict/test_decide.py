import msgspec
import pytest
from msgspec.structs import replace

from evalsieve.project.cases import Case
from evalsieve.report.headline import headline
from evalsieve.result.model import Result, Sample
from evalsieve.stats.model import Finding, Rule
from evalsieve.verdict.decide import decide
from evalsieve.verdict.evidence import (
    CaseEvidence,
    Floors,
    RuleEvidence,
    SuiteEvidence,
    SuiteInfo,
    merge_evidence,
)
from evalsieve.verdict.majority import majority_vote
from evalsieve.verdict.reasons import Cause, Reason
from evalsieve.verdict.statuses import overall_verdict

SAMPLES = {"+": Sample(True), "-": Sample(False), "!": Sample(False, error="It crashed.")}


def vote(position, marks, accepted=False, **keys):
    case = Case(f"case-{position}", "?", **keys)
    return CaseEvidence(position, majority_vote(case, [SAMPLES[mark] for mark in marks], 3, accepted))


def evidence(*votes, floor=0.5, tags=None, size=None, **info):
    size = len(votes) if size is None else size
    floors = Floors(floor, tags or {}, size, 0)
    return SuiteEvidence(
        info=SuiteInfo(name="bot", size=size, **info), affected=True, floors=floors, votes=[*votes]
    )


@pytest.mark.parametrize(
    ("marks", "status"),
    [("++-", "passed"), ("+--", "failed"), ("++!", "error"), ("++", "error"), ("", "error")],
)
def test_a_majority_needs_every_sample(marks, status):
    assert vote(0, marks).result.status == status


@pytest.mark.parametrize(
    ("found", "status"),
    [
        (evidence(vote(0, "+++"), vote(1, "---")), "pass"),
        (evidence(vote(0, "+++"), vote(1, "---"), floor=0.6), "fail"),
        (evidence(vote(0, "+++"), vote(1, "---", accepted=True), floor=0.6), "accepted"),
        (evidence(vote(0, "+++"), vote(1, "---", critical=True)), "fail"),
        (evidence(vote(0, "+++"), vote(1, "---", tags=["x"]), tags={"x": 0.1}), "fail"),
        (evidence(vote(0, "+++"), vote(1, "+!+")), "error"),
        (evidence(vote(0, "+++"), size=2), "error"),
        (evidence(), "error"),
        (evidence(vote(0, "+!+"), may_go_unchecked=True), "unchecked"),
        (evidence(vote(0, "---"), may_go_unchecked=True), "fail"),
    ],
)
def test_floors_and_critical_cases_decide_a_suite_with_no_base(found, status):
    assert decide(found).status == status


def test_parts_of_the_evidence_add_up_to_the_whole_in_any_order_and_through_json():
    votes = [vote(0, "+++"), vote(1, "---", tags=["x"]), vote(2, "+-+", tags=["x"])]
    whole = replace(evidence(*votes), not_compared=Reason(Cause.NO_PROMPT, "a.md"))
    parts = [replace(whole, votes=[votes[2]], not_compared=None), replace(whole, votes=votes[:2])]
    saved = msgspec.json.decode(msgspec.json.encode(parts), type=list[SuiteEvidence])
    assert decide(merge_evidence(saved)) == decide(whole)
    assert decide(whole).not_compared == "a.md does not exist on base."


def test_an_error_in_any_part_is_an_error_of_the_whole():
    good = evidence(vote(0, "+++"))
    result = decide(merge_evidence([good, replace(good, votes=[], errors=["Down."])]))
    assert (result.status, result.error) == ("error", "Down.")


def test_a_compared_suite_that_stopped_has_no_passing_slice():
    info = SuiteInfo(name="bot", size=2, tag_sizes={"x": 1})
    result = decide(SuiteEvidence(info=info, affected=True, errors=["Down."]))
    assert {result.status, result.overall.status, result.slices[0].status} == {"error"}


def test_removing_a_suite_with_its_target_blocks():
    reason = Reason(Cause.TARGET_REMOVED)
    assert (
        decide(SuiteEvidence(info=SuiteInfo(name="bot", size=1), affected=True, not_compared=reason)).status
        == "fail"
    )


def test_an_error_outranks_a_failure_and_no_suite_is_no_pass():
    passed, failed, broken = (decide(evidence(vote(0, marks))) for marks in ("+++", "---", "!!!"))
    verdicts = [overall_verdict(suites) for suites in ([passed], [passed, failed], [failed, broken], [])]
    assert verdicts == ["pass", "fail", "error", "error"]


def test_a_block_by_broken_cases_says_so_when_noise_keeps_the_mean_within_the_limit(monkeypatch):
    finding = Finding("fail", 0.8, 0.79, -0.01, broken=4)
    monkeypatch.setattr("evalsieve.stats.findings.conclude", lambda rule, parts: finding)
    rules = [RuleEvidence(Rule("drop", (), 100, 0.03), 100, False, None)]
    suite = decide(SuiteEvidence(info=SuiteInfo(name="bot", size=100), affected=True, rules=rules))
    assert headline(Result(verdict="fail", suites=[suite])) == "Blocked: 4 cases broke outright in bot"
