"""Who may ask what, and what a browser may do with the answer."""

import base64
import hmac
import ipaddress

from pydantic import SecretStr
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_POLICY = (
    "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cache-Control": "no-store",  # pages quote source code
    "Referrer-Policy": "same-origin",  # with `no-referrer`, a browser would blank the Origin of our own forms
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
}
_CHALLENGE = {"WWW-Authenticate": 'Basic realm="revsweep", charset="UTF-8"'}
_NO_TOKEN = "Give REVSWEEP_DASHBOARD_TOKEN as a Bearer token, or as the password with any user name.\n"
_FOREIGN_HOST = "Without REVSWEEP_DASHBOARD_TOKEN, the dashboard answers only at localhost. Set it to use this name.\n"
_CROSS_SITE = "This request came from another site, so nothing was done. Use the dashboard's own buttons.\n"


class Guard:
    def __init__(self, app: ASGIApp, token: SecretStr | None) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_hardened(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        await (self._refusal(scope) or self._app)(scope, receive, send_hardened)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        if not self._token:
            # Another site can point its own name at 127.0.0.1, but cannot make the browser send ours.
            if not is_loopback(_host_name(headers.get("host", ""))):
                return PlainTextResponse(_FOREIGN_HOST, 403)
        elif not hmac.compare_digest(credentials(headers)[1], self._token.get_secret_value().encode()):
            return PlainTextResponse(_NO_TOKEN, 401, _CHALLENGE)
        if scope["method"] not in ("GET", "HEAD") and _is_cross_site(headers):
            return PlainTextResponse(_CROSS_SITE, 403)
        if "\0" in scope["path"]:  # PostgreSQL would refuse to look for it
            return PlainTextResponse("Nothing has this name.\n", 404)
        return None


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def credentials(headers: Headers) -> tuple[str, bytes]:
    """The user name and the token that a request gives; either may be empty."""
    scheme, _, value = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return "", value.strip().encode("latin-1")
    try:
        user, _, password = base64.b64decode(value if scheme.lower() == "basic" else "").partition(b":")
    except ValueError:
        return "", b""
    return user.decode(errors="replace"), password.strip()


def _host_name(header: str) -> str:
    name, _, port = header.rpartition(":")
    return (name if port.isdigit() else header).strip("[]").lower()


def _is_cross_site(headers: Headers) -> bool:
    """A browser sends one of these headers with every POST, and no page can set them. Other clients send neither."""
    if site := headers.get("sec-fetch-site"):
        return site != "same-origin"
    origin = headers.get("origin")
    return origin is not None and origin.partition("://")[2].lower() != headers.get("host", "").lower()
