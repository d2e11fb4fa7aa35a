"""Imports litellm with its downloads, .env loading and logging off. It takes seconds: use a thread."""

import importlib
import logging
import os
import uuid
import warnings
from datetime import datetime
from typing import Any

os.environ["LITELLM_OFFLINE_MODE"] = "true"
os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "true"
os.environ["LITELLM_MODE"] = "PRODUCTION"
os.environ["MAX_IMAGE_URL_DOWNLOAD_SIZE_MB"] = "0"

import litellm
from litellm.litellm_core_utils.litellm_logging import resolve_vertex_location_for_cost
from litellm.litellm_core_utils.rules import Rules
from litellm.llms.openai.data_residency import infer_openai_data_residency
from litellm.utils import function_setup

from folkmoot.models.types import ModelSpec

__all__ = ["litellm", "region_of", "unlogged"]

litellm.suppress_debug_info = True
litellm.disable_hf_tokenizer_download = True
# Else it fills in its own estimate where a provider reported no usage.
litellm.disable_token_counter = True
# For embeddings it takes `max_retries=0` as unset, and would retry with nothing reserved.
vars(litellm)["DEFAULT_MAX_RETRIES"] = 0

# Its log lines quote providers' errors, and those can quote a key.
for _name in ("LiteLLM", "LiteLLM Router", "LiteLLM Proxy"):
    logging.getLogger(_name).disabled = True
warnings.filterwarnings("ignore", message="Pydantic serializer warnings")

# The first call would import these on the event loop.
for _name in ("openai.resources", "litellm.responses.streaming_iterator"):
    importlib.import_module(_name)


def region_of(provider: str, name: str, spec: ModelSpec) -> dict[str, str]:
    """Where requests will go, as `cost_per_token` takes it. Empty for a provider's global endpoint."""
    found = {
        "data_residency": infer_openai_data_residency(provider, spec.api_base),
        "vertex_location": resolve_vertex_location_for_cost(provider, spec.params, None, name),
    }
    return {field: place for field, place in found.items() if place and place != "global"}


def unlogged(request: dict[str, Any]) -> dict[str, Any]:
    """litellm would price the call twice and write it up for callbacks, which is half of its work."""
    record: Any
    record, request = function_setup(
        "acompletion", Rules(), datetime.now(), **request, litellm_call_id=str(uuid.uuid4())
    )
    record.response_cost_calculator = lambda *_, **__: None
    record.dispatch_success_handlers = record.async_success_handler = _nothing
    return request | {"litellm_logging_obj": record}


async def _nothing(*_: Any, **__: Any) -> None:
    return None
