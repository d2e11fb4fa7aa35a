"""Names the kind of a provider's failure, from its status and its words."""

import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from typing import Any

from folkmoot.models.types import ModelError, ModelErrorCode

_OVERFLOW = re.compile(
    r"context[ _-]?(length|window|size|limit)|(prompt|input)( is)? too long|maximum (model|prompt) length"
    r"|max_model_len|too many (input )?tokens|input token count.{0,40}exceeds|`inputs` tokens \+"
    r"|reduce the length of the messages|maximum (sequence )?length of the model",
    re.IGNORECASE,
)
_FILTERED = re.compile(r"content[ _-]?(filter|policy|management)", re.IGNORECASE)
_NO_CREDIT = re.compile(r"insufficient_quota|credit balance is too low", re.IGNORECASE)
# A gateway gave up on a model that may have gone on working.
_GATEWAY_GAVE_UP = frozenset({502, 504, 524})


def _code(status: int, words: str) -> ModelErrorCode:
    if status in (401, 402, 403) or _NO_CREDIT.search(words):
        return "auth"
    if status == 429:
        return "rate_limited"
    if status == 413 or _OVERFLOW.search(words):
        return "context_overflow"
    if _FILTERED.search(words):
        return "refusal"
    if status == 404:
        return "unknown_model"
    return "provider_error" if status >= 500 or status in (408, 409, 425) else "bad_request"


def retry_after_s(headers: Mapping[str, str]) -> float | None:
    lowered = {name.lower(): value for name, value in headers.items()}
    for name, scale in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if math.isfinite(seconds := float(lowered[name]) * scale):
                return max(0.0, seconds)
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(lowered.get("retry-after", "")):  # one with no zone is in GMT
            return max(0.0, mktime_tz(date) - time.time())
    return None


def error_words(body: Any) -> str:
    """The message in a provider's error body, with its code, which may be all that tells its kind."""
    if isinstance(body, list) and body:
        body = body[0]
    if isinstance(body, dict):
        body = body.get("error") or body
    if not isinstance(body, dict):
        return str(body)
    message = body.get("message") or body.get("detail") or body
    return f"{message} ({body['code']})" if isinstance(body.get("code"), str) else str(message)


def refused_request(status: int, words: str, headers: Mapping[str, str]) -> ModelError:
    return ModelError(
        _code(status, words),
        f"HTTP {status}: {words}",
        retry_after_s=retry_after_s(headers),
        unconfirmed=status in _GATEWAY_GAVE_UP,
    )


def error_in_reply(error: Any) -> ModelError:
    """An error that came under status 200, once the work had perhaps begun."""
    status = error.get("code") if isinstance(error, dict) else None
    words = error_words(error)
    code = _code(status if isinstance(status, int) and 400 <= status < 600 else 500, words)
    return ModelError(code, words, unconfirmed=code in ("provider_error", "refusal"))


def broken_reply(why: str) -> ModelError:
    return ModelError("provider_error", why, unconfirmed=True)
