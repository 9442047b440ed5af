"""Reading `revsweep.toml`, and how far a file is trusted."""

import re
import tomllib
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from revsweep.config.keys import Key, credential_variable, dotted, known, leaves, misplacement
from revsweep.contracts.failures import Fault, Reason

_FILE_BYTES = 256_000
_LINE_DOTS = 2000  # tomllib takes quadratic time over one dotted key
_DEPTH = 8
_PROMPT_BYTES = 64_000
_PROMPTS = 32

_GUARDED_TABLES = ("merge", "checks", "quality", "webhook", "retention")
_GUARDED_MODEL_KEYS = ("base_url", "command", "mode", "input_price", "output_price")


def read_file(path: Path, *, trusted: bool) -> dict[Key, Any]:
    """The file's values by key, with each prompt's path replaced by its text."""
    try:
        root = None if trusted else repository_around(path.parent.resolve())
        values = _parse(_text(path, _FILE_BYTES, within=root))
        _check(values, trusted=trusted)
        settings = {key: value for key, value in values.items() if not known().get(key)}  # less the empty tables
        return settings | dict(_prompts(values, path, root))
    except ValueError as error:
        raise Fault(Reason.MISCONFIGURED, f"{path}: {error}") from None


def repository_around(folder: Path) -> Path:
    """Its root, or the folder itself if there is none."""
    return next((parent for parent in (folder, *folder.parents) if (parent / ".git").exists()), folder)


def _text(path: Path, limit: int, *, within: Path | None) -> str:
    try:
        if within:
            real = path.resolve()
            # .git is not the repository's content, and CI jobs keep a token there.
            if not real.is_relative_to(within) or ".git" in map(str.lower, real.relative_to(within).parts):
                raise ValueError("it leads outside the repository's files, which needs --config.")
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except (OSError, RuntimeError) as error:
        raise ValueError(f"cannot read it ({getattr(error, 'strerror', 'a loop of links')}). Check the path.") from None
    if len(data) > limit:
        raise ValueError(f"it is larger than the limit of {limit:,} bytes. Shorten it.")
    text = data.decode("utf-8-sig", errors="replace")
    if "\0" in text or "\ufffd" in text:
        raise ValueError("it is not UTF-8 text (it may be UTF-16 or a Windows code page). Save it as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _parse(text: str) -> dict[Key, Any]:
    too_deep = ValueError(f"it is nested deeper than {_DEPTH} levels, which no setting is. Remove that part.")
    if any(line.count(".") > _LINE_DOTS for line in text.split("\n")):
        raise ValueError(f"a line has more than {_LINE_DOTS:,} dots. Split it.")
    try:
        table = tomllib.loads(text)
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        raise ValueError(f"it is not valid TOML: {str(error)[:200]}. {_remedy(text, str(error))}") from None
    level: list[Any] = [table]
    for _ in range(_DEPTH):
        level = [inner for value in level for inner in _members(value)]
    if level:
        raise too_deep
    return dict(leaves(table))


def _remedy(text: str, complaint: str) -> str:
    """Text copied from a page or a chat has characters that look right, such as curly quotes and no-break spaces."""
    if place := re.search(r"line (\d+), column (\d+)", complaint):
        character = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1]
        if not character.isascii():
            name = unicodedata.name(character, "special character").lower()
            return f"That is a {name}. Retype it with plain quotes and spaces."
    return "Correct that line; text needs quotes."


def _members(value: object) -> list[Any]:
    return list(value.values() if isinstance(value, dict) else value if isinstance(value, list) else ())


def _keys_within(key: Key, value: object) -> Iterator[Key]:
    """The key, and those inside its arrays of tables."""
    yield key
    for member in _members(value):
        for inner_key, inner in leaves(member, key) if isinstance(member, dict) else [(key, member)]:
            yield from _keys_within(inner_key, inner)


def _check(values: dict[Key, Any], *, trusted: bool) -> None:
    for key in dict.fromkeys(inner for entry in values.items() for inner in _keys_within(*entry)):
        if variable := credential_variable(key):
            raise ValueError(
                f"`{dotted(key)}` looks like a credential, and this file may hold none. "
                f"Remove it, and set the variable {variable}."
            )
    for key, value in values.items():
        if problem := misplacement(key, value):
            raise ValueError(problem)
        if not trusted and _needs_trust(key, value):
            raise ValueError(
                f"`{dotted(key)}` cannot be set{' to a CLI provider' if key[-1] == 'provider' else ''} by a file that "
                "was merely found in the working directory, since it may come from a pull request. "
                "If you trust the file, name it with --config."
            )


def _needs_trust(key: Key, value: object) -> bool:
    if key[0] in ("model", "tiers"):
        is_cli = key[-1] == "provider" and str(value).strip().lower().endswith("-cli")
        return is_cli or key[-1] in _GUARDED_MODEL_KEYS
    if key == ("review", "conventions"):
        return Path(str(value).strip()).is_absolute() or ".." in Path(str(value).strip()).parts
    return (key[0] in _GUARDED_TABLES and len(key) > 1) or key == ("tools", "test_command")


def _prompts(values: dict[Key, Any], file: Path, within: Path | None) -> Iterator[tuple[Key, str]]:
    paths = {key: value for key, value in values.items() if key[:-1] == ("prompts",)}
    if len(paths) > _PROMPTS:
        raise ValueError(f"[prompts] has more than {_PROMPTS} entries. Keep the templates that you replace.")
    for key, path in paths.items():
        try:
            if not isinstance(path, str):
                raise ValueError("it must be the path of a template, in quotes.")
            yield key, _text(file.parent / path.strip(), _PROMPT_BYTES, within=within)
        except ValueError as error:
            raise ValueError(f"`{dotted(key)}`: {error}") from None
