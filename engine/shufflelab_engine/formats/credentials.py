"""Credentials stay in the environment and in their own files: never in a URL, a log or an error."""

import os
import re

from shufflelab_engine.errors import ShufflelabError

_PREFIXES = ("AWS_", "FSSPEC_", "AZURE_", "GOOGLE_")
_SECRET_NAME = re.compile("SECRET|TOKEN$|KEY$|KEY_ID$|PASSWORD|CONNECTION_STRING")
_SHORTEST_SECRET = 12
"""A shorter one, such as "test", is a placeholder, and hiding it would garble ordinary text."""
# An S3 secret may hold slashes, and a bucket has no port.
_PASSWORD_IN_URL = re.compile(r"(?i)\b(s3[an]?://)[^/:@\s]+:[^@\s]+@|(\w+://)[^/:@\s]+:[^/@\s]+@")


def cloud_settings() -> frozenset[tuple[str, str]]:
    """The variables that say where storage is, and who we are to it."""
    return frozenset((n, os.environ[n]) for n in list(os.environ) if n.startswith(_PREFIXES))


def without_secrets(text: str) -> str:
    for name, value in cloud_settings() if text else ():
        if len(value) >= _SHORTEST_SECRET and _SECRET_NAME.search(name):
            text = text.replace(value, f"[{name}]")
    return _PASSWORD_IN_URL.sub(r"\1\2***@", text) if "://" in text else text


def refuse_password_in(url: str) -> None:
    """Locations are printed, and stored in the metastore and the job history."""
    if _PASSWORD_IN_URL.search(url):
        raise ShufflelabError(
            f"{without_secrets(url)} has a password in it. Put that in the environment "
            "(AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, for S3) or in fsspec's configuration."
        )
