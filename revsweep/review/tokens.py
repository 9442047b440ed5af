"""Token counts without a tokenizer. They err high, since a pack that overflows costs a call."""

import re
import string
from bisect import bisect_right

TOKEN = 100  # weights are hundredths of a token

_MEMBERS = {
    b"a": string.ascii_lowercase.encode(),
    b"A": string.ascii_uppercase.encode(),
    b"0": string.digits.encode(),
    b" ": b" ",
    b".": string.punctuation.encode() + b"\t",
    b"u": bytes(range(128, 256)),
}
_CLASSES = b"".join(next((name for name in _MEMBERS if byte in _MEMBERS[name]), b"\n") for byte in range(256))
_WEIGHTS = (
    (b"a", 23),
    (b"A", 52),
    (b"0", 70),
    (b" ", 12),
    (b".", 60),
    (b"u", 45),
    (b"\n", 100),
    # Hashes and base64 break into short tokens wherever the kind of character changes.
    (b"aA", 85),
    (b"a0", 70),
    (b"0a", 70),
    (b"A0", 70),
    (b"0A", 70),
    (b" 0", 70),
    (b"a" * 14, 400),
)
_LINE_NUMBER = re.compile(rb"\n0{1,8}")


def weigh(text: str) -> int:
    """The estimate before rounding. The weights of whole lines add up to the weight of their text.

    A number that starts a line weighs the same whatever its length, so that moving code moves no pack boundary.
    """
    classes = _LINE_NUMBER.sub(b"\n000", b"\n" + text.encode(errors="replace").translate(_CLASSES))[1:]
    return sum(classes.count(pattern) * weight for pattern, weight in _WEIGHTS)


def estimate_tokens(text: str) -> int:
    return -(-weigh(text) // TOKEN)


def clip_tokens(text: str, tokens: int) -> str:
    """The start of the text that fits, ending with a whole line unless that would lose most of it."""
    reach = min(len(text), max(tokens, 0) * TOKEN // min(weight for _, weight in _WEIGHTS))
    size = bisect_right(range(1, reach + 1), tokens, key=lambda size: estimate_tokens(text[:size]))
    if size == len(text):
        return text
    line_end = text.rfind("\n", 0, size + 1)
    return text[: line_end if line_end > size // 2 else size]
