"""The agreement figures, through verdicts that were made elsewhere."""

import csv
import json
import os
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalsieve.stats.agreement import Scored, best_cutoff, share


def scored(repo, text, *arguments, name="v.csv"):
    repo.write({name: text})
    ran = repo.cli("judge", "calibrate", "--verdicts", name, *arguments, "--json")
    ran.result = json.loads(ran.out)
    return ran


def test_llmbar_figures_are_reproduced(repo):
    if not (folder := os.environ.get("EVALSIEVE_DATA")):
        pytest.skip("EVALSIEVE_DATA does not name the folder with LLMBar's verdicts")
    ran = scored(repo, Path(folder, "llmbar_verdicts.csv").read_bytes())
    ours = {
        (piece["name"], judge["name"]): piece for judge in ran.result["judges"] for piece in judge["slices"]
    }
    published = list(csv.DictReader(Path(folder, "llmbar_published.csv").read_text().splitlines()))
    assert len(published) == len(ours) == 68
    for row in published:
        piece = ours[row["slice"], row["judge"]]
        assert piece["agreement"]["rate"] * 100 == pytest.approx(
            float(row["published_accuracy_pct"]), abs=0.0501
        )
        assert piece["kappa"] == pytest.approx(float(row["recomputed_kappa"]), abs=0.0000501)


def test_scores_need_no_config_and_code_applies_the_cutoff(repo):
    text = "id;label;score;verdict\na;pass;0,9;fail\nb;Pass;0,4;\nc;fail;0,2;\nd;FAIL;0;\ne;;1;\n"
    ran = scored(repo, text)
    (judge,) = ran.result["judges"]
    assert (ran.code, judge["agreement"]["rate"], judge["kappa"], judge["best_min_score"]) == (
        1,
        0.75,
        0.5,
        0.3,
    )
    assert [row["id"] for row in judge["disagreements"]] == ["b"]
    assert scored(repo, text, "--min-score", 0.3).code == 0


def test_a_blank_verdict_is_wrong(repo):
    lines = [
        {"label": True, "verdict": "yes"},
        {"label": 0, "verdict": False},
        {"label": "fail", "verdict": None},
    ]
    ran = scored(repo, "\n".join(map(json.dumps, lines)), name="v.jsonl")
    assert (ran.code, ran.result["judges"][0]["agreement"]["rate"]) == (1, pytest.approx(2 / 3))


def test_a_judge_that_passes_everything_is_called_out(repo):
    repo.write({"v.csv": "label,verdict\n" + "pass,pass\n" * 9 + "fail,pass\n"})
    out = repo.cli("judge", "calibrate", "--verdicts", "v.csv").out
    assert "kappa is low" in out and "100% (21-100)" in out


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "no labels"),
        ("label,verdict\n", "no labels"),
        ("a,b\n1,2\n", "`label`"),
        ("label,other\npass,1\n", "no verdicts"),
        ("label,score\npass,7\n", "line 2"),
        ("label,verdict\npass,pass\npas,fail\n", "line 3"),
    ],
)
def test_an_unclear_file_is_exit_2(repo, text, said):
    ran = scored(repo, text)
    assert (ran.code, ran.result["verdict"]) == (2, "error") and said in ran.err


@pytest.mark.parametrize(("hits", "size"), [(0, 5), (5, 5), (9, 10), (81, 263)])
def test_an_interval_ends_where_the_score_test_starts_to_reject(hits, size):
    found = share([1] * hits + [0] * (size - hits))
    assert 0 <= found.low <= found.rate <= found.high <= 1 and found.low < found.high
    for end in (found.low, found.high):
        assert abs(found.rate - end) == pytest.approx(1.96 * (end * (1 - end) / size) ** 0.5, abs=1e-4)


@settings(derandomize=True, max_examples=60)
@given(st.lists(st.builds(Scored, st.integers(0, 10).map(lambda n: n / 10), st.booleans()), max_size=12))
def test_no_cutoff_beats_the_best(rows):
    def agreement(cutoff):
        return sum((row.score >= cutoff) == row.meets for row in rows) / len(rows)

    if best := best_cutoff(rows, 0.5):
        assert agreement(best[0]) == best[1] == max(agreement(n / 20) for n in range(1, 21))
    else:
        assert len({row.meets for row in rows}) < 2
