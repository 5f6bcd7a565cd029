"""Runs `coverage` on the scripted model, which can answer from its prompt as a model would."""

import json


def cover(repo, *arguments):
    path = repo.path.with_suffix(".coverage.json")
    ran = repo.cli("coverage", *arguments, "--json", path)
    ran.result = json.loads(path.read_bytes())
    return ran


def findings(ran):
    """Each instruction's text, with the cases that notice it or else the reason why none does."""
    return {
        each["text"]: each["cases"] or each["reason"] or each["status"] for each in ran.result["instructions"]
    }


def asks(word, **keys):
    """A case that passes if the answer has the word."""
    return {"id": word, "input": f"Tell me about {word}", "mustMention": [word], **keys}


def quotes_prompt(call):
    """Says the question's last word if the rest of the request has it."""
    word = call.user.split()[-1]
    return f"It is {word}" if json.dumps(call.body).count(word) > 1 else "No idea"
