"""Credentials stay in the environment and in their own files: never in a URL, a log or an error."""

import os
import re

_PREFIXES = ("AWS_", "FSSPEC_", "AZURE_", "GOOGLE_")
_SECRET_NAME = re.compile("SECRET|TOKEN$|KEY$|KEY_ID$|PASSWORD|CONNECTION_STRING")
_SHORTEST_SECRET = 12
"""A shorter one, such as "test", is a placeholder, and hiding it would garble ordinary text."""
# An S3 secret may hold slashes, and a bucket has no port.
_PASSWORD_IN_URL = re.compile(r"(?i)(s3[an]?://)[^/:@\s]+:[^@\s]{1,200}@|(://)[^/:@\s]+:[^/@\s]+@")


def cloud_settings() -> frozenset[tuple[str, str]]:
    """The variables that say where storage is, and who we are to it."""
    return frozenset((n, os.environ[n]) for n in list(os.environ) if n.startswith(_PREFIXES))


def without_secrets(text: str) -> str:
    for name, value in cloud_settings() if text else ():
        if len(value) >= _SHORTEST_SECRET and _SECRET_NAME.search(name):
            text = text.replace(value, f"[{name}]")
    return _PASSWORD_IN_URL.sub(r"\1\2***@", text) if "://" in text else text


def has_password(url: str) -> bool:
    return bool(_PASSWORD_IN_URL.search(url))
