"""`calibrate --write` changes the floors and nothing else."""

import pytest

from evalsieve.project.project import open_project
from tests.support.projects import case, prompt

HEAD = "# Café's evals\nmodels:\n  chat: {provider: openai, base_url: 'URL', model: m}  # local\n\nsuites:\n"
LAYOUTS = {
    "block": (
        "  bot:   # ours\n    prompt: p.md\n    cases: c.json  # four\n\n  # the end\n",
        "  bot:   # ours\n    prompt: p.md\n    cases: c.json  # four\n"
        "    min_pass_rate: 0.75\n    slices:\n      good: {min_pass_rate: 1.0}\n\n  # the end\n",
    ),
    "existing keys, and no last line break": (
        "  bot:\n    prompt: p.md\n    min_pass_rate: 0.5 # old\n    cases:\n    - c.json\n    slices:\n"
        "      good:\n        max_drop: 0",
        "  bot:\n    prompt: p.md\n    min_pass_rate: 0.75 # old\n    cases:\n    - c.json\n    slices:\n"
        "      good:\n        max_drop: 0\n        min_pass_rate: 1.0",
    ),
    "flow": (
        "  bot: {prompt: p.md, cases: c.json, slices: {}, }  # ours\n",
        "  bot: {prompt: p.md, cases: c.json, slices: {good: {min_pass_rate: 1.0}}, min_pass_rate: 0.75, }  # ours\n",
    ),
    "a gate of its own, a blank and a block scalar": (
        "  bot:\n    prompt: p.md\n    gate:\n      min_pass_rate:\n    cases: >-\n      c.json\n\ngate: {}\n",
        "  bot:\n    prompt: p.md\n    gate:\n      min_pass_rate: 0.75\n    cases: >-\n      c.json\n"
        "    slices:\n      good: {min_pass_rate: 1.0}\n\ngate: {}\n",
    ),
    "an alias": (
        "  other: &s {prompt: p.md, cases: c.json}\n  bot: *s # same\n",
        "  other: &s {prompt: p.md, cases: c.json}\n"
        "  bot: {<<: *s, min_pass_rate: 0.75, slices: {good: {min_pass_rate: 1.0}}} # same\n",
    ),
    "an anchor that another suite shares": (
        "  bot: &s # ours\n    prompt: p.md\n    cases: c.json\n  other:\n    <<: *s\n",
        "  bot:\n    <<: &s # ours\n      prompt: p.md\n      cases: c.json\n"
        "    min_pass_rate: 0.75\n    slices:\n      good: {min_pass_rate: 1.0}\n  other:\n    <<: *s\n",
    ),
    "merged slices": (
        "  other: &s {prompt: p.md, cases: c.json, slices: {bad: {max_drop: 0}}}\n  bot:\n    <<: *s\n",
        "  other: &s {prompt: p.md, cases: c.json, slices: {bad: {max_drop: 0}}}\n  bot:\n    <<: *s\n"
        "    min_pass_rate: 0.75\n    slices:\n      bad: {max_drop: 0}\n      good: {min_pass_rate: 1.0}\n",
    ),
    "a shared number": (
        "  bot: {min_pass_rate: &f 0.5, prompt: p.md, cases: c.json, slices: {good: {min_pass_rate: *f}}}\n"
        "  other: {min_pass_rate: *f, prompt: p.md, cases: c.json}\n",
        "  bot: {min_pass_rate: 0.75, prompt: p.md, cases: c.json, slices: {good: {min_pass_rate: 1.0}}}\n"
        "  other: {min_pass_rate: 0.5, prompt: p.md, cases: c.json}\n",
    ),
}


def set_up(repo, server, suites, encoding="utf-8", newline="\n", tag="good"):
    def saved(text):
        return (HEAD.replace("URL", server.url) + text).replace("\n", newline).encode(encoding)

    listed = [case("a", tags=[tag]), case("b"), case("c"), case("d", tags=["bad"])]
    repo.write({"evalsieve.yaml": saved(suites), "c.json": listed, "p.md": prompt("a", "b", "c")})
    return saved


@pytest.mark.parametrize(
    ("layout", "encoding", "newline"),
    [
        *((name, "utf-8", newline) for name in LAYOUTS for newline in ("\n", "\r\n")),
        *(("block", encoding, "\r\n") for encoding in ("utf-8-sig", "utf-16", "cp1252")),
    ],
)
def test_every_other_byte_stays(repo, server, layout, encoding, newline):
    before, after = LAYOUTS[layout]
    saved = set_up(repo, server, before, encoding, newline)
    ran = repo.cli("calibrate", "bot", "--write", "--runs", 3)
    assert (ran.code, (repo.path / "evalsieve.yaml").read_bytes()) == (0, saved(after))
    assert "Wrote 2 floors" in ran.out


@pytest.mark.parametrize("tag", ["no", "2027", "a: b #c", 'é"😀'])
def test_any_tag_can_have_a_floor_and_a_second_write_changes_nothing(repo, server, tag):
    set_up(repo, server, LAYOUTS["block"][0], tag=tag)
    assert (repo.run().code, repo.cli("calibrate", "--write").code, repo.run().code) == (1, 0, 0)
    assert open_project(repo.path).suites["bot"].thresholds(tag).min_pass_rate == 1
    repo.commit()
    assert "no floor to add" in repo.cli("calibrate", "--write").out
    assert repo.git("status", "--porcelain") == ""


@pytest.mark.parametrize("floor", ["    min_pass_rate: 0.8\n", "gate: {min_pass_rate: 0.8}\n"])
def test_a_floor_is_never_lowered(repo, server, floor):
    set_up(repo, server, "  bot:\n    prompt: p.md\n    cases: c.json\n" + floor)
    ran = repo.cli("calibrate", "--write")
    assert ran.code == 0 and "is 0.8, above the 0.75" in ran.out
    assert open_project(repo.path).suites["bot"].thresholds().min_pass_rate == 0.8


def test_a_layout_that_cannot_be_edited_is_left_alone(repo, server):
    text = "  bot:\n    prompt: p.md\n    cases: c.json\n    setup: |+\n      true\n\n"
    saved = set_up(repo, server, text)
    ran = repo.cli("calibrate", "--write")
    assert (ran.code, (repo.path / "evalsieve.yaml").read_bytes()) == (2, saved(text))
    assert "untouched" in ran.err
