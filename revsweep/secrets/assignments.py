"""Values assigned to names that sound secret."""

import re
from collections.abc import Iterator

from revsweep.secrets.values import MADE_UP, NOT_A_VALUE, PLACEHOLDER, WORDS, Secret, is_generated, is_mixed, is_random

_ASSIGNMENT = re.compile(
    r"(?:pass|pwd|secret|token|key|credential|auth)[\w-]{0,30}+(?:\\?[\"']\]?)?"
    r"(?::[ ]?[\w&\[\]| ]{1,30}(?==[ \"'])| string(?= =)|\[\d*\](?= ?=))?"  # a type
    r"(?P<sign>[ \t]{0,40}(?:[=!]==?|(?:[:?]|\|\||\?\?)=|=>|[=:>])[ \t]{0,40}|, ?(?=[\"'])|\r?\n[ ]{1,40}value: | )"
    r"(?=[brfu@]?(?P<quote>\"{3}|'{3}|\\?[\"'`])|[^\s])",
    re.ASCII,
)
_LINE_START = re.compile(r"[\s#+-]*(?:export |ENV |name: )?")
_REST_OF_LINE = re.compile(r"[^\s\"'`(\[{]{1,4096}+(?<![,;)}])(?=[ \r]{0,40}(?:#|$))", re.MULTILINE)
_PARAMETER = re.compile(r"[^\s\"'`&;,)\\]{1,4096}")  # of a command, a query or a connection string
_ELEMENT_TEXT = re.compile(r"[^<\n]{1,4096}+(?=</)")
_QUALIFIER = r"(?:prod|production|live|dev|staging|test|value|base|b|hex|str|string|data|v)*$"
_STRONG_NAME = re.compile(
    r"(?:passw(?:or)?d|passphrase|secret|(?:db|smtp|mysql|admin|user|redis|mail)(?:pass|pwd)"
    r"|(?:api|secret|access|private|signing|encryption|auth|master|license|app|hmac|jwt)key"
    r"|(?:api|access|auth|refresh|bearer|bot|secret|private|github|gh|slack)token)" + _QUALIFIER
)
_WEAK_NAME = re.compile(r"(?:token|(?<!by)pass|pwd|credentials?|auth)" + _QUALIFIER)
_FIELD_NAME = re.compile(r"(?i)(?:[a-z]+_?)?passw(?:or)?d_?\d")  # the next in a list of a form's fields
_KEY_NAME = re.compile(r"(?!.*(?:PUB|CACHE|GPG|HASH|IDEMPOTENCY|PRIMARY|PARTITION))[A-Z0-9_]+_KEY")


def find_assigned(text: str, folded: str) -> Iterator[Secret]:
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
        if not literal or len(value) < 4 or PLACEHOLDER.search(value) or NOT_A_VALUE.fullmatch(value):
            continue
        if strong and match["sign"].strip() not in ("", ","):
            letters = re.sub(r"[\W_]", "", value).lower()
            secret = letters not in plain and not (" " in value and re.search(r"(?i)pass|secret|key|token", value))
        elif strong:
            secret = is_mixed(value, 6) and not _FIELD_NAME.fullmatch(value)
        else:
            secret = is_random(value, 8 if name.isupper() else 12) and (match["sign"] != " " or is_generated(value))
        if secret:
            yield Secret(start, position, "hard-coded credential", is_mixed(value, 6) and not MADE_UP.search(value))


def _name_at(text: str, match: re.Match[str]) -> tuple[str, str]:
    """What stands before the name in which the match starts, and that name."""
    stem = text[max(0, match.start() - 60) : match.start()]
    lead = stem.rstrip("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.")
    return lead, stem[len(lead) :] + re.split(r"[^\w-]", text[match.start() : match.end()], maxsplit=1)[0]


def _plain(name: str) -> str:
    return "".join(WORDS.findall(name)).lower()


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
    if line and sign.strip() in ("=", "?=", ":", "", "value:") and not above.rstrip().endswith((",", "(", "{")):
        variable = sign == "=" and (name.isupper() or not indent)
        reference = re.fullmatch(r"[-&*!@:$]*[A-Za-z_][\w.]*[?!]?", line[0]) and not _is_literal(line[0], sign)
        reference = reference or (" = " in sign and line[0].isdigit())
        return start, line.end(), variable or not reference
    word = _PARAMETER.match(text, start) if sign in ("=", " ") else None
    if not word:
        return start, start, False
    return start, word.end(), is_mixed(word[0], 6) and _is_literal(word[0], sign) and not set(word[0]) & set("([{")


def _is_literal(word: str, sign: str) -> bool:
    """Whether a word that could be a variable or a type is more likely the value itself."""
    if is_random(word, 12) and not re.match(r"[a-z_]+\.\w", word):
        return True
    if "_" in word or "." in word or re.fullmatch(r"(?i)(?:passw(?:or)?d|pass|pwd?|secret|token|key)\d", word):
        return False
    return bool(re.search(r"\d", word)) or (":" in sign and word.isalpha() and word.islower())
