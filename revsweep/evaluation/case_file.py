"""Turns the text of one case file into a case, with each quote resolved to its lines."""

import re
import tomllib
from pathlib import PurePosixPath
from typing import Annotated

from pydantic import ConfigDict, Field, StringConstraints, ValidationError

from revsweep.contracts.base import Contract, digest
from revsweep.contracts.scm import Side

_MAX_FILES = 200
_MAX_EXPECTED = 50
_MAX_OTHER_PLACES = 10
_MAX_PATH_BYTES = 250

_Files = dict[str, str]
_Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
_Word = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True, min_length=1, max_length=40)]


class Place(Contract):
    path: str
    side: Side
    first: int
    last: int


class Expected(Contract):
    """A bug that a review should report, at any one of its places."""

    lens: str
    summary: str
    places: tuple[Place, ...]
    needs: tuple[str, ...] = ()  # unchanged files without which it cannot be seen


class Case(Contract):
    """A change and its label. `before` and `after` are whole trees, unchanged files included."""

    name: str
    language: str = ""
    note: str = ""
    before: dict[str, str]
    after: dict[str, str]
    expected: tuple[Expected, ...] = ()

    @property
    def branch(self) -> str:
        """Made from the files alone, because a reviewer may see it."""
        return f"change-{digest(self.before, self.after)[:16]}"


class _Written(Contract):
    model_config = ConfigDict(extra="forbid")


class _Quote(_Written):
    path: _Text
    quote: _Text


class _Label(_Quote):
    lens: _Word
    summary: _Text
    also: list[_Quote] = Field(default_factory=list, max_length=_MAX_OTHER_PLACES)
    needs: list[str] = Field(default_factory=list, max_length=_MAX_FILES)


class _CaseFile(_Written):
    language: _Word = ""
    note: str = ""
    unchanged: _Files = Field(default_factory=dict, max_length=_MAX_FILES)
    before: _Files = Field(default_factory=dict, max_length=_MAX_FILES)
    after: _Files = Field(default_factory=dict, max_length=_MAX_FILES)
    expected: list[_Label] = Field(default_factory=list, max_length=_MAX_EXPECTED)


def parse_case(name: str, text: str) -> Case:
    """Raises a ValueError that gives cause and remedy, and quotes none of the case's code."""
    written = _read(text)
    shared = [*written.unchanged.items()]
    before = _tree([*shared, *written.before.items()])
    after = _tree([*shared, *written.after.items()])
    if before == after:
        raise ValueError("nothing changes. Give a file in [after] that differs from [before].")
    expected = []
    for number, label in enumerate(written.expected, 1):
        try:
            expected.append(_resolve(label, before, after))
        except ValueError as error:
            raise ValueError(f"expected finding {number}: {error}") from None
    return Case(
        name=name, language=written.language, note=written.note, before=before, after=after, expected=tuple(expected)
    )


def _read(text: str) -> _CaseFile:
    try:
        return _CaseFile.model_validate(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"not valid TOML: {error}. Put paths in double quotes and code between '''.") from None
    except RecursionError:
        raise ValueError("its values are nested too deeply. A case needs only strings and flat lists.") from None
    except ValidationError as error:
        raise ValueError(_explain(error)) from None


def _explain(error: ValidationError) -> str:
    # A misspelt key is also a missing one, and the misspelling is the cause.
    problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    location = problem["loc"]
    key = ".".join(str(part + 1 if isinstance(part, int) else part) for part in location)
    if problem["type"] == "extra_forbidden":
        table = _CaseFile if len(location) == 1 else _Label if len(location) == 3 else _Quote
        return f"unknown key {key!r}. The keys here are {', '.join(table.model_fields)}."
    if problem["type"] == "missing":
        return f"{key!r} is missing. Add it."
    if problem["type"] == "string_type" and isinstance(problem["input"], dict):
        return f'{key!r} is a table, not text. Put a path in double quotes, as in "src/app.py".'
    return f"{key!r}: {problem['msg']}."


def _tree(files: list[tuple[str, str]]) -> _Files:
    """Files that any file system can hold together."""
    tree: _Files = {}
    taken: set[str] = set()
    for written, content in files:
        path = _clean_path(written)
        if path.casefold() in taken:
            raise ValueError(f"{path} is given twice. Give a file in [unchanged], or in [before] and [after].")
        taken.add(path.casefold())
        tree[path] = content
    for path in tree:
        if any(str(folder) in taken for folder in PurePosixPath(path.casefold()).parents):
            raise ValueError(f"a folder of {path} is also given as a file. Rename one of them.")
    return tree


def _clean_path(written: str) -> str:
    if len(written.encode()) > _MAX_PATH_BYTES:
        raise ValueError(f"a path is longer than {_MAX_PATH_BYTES} bytes. Shorten it.")
    path = PurePosixPath(written.strip().replace("\\", "/"))
    if path.is_absolute() or re.match(r"[A-Za-z]:", str(path)) or ".." in path.parts:
        raise ValueError(f"the path {written!r} leaves the repository. Write it from the root, without '..'.")
    if not path.parts or not str(path).isprintable() or ".git" in (part.casefold() for part in path.parts):
        raise ValueError(f"Git cannot hold a file at {written!r}. Give it another path.")
    return str(path)


def _resolve(label: _Label, before: _Files, after: _Files) -> Expected:
    needs = tuple(_clean_path(path) for path in label.needs)
    for path in needs:
        if path not in after or before.get(path) != after[path]:
            raise ValueError(f"it needs {path}, which is not an unchanged file. Add that to [unchanged].")
    places = tuple(_locate(quote, before, after) for quote in (label, *label.also))
    return Expected(lens=label.lens, summary=label.summary, places=places, needs=needs)


def _locate(quote: _Quote, before: _Files, after: _Files) -> Place:
    path = _clean_path(quote.path)
    if before.get(path) == after.get(path):
        raise ValueError(f"{path} is not a file that the case changes. Quote the change that causes the bug.")
    wanted = _squeeze(quote.quote)
    sides: dict[Side, _Files] = {"new": after, "old": before}
    for side, files in sides.items():
        text = _squeeze(files.get(path, ""))
        start = text.find(wanted)
        if start < 0:
            continue
        first = text.count("\n", 0, start) + 1
        if (again := text.find(wanted, start + 1)) >= 0:
            second = text.count("\n", 0, again) + 1
            raise ValueError(f"its quote occurs on lines {first} and {second} of {path}. Quote more of the code.")
        return Place(path=path, side=side, first=first, last=first + wanted.count("\n"))
    raise ValueError(f"its quote is not in {path}. Copy it from the file.")


def _squeeze(code: str) -> str:
    """The same lines, with indentation and runs of spaces evened out."""
    return "\n".join(" ".join(line.split()) for line in code.split("\n"))
