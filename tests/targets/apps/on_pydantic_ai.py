"""An agent on a framework that runs the tool loop itself."""

import os

from pydantic_ai import Agent

agent = Agent(f"openai-chat:{os.environ['APP_MODEL']}")


@agent.tool_plain
def look_up(order: str) -> str:
    """Look up an order."""
    return f"{order} has shipped"


async def run(question, vars):
    if vars["api"] == "chat":
        return (await agent.run(question)).output
    async with agent.run_stream(question) as result:
        return await result.get_output()
