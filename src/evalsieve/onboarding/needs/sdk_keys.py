"""The variables from which model SDKs take their keys when the code gives them none."""

import re

# By a pattern for the import. The first that matches counts.
_KEYS = {
    r"@ai-sdk/azure": "AZURE_API_KEY",
    r"@ai-sdk/google": "GOOGLE_GENERATIVE_AI_API_KEY",
    r"@ai-sdk/gateway": "AI_GATEWAY_API_KEY",
    r"@ai-sdk/togetherai": "TOGETHER_AI_API_KEY",
    r"@openrouter/.*|langchain_openrouter": "OPENROUTER_API_KEY",
    r"langchain_google_genai|@langchain/google-genai": "GOOGLE_API_KEY",
    r"@google/genai|@genkit-ai/google(ai|-genai)": "GEMINI_API_KEY",
    r"@openai/agents": "OPENAI_API_KEY",
    r"@anthropic-ai/(claude-agent-)?sdk|claude_agent_sdk": "ANTHROPIC_API_KEY",
    r"cohere(-ai)?": "CO_API_KEY",
    r"(@ai-sdk/|@langchain/|langchain_)mistral(ai)?": "MISTRAL_API_KEY",
    r"groq-sdk": "GROQ_API_KEY",
    r"together-ai": "TOGETHER_API_KEY",
}
# Each of these is VENDOR_API_KEY, under the vendor's own package and under a framework's for it.
_BY_VENDOR = re.compile(
    r"(?:@ai-sdk/|@langchain/|langchain_)?"
    r"(openai|anthropic|groq|cohere|xai|deepseek|together|fireworks|cerebras|perplexity|tavily|pinecone)"
)
_AZURE_CLIENT = re.compile(r"Azure(Chat)?OpenAI")
_GOOGLE_GENAI = re.compile(r"from google import .*genai|google\.(genai|generativeai)")


def sdk_key(package: str, text: str) -> str | None:
    """Returns the variable for a package that the source file with this `text` imports."""
    if package == "google":
        return "GEMINI_API_KEY" if _GOOGLE_GENAI.search(text) and "vertexai=True" not in text else None
    if key := next((key for pattern, key in _KEYS.items() if re.fullmatch(pattern, package)), None):
        return key
    if not (vendor := _BY_VENDOR.fullmatch(package)):
        return None
    if vendor[1] == "anthropic" and re.search(r"Anthropic(Bedrock|Vertex)", text):
        return None
    is_azure = vendor[1] == "openai" and _AZURE_CLIENT.search(text)
    return "AZURE_OPENAI_API_KEY" if is_azure else f"{vendor[1].upper()}_API_KEY"
