"""Tokens that announce themselves by a prefix."""

import importlib
import re
import threading
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from revsweep.secrets.values import PLACEHOLDER, Secret, is_random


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


def find_tokens(text: str) -> Iterator[Secret]:
    for prefix, token in _PREFIXES:
        for match in _token_pattern(prefix, token.rest).finditer(text) if prefix in text else ():
            body = match[0][len(prefix) : 4096]
            exact = bool(token.detector) and _confirms(token.detector, match[0][:4096])
            plausible = is_random(body, 10) and not PLACEHOLDER.search(body)
            if exact or (plausible and (prefix != "eyJ" or "." in body)):
                yield Secret(*match.span(match.lastgroup or 0), token.kind, certain=len(set(body)) > 4)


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
