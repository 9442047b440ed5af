"""Finding credentials in text, to keep them out of prompts and to report them.

Redaction errs towards hiding a value, and `scan` towards silence. Each finder searches a whole file at once,
in time linear in its length.
"""

import importlib
import re
import threading
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate
from typing import NamedTuple

REDACTED = "[REDACTED]"


class _Secret(NamedTuple):
    start: int
    end: int
    kind: str
    certain: bool  # sure enough to tell a person


def redact_lines(lines: Sequence[str]) -> list[str]:
    """Replace each secret's value. Pass a whole file: a private key's body is known only by its header."""
    text = "\n".join(lines)
    redacted = list(lines)
    pieces: dict[int, list[str]] = {}
    resume: dict[int, int] = {}
    for index, secret in _located(text, lines):
        kept = resume.get(index, 0)
        if secret.start >= kept:
            pieces.setdefault(index, []).extend((lines[index][kept : secret.start], REDACTED))
        resume[index] = max(kept, secret.end)
    for index, parts in pieces.items():
        redacted[index] = "".join(parts) + lines[index][resume[index] :]
    return redacted


def redact(text: str) -> str:
    return "\n".join(redact_lines(text.split("\n")))


def scan(lines: Sequence[str]) -> list[tuple[int, str]]:
    """The index and kind of each line that very likely holds a secret; for a private key, its first line."""
    kinds: dict[int, str] = {}
    for index, secret in _located("\n".join(lines), lines):
        if secret.certain:
            kinds.setdefault(index, secret.kind)
    return list(kinds.items())


def _located(text: str, lines: Sequence[str]) -> Iterator[tuple[int, _Secret]]:
    """Secrets in order, each with its line's index and its place in that line."""
    text = re.sub(r"\r(?!\n)", "\n", text)  # a lone CR ends a line for everyone but Git
    folded = text.encode("ascii", "replace").lower().decode()  # unlike str.lower, this keeps every offset
    found = [*_private_keys(text), *_tokens(text), *_urls(text), *_headers(text, folded), *_assignments(text, folded)]
    found += _near_names(text, folded)
    starts = [0, *accumulate(len(line) + 1 for line in lines)] if found else []
    for secret in sorted(found, key=lambda secret: secret.start):
        index = bisect_right(starts, secret.start) - 1
        yield index, secret._replace(start=secret.start - starts[index], end=secret.end - starts[index])


# Values

_PLACEHOLDER = re.compile(
    r"\$[{(]|^\$[A-Za-z_]+\d?$|\{\{|\{[\w.\[\]'!:]*\}|#\{|<[\w -]+>|<%|%\(|%[sdv]\b|^%\w+%$|\*{3}|\.{3}|…|^__\w+__$"
    r"|xxxx|^x+$|\byour|example|placeholder|change.?(me|this|it)|replace.?(me|with)|redacted|[_ -]here$|^todo$",
    re.IGNORECASE,
)
_MADE_UP = re.compile(r"test|fake|dummy|mock|sample|invalid|wrong|foobar|passw|secret", re.IGNORECASE)


def _is_mixed(value: str, at_least: int) -> bool:
    """Letters with digits, or with the restless case of generated text."""
    if len(value) < at_least or " " in value or not re.search(r"[A-Za-z]", value):
        return False
    return bool(re.search(r"\d", value)) or len(re.findall(r"[a-z][A-Z]", value)) * 5 > len(value) >= 16


def _is_random(value: str, at_least: int) -> bool:
    """Mixed, and not words joined into a name."""
    parts = re.split(r"[-_./:]", value)
    wordy = all(re.fullmatch(r"[a-z]{0,20}\d{0,4}|[A-Z]{0,20}\d{0,4}|(?:[A-Z][a-z]{2,})+\d{0,4}", p) for p in parts)
    return _is_mixed(value, at_least) and not wordy


