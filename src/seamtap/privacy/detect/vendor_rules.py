"""Prints the rules that vendors.py gives Kingfisher: most of its own, and one for the best-known prefixes.

The whole catalogue takes 35 MB more than this selection and never gives it back, so only this program loads it.
"""

import json
from typing import Any

from kingfisher_sdk import Rules

from seamtap.privacy.detect.words import word_set

# These match more than the value, or documentation's values too. Our own finders cover their ground.
_LEFT_OUT = word_set("""
    generic-credential-uri mongodb-connection-string private-key curl-auth-header curl-auth-user gcp-service-account
    gcp-application-default-credentials
""")
# Validation and revocation are not among these: they go online.
_FIELDS = word_set("""
    name id pattern betterleaks_filter betterleaks_secret_group min_entropy confidence pattern_requirements
    vectorscan_compatible
""")
# Kingfisher wants a token's exact length, and some only beside their other half. A token that is cut off, alone or
# of a newer make is a secret all the same.
_PREFIXES = {
    "anthropic-or-openai": r"sk-",
    "stripe": r"[sr]k_(?:live|test)_|whsec_",
    "github": r"gh[pousr]_|github_pat_",
    "slack": r"xox[a-z]-|xapp-",
    "google": r"AIza|AQ\.Ab|ya29\.|GOCSPX-|1//0",
    "other": r"gl(?:[a-z]{1,3}t|oas)-|hf_|gsk_|xai-|pplx-|r8_|npm_|pypi-|SG\.|shp[a-z]{2}_|do[por]_v1_|dckr_pat_|sbp_"
    r"|hv[sb]\.|sb_secret_|pscale_|lin_api_|tvly-|nvapi-|sq0[a-z]{3}-|ATATT|AKCp|cmVmdGtuOjAx|ntn_|mdb_sa_sk_|tskey-"
    r"|AGE-SECRET-KEY-",
}
_TOKEN = r"(?:\b|\\t|%%20|%%3D)((?:%s)[\w-]{16,}(?:\.[\w-]{16,})*)"
_OWN_PATTERNS = {
    **{f"{vendor}-prefix": _TOKEN % prefixes for vendor, prefixes in _PREFIXES.items()},
    "aws": r"\b((?:AKIA|ASIA)[A-Z0-9]{16})\b",
    "azure": r"\b([\w~.]{3}\dQ~[\w~.-]{31,34})",
    "jwt": r"\b(eyJ[\w-]{10,}\.eyJ[\w-]{4,}\.[\w-]{10,})",
}


def _stands_alone(rule: dict[str, Any]) -> bool:
    needs_more = rule["path"] or any(not other["optional"] for other in rule["depends_on_rule"])
    return rule["visible"] and not needs_more and rule["id"].partition(".")[2] not in _LEFT_OUT


def main() -> None:
    catalogue = Rules(cache=False)
    details = (catalogue.detail(rule["id"]) for rule in catalogue.metadata())
    theirs = [{field: rule[field] for field in _FIELDS} for rule in details if _stands_alone(rule)]
    ours = [
        {"name": name, "id": f"seamtap.{name}", "pattern": pattern, "confidence": "high"}
        for name, pattern in _OWN_PATTERNS.items()
    ]
    print(json.dumps({"rules": theirs + ours}))


if __name__ == "__main__":
    main()
