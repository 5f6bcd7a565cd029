"""The floor: the same calls and substring checks as `run`, with no store, validation or report."""

import asyncio
import json
import sys
from pathlib import Path

import aiohttp


async def main(url):
    system = Path("prompt.md").read_text()
    jobs = (case for case in json.loads(Path("cases.json").read_text()) for _ in range(3))

    async def worker(session):
        for case in jobs:
            messages = [{"role": "system", "content": system}, {"role": "user", "content": case["input"]}]
            async with session.post(
                f"{url}/chat/completions", json={"model": "m", "messages": messages}
            ) as reply:
                text = (await reply.json())["choices"][0]["message"]["content"].lower()
            assert case["mustMention"][0] in text and case["mustNotMention"][0] not in text

    async with aiohttp.ClientSession() as session:
        await asyncio.gather(*(worker(session) for _ in range(64)))


asyncio.run(main(sys.argv[1]))
