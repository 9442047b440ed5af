"""A change, as Git objects tell it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

Status = Literal["added", "modified", "deleted", "renamed"]


@dataclass(frozen=True, slots=True)
class ChangedFile:
    """One entry of a diff, before its content is read."""

    path: str
    old_path: str
    status: Status
    old_mode: str
    new_mode: str
    old_blob: str | None
    new_blob: str | None
    size: int  # of the larger side


@dataclass(frozen=True, slots=True)
class Edit:
    """Lines replaced, as ranges of indexes into the old and the new file."""

    old: range
    new: range


@dataclass(frozen=True, slots=True)
class FileDiff:
    """Lines are split where Git splits them, and carry no line ending. They are not redacted yet."""

    file: ChangedFile
    old_lines: Sequence[str]
    new_lines: Sequence[str]
    edits: Sequence[Edit]
    binary: bool = False
    commentable: bool = True  # False: the host shows no diff for it, as for UTF-16


class Tree(Protocol):
    """The files of one commit. Paths are relative to its root, and none leads outside it."""

    def paths(self) -> Sequence[str]:
        """Every regular file, sorted."""

    def has(self, path: str) -> bool:
        """Whether it is a regular file, readable or not."""

    def lines(self, path: str) -> Sequence[str] | None:
        """None if it is absent, binary or over the size limit."""

    def grep(self, pattern: str, under: str = "") -> Iterator[tuple[str, int]]:
        """The path and number of each line that a Perl-style pattern matches, in a file or folder if one is named.

        Raises INVALID_INPUT for a pattern that is malformed or too slow.
        """


class Comparison(Protocol):
    """From the merge base to the head."""

    @property
    def old(self) -> Tree: ...

    @property
    def new(self) -> Tree: ...

    def files(self) -> Sequence[ChangedFile]:
        """Sorted by path."""

    def diffs(self, files: Sequence[ChangedFile]) -> Iterator[FileDiff]:
        """One at a time, in the order of `files()`, so that memory follows the largest file."""
