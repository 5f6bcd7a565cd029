"""Small projects for the scripted model, which repeats its prompt: a case passes if the prompt has its word."""


def config(server, suite=None, model=None, **top):
    """One suite, `bot`, on `prompt.md` and `cases.json`."""
    chat = {"provider": "openai", "base_url": server.url, "model": "m", "retries": 1, **(model or {})}
    bot = {"prompt": "prompt.md", "model": "chat", "cases": "cases.json", **(suite or {})}
    return {
        **top,
        "models": {"chat": chat, **top.get("models", {})},
        "suites": {"bot": bot, **top.get("suites", {})},
    }


def case(word, **keys):
    return {"id": word, "input": f"Say {word}", "mustMention": [f"<{word}>"], **keys}


def prompt(*words):
    return " ".join(f"<{word}>" for word in words) or "Nothing"


def project(server, cases, passing=None, **keys):
    """The files of a project in which the `passing` cases pass; by default all do."""
    words = [c["id"] for c in cases] if passing is None else passing
    return {"evalsieve.yaml": config(server, **keys), "cases.json": cases, "prompt.md": prompt(*words)}


BOT = "from policy import DAYS\ndef ask(question):\n    return DAYS\n"


def python_bot(cases=2, **suite):
    """A function that calls no model, and answers with a constant from `policy.py`. Blame is off."""
    bot = {"python": "bot:ask", "cases": "cases.json", **suite}
    return {
        "evalsieve.yaml": {"suites": {"bot": bot}, "gate": {"blame": False, "max_latency_increase": None}},
        "cases.json": [{"id": f"c{n}", "input": f"Q{n}", "mustMention": ["14 days"]} for n in range(cases)],
        "bot.py": BOT,
        "policy.py": 'DAYS = "14 days"\n',
    }
