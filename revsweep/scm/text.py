"""Bytes as numbered lines."""

import codecs

_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
# In each of these a line feed is the byte that Git splits at, and ASCII is itself.
# Code has too little prose to tell the Latin code pages apart, so the commonest stands for them all.
_LEGACY = ["cp1252", "cp1251", "koi8_r", "cp932", "euc_jp", "gb18030", "big5", "cp949"]


def is_wide(content: bytes) -> bool:
    """UTF-16 or UTF-32: text, though Git and the hosts take it for binary."""
    return content.startswith(_WIDE_MARKS)


def narrow(content: bytes) -> bytes:
    """Wide text as UTF-8; anything else as it is."""
    if not is_wide(content):
        return content
    encoding = "utf-32" if content.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)) else "utf-16"
    return content.decode(encoding, errors="replace").encode()


def decode_lines(content: bytes) -> list[str] | None:
    """Split where Git splits. None if it is binary by Git's rule."""
    content = narrow(content)
    if b"\0" in content[:8000]:
        return None
    lines = _decode(content).replace("\r\n", "\n").split("\n")
    if content.endswith(b"\n") or not content:
        lines.pop()
    return lines


def _decode(content: bytes) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        from charset_normalizer import from_bytes  # slow to import, and seldom needed

        guesses = from_bytes(content, cp_isolation=_LEGACY)
        best = min(guesses, key=lambda guess: (guess.chaos, "cp1252" not in guess.could_be_from_charset), default=None)
        return str(best) if best else content.decode("utf-8-sig", errors="replace")
