from msgspec.structs import replace

from evalsieve.checks.kinds.text import Contains
from evalsieve.project.cases import Case
from evalsieve.project.thresholds import Thresholds
from evalsieve.stats.model import PASSED, ScoreKey
from evalsieve.verdict.rules import Definition, Member, Waiver, suite_rules

OLD_PASSED = replace(PASSED, old_version=True)


def case(name, *tags, metric=None, critical=False):
    return Case(name, name, [Contains([name], metric=metric)], tags=list(tags), critical=critical)


def definition(*members, unreached=(), **limits):
    return Definition([*(m.case for m in members), *unreached], members, lambda tag: Thresholds(**limits))


def of_kind(kind, *definitions):
    return [rule for rule in suite_rules(*definitions) if rule.kind == kind]


def test_each_slice_has_a_rule_that_counts_unreached_cases_in_its_size():
    head = definition(Member(0, case("a", "x")), Member(2, case("c")), unreached=[case("b", "x")])
    found = [(rule.tag, rule.cases, rule.size, rule.limit) for rule in of_kind("drop", head)]
    assert found == [(None, [0, 2], 3, 0.03), ("x", [0], 2, 0.03)]


def test_a_metric_blocks_only_with_a_limit_and_holds_only_the_cases_that_measure_it():
    head = definition(Member(0, case("a", metric="tone")), Member(1, case("b")), metrics={"tone": 0.1})
    found = {rule.name: (rule.cases, rule.size, rule.blocks) for rule in of_kind("metric", head)}
    assert found == {"tone": ([0], 1, True), "refusals": ([0, 1], 2, False)}


def test_an_unweakened_suite_has_no_rule_of_base():
    same = definition(Member(0, case("a", "x", critical=True)))
    assert not any(rule.old_version for rule in suite_rules(same, same))


def test_a_removed_tag_and_critical_mark_are_still_gated():
    head, base = definition(Member(0, case("a"))), definition(Member(0, case("a", "x", critical=True)))
    kept = [(rule.kind, rule.tag, rule.members) for rule in suite_rules(head, base) if rule.old_version]
    assert kept == [("drop", "x", [(0, PASSED)]), ("critical", None, [(0, PASSED)])]


def test_a_regraded_case_is_gated_on_its_old_scores_unless_it_cannot_have_moved():
    head, old = definition(Member(0, case("a"))), Member(0, case("a"), old_version=True)
    assert of_kind("drop", head, definition(old))[-1].members == [(0, OLD_PASSED)]
    assert len(of_kind("drop", head, definition(old._replace(can_move=False)))) == 1


def test_an_accepted_case_leaves_the_others_gated():
    head = definition(Member(0, case("a"), waiver=Waiver(everything=True)), Member(1, case("b")))
    assert [(rule.cases, rule.size, rule.blocks) for rule in of_kind("drop", head)] == [
        ([0, 1], 2, False),
        ([1], 2, True),
    ]


def test_an_accepted_metric_excuses_only_its_own_checks_and_accepted_cost_only_cost():
    head = definition(Member(0, case("a", metric="tone"), waiver=Waiver(metrics=frozenset({"tone", "cost"}))))
    assert [rule.members for rule in of_kind("drop", head) if rule.blocks] == [[(0, ScoreKey("unaccepted"))]]
    assert [rule.kind for rule in suite_rules(head) if rule.blocks and rule.is_resource] == ["latency"]
