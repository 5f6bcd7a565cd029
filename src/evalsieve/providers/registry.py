"""The providers and wire formats that evalsieve knows.

To add a provider, subclass `Provider`, list it here, and add its name to `Model.provider` in config.py.
"""

from evalsieve.providers.config import Model
from evalsieve.providers.formats.anthropic_messages import AnthropicMessages
from evalsieve.providers.formats.base import ReplyReader
from evalsieve.providers.formats.chat_completions import ChatCompletions
from evalsieve.providers.formats.responses import Responses
from evalsieve.providers.openrouter import OpenRouter
from evalsieve.providers.provider import Anthropic, OpenAI, Provider

PROVIDERS: dict[str, Provider] = {"openai": OpenAI(), "openrouter": OpenRouter(), "anthropic": Anthropic()}

# The formats that are recognised in an application's recorded calls.
RECORDED_FORMATS: tuple[ReplyReader, ...] = (ChatCompletions(), Responses(), AnthropicMessages())


def key_variable(model: Model) -> str | None:
    """Returns the environment variable that holds the model's API key, or None if no key is sent."""
    return PROVIDERS[model.provider].connection(model).key_variable
