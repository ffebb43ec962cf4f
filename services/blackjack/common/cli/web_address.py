"""Checking a URL under which the program will make HTTP calls, such as a wallet's."""

from contextlib import suppress
from urllib.parse import SplitResult, unquote, urlsplit

import click


def web_address(url: str) -> str | None:
    """Return the URL without a final slash, or None if paths can't be requested under it.

    Call this from a flag's callback, since it raises click's BadParameter at an unusable login.
    """
    with suppress(ValueError):
        parts = urlsplit(url := url.strip())
        is_plain = url.isascii() and url.isprintable() and not set(url) & set("?# ")
        if is_plain and parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            parts.hostname.encode("idna")  # It raises at an empty or overlong label.
            _require_basic_login(parts)
            return url.rstrip("/")
    return None


def _require_basic_login(parts: SplitResult) -> None:
    """The HTTP client would refuse such a login only at each call."""
    user, password = (unquote(each or "") for each in (parts.username, parts.password))
    if ":" in user or any(ord(char) > 255 for char in user + password):
        raise click.BadParameter("its user and password must be Latin-1, with no ':' in the user.")
