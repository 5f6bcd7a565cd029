"""Converts other tools' chat messages to ours, which have the shape of OpenAI's Chat Completions.

It reads OpenAI's chat and Responses, Anthropic, Gemini, Bedrock, the Vercel AI SDK, LangChain (plain or
serialised), ragas and OpenTelemetry's `parts`. Reasoning is left out.
"""

from evalsieve.project.foreign_messages.conversation import to_messages

__all__ = ["to_messages"]
