"""The API address and key variable for each of promptfoo's provider prefixes."""

from typing import Literal

from msgspec import Struct

Dialect = Literal[
    "openai", "verbatim", "bare", "anthropic", "mistral", "google", "bedrock", "ollama", "cohere"
]


class Vendor(Struct, frozen=True):
    url: str | None  # None: evalsieve knows it, or the config gives it
    key: str | None
    url_variables: tuple[str, ...] = ()  # promptfoo reads the address from these
    # Which of the settings promptfoo sends, and with which defaults.
    dialect: Dialect = "openai"
    provider: str = "openai"
    caveat: str = ""
    path: str = ""  # follows an address that is only the server's


_OTHER_API = (
    "promptfoo calls this vendor's own API, and evalsieve its OpenAI-compatible one. Defaults may differ."
)

VENDORS = {
    "openai": Vendor(None, "OPENAI_API_KEY", ("OPENAI_API_BASE_URL", "OPENAI_BASE_URL")),
    "anthropic": Vendor(None, "ANTHROPIC_API_KEY", ("ANTHROPIC_BASE_URL",), "anthropic", "anthropic"),
    "openrouter": Vendor(None, "OPENROUTER_API_KEY", provider="openrouter"),
    "azure": Vendor(
        None, "AZURE_API_KEY", ("AZURE_API_BASE_URL", "AZURE_OPENAI_API_BASE_URL"), provider="azure"
    ),
    "abliteration": Vendor("https://api.abliteration.ai/v1", "ABLIT_KEY"),
    "atlascloud": Vendor("https://api.atlascloud.ai/v1", "ATLASCLOUD_API_KEY"),
    "cometapi": Vendor("https://api.cometapi.com/v1", "COMETAPI_KEY"),
    "cohere": Vendor(
        "https://api.cohere.ai/compatibility/v1", "COHERE_API_KEY", (), "cohere", caveat=_OTHER_API
    ),
    "databricks": Vendor(None, "DATABRICKS_TOKEN", ("DATABRICKS_WORKSPACE_URL",), path="/serving-endpoints"),
    "docker": Vendor("http://localhost:12434", None, ("DOCKER_MODEL_RUNNER_BASE_URL",), path="/engines/v1"),
    "huggingface": Vendor("https://router.huggingface.co/v1", "HF_TOKEN"),
    "nscale": Vendor("https://inference.api.nscale.com/v1", "NSCALE_SERVICE_TOKEN", dialect="verbatim"),
    "nvidia": Vendor("https://integrate.api.nvidia.com/v1", "NVIDIA_API_KEY", ("NVIDIA_API_BASE_URL",)),
    "orcarouter": Vendor("https://api.orcarouter.ai/v1", "ORCAROUTER_API_KEY"),
    "aimlapi": Vendor("https://api.aimlapi.com/v1", "AIML_API_KEY"),
    "alibaba": Vendor("https://dashscope-intl.aliyuncs.com/compatible-mode/v1", "DASHSCOPE_API_KEY"),
    "bedrock": Vendor(None, "AWS_BEARER_TOKEN_BEDROCK", dialect="bedrock", provider="bedrock"),
    "cerebras": Vendor("https://api.cerebras.ai/v1", "CEREBRAS_API_KEY", dialect="verbatim"),
    "deepseek": Vendor("https://api.deepseek.com/v1", "DEEPSEEK_API_KEY"),
    "fireworks": Vendor("https://api.fireworks.ai/inference/v1", "FIREWORKS_API_KEY"),
    "google": Vendor(None, "GOOGLE_API_KEY", ("GOOGLE_API_BASE_URL",), "google", "gemini"),
    "google:embedding": Vendor("https://generativelanguage.googleapis.com/v1beta/openai", "GOOGLE_API_KEY"),
    "groq": Vendor("https://api.groq.com/openai/v1", "GROQ_API_KEY"),
    "helicone": Vendor("http://localhost:8080/ai", None),
    "hyperbolic": Vendor("https://api.hyperbolic.xyz/v1", "HYPERBOLIC_API_KEY"),
    "litellm": Vendor("http://localhost:4000", None, ("LITELLM_API_BASE",), "bare"),
    "llamaapi": Vendor("https://api.llama.com/compat/v1", "LLAMA_API_KEY"),
    "mistral": Vendor("https://api.mistral.ai/v1", "MISTRAL_API_KEY", ("MISTRAL_API_BASE_URL",), "mistral"),
    "ollama": Vendor(
        "http://localhost:11434", None, ("OLLAMA_BASE_URL",), "ollama", caveat=_OTHER_API, path="/v1"
    ),
    "perplexity": Vendor("https://api.perplexity.ai", "PERPLEXITY_API_KEY"),
    "togetherai": Vendor("https://api.together.xyz/v1", "TOGETHER_API_KEY", dialect="verbatim"),
    "vertex": Vendor(None, None, dialect="google", provider="gemini"),
    "voyage": Vendor("https://api.voyageai.com/v1", "VOYAGE_API_KEY", ("VOYAGE_API_BASE_URL",)),
    "xai": Vendor("https://api.x.ai/v1", "XAI_API_KEY", ("XAI_API_BASE_URL",)),
}
ALIASES = {
    "azureopenai": "azure",
    "alicloud": "alibaba",
    "aliyun": "alibaba",
    "dashscope": "alibaba",
    "hf": "huggingface",
    "palm": "google",
}
