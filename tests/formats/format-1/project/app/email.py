import json
import os
from pathlib import Path
from urllib.request import Request, urlopen


def reply(question, vars):
    policy = Path("prompts/policy.md").read_text(encoding="utf-8")
    messages = [{"role": "system", "content": policy}, {"role": "user", "content": question}]
    body = json.dumps({"model": "chat-1", "messages": messages}).encode()
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    with urlopen(Request(url, body, {"Content-Type": "application/json"})) as response:
        return f"Dear {vars['name']}, {json.load(response)['choices'][0]['message']['content']}"
