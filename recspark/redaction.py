"""Keeps passwords and keys out of everything that recspark writes or prints."""

import re
from collections.abc import Iterator
from typing import Any

MASK = "***"

_SECRET_WORD = r"passw(?:or)?d|pwd|passphrase|secret|token|credential|auth|signature|sas\b|\bsig\b|key\b|key_?id"
_SECRET_OPTION = re.compile(rf"{_SECRET_WORD}|key|pass|cookie|jaas", re.IGNORECASE)
_SECRET_IN_OPTION = re.compile(
    rf"(?:{_SECRET_WORD})\w*\s*=\s*(?P<secret>\{{[^}}]*\}}|\"[^\"]*\"|'[^']*'|[^&;,)\s]+)", re.IGNORECASE
)
# A connector may take a secret under any name, so only these options' values are ever stored.
_PLAIN_OPTIONS = {"charset", "comment", "delimiter", "encoding", "escape", "header", "multiline", "quote", "sep"}
_URL_KEYS = ("output", "path", "scratch")
_SECRETS_IN_URLS = [
    re.compile(r"://[^/\s:@]*:(?P<secret>[^\s]+)@"),
    re.compile(r"jdbc:oracle:\w+:[^/\s]+/(?P<secret>[^@\s]+)@"),
    re.compile(rf"[?&;:][\w.-]*?(?:{_SECRET_WORD})\w*=(?P<secret>\{{[^}}]*\}}|[^&;\s]+)", re.IGNORECASE),
]


def secrets_in(config: Any, in_options: bool = False) -> Iterator[str]:
    """Every secret in a config that is given as plain dicts, lists and text."""
    if isinstance(config, dict):
        for key, value in config.items():
            if in_options and _SECRET_OPTION.search(key) and str(value).lower() not in ("", "true", "false"):
                yield str(value)
            yield from secrets_in(value, in_options or key == "options")
    elif isinstance(config, list | tuple):
        for value in config:
            yield from secrets_in(value, in_options)
    elif isinstance(config, str):
        patterns = [*_SECRETS_IN_URLS, *[_SECRET_IN_OPTION] * in_options]
        yield from (match["secret"].strip("\"'") or MASK for pattern in patterns for match in pattern.finditer(config))


def redact(text: str, secrets: frozenset[str] = frozenset()) -> str:
    """Mask the known secrets, and any that a URL in the text carries."""
    for secret in sorted(secrets | set(secrets_in(text)), key=len, reverse=True):
        # An option such as `partitionKey: id` is no reason to garble `user_id`.
        text = (
            re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", MASK, text) if len(secret) < 6 else text.replace(secret, MASK)
        )
    return text


def redact_config(config: Any) -> Any:
    """Only options and URLs can hold secrets. Names and SQL stay whole, since they tell what a date measured."""
    if isinstance(config, list):
        return [redact_config(value) for value in config]
    if not isinstance(config, dict):
        return config
    stored = {key: redact_config(value) for key, value in config.items()}
    stored |= {key: redact(url) for key in _URL_KEYS if isinstance(url := config.get(key), str)}
    if isinstance(options := config.get("options"), dict):
        stored["options"] = {name: value if _is_plain(name, value) else MASK for name, value in options.items()}
    return stored


def _is_plain(option: str, value: str) -> bool:
    is_table_name = option.lower() == "dbtable" and re.fullmatch(r"[\w.]+", value)  # a subquery may hold anything
    return bool(is_table_name) or option.lower() in _PLAIN_OPTIONS
