"""Asks a local server for a model's context window, which depends on how the model was loaded."""

import json
from http.client import HTTPException
from typing import Any
from urllib.request import ProxyHandler, build_opener

_TIMEOUT = 1
_MOST_BYTES = 2**20


def loaded_window(provider: str, url: str, model: str) -> int | None:
    """Returns None for any other provider, and where the server is down or has not loaded the model."""
    base = url.rstrip("/").removesuffix("/v1")
    try:
        if provider == "llamacpp":
            window = _get(f"{base}/props")["default_generation_settings"]["n_ctx"]
        elif provider == "ollama":
            loaded = {each["name"].removesuffix(":latest"): each for each in _get(f"{base}/api/ps")["models"]}
            window = loaded[model.removesuffix(":latest")]["context_length"]
        elif provider == "lmstudio":
            listed = {each["id"]: each for each in _get(f"{base}/api/v0/models")["data"]}
            window = listed[model]["loaded_context_length"]
        else:
            return None
    except (OSError, HTTPException, ValueError, LookupError, TypeError, AttributeError):
        return None
    return window if isinstance(window, int) and window > 0 else None


def _get(url: str) -> Any:
    with build_opener(ProxyHandler({})).open(url, timeout=_TIMEOUT) as reply:
        return json.loads(reply.read(_MOST_BYTES))
