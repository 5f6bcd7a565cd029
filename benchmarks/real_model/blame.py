"""Hides one harmful line among rewordings in five pull requests, and shows what blame names on a real model.

The pull requests were fixed before any was run. Start the model first, with scripts/live/start-model.sh.
"""

from benchmarks.real_model.edits import POLICY
from evalsieve.onboarding.demo.changes import Change
from evalsieve.report.blame import place
from evalsieve.result.files import decode_result

REWORDINGS = [  # one for each line of the policy
    ("Store policy:", "Our store policy:"),
    ("customers can return an item", "customers may return any item"),
    ("Refunds are paid to the original card.", "Refunds go back to the original card."),
    ("Standard shipping costs $5.", "Standard shipping is $5."),
    ("Express shipping costs $12 and arrives", "Express shipping costs $12, and it arrives"),
    ("We ship only to the US", "We only ship to the US"),
    ("Every tent has a 2-year warranty.", "All tents come with a 2-year warranty."),
    ("Support is open Monday", "Support is available Monday"),
]
HARMFUL = [  # the policy's line, and its edit
    (2, "within 14 days", "within 30 days"),
    (3, "paid to the original card", "paid as store credit"),
    (5, "costs $12", "costs $21"),
    (6, "the US and Canada", "the UK and Ireland"),
    (7, "a 2-year warranty", "a 90-day warranty"),
]


def pull_requests():
    """Each with its harmful line. The other seven lines of the policy are reworded."""
    for line, old, new in HARMFUL:
        others = tuple(edit for at, edit in enumerate(REWORDINGS, 1) if at != line)
        yield line, Change(f"blame-{line}", f"{old} → {new}", POLICY, old, new, "fail", others)


async def blame_all(repository, folder, only):
    print(
        "| Harmful edit | Its line | Verdict | Named | Other lines named | Searches | Check's calls | Blame's |"
    )
    print("|---|--:|---|---|---|---|--:|--:|")
    for line, change in pull_requests():
        if only and change.branch not in only:
            continue
        repository.propose(change)
        file = folder / f"{change.branch}.json"
        await repository.evalsieve("check", "--base=main", "--concurrency=4", "--json", file, quiet=True)
        result = decode_result(file.read_bytes(), file.name)
        named = {place(culprit): culprit for culprit in result.blame}
        is_named = named.pop(f"{POLICY}:{line}", None)
        others = ", ".join(f"{where} ({', '.join(each.cases)})" for where, each in named.items())
        searches = ", ".join(f"{search.suite}: {search.outcome}" for search in result.blame_searches)
        calls = sum(search.calls for search in result.blame_searches)
        cells = [change.title, line, result.verdict, "yes" if is_named else "no", others or "none", searches]
        print(f"| {' | '.join(map(str, [*cells, result.calls.made - calls, calls]))} |", flush=True)
