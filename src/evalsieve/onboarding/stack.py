"""Finds the model service that a repository uses, from its code, its manifests and its example env files."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from evalsieve.onboarding.product_files import product_files
from evalsieve.project.revision import Revision


class Service(NamedTuple):
    marker: str  # a pattern for its packages, clients, hosts and variables
    model: str  # a pattern for the start of its models' names


_NOT_A_BIG_VENDORS = r"(?!(\w+/)?(gpt-\d|claude-|gemini-))[a-z]"
# Ties go to the first, so a service that is called through another's SDK is listed before that one.
SERVICES = {
    "azure": Service(
        r"azure[_-]?(chat)?openai|openai\.azure\.com|@azure/openai|ai-sdk/azure|azure_api_", r"\w"
    ),
    "gateway": Service(r"ai-sdk/gateway|ai_gateway_api_key|ai-gateway\.vercel", r"[\w-]+/"),  # Vercel's
    "openrouter": Service(r"openrouter", r"[\w-]+/"),
    "ollama": Service(r"ollama|:11434", _NOT_A_BIG_VENDORS),
    "bedrock": Service(r"bedrock|langchain[_/-]aws", r"([a-z]+\.){1,2}[a-z]|arn:aws:bedrock"),
    "vertex": Service(r"vertex[_-]?ai(?!search|\W+(false|0))|cloud[.-]aiplatform|google-vertex", r"gemini-"),
    "gemini": Service(
        r"google[._/-](genai|generative-?ai|ai\b)|from google import genai|googleai|gemini_api_key|ai-sdk/google",
        r"gemini-",
    ),
    "togetherai": Service(r"together[_-]?(ai|api)\b|together_api|api\.together|from together ", r"[\w-]+/"),
    "groq": Service(r"groq", _NOT_A_BIG_VENDORS),
    "fireworks": Service(r"fireworks[._-]?(ai|api)|[_/]fireworks\b", r"accounts/"),
    "cerebras": Service(r"cerebras", _NOT_A_BIG_VENDORS),
    "mistral": Service(r"mistral[._]?(ai|api)(?!/)|ai-sdk/mistral", r"\w+[ts]ral-"),
    "deepseek": Service(r"api\.deepseek|deepseek_api|(ai-sdk/|langchain[_/])deepseek", r"deepseek-\w+$"),
    "xai": Service(r"api\.x\.ai|xai_api|(ai-sdk/|langchain[_/])xai", r"grok-"),
    "anthropic": Service(r"anthropic(?!/|\.claude)", r"claude-"),
    "openai": Service(r"openai(?!/)", r"gpt-|o\d|ft:"),
}
GATEWAY_KEY = "AI_GATEWAY_API_KEY"
OPENAI_COMPATIBLE = ("togetherai", "groq", "fireworks", "cerebras", "mistral", "deepseek", "xai")
_ON_OPENAIS_SDK = ("gateway", "openrouter", "ollama", "azure")
_ALSO_SHOWS = {"bedrock": "anthropic", "vertex": "gemini"} | dict.fromkeys(_ON_OPENAIS_SDK, "openai")

_CODE = re.compile(r"\.(py|[cm]?[jt]sx?|go|rb|java|kt|cs|rs)$")
_SETTINGS = re.compile(
    r"(^|/)(pyproject\.toml|requirements[\w.-]*\.(txt|in)|Pipfile|package\.json|go\.mod|prompty\.json"
    r"|[\w.]*env[._-](example|sample|template|dist)|(example|sample)\.env|(config|settings)\.(ya?ml|toml|json))$"
)
_MODEL = re.compile(
    r"""(?i:model(?:_?(?:name|id))?|deployment(?:_?name)?)["']?(?: *: *str)?[ \t]*[=:,(][ \t]*"""
    r"""(?:[\w.]+\(["']\w+["'], *)?(["']?)([a-zA-Z][\w.:/-]*\w)\1(?![\w(.\[])"""
)
_WELL_KNOWN_MODEL = re.compile(
    r"""["']((?:\w+[:/])?(?:gpt-\d|claude-\w+-|gemini-\d|o\d-(?:mini|pro))[\w.-]*)["']"""
)
# As the AI SDK names one: `groq("NAME")`.
_PROVIDERS_MODEL = re.compile(
    rf"""\b(?:google|{"|".join(SERVICES)})(?:\?\.|\.chat|\.responses)?\(\s*["']([a-zA-Z][\w.:/-]*\w)["']"""
)
_NOT_A_CHAT_MODEL = re.compile(
    r"embed|whisper|tts|dall-e|image|rerank|your|example|here|^(model|name)$", re.I
)
_REGION = re.compile(r"(?i:region(?:_name)?)\W{1,6}([a-z]{2}(?:-gov)?-[a-z]+-\d)")
_MAX_FILES, _MAX_BYTES = 5000, 200_000


