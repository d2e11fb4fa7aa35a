"""Which hosted models can search the web, and how litellm is asked to let them."""

from folkmoot.models.request import Json

# Those for which litellm turns `web_search_options` into the provider's own tool. To others it passes the
# field on as it is, and a provider that ignores it would seem to have searched.
_TRANSLATED = {"anthropic", "gemini", "groq", "openai", "perplexity", "vertex_ai", "xai"}


def can_search(provider: str, entry: Json) -> bool:
    """`entry` is the model's in litellm's table."""
    return provider in _TRANSLATED and bool(entry.get("supports_web_search"))


def searching(provider: str, name: str, body: Json) -> Json:
    """The fields to add to a request."""
    fields: Json = {"web_search_options": body.get("web_search_options") or {}}
    if provider == "openai" and "search" not in name:  # the others search only through the Responses API
        fields |= {"model": f"openai/responses/{name}", "allowed_openai_params": ["web_search_options"]}
    return fields


def search_fees_usd(entry: Json, usage: Json) -> float:
    """For the searches that the provider has reported."""
    counts = (usage.get(part) or {} for part in ("server_tool_use", "prompt_tokens_details"))
    searches = max(count.get("web_search_requests") or 0 for count in counts)
    return float(
        searches * entry.get("search_context_cost_per_query", {}).get("search_context_size_medium", 0)
    )