def _is_generated(value: str) -> bool:
    """Random, and in pieces too short for any name: `Ed25519PrivateKey` is not."""
    return _is_random(value, 12) and len(re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+|[^\w./-]", value)) * 3 > len(value)


# Tokens that announce themselves


class _Format(NamedTuple):
    kind: str
    prefixes: str
    rest: str = r"[\w-]{20,}"  # no part of it can fail after a long match, which keeps the search linear
    detector: str = ""  # detect-secrets' class, which knows the exact shape


_FORMATS = (
    _Format("AWS access key", "AKIA ASIA ABIA ACCA A3T", r"[A-Z0-9]{16,17}\b", "aws.AWSKeyDetector"),
    _Format("GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_", detector="github_token.GitHubTokenDetector"),
    _Format("GitHub token", "github_pat_"),
    _Format("GitLab token", "glpat- gldt- glrt- glcbt- glptt- gloas-", detector="gitlab_token.GitLabTokenDetector"),
    _Format("JSON web token", "eyJ", r"[\w.=-]{30,}", "jwt.JwtTokenDetector"),
    _Format("PyPI token", "pypi-AgE", detector="pypi_token.PypiTokenDetector"),
    _Format("SendGrid key", "SG.", r"[\w-]{22}\.[\w-]{20,}", "sendgrid.SendGridDetector"),
    _Format("Slack token", "xoxa- xoxb- xoxe- xoxp- xoxr- xoxs- xapp-", r"[\w-]{10,}", "slack.SlackDetector"),
    _Format("Square secret", "sq0csp- sq0atp-", detector="square_oauth.SquareOAuthDetector"),
    _Format("Stripe key", "sk_live_ rk_live_ sk_test_ rk_test_ whsec_", r"\w{10,}", "stripe.StripeDetector"),
    _Format("Twilio key", "SK", r"[a-f0-9]{32}\b", "twilio.TwilioKeyDetector"),
    _Format("Anthropic key", "sk-ant-"),
    _Format("model API key", "sk- gsk_ xai- pplx- nvapi- csk- r8_ hf_ tvly- pcsk_ lsv2_"),
    _Format("Bedrock key", "ABSK bedrock-api-key-", r"[\w+/=]{40,}"),
    _Format("Google credential", "AIza GOCSPX- ya29.", r"[\w.-]{24,}"),
    _Format("npm token", "npm_", r"[A-Za-z0-9]{30,}"),
    _Format("service token", "dckr_pat_ dop_v1_ shpat_ shpss_ sntrys_ sntryu_ lin_api_ ntn_ sbp_ sb_secret_ glsa_"),
    _Format("service token", "hvs. dp.pt. dp.st. tskey- PMAK- NRAK- ATATT3 AKCp rubygems_ AGE-SECRET-KEY-1"),
    _Format("webhook", "hooks.slack.com/services/ discord.com/api/webhooks/", r"(?P<value>[\w/-]{24,})"),
    _Format("Azure key", "AccountKey= SharedAccessKey=", r"(?P<value>[\w+/=]{40,})"),
    _Format("Telegram token", ":AA", r"(?<=\d{8}:AA)[\w-]{33,}"),
    # PEM headers, encoded once more as in a Kubernetes secret
    _Format("private key", "LS0tLS1CRUdJTiBQUklW LS0tLS1CRUdJTiBSU0EgUFJJ LS0tLS1CRUdJTiBFQyBQUk", r"[\w+/=]{20,}"),
    _Format("private key", "LS0tLS1CRUdJTiBPUEVOU1NI", r"[\w+/=]{20,}"),
)
_PREFIXES = [(prefix, token) for token in _FORMATS for prefix in token.prefixes.split()]
_importing = threading.Lock()  # detect-secrets' modules import each other, which two threads must not do at once


def _tokens(text: str) -> Iterator[_Secret]:
    for prefix, token in _PREFIXES:
        for match in _token_pattern(prefix, token.rest).finditer(text) if prefix in text else ():
            body = match[0][len(prefix) : 4096]
            exact = bool(token.detector) and _confirms(token.detector, match[0][:4096])
            plausible = _is_random(body, 10) and not _PLACEHOLDER.search(body)
            if exact or (plausible and (prefix != "eyJ" or "." in body)):
                yield _Secret(*match.span(match.lastgroup or 0), token.kind, certain=len(set(body)) > 4)


@cache
def _token_pattern(prefix: str, rest: str) -> re.Pattern[str]:
    """The prefix leads, since `re` skips quickly to a literal. It starts a word or follows an escape."""
    start = re.escape(prefix)
    boundary = rf"(?:(?<![A-Za-z0-9]{start})|(?<=\\[nrt]{start})|(?<=%..{start}))" if prefix[0].isalpha() else ""
    return re.compile(start + boundary + rest, re.ASCII)


def _confirms(detector: str, candidate: str) -> bool:
    module, name = detector.split(".")
    with _importing:  # it brings an HTTP client along, so it waits until there is something to confirm
        plugin = getattr(importlib.import_module(f"detect_secrets.plugins.{module}"), name)
    return any(plugin().analyze_string(candidate))


# Private keys

_KEY_HEADER = re.compile(r"BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?|Private-Lines: \d+")
_KEY_FOOTER = re.compile(r"END [A-Z0-9 ]{0,30}PRIVATE KEY")
_KEY_RUN = re.compile(r"\\+[nrt]|(?://+ )|(?P<run>[A-Za-z0-9+/][A-Za-z0-9+/=]+)")
_KEY_LINE = re.compile(r"[^\w+/]*(?P<run>[A-Za-z0-9+/=]+)(?:\\[rn])*\W*")
_KEY_GAP = 200  # room for armour headers and for quoting


def _private_keys(text: str) -> Iterator[_Secret]:
    headers = list(_KEY_HEADER.finditer(text)) if "PRIVATE KEY" in text or "Private-Lines" in text else []
    for header, limit in zip(headers, [*(later.start() for later in headers[1:]), len(text)], strict=False):
        for position, span in enumerate(_key_body(text, header.end(), limit)):
            yield _Secret(*span, "private key", certain=position == 0)
    # An excerpt, such as a hunk or the tail of a log, may begin inside a key.
    footer = _KEY_FOOTER.search(text, 0, headers[0].start() if headers else len(text))
    end = text.rfind("\n", 0, footer.start()) if footer else -1
    while end > 0 and (line := _KEY_LINE.fullmatch(text, start := text.rfind("\n", 0, end) + 1, end)):
        yield _Secret(*line.span("run"), "private key", certain=False)
        end = start - 1


def _key_body(text: str, last: int, limit: int) -> Iterator[tuple[int, int]]:
    """The runs of Base64 after a header, however they are quoted. Code that only names the header has none."""
    short: list[tuple[int, int]] = []
    for match in _KEY_RUN.finditer(text, last, limit):
        run = match["run"] or ""
        if match.start() - last > _KEY_GAP:
            return
        if run == "END":
            if 0 < len(short) <= 2 and not re.search(r"(?<!\\)\w", text[last : short[0][0]]):
                yield from short  # the last line, and a checksum
            return
        if len(run) >= 40 or _is_random(run, 16):
            yield match.span()
            last, short = match.end(), []
        elif len(run) >= 4:
            short.append(match.span())


# URLs and headers

_URL_PASSWORD = re.compile(r"://[^\s/:@\"'<>]{0,200}:(?P<value>[^\s/\"'<>]{1,300})@(?=[\w\[${%])")
_URL_TOKEN = re.compile(r"://(?P<value>[A-Za-z0-9_-]{32,200})(?::|:x-oauth-basic)?@")
_SCHEME = re.compile(r"(?:bearer|basic|token) (?P<value>[\w.~+/=-]{8,})", re.ASCII)


def _urls(text: str) -> Iterator[_Secret]:
    for match in (*_URL_PASSWORD.finditer(text), *_URL_TOKEN.finditer(text)):
        value = match["value"]
        if not _PLACEHOLDER.search(value) and value.lower() not in ("password", "pass", "passwd", "pwd", "token"):
            certain = _is_mixed(value, 6) and not _MADE_UP.search(value)
            yield _Secret(*match.span("value"), "password in a URL", certain)


def _headers(text: str, folded: str) -> Iterator[_Secret]:
    for match in _SCHEME.finditer(folded):
        start, end = match.span("value")
        value = text[start:end][:4096]
        in_header = "authorization" in folded[max(0, start - 40) : start]
        if (in_header or match[0].startswith("bearer")) and not _PLACEHOLDER.search(value):
            encoded = in_header and match[0].startswith("basic") and len(value) % 4 == 0 and not value[1:].islower()
            if encoded or _is_mixed(value, 8):
                yield _Secret(start, end, "authorization header", _is_random(value, 16) and not _MADE_UP.search(value))


# Assignments to names that sound secret

_NAME = r"(?:pass|pwd|secret|token|key|credential|auth)[\w-]{0,30}+"
_ASSIGNMENT = re.compile(
    rf"{_NAME}(?:\\?[\"']\]?)?"
    r"(?::[ ]?[\w&\[\]| ]{1,30}(?==[ \"']))?"  # a type
    r"(?P<sign>[ \t]{0,40}(?:[=!]==?|:=|=>|[=:>])[ \t]{0,40}|, ?(?=[\"'])|\r?\n[ ]{1,40}value: | )"
    r"(?=[brfu@]?(?P<quote>\"{3}|'{3}|\\?[\"'`])|[^\s])",
    re.ASCII,
)
_LINE_START = re.compile(r"[\s#+-]*(?:export |ENV |name: )?")
_REST_OF_LINE = re.compile(r"[^\s\"'`(\[{]{1,4096}+(?<![,;)}])(?=[ \r]{0,40}(?:#|$))", re.MULTILINE)
_PARAMETER = re.compile(r"[^\s\"'`&;,)\\]{1,4096}")  # of a command, a query or a connection string
_ELEMENT_TEXT = re.compile(r"[^<\n]{1,4096}+(?=</)")
_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_QUALIFIER = r"(?:prod|production|live|dev|staging|test|value|base|b|hex|str|string|data|v)*$"
_STRONG_NAME = re.compile(
    r"(?:passw(?:or)?d|passphrase|secret|(?:db|smtp|mysql|admin|user|redis|mail)(?:pass|pwd)"
    r"|(?:api|secret|access|private|signing|encryption|auth|master|license|app|hmac|jwt)key"
    r"|(?:api|access|auth|refresh|bearer|bot|secret|private|github|gh|slack)token)" + _QUALIFIER
)
_WEAK_NAME = re.compile(r"(?:token|(?<!by)pass|pwd|credentials?|auth)" + _QUALIFIER)
_KEY_NAME = re.compile(r"(?!.*(?:PUB|CACHE|GPG|HASH|IDEMPOTENCY|PRIMARY|PARTITION))[A-Z0-9_]+_KEY")
_NOT_A_VALUE = re.compile(
    r"[A-Z][A-Z0-9]{0,3}[A-Z]*(?:_[A-Z0-9]+)+|[a-z_]+(?:\.[A-Za-z_]+)+|[Xx]-[A-Za-z-]+"  # the name of something
    r"|(?:~|\.{0,2})(?:/[a-z_.][a-z0-9_.-]*)+/?|\w+://.*|\W*|[A-Z][^ ]* .*"  # a path, an address, a sentence
    r"|(?i:true|false|none|null|nil|undefined|required|optional|inherit|write|read|str|string|bytes|text|bool"
    r"|boolean|number|object|unknown|(?:u?int|bytes|float)\d*)"
)


def _assignments(text: str, folded: str) -> Iterator[_Secret]:
    position = 0
    while match := _ASSIGNMENT.search(folded, position):
        position = match.end()
        lead, name = _name_at(text, match)
        if not _sounds_secret(name):
            continue
        plain = _plain(name)
        strong = bool(_STRONG_NAME.search(plain))
        start, position, literal = _quoted(text, match) if match["quote"] else _bare(text, match, name, lead)
        value = text[start:position]
        if not literal or len(value) < 4 or _PLACEHOLDER.search(value) or _NOT_A_VALUE.fullmatch(value):
            continue
        if strong and match["sign"].strip() not in ("", ","):
            letters = re.sub(r"[\W_]", "", value).lower()
            secret = letters not in plain and not (" " in value and re.search(r"(?i)pass|secret|key|token", value))
        else:
            secret = _is_mixed(value, 6) if strong else _is_random(value, 8 if name.isupper() else 12)
        if secret:
            yield _Secret(start, position, "hard-coded credential", _is_mixed(value, 6) and not _MADE_UP.search(value))


def _name_at(text: str, match: re.Match[str]) -> tuple[str, str]:
    """What stands before the name in which the match starts, and that name."""
    stem = text[max(0, match.start() - 60) : match.start()]
    lead = stem.rstrip("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.")
    return lead, stem[len(lead) :] + re.split(r"[^\w-]", text[match.start() : match.end()], maxsplit=1)[0]


def _plain(name: str) -> str:
    return "".join(_WORDS.findall(name)).lower()


def _sounds_secret(name: str) -> bool:
    plain = _plain(name)
    return bool(_STRONG_NAME.search(plain) or _WEAK_NAME.search(plain) or _KEY_NAME.fullmatch(name))


def _quoted(text: str, match: re.Match[str]) -> tuple[int, int, bool]:
    """Where the value is, and whether it is a literal. In `"password=" + value + "&"` the quote ends a string."""
    start, quote = match.end("quote"), re.escape(match["quote"])
    value = re.compile(rf"(?:(?!{quote})(?:\\.|.)){{0,4096}}+(?={quote})").match(text, start)
    if not value or re.match(r"\s|\+.*\+$|[)\]},]+(?:\W|$)", value[0]):
        return start, start, False
    return start, value.end(), True


def _bare(text: str, match: re.Match[str], name: str, lead: str) -> tuple[int, int, bool]:
    """Where an unquoted value is, and whether it is a literal: the line must read as configuration, not as code."""
    start, sign = match.end(), match["sign"]
    if sign == ">":
        element = _ELEMENT_TEXT.match(text, start) if lead.endswith("<") else None
        return start, element.end() if element else start, True
    if sign == " " and not (name.startswith("--") or lead.endswith("ENV ")):
        return start, start, False
    above, _, indent = lead.rpartition("\n")
    line = _REST_OF_LINE.match(text, start) if _LINE_START.fullmatch(indent) else None
    if line and sign.strip() in ("=", ":", "", "value:") and not above.rstrip().endswith((",", "(", "{")):
        variable = sign == "=" and (name.isupper() or not indent)
        reference = re.fullmatch(r"[-&*!@:$]*[A-Za-z_][\w.]*[?!]?", line[0]) and not _is_literal(line[0], sign)
        reference = reference or (" = " in sign and line[0].isdigit())
        return start, line.end(), variable or not reference
    word = _PARAMETER.match(text, start) if sign in ("=", " ") else None
    if not word:
        return start, start, False
    return start, word.end(), _is_mixed(word[0], 6) and _is_literal(word[0], sign) and not set(word[0]) & set("([{")


def _is_literal(word: str, sign: str) -> bool:
    """Whether a word that could be a variable or a type is more likely the value itself."""
    if _is_random(word, 12) and not re.match(r"[a-z_]+\.\w", word):
        return True
    if "_" in word or "." in word or re.fullmatch(r"(?i)(?:passw(?:or)?d|pass|pwd?|secret|token|key)\d", word):
        return False
    return bool(re.search(r"\d", word)) or (":" in sign and word.isalpha() and word.islower())


# Generated values soon after a name that sounds secret, in whatever syntax

_CUE = re.compile(rf"{_NAME}|(?P<phrase>identified by | -u (?=\w{{1,40}}:)|--user (?=\w{{1,40}}:))", re.ASCII)
_REACH = 80
_LEFT_OPEN = re.compile(r"[^\n]*[=({|>-]\r?\n")  # a line whose value is on the next
_VALUE = re.compile(
    r"(?<=[\"'`])[^\s\"'`{\\]{12,4096}+(?=\\?[\"'`])|(?<![\w+/.])[A-Za-z0-9][\w+/-]{11,4096}+={0,2}(?![\w(.])", re.ASCII
)
_NO_KEY = re.compile(r"xxxx|example|redacted|[\[|]", re.IGNORECASE)  # a placeholder or a pattern
_START_OF_VALUE = re.compile(r"(?<=[\"'`])[^\s\"'`]{12}|(?<![\w+/.])[A-Za-z0-9][\w+/-]{11}", re.ASCII)


def _near_names(text: str, folded: str) -> Iterator[_Secret]:
    """Such as a fallback, a setter's argument, an XML attribute, or a value that a formatter moved down a line."""
    position = 0
    while cue := _CUE.search(folded, position):
        position = cue.end()
        limit = position + _REACH
        opened = _LEFT_OPEN.match(text, position, limit)
        if (end := text.find("\n", opened.end() if opened else position, limit)) >= 0:
            limit = end
        starts = [start.start() for start in _START_OF_VALUE.finditer(text, position, limit)]
        if not (starts and (cue["phrase"] or _sounds_secret(_name_at(text, cue)[1]))):
            continue
        for value in filter(None, (_VALUE.match(text, start) for start in starts)):
            if _is_generated(value[0]) and not _NOT_A_VALUE.fullmatch(value[0]) and not _NO_KEY.search(value[0]):
                position = max(position, value.end())
                yield _Secret(*value.span(), "hard-coded credential", certain=False)
