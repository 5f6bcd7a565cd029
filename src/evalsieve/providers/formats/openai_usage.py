"""The `usage` object that OpenAI's Chat Completions, Responses and embeddings APIs share."""

from msgspec.structs import replace

from evalsieve.answer import Answer, Usage
from evalsieve.providers.reply import Json


def read_usage(usage: Json | None) -> Usage | None:
    """Returns the token counts, under either API's names. None if the server did not count."""
    usage = usage or {}
    is_chat = "prompt_tokens" in usage
    input_key = "prompt_tokens" if is_chat else "input_tokens"
    output_key = "completion_tokens" if is_chat else "output_tokens"
    if not usage.get(input_key) and not usage.get(output_key):
        return None  # servers that do not count report zeros
    details = usage.get(f"{input_key}_details") or {}
    reasoning = (usage.get(f"{output_key}_details") or {}).get("reasoning_tokens")
    counted = Usage(
        int(usage.get(input_key) or 0),
        int(usage.get(output_key) or 0),
        int(details.get("cached_tokens") or usage.get("cache_read_input_tokens") or 0),
        int(details.get("cache_write_tokens") or usage.get("cache_creation_input_tokens") or 0),
        int(reasoning or usage.get("reasoning_tokens") or 0),
    )
    return with_total(counted, int(usage.get("total_tokens") or 0))


def with_total(usage: Usage, total: int = 0) -> Usage:
    """Returns the usage with the tokens that its server left out of the input and output counts.

    xAI and Gemini bill reasoning as output, but count it only apart or in the total. A gateway may do the
    same with cached input.
    """
    missing = total - usage.total
    if missing <= 0:
        apart = usage.reasoning > usage.output  # so the output cannot include it
        return replace(usage, output=usage.output + usage.reasoning) if apart else usage
    if missing == usage.cached + usage.cache_write != usage.reasoning:
        return replace(usage, input=usage.input + missing)
    return replace(usage, output=usage.output + missing, reasoning=usage.reasoning or missing)


def read_cost(usage: Json) -> float | None:
    """Returns the cost in USD that a gateway such as OpenRouter adds to `usage`, if there is one."""
    cost = usage.get("cost")
    if not isinstance(cost, int | float) or cost < 0:
        return None
    if not usage.get("is_byok"):
        return float(cost)
    # With the user's own provider key, `cost` is only OpenRouter's fee.
    upstream = (usage.get("cost_details") or {}).get("upstream_inference_cost")
    return None if upstream is None else cost + float(upstream)


def read_spend(body: Json) -> Answer:
    """Returns an answer without text that holds a response's tokens, cost and model."""
    usage = body.get("usage") or {}
    return Answer("", usage=read_usage(usage), cost=read_cost(usage), model=body.get("model") or "")
