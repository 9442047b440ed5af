"""What a secret looks like, and what only resembles one."""

import re
from typing import NamedTuple

PLACEHOLDER = re.compile(
    r"\$[{(]|^\$[A-Za-z_]+\d?$|\{\{|\{[\w.\[\]'!:]*\}|#\{|<[\w -]+>|<%|%\(|%[sdv]\b|^%\w+%$|\*{3}|\.{3}|…|^__\w+__$"
    r"|xxxx|^x+$|\byour|example|placeholder|change.?(me|this|it)|replace.?(me|with)|redacted|[_ -]here$|^todo$",
    re.IGNORECASE,
)
MADE_UP = re.compile(r"test|fake|dummy|mock|sample|invalid|wrong|foobar|passw|secret", re.IGNORECASE)
WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_HEX = re.compile(r"[0-9a-f-]{32,}|[0-9A-F-]{32,}")
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+|[^\w./-]")
_SPOKEN = re.compile(r"(?=[a-z]*[aeiouy])[a-z]{3,}", re.IGNORECASE)
NOT_A_VALUE = re.compile(
    r"[A-Z][A-Z0-9]{0,3}[A-Z]*(?:_[A-Z0-9]+)+|[a-z_]+(?:\.[A-Za-z_]+)+|[Xx]-[A-Za-z-]+"  # the name of something
    r"|(?:~|\.{0,2})(?:/[a-z_.][a-z0-9_.-]*)+/?|\w+://.*|\W*|[A-Z][^ ]* .*"  # a path, an address, a sentence
    r"|(?i:true|false|none|null|nil|undefined|required|optional|inherit|write|read|str|string|bytes|text|bool"
    r"|boolean|number|object|unknown|(?:u?int|bytes|float)\d*)"
)


class Secret(NamedTuple):
    start: int
    end: int
    kind: str
    certain: bool  # sure enough to tell a person


def is_mixed(value: str, at_least: int) -> bool:
    """Letters with digits, or with the restless case of generated text."""
    if len(value) < at_least or " " in value or not re.search(r"[A-Za-z]", value):
        return False
    return bool(re.search(r"\d", value)) or len(re.findall(r"[a-z][A-Z]", value)) * 5 > len(value) >= 16


def is_random(value: str, at_least: int) -> bool:
    """Mixed, and not words joined into a name."""
    parts = re.split(r"[-_./:]", value)
    wordy = all(re.fullmatch(r"[a-z]{0,20}\d{0,4}|[A-Z]{0,20}\d{0,4}|(?:[A-Z][a-z]{2,})+\d{0,4}", p) for p in parts)
    return is_mixed(value, at_least) and not wordy


def is_generated(value: str) -> bool:
    """Random, and in pieces too short and too strange for a name such as `Ed25519PrivateKey`."""
    if not is_random(value, 12):
        return False
    pieces = _PIECE.findall(value)
    spoken = sum(len(piece) for piece in pieces if _SPOKEN.fullmatch(piece))
    strange = spoken < 0.7 * sum(map(str.isalpha, value))
    return bool(_HEX.fullmatch(value)) or (strange and len(pieces) * 4 > len(value))
