"""Credentials in URLs and in authorization headers."""

import re
from collections.abc import Iterator

from revsweep.secrets.values import MADE_UP, PLACEHOLDER, Secret, is_mixed, is_random

_URL_PASSWORD = re.compile(r"://[^\s/:@\"'<>]{0,200}:(?P<value>[^\s/\"'<>]{1,300})@(?=[\w\[${%])")
_URL_BASE64 = re.compile(r"://\w{0,200}:(?!\d+/)(?P<value>[A-Za-z0-9+/=]{16,300})(?<!/)@(?=\w)")  # left unescaped
_GO_DSN = re.compile(r":(?P<value>[^\s:\"'`]{1,100})@tcp\(")
_URL_TOKEN = re.compile(r"://(?P<value>[A-Za-z0-9_-]{32,200})(?::|:x-oauth-basic)?@")
_SCHEME = re.compile(r"(?:bearer|basic|token) (?P<value>[\w.~+/=-]{8,})", re.ASCII)


def find_in_urls(text: str) -> Iterator[Secret]:
    patterns = [_URL_PASSWORD, _URL_BASE64, _URL_TOKEN, *([_GO_DSN] if "@tcp(" in text else [])]
    for match in (match for pattern in patterns for match in pattern.finditer(text)):
        value = match["value"]
        if not PLACEHOLDER.search(value) and value.lower() not in ("password", "pass", "passwd", "pwd", "token"):
            certain = is_mixed(value, 6) and not MADE_UP.search(value)
            yield Secret(*match.span("value"), "password in a URL", certain)


def find_in_headers(text: str, folded: str) -> Iterator[Secret]:
    for match in _SCHEME.finditer(folded):
        start, end = match.span("value")
        value = text[start:end][:4096]
        in_header = "authorization" in folded[max(0, start - 40) : start]
        if (in_header or match[0].startswith("bearer")) and not PLACEHOLDER.search(value):
            encoded = in_header and match[0].startswith("basic") and len(value) % 4 == 0 and not value[1:].islower()
            if encoded or is_mixed(value, 8):
                yield Secret(start, end, "authorization header", is_random(value, 16) and not MADE_UP.search(value))
