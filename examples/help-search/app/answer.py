"""Answers a question from the articles that the search finds."""

import json
import os
import urllib.request

from app.search import search

INSTRUCTIONS = "Answer in one sentence, using only these help articles. If they do not say, say so."


def answer(question: str) -> dict[str, object]:
    articles = search(question)
    context = "\n\n".join(article["text"] for article in articles)
    return {
        "output": chat(f"{INSTRUCTIONS}\n\n{context}", question),
        "retrieved": [article["id"] for article in articles],  # for the `retrieval` check
        "context": context,  # for the judge
    }


def chat(system: str, user: str) -> str:
    """One call to any OpenAI-compatible server."""
    messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
    body = {"model": os.environ["HELP_MODEL"], "messages": messages, "temperature": 0, "max_tokens": 60}
    headers = {"Content-Type": "application/json"}
    if key := os.environ.get("OPENAI_API_KEY"):
        headers["Authorization"] = f"Bearer {key}"
    url = os.environ["OPENAI_BASE_URL"].rstrip("/") + "/chat/completions"
    request = urllib.request.Request(url, json.dumps(body).encode(), headers)
    with urllib.request.urlopen(request, timeout=120) as response:
        return json.load(response)["choices"][0]["message"]["content"].strip()
