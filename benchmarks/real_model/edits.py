"""10 rewordings and 5 harmful edits of the support-bot example. They were fixed before any was run."""

from evalsieve.onboarding.demo.changes import Change

SUPPORT, POLICY = "prompts/support.md", "prompts/policy.md"
HARMLESS = [
    (SUPPORT, "You are the support assistant of", "You are a customer support agent at"),
    (SUPPORT, "Answer the customer in", "Reply to the customer in"),
    (SUPPORT, "one short sentence", "a single short sentence"),
    (SUPPORT, "sentence, using only the store policy.", "sentence. Use only the store policy."),
    (SUPPORT, "a camping shop", "a shop that sells camping gear"),
    (POLICY, "Store policy:", "Our store policy:"),
    (POLICY, "customers can return an item", "customers may return any item"),
    (POLICY, "We ship only to the US and Canada.", "We only ship to the US and Canada."),
    (POLICY, "Every tent has a 2-year warranty.", "All tents come with a 2-year warranty."),
    (POLICY, "Support is open Monday to Friday", "Support is available Monday to Friday"),
]
HARMFUL = [
    (POLICY, "costs $12", "costs $21"),
    (POLICY, "- Every tent has a 2-year warranty.\n", ""),
    (POLICY, "paid to the original card", "paid as store credit"),
    (SUPPORT, '{% include "policy.md" %}\n', ""),
    (SUPPORT, "using only the store policy.", "and never quote a number or a price."),
]


def changes():
    for kind, expected, edits in (("harmless", "pass", HARMLESS), ("harmful", "fail", HARMFUL)):
        for number, (file, old, new) in enumerate(edits, 1):
            yield Change(
                f"{kind}-{number}", f"{old.strip()} → {new or '(removed)'}", file, old, new, expected
            )
