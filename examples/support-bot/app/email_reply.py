"""Answers a customer's email in two steps: pick the team, then draft that team's reply."""

import json
from pathlib import Path

from app.llm import chat

PROMPTS = Path(__file__).parent.parent / "prompts"
TEAMS = ("returns", "shipping", "billing")


def pick_team(email: str) -> str:
    examples = json.loads((PROMPTS / "triage.json").read_text(encoding="utf-8"))
    label = chat([*examples, {"role": "user", "content": email}], temperature=0, max_tokens=5)
    return next((team for team in TEAMS if team in label.lower()), "support")


def reply(email: str) -> str:
    team = pick_team(email)
    policy = (PROMPTS / "policy.md").read_text(encoding="utf-8")
    system = (PROMPTS / "email.md").read_text(encoding="utf-8").format(team=team, policy=policy)
    messages = [{"role": "system", "content": system}, {"role": "user", "content": email}]
    return f"{chat(messages, temperature=0.3, max_tokens=40)}\n\nThe {team} team"
