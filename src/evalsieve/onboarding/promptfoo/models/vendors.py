"""The API address, key variable and dialect of each of promptfoo's provider prefixes."""

from functools import partial

from msgspec import Struct, field

from evalsieve.onboarding.promptfoo.models import params
from evalsieve.onboarding.promptfoo.models.params import VERBATIM, as_written, chat, for_openai


class Vendor(Struct, frozen=True):
    url: str | None  # None: evalsieve knows it, or the config gives it
    key: str | None
    dialect: params.Dialect = field(default_factory=chat)
    urls: tuple[str, ...] = ()  # the variables from which promptfoo reads the address
    provider: str = "openai"
    path: str = ""  # follows an address that is only the server's


_CEREBRAS = params.Dialect(None, params.for_cerebras)
_COHERE = chat(adjust=as_written, defaults={"temperature": 0.3, "top_p": 0.75}, renamed={"p": "top_p"})
_GROQ = chat(
    "reasoning_format", "include_reasoning", adjust=partial(for_openai, reasons="deepseek-r1|gpt-oss|qwen")
)
_MISTRAL = chat("safe_prompt", "random_seed", adjust=as_written, defaults=VERBATIM.defaults | {"top_p": 1})
_OLLAMA = chat(adjust=as_written, defaults={}, renamed={"num_predict": "max_tokens"})
_OPENROUTER = chat("provider", "transforms", "models", "route", "reasoning")
_FILTERS = [f"search_{what}_filter" for what in ("domain", "recency", "after_date", "before_date")]
_PERPLEXITY = chat(*_FILTERS, "return_related_questions", "return_images", "web_search_options")
_XAI = chat(
    "search_parameters", adjust=partial(for_openai, reasons="grok-(3-mini|4|code)(?!.*non-reasoning)")
)

VENDORS = {
    "openai": Vendor(None, "OPENAI_API_KEY", urls=("OPENAI_API_BASE_URL", "OPENAI_BASE_URL")),
    "anthropic": Vendor(None, "ANTHROPIC_API_KEY", params.ANTHROPIC, ("ANTHROPIC_BASE_URL",), "anthropic"),
    "openrouter": Vendor(None, "OPENROUTER_API_KEY", _OPENROUTER, provider="openrouter"),
    "azure": Vendor(
        None, "AZURE_API_KEY", params.AZURE, ("AZURE_API_BASE_URL", "AZURE_OPENAI_API_BASE_URL"), "azure"
    ),
    "bedrock": Vendor(None, "AWS_BEARER_TOKEN_BEDROCK", params.BEDROCK, provider="bedrock"),
    "google": Vendor(None, "GOOGLE_API_KEY", params.GOOGLE, ("GOOGLE_API_BASE_URL",), "gemini"),
    "vertex": Vendor(None, None, params.GOOGLE, provider="gemini"),
    "abliteration": Vendor("https://api.abliteration.ai/v1", "ABLIT_KEY"),
    "aimlapi": Vendor("https://api.aimlapi.com/v1", "AIML_API_KEY"),
    "alibaba": Vendor("https://dashscope-intl.aliyuncs.com/compatible-mode/v1", "DASHSCOPE_API_KEY"),
    "atlascloud": Vendor("https://api.atlascloud.ai/v1", "ATLASCLOUD_API_KEY"),
    "cerebras": Vendor("https://api.cerebras.ai/v1", "CEREBRAS_API_KEY", _CEREBRAS),
    "cohere": Vendor("https://api.cohere.ai/compatibility/v1", "COHERE_API_KEY", _COHERE),
    "cometapi": Vendor("https://api.cometapi.com/v1", "COMETAPI_KEY"),
    "databricks": Vendor(
        None, "DATABRICKS_TOKEN", urls=("DATABRICKS_WORKSPACE_URL",), path="/serving-endpoints"
    ),
    "deepseek": Vendor("https://api.deepseek.com/v1", "DEEPSEEK_API_KEY", chat(defaults={"temperature": 0})),
    "docker": Vendor(
        "http://localhost:12434", None, urls=("DOCKER_MODEL_RUNNER_BASE_URL",), path="/engines/v1"
    ),
    "fireworks": Vendor("https://api.fireworks.ai/inference/v1", "FIREWORKS_API_KEY"),
    "google:embedding": Vendor("https://generativelanguage.googleapis.com/v1beta/openai", "GOOGLE_API_KEY"),
    "groq": Vendor("https://api.groq.com/openai/v1", "GROQ_API_KEY", _GROQ),
    "helicone": Vendor("http://localhost:8080/ai", None),
    "huggingface": Vendor("https://router.huggingface.co/v1", "HF_TOKEN"),
    "hyperbolic": Vendor("https://api.hyperbolic.xyz/v1", "HYPERBOLIC_API_KEY"),
    "litellm": Vendor("http://localhost:4000", None, chat(defaults={}), ("LITELLM_API_BASE",)),
    "llamaapi": Vendor("https://api.llama.com/compat/v1", "LLAMA_API_KEY"),
    "mistral": Vendor("https://api.mistral.ai/v1", "MISTRAL_API_KEY", _MISTRAL, ("MISTRAL_API_BASE_URL",)),
    "nscale": Vendor("https://inference.api.nscale.com/v1", "NSCALE_SERVICE_TOKEN", VERBATIM),
    "nvidia": Vendor("https://integrate.api.nvidia.com/v1", "NVIDIA_API_KEY", urls=("NVIDIA_API_BASE_URL",)),
    "ollama": Vendor("http://localhost:11434", None, _OLLAMA, ("OLLAMA_BASE_URL",), path="/v1"),
    "orcarouter": Vendor("https://api.orcarouter.ai/v1", "ORCAROUTER_API_KEY"),
    "perplexity": Vendor("https://api.perplexity.ai", "PERPLEXITY_API_KEY", _PERPLEXITY),
    "togetherai": Vendor("https://api.together.xyz/v1", "TOGETHER_API_KEY", VERBATIM),
    "voyage": Vendor("https://api.voyageai.com/v1", "VOYAGE_API_KEY", urls=("VOYAGE_API_BASE_URL",)),
    "xai": Vendor("https://api.x.ai/v1", "XAI_API_KEY", _XAI, ("XAI_API_BASE_URL",)),
}
ALIASES = {"azureopenai": "azure", "hf": "huggingface", "palm": "google"}
ALIASES |= dict.fromkeys(("alicloud", "aliyun", "dashscope"), "alibaba")
