"""Writes the thank-you note that goes into each parcel."""

from pathlib import Path

from app.llm import chat

POLICY = Path(__file__).parent.parent / "prompts" / "policy.md"


def write_note(item: str) -> str:
    messages = [
        {"role": "system", "content": POLICY.read_text(encoding="utf-8")},
        {"role": "user", "content": f"Thank a customer for buying a {item}, and say how to return it."},
    ]
    return chat(messages, temperature=0.7, max_tokens=60)