class Stack(NamedTuple):
    service: str | None  # a key of `SERVICES`
    models: list[str]  # the names that it has, commonest first
    aws_region: str | None

    def model_on(self, service: str) -> str | None:
        """Returns the repository's commonest model among those that the service may have."""
        names = (
            re.sub(rf"^({service}|models|googleai|vertex_ai|ollama_chat)[/:]", "", name)
            for name in self.models
        )
        return next((name for name in names if re.match(SERVICES[service].model, name)), None)


def find_stack(revision: Revision, folder: str) -> Stack:
    """Picks the service with the most mentions. One in code weighs more than one in a manifest."""
    votes: Counter[str] = Counter()
    models: Counter[str] = Counter()
    regions: Counter[str] = Counter()
    keys: set[str] = set()
    for path, text in _texts(revision, folder):
        lowered, is_code = text.lower(), bool(_CODE.search(path))
        shown = [name for name, service in SERVICES.items() if re.search(service.marker, lowered)]
        keys.update(re.findall(r"\b(OPENAI|ANTHROPIC|GEMINI)_(?:API_)?KEY", text))
        hidden = {_ALSO_SHOWS.get(name) for name in shown}
        votes.update(
            {name: 3 if is_code else 2 if "env" in path else 1 for name in shown if name not in hidden}
        )
        if shown or "model" in lowered:
            found = [name for quote, name in _MODEL.findall(text) if quote or not is_code]
            known = _WELL_KNOWN_MODEL.findall(text)
            found += known + [name for name in _PROVIDERS_MODEL.findall(text) if name not in known]
            models.update(name for name in found if _is_chat_model(name, bool(shown)))
            regions.update(_REGION.findall(text))
    if votes["gateway"] and not keys:  # the vendors are named only as its models' makers
        votes = Counter(["gateway"])
    if keys:  # beside a big vendor, the others are usually alternatives in a list
        votes = Counter({name: count for name, count in votes.items() if name not in OPENAI_COMPATIBLE})
    elif any(votes[name] for name in OPENAI_COMPATIBLE):
        del votes["openai"]  # only its SDK is used
    if "OPENAI" not in keys and any(votes[name] for name in _ON_OPENAIS_SDK):
        votes["openai"] = min(votes["openai"], 4)  # every module that imports the SDK's types has voted
    service = max((name for name in SERVICES if votes[name]), key=votes.__getitem__, default=None)
    return Stack(
        service,
        [name for name, _ in models.most_common()],
        max(regions, key=regions.__getitem__, default=None),
    )


def _is_chat_model(name: str, is_near_a_client: bool) -> bool:
    """Whether a name is a chat model's. In a file with no client, `model` may be a database's."""
    return not _NOT_A_CHAT_MODEL.search(name) and (
        is_near_a_client or bool(re.search(r"gpt-|claude-|gemini-", name))
    )


def _texts(revision: Revision, folder: str) -> Iterator[tuple[str, str]]:
    """Yields the files of the project's folder, and the settings above it, without their comment lines."""
    above = [path for path in revision.files if folder and "/" not in path and _SETTINGS.search(path)]
    paths = above + [
        path for path in product_files(revision, folder) if _SETTINGS.search(path) or _CODE.search(path)
    ]
    for path in sorted(paths, key=lambda path: path.count("/"))[:_MAX_FILES]:
        text = (revision.read(path) or b"")[:_MAX_BYTES].decode(errors="replace")
        yield path, re.sub(r"(?m)^[ \t]*(#|//).*", "", text)
