"""What the recording proxy adds to a model call, in bare aiohttp round trips on loopback.

The client, the proxy and a server that answers at once share one process, so its CPU time holds all the
work of a call, and other load on the machine hardly counts. Reading and pricing the reply come after
the target has answered, and are shown apart. Exits 1 if a call itself takes over two round trips more.

    python benchmarks/proxy.py [CALLS]
"""

import asyncio
import json
import statistics
import sys
import time

import aiohttp
from aiohttp import web

from evalsieve.providers.http import Http
from evalsieve.providers.prices import Prices
from evalsieve.redaction import Redactor
from evalsieve.targets.recording.recorder import Recorder

ROUNDS = 9
TARGET = 2.0
MODEL = "gpt-4o-mini"
USAGE = {"prompt_tokens": 400, "completion_tokens": 20}
REQUEST = json.dumps({"model": MODEL, "messages": [{"role": "user", "content": "word " * 400}]}).encode()
REPLY = json.dumps(
    {
        "model": MODEL,
        "choices": [{"message": {"content": "word " * 20}, "finish_reason": "stop"}],
        "usage": USAGE,
    }
)
EVENTS = [
    f"data: {json.dumps({'model': MODEL} | event)}\n\n".encode()
    for event in (
        *[{"choices": [{"delta": {"content": "word "}}]}] * 20,
        {"choices": [{"delta": {}, "finish_reason": "stop"}], "usage": USAGE},
    )
]


async def upstream(request):
    await request.read()
    if "stream" not in request.query:
        return web.Response(text=REPLY, content_type="application/json")
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    for event in EVENTS:
        await response.write(event)
        await asyncio.sleep(0)  # each event travels alone
    return response


async def milliseconds(call, count):
    started = time.process_time()
    for _ in range(count):
        await call()
    return (time.process_time() - started) * 1000 / count


async def compare(session, recorder, url, query, count):
    recording, redact = await recorder.start_recording({"URL": url}), Redactor({"API_KEY": "sk-0123456789"})

    async def bare(base=url):
        async with session.post(f"{base}/chat/completions{query}", data=REQUEST) as response:
            await response.read()

    async def proxied():
        await bare(recording.variables["URL"])
        recording.exchanges.clear()

    async def recorded():
        await bare(recording.variables["URL"])
        answer = await recorder.collect(recording, redact)
        assert answer.usage.total == 420 and answer.cost

    await recorded()  # loads the prices
    rounds = [[await milliseconds(call, count) for call in (bare, proxied, recorded)] for _ in range(ROUNDS)]
    return map(statistics.median, zip(*[(a, b - a, c - a) for a, b, c in rounds], strict=True))


async def main(count):
    server = web.ServerRunner(web.Server(upstream, access_log=None))
    await server.setup()
    await web.TCPSite(server, "127.0.0.1", 0).start()
    url, http = f"http://127.0.0.1:{server.addresses[0][1]}/v1", Http({})
    recorder, ratios = Recorder(http, Prices(), []), []
    print("| Reply | Bare round trip | Added to the call | With reading and pricing |\n|---|--:|--:|--:|")
    async with aiohttp.ClientSession() as session:
        for name, query in (("Whole", ""), (f"Streamed, {len(EVENTS)} events", "?stream")):
            direct, added, total = await compare(session, recorder, url, query, count)
            ratios.append(added / direct)
            cells = " | ".join(f"{ms:.2f} ms ({ms / direct:.1f}×)" for ms in (added, total))
            print(f"| {name} | {direct:.2f} ms | {cells} |")
    await recorder.close()
    await http.close()
    await server.cleanup()
    return int(max(ratios) > TARGET)


if __name__ == "__main__":
    sys.exit(asyncio.run(main(int(sys.argv[1]) if sys.argv[1:] else 300)))
