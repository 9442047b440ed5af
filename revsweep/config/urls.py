"""Addresses as people paste them."""

from urllib.parse import urlsplit


class CredentialInUrl(ValueError):
    pass


def clean_url(text: str) -> str:
    """An HTTP address without its trailing slash. A refusal never quotes the text, which may hold a secret."""
    text = text.strip()
    if "?" in text or "@" in text.split("://", 1)[-1].split("/", 1)[0]:
        raise CredentialInUrl("holds a user name, a password or a query, which may be a credential")
    try:
        url = urlsplit(text)
        valid = url.scheme in ("http", "https") and url.hostname and url.port != 0 and not url.fragment
    except ValueError:
        valid = False
    if not valid or " " in text or not text.isprintable():
        raise ValueError("is not an HTTP address; write it like https://host/path or http://localhost:8000/path")
    return url.geturl().rstrip("/")
